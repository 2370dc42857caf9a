"""Work that Vulkan does otherwise or not at all: quads, rectangles, stream-out and indirect commands."""

import numpy as np
from assemble import GFX7, QUAD, RECT_LIST, Capture, Image, case, clip_space, colour_shader, corners, paint, words

from guest_code import passthrough

BOXES = [(1, 2, 8, 4), (12, 1, 4, 14), (19, 7, 11, 8)]
TRIANGLE_LIST, TRIANGLE_STRIP, QUAD_LIST = 4, 6, 19
VTE_CNTL, CLIP_CNTL, DISPATCH_INDIRECT, DRAW_INDIRECT = 0xA206, 0xA204, 0xC3FE, 0xC3FF


def draw(
    c: Capture,
    target: Image,
    vertices: np.ndarray,
    count: int | np.ndarray,
    primitive: int,
    first: str = "",
    pixel: str = colour_shader(),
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
    c.draw([program], c.program(pixel), target, count, vertex_user=user_data, primitive=primitive)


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


@case("fault 52: each rectangle goes to the layer that its vertices export")
def layered_rectangles(c: Capture) -> None:
    canvas, painted, rows = shaded_boxes(c, [[0, 1, 2]] * 3)
    c.images.remove(canvas)
    target = c.image(canvas.format, np.vstack([canvas.texels] * 2), layers=2)
    final = target.texels.copy().reshape(2, *painted.shape)
    for (x, y, width, height), layer in zip(BOXES, [1, 0, 1], strict=True):
        final[layer, y : y + height, x : x + width] = painted[y : y + height, x : x + width]
    layers = "v_lshrrev_b32_e64 v9, INDEX, 56\nv_not_b32 v9, v9\nv_and_b32 v9, 1, v9\nexp pos1 off, off, v9, off"
    draw(c, target, rows, len(rows), RECT_LIST, layers)
    c.registers |= {0xA207: 1 << 18 | 1 << 21, 0xA1C3: 0x44, 0xA31B: 1 << 13}
    c.expect(target, final, "u8", abs=1)


@case("fault 42: a pixel is launched with every input; the pull model gives what perspective interpolation does")
def every_pixel_input(c: Capture) -> None:
    target = c.image("32_32_32_32_FLOAT", np.zeros((8, 16, 4), np.float32))
    w, values = np.array([1.0, 2.0, 4.0]), c.quarters(3)
    places = np.array([(-1, -1, 0.5, 1), (3, -1, 0.5, 1), (-1, 3, 0.5, 1)]) * w[:, None]
    pixel = """
        s_mov_b32 m0, s0
        v_rcp_f32 v8, v8                    ; the pull model is in v6 to v8
        v_mul_f32 v6, v6, v8
        v_mul_f32 v7, v7, v8
        v_interp_p1_f32 v24, v6, attr0.x
        v_interp_p2_f32 v24, v7, attr0.x
        v_interp_p1_f32 v25, v4, attr0.x    ; at the centroid
        v_interp_p2_f32 v25, v5, attr0.x
        v_mul_f32 v26, v18, v19             ; z times w
        v_bfe_u32 v27, v23, 16, 16          ; x and y as integers, then the coverage and the ancillary word
        v_mad_u32_u24 v27, v27, 16, v23
        v_and_b32 v27, 0xffff, v27
        v_lshlrev_b32 v22, 8, v22
        v_or_b32 v27, v27, v22
        v_or_b32 v27, v27, v21
        v_cvt_f32_u32 v27, v27
        exp mrt0 v24, v25, v26, v27 done vm
        s_endpgm
    """
    draw(c, target, np.column_stack([places, np.tile(values[:, None], 4)]), 3, TRIANGLE_LIST, pixel=pixel)
    c.registers |= dict.fromkeys([0xA1B3, 0xA1B4], 0xFFFF)
    y, x = np.mgrid[:8, :16]
    weights = np.stack([1 - (x + 0.5) / 32 - (y + 0.5) / 16, (x + 0.5) / 32, (y + 0.5) / 16], -1) / w
    value, depth = weights @ values / weights.sum(-1), 0.5 / weights.sum(-1)
    c.expect(target, np.stack([value, value, depth, 256 + 16 * y + x], -1).astype(np.float32), "f32", abs=2e-3)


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
