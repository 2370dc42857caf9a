"""Geometry and tessellation as consoles run them: through LDS, with strides from constants, and in two pieces."""

import numpy as np
from assemble import GFX7, GFX10, Capture, Image, case, clip_space, colour_shader, corners, paint, words

from guest_code import Program

BOXES = [(1, 2, 8, 4), (12, 1, 4, 14), (19, 7, 11, 8)]
POINT_LIST, PATCH_LIST = 1, 9
PROGRAM_REGISTERS = {"ls": 0x2D48, "hs": 0x2D08, "es": 0x2CC8, "gs": 0x2C88}


def boxes(c: Capture) -> tuple[Image, list[int]]:
    """A target on which `BOXES` are expected, and a V# of their left, top, right, bottom and four colour channels."""
    target, final = c.canvas()
    colours = c.rng.integers(60, 256, (len(BOXES), 4))
    for box, colour in zip(BOXES, colours, strict=True):
        paint(final, box, colour)
    c.expect(target, final, "u8", abs=1)
    edges = [clip_space(target, corners(box)[[0, 3]]).ravel() for box in BOXES]
    return target, c.array(np.hstack([edges, colours / 255]).astype(np.float32))


def add_stage(c: Capture, stage: str, program: Program, user: list[int], rsrc1: int = 0, rsrc2: int = 0) -> None:
    first = PROGRAM_REGISTERS[stage]
    c.registers |= {first: program.address >> 8, first + 2: 0x2C0000 | 0xC7 | rsrc1, first + 3: len(user) << 1 | rsrc2}
    c.registers.update(enumerate(map(int, user), first + 4))


# Loads a box into v4 to v11.
FETCH_BOX = """
    buffer_load_dwordx4 v[4:7], {index}, {buffer}, 0 idxen
    buffer_load_dwordx4 v[8:11], {index}, {buffer}, 0 idxen offset:16
    s_waitcnt vmcnt(0)
"""
# Exports the x and y in v4 and v5, and the colour in v8 to v11.
EXPORT = """
    v_mov_b32 v6, 0
    v_mov_b32 v7, 1.0
    exp pos0 v4, v5, v6, v7 done
    exp param0 v8, v9, v10, v11
"""
# The end of a domain shader: exports the point (v0, v1) of the box in v4 to v11.
SPAN_BOX = f"""
    v_sub_f32 v6, v6, v4
    v_sub_f32 v7, v7, v5
    v_mac_f32 v4, v0, v6
    v_mac_f32 v5, v1, v7
    {EXPORT}
    s_endpgm
"""
LANE = """
    v_mbcnt_lo_u32_b32 v12, -1, 0
.if WAVE == 64
    v_mbcnt_hi_u32_b32 v12, -1, v12
.endif
"""


