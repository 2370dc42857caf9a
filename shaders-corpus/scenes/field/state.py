"""Fixed-function state and pixel stage registers that the recorded scenes leave at their defaults."""

from collections.abc import Sequence

import numpy as np
from assemble import (
    EXPORT_HALVES,
    GFX7,
    GFX10,
    QUAD,
    Capture,
    Image,
    case,
    clip_space,
    colour_shader,
    corners,
    paint,
    words,
)
from numpy.typing import ArrayLike

from guest_code import passthrough

TARGETS = [GFX7[0], GFX10[0]]
BOXES = [(1, 2, 8, 12), (12, 1, 4, 14), (19, 3, 11, 8)]
DB_DEPTH_CONTROL, PA_CL_CLIP_CNTL, PA_SU_SC_MODE_CNTL = 0xA200, 0xA204, 0xA205
LESS, EQUAL, GREATER, ALWAYS = 1, 2, 4, 7
TEST_AND_WRITE = 6
FETCH = """
    buffer_load_format_xyzw v[12:15], {index}, s[{first}:{first}+3], 0 idxen
    buffer_load_format_xyzw v[16:19], {index}, s[{first}+4:{first}+7], 0 idxen
    s_waitcnt vmcnt(0)
    exp pos0 v12, v13, v14, v15 done
    exp param0 v16, v17, v18, v19
"""


def vertex_shader(c: Capture) -> str:
    return passthrough(FETCH.format(index="v5", first=8)) if c.rdna else FETCH.format(index="v0", first=0) + "s_endpgm"


def draw(
    c: Capture,
    target: Image,
    pixels: ArrayLike,
    colours: np.ndarray,
    *,
    depths: ArrayLike = 0,
    indices: np.ndarray | None = None,
    primitive: int = 4,
    pixel: str = colour_shader(),
) -> None:
    """Draws vertices that are given in pixels, each with an 8-bit colour and a depth."""
    places = clip_space(target, pixels)
    positions = np.column_stack([places, np.broadcast_to(depths, len(places))]).astype(np.float32)
    user = c.array(positions, "32_32_32_FLOAT", "xyz1") + c.array(colours, "8_8_8_8_UNORM")
    count = len(places) if indices is None else indices
    c.draw([c.program(vertex_shader(c))], c.program(pixel), target, count, vertex_user=user, primitive=primitive)


def draw_boxes(
    c: Capture,
    target: Image,
    boxes: Sequence[Sequence[float]],
    depths: Sequence[float] = (0,),
    reversed_boxes: Sequence[int] = (),
) -> np.ndarray:
    """Draws each box in one colour, clockwise unless it is reversed, and returns the colours."""
    colours = c.rng.integers(60, 256, (len(boxes), 4), np.uint8)
    orders = [QUAD[::-1] if i in reversed_boxes else QUAD for i in range(len(boxes))]
    pixels = np.concatenate(
        [np.array(box[:2]) + corners((0, 0, 1, 1))[o] * box[2:] for box, o in zip(boxes, orders, strict=True)]
    )
    draw(c, target, pixels, np.repeat(colours, 6, 0), depths=np.repeat(np.resize(depths, len(boxes)), 6))
    return colours


def inside(box: Sequence[int]) -> np.ndarray:
    """The pixels of the canvas that a box covers."""
    x, y, width, height = box
    mask = np.zeros((16, 32), bool)
    mask[y : y + height, x : x + width] = True
    return mask


