"""Instructions that only a console's own ISA has, or has together."""

import numpy as np
from assemble import Capture, case

from guest_code import NEO, PS5, as_data, desktop_words, neo_only


def packed(halves: np.ndarray) -> np.ndarray:
    """Pairs of 16-bit values as dwords."""
    return np.ascontiguousarray(halves).view("<u4").ravel()


@case("PS4 Pro: three-source integer, 16-bit, packed, SDWA and DPP forms beside gfx7's own", NEO)
def neo_extensions(c: Capture) -> None:
    a, b, d = (c.random(64) for _ in range(3))
    x, y = ((c.rng.integers(1, 32, (64, 2)) / 4).astype("<f2") for _ in range(2))
    added = [
        "v_add3_u32 v6, v1, v2, v3",
        "v_lshl_add_u32 v7, v1, 5, v2",
        "v_and_or_b32 v8, v1, v2, v3",
        "v_pk_add_u16 v9, v1, v2",
        "v_pk_mul_f16 v10, v4, v5",
        "v_add_f16 v11, v4, v5",
        "v_xor_b32_sdwa v12, v1, v2 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_2 src1_sel:WORD_1",
        "v_mov_b32_dpp v13, v1 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf",
    ]
    # What a 16-bit result leaves in the upper half is not known for this console, so it is masked off.
    code = "\n".join([*map(neo_only, added), "v_and_b32 v11, 0xffff, v11", "v_lshl_b32 v14, v1, v0"])
    lane = np.arange(64, dtype=np.uint32)
    results = {
        "v6": a + b + d,
        "v7": (a << 5) + b,
        "v8": a & b | d,
        "v9": packed(a.view("<u2") + b.view("<u2")),
        "v10": packed(x * y),
        "v11": packed(x + y) & 0xFFFF,
        "v12": (a >> 16 & 0xFF) ^ b >> 16,
        "v13": a[lane ^ 1],
        "v14": a << lane % 32,
    }
    c.table(code, {"v1": a, "v2": b, "v3": d, "v4": packed(x), "v5": packed(y)}, results, ps4="cs")


@case("PS5: the multiply-adds that desktop RDNA 2 dropped, with a dot product that gfx1013 lacks", PS5)
def ps5_extensions(c: Capture) -> None:
    a, b, d = (c.quarters(64) for _ in range(3))
    x, y = (c.quarters(128).reshape(64, 2) for _ in range(2))
    dot = "v_dot2c_f32_f16 v9, v4, v5"
    code = f"""
        v_mad_f32 v6, v1, v2, -v3
        v_madmk_f32 v7, v1, 2.5, v2
        v_mov_b32 v8, v3
        v_mac_f32 v8, v1, v2
        v_mov_b32 v9, v3
        {as_data(desktop_words(dot, c.wave), dot)}
    """
    results = {"v6": a * b - d, "v7": a * 2.5 + b, "v8": a * b + d, "v9": (x * y).sum(1) + d}
    inputs = {"v1": a, "v2": b, "v3": d, "v4": packed(x.astype("<f2")), "v5": packed(y.astype("<f2"))}
    c.table(code, inputs, results, element="f32")