@case("fault 51: a geometry shader with both rings in LDS, and a MAX_VERT_OUT far above what it emits", GFX7)
def on_chip_geometry(c: Capture) -> None:
    target, records = boxes(c)
    export = f"""
        {FETCH_BOX.format(index="v0", buffer="s[0:3]")}
        {LANE}
        s_mov_b32 m0, -1
        v_mad_u32_u24 v12, v12, 36, s4
        ds_write2_b32 v12, v4, v5 offset1:1
        ds_write2_b32 v12, v6, v7 offset0:2 offset1:3
        ds_write2_b32 v12, v8, v9 offset0:4 offset1:5
        ds_write2_b32 v12, v10, v11 offset0:6 offset1:7
        s_endpgm
    """
    vertex = """
        s_mov_b32 m0, -1
        ds_write2_b32 v12, v{x}, v{y} offset0:{at} offset1:{at}+1
        ds_write2_b32 v12, v8, v9 offset0:{at}+2 offset1:{at}+3
        ds_write2_b32 v12, v10, v11 offset0:{at}+4 offset1:{at}+5
        s_mov_b32 m0, s1
        s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 0)
    """
    geometry = f"""
        s_mov_b32 m0, -1
        v_lshlrev_b32 v0, 2, v0
        ds_read2_b32 v[4:5], v0 offset1:1
        ds_read2_b32 v[6:7], v0 offset0:2 offset1:3
        ds_read2_b32 v[8:9], v0 offset0:4 offset1:5
        ds_read2_b32 v[10:11], v0 offset0:6 offset1:7
        {LANE}
        v_mul_u32_u24 v12, 96, v12
        s_addk_i32 s0, 2304
        v_add_nc_u32 v12, s0, v12
        s_waitcnt lgkmcnt(0)
        {"".join(vertex.format(x=4 + 2 * (n & 1), y=5 + (n & 2), at=6 * n) for n in range(4))}
        s_sendmsg sendmsg(MSG_GS_DONE, GS_OP_NOP)
        s_endpgm
    """
    copy = f"""
        s_mov_b32 m0, -1
        v_lshlrev_b32 v0, 2, v0
        ds_read_b64 v[4:5], v0 offset:2304
        ds_read_b64 v[8:9], v0 offset:2312
        ds_read_b64 v[10:11], v0 offset:2320
        s_waitcnt lgkmcnt(0)
        {EXPORT}
        s_endpgm
    """
    c.draw([c.program(copy)], c.program(colour_shader()), target, len(BOXES), primitive=POINT_LIST)
    add_stage(c, "es", c.program(export), records, rsrc2=17 << 20)
    add_stage(c, "gs", c.program(geometry), [])
    c.registers |= {0xA2D5: 0xB0, 0xA290: 3 << 21 | 3, 0xA291: 64 << 11 | 64, 0xA2CE: 44}
    c.registers |= {0xA2AB: 9, 0xA2AC: 24, 0xA2D7: 6}


def tessellate_on_chip(c: Capture, target: Image, records: list[int], factor: str = "v_mov_b32 v3, 2.0") -> None:
    """Draws a quad patch over each box. `factor` puts all its factors in v3, given its number in v0."""
    strides = c.constants(words([48, 3072, 32]))  # of a point; the place and the stride of the patch constants
    local = f"""
        {FETCH_BOX.format(index="v0", buffer="s[0:3]")}
        s_buffer_load_dword s0, s[4:7], 0
        s_mov_b32 m0, -1
        s_waitcnt lgkmcnt(0)
        v_mul_lo_u32 v1, s0, v1
        ds_write_b128 v1, v[4:7]
        ds_write_b128 v1, v[8:11] offset:16
        s_endpgm
    """
    addresses = """
        s_buffer_load_dwordx4 s[12:15], s[0:3], 0
        s_mov_b32 m0, -1
        s_waitcnt lgkmcnt(0)
        v_mul_lo_u32 v12, s12, v2
        v_mul_lo_u32 v13, s14, v2
        v_add_nc_u32 v13, s13, v13
    """
    hull = f"""
        v_and_b32 v2, 0xff, v1
        {addresses}
        v_mul_u32_u24 v2, 24, v2
        {factor}
        s_mov_b32 s9, 0
    next:                                   ; a loop moves the colour to the patch constants
        v_add_nc_u32 v14, s9, v12
        ds_read_b32 v4, v14 offset:16
        v_add_nc_u32 v14, s9, v13
        s_waitcnt lgkmcnt(0)
        ds_write_b32 v14, v4
        s_add_u32 s9, s9, 4
        s_cmp_lt_u32 s9, 16
        s_cbranch_scc1 next
        {"".join(f"buffer_store_dword v3, v2, s[4:7], s8 offen offset:{4 * n} glc{chr(10)}" for n in range(6))}
        s_endpgm
    """
    domain = f"""
        {addresses}
        ds_read_b128 v[4:7], v12
        ds_read_b128 v[8:11], v13
        s_waitcnt lgkmcnt(0)
        {SPAN_BOX}
    """
    c.draw(
        [c.program(domain)], c.program(colour_shader()), target, len(BOXES), vertex_user=strides, primitive=PATCH_LIST
    )
    add_stage(c, "ls", c.program(local), records + strides, rsrc1=1 << 24, rsrc2=10 << 7)
    add_stage(c, "hs", c.program(hull), strides + c.constants(np.zeros(1024, np.uint32)))
    c.registers |= {
        0xA2D5: 0x45,
        0xA2D6: 64 | 1 << 8 | 1 << 14,
        0xA2DB: 2 | 2 << 5,
        0x2C4A: c.registers[0x2C4A] | 2 << 24,
    }