def attach_depth(c: Capture, depth: Image, stencil: Image | None = None) -> None:
    width, height = depth.extent
    log_samples = depth.samples.bit_length() - 1
    c.registers |= dict.fromkeys([0xA012, 0xA014], depth.address >> 8)
    c.registers[0xA010] = (1 if depth.format == "D16" else 3) | log_samples << 2
    if c.rdna:
        c.registers[0xA007] = width - 1 | height - 1 << 16
    else:
        c.registers |= {0xA016: width // 8 - 1 | height // 8 - 1 << 11, 0xA017: width * height // 64 - 1}
    if stencil:
        c.registers |= dict.fromkeys([0xA013, 0xA015], stencil.address >> 8) | {0xA011: 1}


@case("two-sided stencil beside 16-bit depth: masks, a stored value unlike the tested one, all three outcomes", TARGETS)
def stencil_two_sided(c: Capture) -> None:
    target, final = c.canvas()
    depths = c.rng.choice(np.array([0x1000, 0xF000], np.uint16), (16, 32))
    stencils = c.rng.integers(0, 256, (16, 32), np.uint8)
    depth, stencil = c.image("D16", depths.copy()), c.image("S8", stencils.copy())
    colours = draw_boxes(c, target, BOXES, [0.2], reversed_boxes=[1])
    attach_depth(c, depth, stencil)
    c.registers[PA_SU_SC_MODE_CNTL] |= 4  # clockwise is the front
    c.registers[DB_DEPTH_CONTROL] = 1 | TEST_AND_WRITE | LESS << 4 | 1 << 7 | EQUAL << 8 | GREATER << 20
    c.registers[0xA10B] = 7 | 4 << 4 | 1 << 8 | 9 << 12 | 5 << 16 | 0 << 20
    c.registers[0xA10C] = 0x01 | 0x01 << 8 | 0xF0 << 16 | 0xA0 << 24
    c.registers[0xA10D] = 0x80 | 0xFF << 8 | 0xFF << 16 | 0x01 << 24
    old, near = stencils.copy(), depths > 0x3333
    front = (old & 1 == 1, [old ^ 0xF0, old & 0x0F | 0xA0, old & 0x0F])
    back = (old < 0x80, [old - 1, old + 1, old])
    for box, colour, (passed, (fail, both, depth_fail)) in zip(BOXES, colours, [front, back, front], strict=True):
        stencils[inside(box)] = np.where(passed, np.where(near, both, depth_fail), fail)[inside(box)]
        final[inside(box) & passed & near], depths[inside(box) & passed & near] = colour, 0x3333
    c.expect(target, final, "u8", abs=1)
    c.expect(stencil, stencils, "u8")
    c.expect(depth, depths, "u16", abs=1)


@case("four samples with a sample mask and a depth test; edges cross pixels", TARGETS)
def multisample(c: Capture) -> None:
    final, depths = c.rng.integers(0, 24, (16, 32, 4, 4), np.uint8), np.full((16, 32, 4), 0.75, np.float32)
    target, depth = c.image("8_8_8_8_UNORM", final.copy(), samples=4), c.image("D32", depths.copy(), samples=4)
    boxes, distances = [(1.5, 2.25, 12, 9.5), (8.25, 0.5, 20.5, 7), (5.75, 6.5, 20, 8.25)], [0.5, 0.25, 0.625]
    colours = draw_boxes(c, target, boxes, distances)
    attach_depth(c, depth)
    c.registers |= {DB_DEPTH_CONTROL: TEST_AND_WRITE | LESS << 4, 0xA2F8: 2 | 6 << 13 | 2 << 20, 0xA201: 0x172202}
    c.registers |= {0xA292: c.registers[0xA292] | 1, 0xA31D: c.registers.get(0xA31D, 0) | 2 << 12 | 2 << 15}
    c.registers |= dict.fromkeys(range(0xA2FE, 0xA30E, 4), 0x622AE6AE) | dict.fromkeys([0xA30E, 0xA30F], 0x000B000B)
    offsets = 0.5 + np.array([(-2, -6), (6, -2), (-6, 2), (2, 6)]) / 16
    down, across = np.mgrid[:16, :32, :1][:2] + offsets.T[::-1, None, None]
    for (x, y, width, height), colour, distance in zip(boxes, colours, distances, strict=True):
        covered = (x < across) & (across < x + width) & (y < down) & (down < y + height)
        covered &= np.array([True, True, False, True]) & (distance < depths)
        final[covered], depths[covered] = colour, distance
    c.expect(target, final, "u8", abs=1)
    c.expect(depth, depths, "f32", abs=1e-6)


@case("a clip space from -w to w, and a depth offset by slope; a box behind the near plane is clipped", TARGETS)
def clip_space_and_bias(c: Capture) -> None:
    target, final = c.canvas()
    depths = np.full((16, 32), 0xFFFF, np.uint16)
    depth, distances = c.image("D16", depths.copy()), [-0.75, -1.75, 0.25]
    colours = c.rng.integers(60, 256, (len(BOXES), 4), np.uint8)
    pixels = np.concatenate([corners(box)[QUAD] for box in BOXES])
    draw(c, target, pixels, np.repeat(colours, 6, 0), depths=np.repeat(distances, 6) + pixels[:, 0] / 64)
    attach_depth(c, depth)
    c.registers |= {DB_DEPTH_CONTROL: TEST_AND_WRITE | LESS << 4, PA_CL_CLIP_CNTL: 1 << 24, 0xA2DE: 0xF0}
    c.registers |= dict.fromkeys([0xA113, 0xA114], int(words(0.5)[0]))
    c.registers |= dict.fromkeys([0xA2E0, 0xA2E2], int(words(3 * 16.0)[0]))  # three pixels' worth of slope
    c.registers[PA_SU_SC_MODE_CNTL] |= 3 << 11
    across = np.mgrid[:16, :32][1] + 0.5
    for box, colour, distance in list(zip(BOXES, colours, distances, strict=True))[::2]:
        stored = np.rint((distance + (across + 3) / 64 + 1) / 2 * 0xFFFF)
        final[inside(box)], depths[inside(box)] = colour, stored[inside(box)]
    c.expect(target, final, "u8", abs=1)
    c.expect(depth, depths, "u16", abs=2)


@case("with depth clipping off, depths past either plane are clamped", TARGETS)
def depth_clamp(c: Capture) -> None:
    target, final = c.canvas()
    depths = np.full((16, 32), 0.5, np.float32)
    depth, distances = c.image("D32", depths.copy()), [-2, 0.25, 3]
    colours = draw_boxes(c, target, BOXES, distances)
    attach_depth(c, depth)
    c.registers[DB_DEPTH_CONTROL] = TEST_AND_WRITE | ALWAYS << 4
    c.registers[PA_CL_CLIP_CNTL] |= 3 << 26
    for box, colour, distance in zip(BOXES, colours, distances, strict=True):
        final[inside(box)], depths[inside(box)] = colour, np.clip(distance, 0, 1)
    c.expect(target, final, "u8", abs=1)
    c.expect(depth, depths, "f32", abs=1e-6)


@case("a draw that clears depth and stencil to the values in their registers", TARGETS)
def clear_by_draw(c: Capture) -> None:
    target, _ = c.canvas()
    depths, stencils = c.rng.random((16, 32), np.float32), c.rng.integers(0, 256, (16, 32), np.uint8)
    depth, stencil = c.image("D32", depths.copy()), c.image("S8", stencils.copy())
    draw_boxes(c, target, BOXES)
    attach_depth(c, depth, stencil)
    c.registers |= {0xA000: 3, 0xA00A: 0x5A, 0xA00B: int(words(0.875)[0]), 0xA08E: 0, 0xA1C5: 0}
    c.registers |= {DB_DEPTH_CONTROL: 1 | TEST_AND_WRITE | ALWAYS << 4 | ALWAYS << 8, 0xA10B: 0x333, 0xA10C: 0xFFFF5A}
    for box in BOXES:
        depths[inside(box)], stencils[inside(box)] = 0.875, 0x5A
    c.expect(depth, depths, "f32", abs=1e-6)
    c.expect(stencil, stencils, "u8")


@case("a logic operation that is not symmetric, under a write mask", TARGETS)
def logic_operation(c: Capture) -> None:
    final = c.rng.integers(0, 256, (16, 32, 4), np.uint8)
    target = c.image("8_8_8_8_UNORM", final.copy())
    colours = np.array([(255, 0, 255, 0), (0, 255, 255, 255), (255, 255, 0, 0)], np.uint8)
    draw(c, target, np.concatenate([corners(box)[QUAD] for box in BOXES]), np.repeat(colours, 6, 0))
    c.registers |= {0xA202: 0x440010, 0xA08E: 0b1011}
    for box, colour in zip(BOXES, colours, strict=True):
        final[inside(box)] = np.where([1, 1, 0, 1], colour & ~final[inside(box)], final[inside(box)])
    c.expect(target, final, "u8")


@case("the window offset moves vertices and the window scissor; screen and generic scissors stay", TARGETS)
def window_offset(c: Capture) -> None:
    target, final = c.canvas()
    colours = draw_boxes(c, target, BOXES)
    c.registers |= {0xA080: 3 | 0xFFFF << 16, 0xA081: 2 | 4 << 16, 0xA091: 28 | 16 << 16, 0xA00D: 32 | 11 << 16}
    c.registers[PA_SU_SC_MODE_CNTL] |= 1 << 16
    for (x, y, width, height), colour in zip(BOXES, colours, strict=True):
        final[inside((x + 3, y - 1, width, height)) & inside((5, 3, 23, 8))] = colour
    c.expect(target, final, "u8", abs=1)


@case(
    "strips with a restart index of 99 and an index offset; the last vertex provokes",
    TARGETS,
)
def restart_and_provoking_vertex(c: Capture) -> None:
    target, final = c.canvas()
    pixels = np.concatenate([corners(box) for box in [(0, 0, 32, 16), *BOXES]])
    colours = c.rng.integers(60, 256, (len(pixels), 4), np.uint8)
    colours[3::4] = colours[2::4]
    flat = "s_mov_b32 m0, s0\n" + "\n".join(f"v_interp_mov_f32 v{4 + i}, p0, attr0.{'xyzw'[i]}" for i in range(4))
    indices = np.array([0, 1, 2, 3, 99, 4, 5, 6, 7, 99, 8, 9, 10, 11], np.uint16)
    draw(c, target, pixels, colours, indices=indices, primitive=6, pixel=flat + EXPORT_HALVES)
    c.registers |= {0xC24B: 1, 0xC24A: 4} if c.rdna else {0xA2A5: 1, 0xA102: 4}
    c.registers |= {0xA103: 99, 0xA191: 1 << 10, PA_SU_SC_MODE_CNTL: c.registers[PA_SU_SC_MODE_CNTL] | 1 << 19}
    for box, colour in zip(BOXES, colours[6::4], strict=True):
        paint(final, box, colour)
    c.expect(target, final, "u8", abs=1)


@case("a target that stores alpha first and then red, green and blue, under a write mask", TARGETS)
def swapped_components(c: Capture) -> None:
    target, final = c.canvas()
    colours = draw_boxes(c, target, BOXES)
    c.registers |= {0xA31C: c.registers[0xA31C] | 3 << 11, 0xA08E: 0b1101}
    for box, colour in zip(BOXES, colours, strict=True):
        final[inside(box)] = np.where([1, 1, 0, 1], colour[[3, 0, 1, 2]], final[inside(box)])
    c.expect(target, final, "u8", abs=1)


@case("a target that stores only alpha, blended by the alpha equation with the stored alpha", TARGETS)
def alpha_only_target(c: Capture) -> None:
    final = c.rng.integers(0, 256, (16, 32), np.uint8)
    target = c.image("8_UNORM", final.copy())
    colours = draw_boxes(c, target, BOXES)
    c.registers |= {0xA31C: c.registers[0xA31C] | 3 << 11, 0xA1E0: 3 << 29 | 7 << 16 | 1 << 24}
    for box, colour in zip(BOXES, colours, strict=True):
        final[inside(box)] = np.rint(colour[3] * (1 - final[inside(box)] / 255) + final[inside(box)])
    c.expect(target, final, "u8", abs=1)


@case("positions that count pixels, with the viewport transform and clipping off", TARGETS)
def screen_space_positions(c: Capture) -> None:
    target, final = c.canvas()
    colours = draw_boxes(
        c, target, [((x + 1) * 16, (y + 1) * 8, width * 16, height * 8) for x, y, width, height in BOXES]
    )
    c.registers |= {0xA206: 0x300, PA_CL_CLIP_CNTL: 1 << 16 | 1 << 19}
    for box, colour in zip(BOXES, colours, strict=True):
        paint(final, box, colour)
    c.expect(target, final, "u8", abs=1)


WHOLE = corners((0, 0, 32, 16))[QUAD]


@case("fault 41: an index that all vertices share is interpolated and truncated", TARGETS)
def interpolated_index(c: Capture) -> None:
    target, final = c.canvas()
    places = np.column_stack([clip_space(target, WHOLE), np.zeros(6), np.ones(6)])
    positions = (places * np.array([1.0, 3.7, 0.6, 9.1])[QUAD, None]).astype(np.float32)
    indices = np.tile(np.array([3, 7, 100, 251], np.float32), (6, 1))
    user = c.array(positions, "32_32_32_32_FLOAT") + c.array(indices, "32_32_32_32_FLOAT")
    steps = "v_cvt_u32_f32 v{0}, v{0}\nv_cvt_f32_u32 v{0}, v{0}\nv_mul_f32 v{0}, {1}, v{0}\n"
    pixel = colour_shader(then="".join(steps.format(n, hex(words(1 / 255)[0])) for n in range(4, 8)))
    c.draw([c.program(vertex_shader(c))], c.program(pixel), target, 6, vertex_user=user)
    final[:] = indices[0]
    c.expect(target, final, "u8")


def facing(c: Capture, all_bits: bool, to_colour: str) -> None:
    target, final = c.canvas()
    pixels = np.concatenate([corners(BOXES[0])[QUAD], corners(BOXES[2])[QUAD[::-1]]])
    pixel = f"{to_colour}\nv_mov_b32 v5, v4\nv_mov_b32 v6, 1.0\nv_mov_b32 v7, 1.0\n{EXPORT_HALVES}"
    draw(c, target, pixels, np.zeros((12, 4), np.uint8), pixel=pixel)
    c.registers |= dict.fromkeys([0xA1B3, 0xA1B4], 2 | 1 << 12) | {0xA1B8: all_bits << 24}
    c.registers[PA_SU_SC_MODE_CNTL] |= 4
    paint(final, BOXES[0], [191, 191, 255, 255])
    paint(final, BOXES[2], [64, 64, 255, 255])
    c.expect(target, final, "u8", abs=1)


@case("fault 42: the front face as +1.0 or -1.0", TARGETS)
def front_face_as_sign(c: Capture) -> None:
    facing(c, False, "v_mul_f32 v4, 0.25, v2\nv_add_f32 v4, 0.5, v4")


@case("fault 42: the front face as 1 or 0", TARGETS)
def front_face_as_bit(c: Capture) -> None:
    facing(c, True, "v_cvt_f32_u32 v4, v2\nv_mul_f32 v4, 0.5, v4\nv_add_f32 v4, 0.25, v4")


@case("fault 43: two inputs read one parameter, one has only a default, and one names what is not exported", TARGETS)
def parameter_mapping(c: Capture) -> None:
    target, final = c.canvas()
    colour = c.rng.integers(60, 200, 4, np.uint8)
    sources = ["attr0.z", "attr1.x", "attr2.w", "attr3.y"]
    steps = [f"v_interp_p{n + 1}_f32 v{4 + i}, v{n}, {source}" for i, source in enumerate(sources) for n in range(2)]
    draw(c, target, WHOLE, np.tile(colour, (6, 1)), pixel="\n".join(["s_mov_b32 m0, s0", *steps, EXPORT_HALVES]))
    c.registers |= {0xA191: 0, 0xA192: 0, 0xA193: 0x20 | 2 << 8, 0xA194: 5 | 2 << 8, 0xA1B6: c.registers[0xA1B6] + 3}
    final[:] = [colour[2], colour[0], 0, 255]
    c.expect(target, final, "u8", abs=1)


@case("fault 44: a discard without a branch; the last export with a valid mask says which pixels live", TARGETS)
def discard_by_mask(c: Capture) -> None:
    target, final = c.canvas()
    colour = c.rng.integers(60, 256, 4, np.uint8)
    discard = """
        exp mrt0 v4, v5, v6, v7 vm
        v_cmp_lt_f32 VCC, 11.0, v2
        s_andn2_bN EXEC, EXEC, VCC
        exp null off, off, off, off done vm
        s_endpgm
    """
    draw(c, target, WHOLE, np.tile(colour, (6, 1)), pixel=colour_shader(then=discard))
    c.registers |= dict.fromkeys([0xA1B3, 0xA1B4], 2 | 1 << 8) | {0xA1C5: 9, 0xA203: 0x50}
    final[:, :11] = colour
    c.expect(target, final, "u8", abs=1)


@case("fault 45: exports in descending order, to a target with no format and to a depth that is not enabled", TARGETS)
def exports_follow_registers(c: Capture) -> None:
    target, final = c.canvas()
    depths, colour = np.ones((16, 32), np.float32), c.rng.integers(60, 256, 4, np.uint8)
    ignored = "v_mov_b32 v2, 0.5\nexp mrtz v2, off, off, off\nexp mrt1 v2, v2, v2, v2"
    draw(c, target, WHOLE, np.tile(colour, (6, 1)), depths=0.25, pixel=colour_shader(then=ignored))
    depth = c.image("D32", depths.copy())
    attach_depth(c, depth)
    c.registers |= {DB_DEPTH_CONTROL: TEST_AND_WRITE | LESS << 4, 0xA1C4: 1}
    final[:], depths[:] = colour, 0.25
    c.expect(target, final, "u8", abs=1)
    c.expect(depth, depths, "f32", abs=1e-6)


@case("two of the four clip rectangles narrow the scissors", TARGETS)
def clip_rectangles(c: Capture) -> None:
    target, final = c.canvas()
    (colour,) = draw_boxes(c, target, [(0, 0, 32, 16)])
    c.registers |= {0xA083: 0xCC00, 0xA086: 3 | 2 << 16, 0xA087: 20 | 15 << 16, 0xA08A: 7, 0xA08B: 30 | 9 << 16}
    c.registers[0xA085] = 1 | 1 << 16
    final[2:9, 7:20] = colour
    c.expect(target, final, "u8", abs=1)


@case("a pixel's position is that of its upper left corner", TARGETS)
def position_at_corner(c: Capture) -> None:
    target, final = c.canvas()
    pixel = f"v_mul_f32 v4, {8 / 255}, v2\nv_mul_f32 v5, {8 / 255}, v3\nv_mov_b32 v6, 0\nv_mov_b32 v7, 0{EXPORT_HALVES}"
    draw(c, target, corners((0, 0, 32, 16))[QUAD], np.zeros((6, 4), np.uint8), pixel=pixel)
    c.registers |= dict.fromkeys([0xA1B3, 0xA1B4], 0x302) | {0xA1B8: 0x1100000}
    final[..., 1], final[..., 0], final[..., 2:] = *(8 * np.mgrid[:16, :32]), 0
    c.expect(target, final, "u8", abs=1)


@case("exported point sizes of 1 and 12 are clamped to the range from 2 to 6", GFX7)
def point_size_range(c: Capture) -> None:
    target, final = c.canvas()
    colours, centres = c.rng.integers(60, 256, (3, 4), np.uint8), np.array([(4, 5), (13, 8), (25, 7)])
    draw(c, target, centres, colours, primitive=1)
    sizes = """
        v_mov_b32 v1, 0xc0401
        v_lshlrev_b32 v2, 3, v0
        v_bfe_u32 v1, v1, v2, 8
        v_cvt_f32_u32 v1, v1
        exp pos1 v1, off, off, off
    """
    c.registers |= {0x2C48: c.program(sizes + vertex_shader(c)).address >> 8, 0xA1C3: 0x44}
    c.registers |= {0xA207: 1 << 16 | 1 << 21, 0xA281: 8 * 2 | 8 * 6 << 16}
    for (x, y), colour, half in zip(centres, colours, [1, 2, 3], strict=True):
        final[y - half : y + half, x - half : x + half] = colour
    c.expect(target, final, "u8", abs=1)


@case("a pixel loop on EXEC and a uniform flag ends when EXEC is empty, in a shader that may discard", TARGETS)
def loop_until_exec_is_empty(c: Capture) -> None:
    target, final = c.canvas()
    pixel = f"""
        s_mov_bN S[4], EXEC
        v_cvt_u32_f32 v2, v2
        v_mov_b32 v4, 0
    again:
        v_add_f32 v4, {4 / 255}, v4
        v_add_nc_u32 v2, -1, v2
        v_cmp_le_i32 VCC, 0, v2
        s_and_bN EXEC, EXEC, VCC
        v_cmp_ne_u32 VCC, s0, 0
        s_cbranch_vccnz again
        s_mov_bN EXEC, S[4]
        v_mov_b32 v5, 0
        v_mov_b32 v6, 0
        v_mov_b32 v7, 0
        {EXPORT_HALVES}
    """
    draw(c, target, corners((0, 0, 32, 16))[QUAD], np.zeros((6, 4), np.uint8), pixel=pixel)
    c.registers |= dict.fromkeys([0xA1B3, 0xA1B4], 0x102) | {0xA203: 0x50, 0x2C0B: 1 << 1, 0x2C0C: 1}
    final[..., 0], final[..., 1:] = 4 * np.arange(1, 33), 0
    c.expect(target, final, "u8", abs=1)


@case("16-bit attributes that the vertex stage does not export take each half's own default", GFX10[:1])
def half_defaults(c: Capture) -> None:
    target, final = c.canvas()
    steps = [
        f"v_interp_p1ll_f16 v8, v0, attr0.{channel} {half}\nv_interp_p2_f16 v8, v1, attr0.{channel}, v8 {half}\n"
        f"v_cvt_f32_f16 v{4 + i}, v8\n"
        for i, (channel, half) in enumerate([("x", ""), ("w", ""), ("x", "high"), ("w", "high")])
    ]
    pixel = "s_mov_b32 m0, s0\n" + "".join(steps) + EXPORT_HALVES
    draw(c, target, corners((0, 0, 32, 16))[QUAD], np.zeros((6, 4), np.uint8), pixel=pixel)
    c.registers[0xA191] = 0x20 | 1 << 8 | 1 << 19 | 1 << 20 | 2 << 21 | 3 << 24
    final[:] = (0, 255, 255, 0)
    c.expect(target, final, "u8", abs=1)


@case("a uniform loop that tests `exec & condition` ends, though a discard has left a quad none of its pixels", TARGETS)
def loop_after_discard(c: Capture) -> None:
    target, final = c.canvas()
    pixel = f"""
        s_mov_bN S[4], EXEC
        v_mov_b32 v4, 0
        v_cvt_u32_f32 v2, v2
        v_and_b32 v3, 1, v2
        v_cmp_eq_u32 VCC, 1, v3             ; odd columns take the branch, where every other one is discarded
        s_and_saveexec_bN S[6], VCC
        v_and_b32 v3, 2, v2
        v_cmp_eq_u32 VCC, 2, v3
        s_andn2_bN S[4], S[4], VCC
        s_and_bN EXEC, EXEC, S[4]
    again:
        v_add_f32 v4, {40 / 255}, v4
        s_sub_u32 s0, s0, 1
        s_cmp_eq_u32 s0, 0
        s_cselect_bN S[8], -1, 0
        s_and_bN VCC, EXEC, S[8]
        s_cbranch_vccz again
        s_mov_bN EXEC, S[4]
        v_cvt_f32_u32 v5, s0
        v_mov_b32 v6, 0
        v_mov_b32 v7, 0
        {EXPORT_HALVES}
    """
    draw(c, target, corners((0, 0, 32, 16))[QUAD], np.zeros((6, 4), np.uint8), pixel=pixel)
    c.registers |= dict.fromkeys([0xA1B3, 0xA1B4], 0x102) | {0xA203: 0x50, 0x2C0B: 1 << 1, 0x2C0C: 3}
    final[:, 0::2], final[:, 1::4] = 0, (120, 0, 0, 0)
    c.expect(target, final, "u8", abs=1)


def counted_loops(c: Capture, before: str, after: str = "") -> None:
    """Draws with two loops that each end when a vector compare holds in an active pixel."""
    target, final = c.canvas()
    loops = "".join(
        f"""
        v_mov_b32 v8, 0
    again{number}:
        v_add_f32 v4, {20 / 255}, v4
        v_add_f32 v8, 1.0, v8
        v_cmp_le_f32 VCC, 4.0, v8
        s_cbranch_vccz again{number}
        """
        for number in range(2)
    )
    clear = "".join(f"v_mov_b32 v{number}, 0\n" for number in range(4, 8))
    pixel = f"s_mov_bN S[4], EXEC\n{clear}{before}{loops}{after}\ns_mov_bN EXEC, S[4]\n{EXPORT_HALVES}"
    draw(c, target, corners((1, 1, 30, 14))[QUAD], np.zeros((6, 4), np.uint8), pixel=pixel)
    c.registers |= dict.fromkeys([0xA1B3, 0xA1B4], 0x102)
    final[1:15, 1:31] = (160, 0, 0, 0)
    if after:
        final[1:15, 2:31:2] = 0
    c.expect(target, final, "u8", abs=1)


@case("a loop that only an active pixel can end also ends in helpers", TARGETS)
def loop_beside_helpers(c: Capture) -> None:
    counted_loops(c, "")


@case("the same in pixels that follow their quad into a branch for a derivative", TARGETS)
def loop_after_derivative(c: Capture) -> None:
    odd_columns = """
        v_cvt_u32_f32 v2, v2
        v_and_b32 v3, 1, v2
        v_cmp_eq_u32 VCC, 1, v3
        s_and_saveexec_bN S[6], VCC
        s_cbranch_execz done
        ds_swizzle_b32 v5, v2 offset:0x80f5
        s_waitcnt lgkmcnt(0)
        v_xor_b32 v5, v5, v2
    """
    counted_loops(c, odd_columns, "done:")
