"""Work that Vulkan does otherwise or not at all: quads, rectangles, stream-out and indirect commands."""

import numpy as np
from assemble import GFX7, QUAD, RECT_LIST, Capture, Image, case, clip_space, colour_shader, corners, paint, words

from guest_code import passthrough

BOXES = [(1, 2, 8, 4), (12, 1, 4, 14), (19, 7, 11, 8)]
TRIANGLE_LIST, TRIANGLE_STRIP, QUAD_LIST = 4, 6, 19
VTE_CNTL, CLIP_CNTL, DISPATCH_INDIRECT, DRAW_INDIRECT = 0xA206, 0xA204, 0xC3FE, 0xC3FF


def draw(
    c: Capture, target: Image, vertices: np.ndarray, count: int | np.ndarray, primitive: int, first: str = ""
) -> None:
    """Draws rows of a position and a colour. `first` may change INDEX by the two user SGPRs A and B, and INSTANCE."""
    user = 8 * c.rdna
    code = f"""
        {first}
        buffer_load_dwordx4 v[12:15], INDEX, s[{user}:{user + 3}], 0 idxen
        buffer_load_dwordx4 v[16:19], INDEX, s[{user}:{user + 3}], 0 idxen offset:16
        s_waitcnt vmcnt(0)
        exp pos0 v12, v13, v14, v15 done
        exp param0 v16, v17, v18, v19
    """
    names = {"INDEX": f"v{5 * c.rdna}", "INSTANCE": f"v{3 + 5 * c.rdna}", "$A": f"s{user + 4}", "$B": f"s{user + 5}"}
    for name, register in names.items():
        code = code.replace(name, register)
    program = c.program(passthrough(code) if c.rdna else f"{code}\ns_endpgm")
    user_data = [*c.array(vertices.astype(np.float32)), 77, 77]
    c.draw([program], c.program(colour_shader()), target, count, vertex_user=user_data, primitive=primitive)


def shaded_boxes(c: Capture, orders: list[list[int]]) -> tuple[Image, np.ndarray, np.ndarray]:
    """A target, its texels with a gradient in each box, and the rows of the boxes' corners in these orders."""
    target, final = c.canvas()
    rows = []
    for box, order in zip(BOXES, orders, strict=True):
        origin, right, below = c.rng.integers(100, 170, (3, 4))
        paint(final, box, [origin, right, below])
        colours = np.array([origin, right, below, right + below - origin]) / 255
        rows.append(np.hstack([clip_space(target, corners(box)), np.tile([0, 1], (4, 1)), colours])[order])
    return target, final, np.concatenate(rows)


@case("quad list: four vertices make two triangles")
def quad_list(c: Capture) -> None:
    target, final, rows = shaded_boxes(c, [[0, 1, 3, 2], [1, 3, 2, 0], [0, 2, 3, 1]])
    draw(c, target, rows, len(rows), QUAD_LIST)
    c.expect(target, final, "u8", abs=1)


@case("fault 52: rectangles with the right angle at each of their vertices, and positions that count pixels")
def rectangles_in_pixels(c: Capture) -> None:
    target, final, rows = shaded_boxes(c, [[3, 2, 1], [0, 1, 3], [2, 1, 0]])
    rows[:, :2] = np.rint((rows[:, :2] + 1) * target.extent / 2)
    rows[:, 3] = 0.5
    draw(c, target, rows, len(rows), RECT_LIST)
    c.registers[VTE_CNTL] = 0x300
    c.expect(target, final, "u8", abs=1)


@case("user clip planes cut by the position, where the shader exports no distances")
def user_clip_planes(c: Capture) -> None:
    target, final, rows = shaded_boxes(c, [QUAD.tolist()] * 3)
    final[:, 24:], final[:4] = target.texels[:, 24:], target.texels[:4]
    draw(c, target, rows, len(rows), TRIANGLE_LIST)
    c.registers[CLIP_CNTL] |= 1 << 1 | 1 << 4
    for plane, factors in {1: (-1.0, 0.0, 0.0, 0.5), 4: (0.0, 1.0, 0.0, 0.5)}.items():
        c.registers.update(enumerate(words(factors).tolist(), 0xA16F + 4 * plane))
    c.expect(target, final, "u8", abs=1)