@case(
    "fault 52: tessellation on chip; strides come from constants, and the hull shader leaves its points in place", GFX7
)
def on_chip_tessellation(c: Capture) -> None:
    tessellate_on_chip(c, *boxes(c))


@case("the tessellator clamps factors of 20 and 1 to the range from 2 to 4, and still culls at 0", GFX7)
def tessellation_range(c: Capture) -> None:
    target, final = c.canvas()
    places, colours = np.array([(1, 1, 8, 12), (13, 2, 6, 10), (22, 3, 8, 8)]), c.rng.integers(60, 256, (3, 4))
    for (x, y, width, height), colour, parts in zip(places, colours, [4, 2], strict=False):
        final[y : y + height + 1 : height // parts, x : x + width + 1 : width // parts] = colour
    c.expect(target, final, "u8", abs=1)
    edges = [clip_space(target, corners(box)[[0, 3]] + 0.5).ravel() for box in places]
    records = c.array(np.hstack([edges, colours / 255]).astype(np.float32))
    factor = "v_lshlrev_b32 v3, 3, v0\nv_mov_b32 v4, 0x114\nv_bfe_u32 v3, v4, v3, 8\nv_cvt_f32_u32 v3, v3"
    tessellate_on_chip(c, target, records, factor)
    c.registers |= {0xA2DB: 2} | dict(zip([0xA286, 0xA287], words(4.0, 2.0).tolist(), strict=True))  # as points


def draw_in_two_pieces(c: Capture, join: str) -> None:
    target, records = boxes(c)
    front = f"""
        s_mov_bN EXEC, -1
        {LANE}
        s_bfe_u32 s4, s3, 0x40018
        v_mad_u32_u24 v12, s4, WAVE, v12
        s_and_b32 s4, s3, 0xff
        v_and_b32 v13, WAVE - 1, v12
        v_cmp_gt_u32 VCC, s4, v13
        s_and_bN EXEC, EXEC, VCC
        v_mov_b32 v14, v5
        {FETCH_BOX.format(index="v14", buffer="s[8:11]")}
        v_lshlrev_b32 v14, 5, v12
        ds_write_b128 v14, v[4:7]
        ds_write_b128 v14, v[8:11] offset:16
        s_mov_bN EXEC, -1
        {join}
    """
    back = f"""
        s_bfe_u32 s4, s3, 0x80008           ; each primitive says where its point is
        v_cmp_gt_u32 VCC, s4, v13
        s_waitcnt lgkmcnt(0)
        s_barrier
        s_mov_bN EXEC, VCC
        v_and_b32 v0, 0xffff, v0
        v_lshlrev_b32 v14, 2, v12
        ds_write_b32 v14, v0 offset:512
        s_mov_bN EXEC, -1
        s_bfe_u32 s4, s2, 0x90016
        s_lshl_b32 s5, s4, 2
        s_lshl_b32 s4, s4, 1
        s_bfe_u32 s6, s3, 0x40018
        s_cbranch_scc1 allocated
        s_lshl_b32 s6, s4, 12
        s_or_b32 m0, s5, s6
        s_nop 0
        s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
    allocated:
        s_waitcnt lgkmcnt(0)
        s_barrier
        v_cmp_gt_u32 VCC, s4, v12           ; two triangles for each point, not in the order of a strip
        s_mov_bN EXEC, VCC
        v_lshrrev_b32 v0, 1, v12
        v_and_b32 v1, 1, v12
        v_lshl_add_u32 v0, v0, 2, v1
        v_mul_u32_u24 v0, 0x100401, v0
        v_add_nc_u32 v0, 0x200400, v0
        exp prim v0, off, off, off done
        s_mov_bN EXEC, -1
        v_cmp_gt_u32 VCC, s5, v12
        s_mov_bN EXEC, VCC
        v_and_b32 v14, -4, v12
        ds_read_b32 v14, v14 offset:512
        s_waitcnt lgkmcnt(0)
        v_lshlrev_b32 v14, 2, v14
        ds_read_b128 v[8:11], v14 offset:16
        v_and_b32 v1, 1, v12
        v_lshl_add_u32 v1, v1, 3, v14
        ds_read_b32 v4, v1
        v_and_b32 v1, 2, v12
        v_lshl_add_u32 v1, v1, 2, v14
        ds_read_b32 v5, v1 offset:4
        s_waitcnt lgkmcnt(0)
        {EXPORT}
        s_endpgm
    """
    pieces = [c.program(front), c.program(back)]
    c.draw(pieces, c.program(colour_shader()), target, len(BOXES), vertex_user=records, primitive=POINT_LIST)
    c.registers |= {0x2C88: pieces[1].address >> 8, 0x2C8B: c.registers[0x2C8B] | 2 << 19}
    c.registers |= {0xA2D5: 0x2030 | (c.wave == 32) << 22, 0xA291: 16 | 16 << 11 | 16 << 22, 0xA2AB: 8, 0xA2CE: 4}


@case("fault 53: an NGG geometry program in two pieces, joined by s_setpc_b64", GFX10)
def two_piece_ngg(c: Capture) -> None:
    draw_in_two_pieces(c, "s_setpc_b64 s[6:7]")


@case("fault 53: an NGG geometry program in two pieces, joined by a call that never returns", GFX10)
def two_piece_ngg_called(c: Capture) -> None:
    draw_in_two_pieces(c, "s_swappc_b64 s[6:7], s[6:7]")


@case("a hull shader that reads other lanes of its wave, with its patch off chip", GFX7)
def hull_reads_lanes(c: Capture) -> None:
    target, records = boxes(c)
    local = f"""
        {FETCH_BOX.format(index="v0", buffer="s[0:3]")}
        s_mov_b32 m0, -1
        v_lshlrev_b32 v1, 5, v1
        ds_write_b128 v1, v[4:7]
        ds_write_b128 v1, v[8:11] offset:16
        s_endpgm
    """
    hull = f"""
        s_mov_b32 m0, -1
        v_and_b32 v2, 0xff, v1
        v_bfe_u32 v3, v1, 8, 5
        v_lshlrev_b32 v12, 5, v2
        v_mad_u32_u24 v13, v3, 16, v12
        ds_read_b128 v[4:7], v13
        s_waitcnt lgkmcnt(0)
        {"".join(f"ds_swizzle_b32 v{8 + n}, v{4 + n} offset:0x41f{chr(10)}" for n in range(4))}
        s_waitcnt lgkmcnt(0)                ; the two points have changed places
        buffer_store_dwordx4 v[8:11], v13, s[0:3], s8 offen glc
        v_mul_u32_u24 v2, 24, v2
        v_mad_u32_u24 v2, v3, 12, v2
        v_mov_b32 v4, 2.0
        v_mov_b32 v5, 2.0
        v_mov_b32 v6, 2.0
        buffer_store_dwordx3 v[4:6], v2, s[4:7], s9 offen offset:4 glc
        v_bfrev_b32 v4, 1
        buffer_store_dword v4, off, s[4:7], s9 glc
        s_endpgm
    """
    domain = f"""
        v_lshlrev_b32 v12, 5, v2
        buffer_load_dwordx4 v[8:11], v12, s[0:3], s5 offen glc
        buffer_load_dwordx4 v[4:7], v12, s[0:3], s5 offen offset:16 glc
        s_waitcnt vmcnt(0)
        {SPAN_BOX}
    """
    off_chip, factors = (c.constants(np.zeros(1024, np.uint32)) for _ in range(2))
    c.draw(
        [c.program(domain)], c.program(colour_shader()), target, len(BOXES), vertex_user=off_chip, primitive=PATCH_LIST
    )
    add_stage(c, "ls", c.program(local), records, rsrc1=1 << 24, rsrc2=2 << 7)
    add_stage(c, "hs", c.program(hull), off_chip + factors, rsrc2=1 << 7)
    c.registers |= {0xA2D5: 0x145, 0xA2D6: 32 | 1 << 8 | 2 << 14, 0xA2DB: 2 | 2 << 5}
    c.registers |= {0x2C4A: c.registers[0x2C4A] | 2 << 24, 0x2C4B: c.registers[0x2C4B] | 1 << 7}
