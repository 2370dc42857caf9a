"""Interpolation that needs a parameter's values at the corners, which only a host with barycentrics gives."""

import numpy as np
from assemble import GFX10, Capture, case, words

from guest_code import passthrough

VERTEX = """
    buffer_load_dwordx4 v[12:15], v5, s[8:11], 0 idxen
    buffer_load_dwordx4 v[16:19], v5, s[8:11], 0 idxen offset:16
    s_waitcnt vmcnt(0)
    exp pos0 v12, v13, v14, v15 done
    exp param0 v16, v17, v18, v19
"""
PIXEL = """
    s_mov_b32 m0, s0
    v_interp_mov_f32 v4, p10, attr0.x
    v_interp_mov_f32 v5, p20, attr0.x
    v_interp_p1ll_f16 v6, v0, attr0.y
    v_interp_p2_f16 v6, v1, attr0.y, v6
    v_cvt_f32_f16 v6, v6
    v_interp_p1ll_f16 v7, v0, attr0.y high
    v_interp_p2_f16 v7, v1, attr0.y, v7 high
    v_cvt_f32_f16 v7, v7
    exp mrt0 v4, v5, v6, v7 done vm
    s_endpgm
"""


@case("fault 42: the differences p10 and p20, and both halves of a 16-bit parameter", GFX10[:1])
def corner_values(c: Capture) -> None:
    target = c.image("32_32_32_32_FLOAT", np.zeros((8, 16, 4), np.float32))
    single, halves = c.quarters(3), c.quarters(6).astype(np.float16).reshape(3, 2)
    places = [(-1.0, -1.0, 0.0, 1.0), (3.0, -1.0, 0.0, 1.0), (-1.0, 3.0, 0.0, 1.0)]
    rows = np.stack([words(places[i], single[i], halves[i].view(np.uint32), 0, 0) for i in range(3)])
    c.draw([c.program(passthrough(VERTEX))], c.program(PIXEL), target, 3, vertex_user=c.array(rows))
    c.registers[0xA191] = 1 << 19 | 3 << 24
    y, x = np.mgrid[:8, :16] + 0.5
    final = np.zeros((8, 16, 4), np.float32)
    final[..., :2] = single[1:] - single[0]
    final[..., 2:] = np.stack([1 - x / 32 - y / 16, x / 32, y / 16], -1) @ halves
    c.expect(target, final, "f32", abs=0.02)