@case("an indirect draw writes its base vertex and first instance to user SGPRs, whose registers hold junk")
def indirect_draw(c: Capture) -> None:
    target, final, rows = shaded_boxes(c, [[0, 1, 2, 3]] * 3)
    based = "v_add_nc_u32 INDEX, $A, INDEX\nv_add_nc_u32 v9, $B, INSTANCE\nv_mad_u32_u24 INDEX, v9, 4, INDEX"
    indices = np.concatenate([[0, 0], QUAD]).astype(np.uint16)
    draw(c, target, np.vstack([np.zeros((3 + 2 * 4, 8)), rows]), indices, TRIANGLE_LIST, based)
    place = (0x8C if c.rdna else 0x4C) + 4
    c.registers[DRAW_INDIRECT] = 1 << 31 | place | place + 1 << 10
    rsrc, shift = (0x2C8B, 16) if c.rdna else (0x2C4A, 24)
    c.registers[rsrc] |= 3 << shift
    c.command["indirect"] = hex(c.memory(words([6, 3, 2, 3, 2])))
    c.expect(target, final, "u8", abs=1)


@case("stream-out of an indexed, instanced strip into a buffer that is too small for its last triangle", GFX7)
def stream_out(c: Capture) -> None:
    target, _ = c.canvas()
    indices, skipped = np.array([5, 3, 8, 1, 9], np.uint16), 6
    triangles = indices[[0, 1, 2, 1, 3, 2, 2, 3, 4]]
    records = [(index, instance) for instance in range(2) for index in triangles][:-3]
    final = words([0xCDCDCDCD] * skipped, records, [0xCDCDCDCD] * 6)
    program = c.program("""
        v_mbcnt_lo_u32_b32 v4, -1, 0
        v_mbcnt_hi_u32_b32 v4, -1, v4
        v_mov_b32 v1, v3
        v_mov_b32 v5, 0
        exp pos0 v5, v5, v5, v5 done
        s_bfe_u32 s4, s4, 0x70010
        v_cmpx_gt_u32 vcc, s4, v4
        v_add_nc_u32 v4, s5, v4
        v_lshlrev_b32 v4, 3, v4
        s_lshl_b32 s6, s6, 2
        buffer_store_dwordx2 v[0:1], v4, s[0:3], s6 offen
        s_endpgm
    """)
    buffer = c.buffer(c.output(final), final.nbytes)
    c.draw(
        [program],
        c.program(colour_shader()),
        target,
        indices,
        vertex_user=buffer,
        instances=2,
        primitive=TRIANGLE_STRIP,
    )
    c.registers[0x2C4B] |= 1 << 12 | 2 << 8
    c.registers |= {0xA2E5: 1, 0xA2E6: 2, 0xA2B8: len(final) - 1, 0xA2B9: 2, 0xA2BB: skipped}


@case("an indirect dispatch that counts threads and starts at its second workgroup; its SGPRs get the dimensions")
def indirect_dispatch(c: Capture) -> None:
    threads, final = 150, np.full((256, 2), 0xCDCDCDCD, np.uint32)
    final[64:threads] = np.column_stack([np.arange(64, threads), np.full(threads - 64, threads + 2)])
    program = c.program("""
        s_lshl_b32 s7, s7, 6
        v_add_nc_u32 v0, s7, v0
        s_add_u32 s4, s4, s5
        s_add_u32 s4, s4, s6
        v_mov_b32 v1, s4
        buffer_store_dwordx2 v[0:1], v0, s[0:3], 0 idxen
        s_endpgm
    """)
    c.dispatch(program, [*c.buffer(c.output(final), len(final), 8), 77, 77, 77])
    c.registers |= {0x2E04: 1, DISPATCH_INDIRECT: 1 << 31 | 0x244}
    initiator = int(c.command["initiator"], 16) & ~4 | 1 << 5
    c.command |= {"initiator": f"{initiator:#010x}", "indirect": hex(c.memory(words([threads, 1, 1])))}
