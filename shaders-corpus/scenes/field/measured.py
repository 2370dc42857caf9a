"""Rules that others measured on RDNA 2 and that the manuals lack or contradict. The inputs are our own."""

from fractions import Fraction

import numpy as np
from assemble import Capture, case, words

from guest_code import GFX10, Target

SIGN, QUIET, INFINITY = 0x80000000, 0x00400000, 0x7F800000
DESKTOP = (Target("gfx10-w32", "gfx10.3", "gfx1030", 32),)


def pairs(values: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of eight dwords."""
    return words(np.repeat(values, 8)), words(np.tile(values, 8))


def is_nan(bits: np.ndarray) -> np.ndarray:
    return np.isnan(bits.view(np.float32))


def rank(bits: np.ndarray) -> np.ndarray:
    """An integer that orders as the float does, with -0 below +0."""
    return np.where(bits >= SIGN, ~bits, bits | SIGN)


@case("a relative move of a pair ignores the lowest bit of M0")
def relative_pairs(c: Capture) -> None:
    fill = "\n".join(f"s_mov_b32 s{20 + i}, {100 + i}" for i in range(8))
    code = f"""
        {fill}
        v_readfirstlane_b32 s19, v1
        s_mov_b32 m0, s19
        s_nop 4
        s_movrels_b64 s[30:31], s[20:21]
        s_movreld_b64 s[22:23], s[20:21]
    """
    moved = {"s30": 102, "s31": 103, "s24": 100, "s25": 101, "s26": 106}
    c.table(code, {"v1": np.full(64, 3)}, moved)


@case("a dot product of halves rounds once, and ignores clamp", DESKTOP)
def dot_rounds_once(c: Capture) -> None:
    x, y = (c.rng.uniform(-1, 1, (2, 64, 2)) * 2.0 ** c.rng.integers(-12, 8, (2, 64, 2))).astype("<f2")
    addend = c.rng.uniform(-4, 4, 64).astype(np.float32)
    # Half a last place, and a little that only a single rounding sees.
    x[0], y[0], addend[0] = (2**-12, 2**-24), (2**-12, 2**-24), 1
    x[1], y[1], addend[1] = (2**-12, 2**-24), (3 * 2**-12, -(2**-24)), 1

    def nearest(exact: Fraction) -> np.float32:
        near = np.float32(exact)
        around = [near, np.nextafter(near, -np.inf), np.nextafter(near, np.inf)]
        return min(around, key=lambda number: abs(Fraction(float(number)) - exact))

    terms = np.column_stack([x.astype(float) * y, addend])
    total = np.array([nearest(sum(map(Fraction, row), Fraction())) for row in terms], np.float32)
    code = """
        v_dot2_f32_f16 v4, v1, v2, v3 clamp
        v_dot2c_f32_f16 v3, v1, v2
    """
    c.table(code, {"v1": x.view("<u4"), "v2": y.view("<u4"), "v3": addend}, {"v4": total, "v3": total})


@case("the conversions that round down or to nearest take a NaN for an infinity")
def nan_conversions(c: Capture) -> None:
    x = words(np.tile([INFINITY + 1, INFINITY | QUIET, SIGN | INFINITY + 5, 0xFFFFFFFF], 16))
    code = """
        v_cvt_flr_i32_f32 v2, v1
        v_cvt_rpi_i32_f32 v3, v1
        v_cvt_i32_f32 v4, v1
    """
    limit = np.where(x >= SIGN, SIGN, SIGN - 1)
    c.table(code, {"v1": x}, {"v2": limit, "v3": limit, "v4": 0})


@case("a median puts -0 below +0, and the major axis of a cube is never -0", GFX10)
def ordered_zeros(c: Capture) -> None:
    values = words(np.array([0.0, -0.0, 1.5, -1.5]))
    x, y, z = (values[np.arange(64) >> shift & 3] for shift in (0, 2, 4))
    rows = np.stack([x, y, z], 1)
    middle = np.take_along_axis(rows, np.argsort(rank(rows), 1), 1)[:, 1]
    code = """
        v_med3_f32 v4, v1, v2, v3
        v_cubema_f32 v5, v1, v1, v1
    """
    c.table(code, {"v1": x, "v2": y, "v3": z}, {"v4": middle, "v5": np.where(x == SIGN, 0, 2 * x.view(np.float32))})


@case("in an atomic minimum or maximum, a signalling NaN wins and a quiet one loses", GFX10)
def atomic_nans(c: Capture) -> None:
    nans = [INFINITY + 9, SIGN | INFINITY + 2, INFINITY | QUIET + 1, SIGN | INFINITY | QUIET]
    old, data = pairs([*nans, 0, SIGN, 3, 0x40400000])

    def extreme(better: np.ndarray) -> np.ndarray:
        result = np.where(is_nan(old) | better & ~is_nan(data), data, old)
        for bits in (data, old):
            result = np.where(is_nan(bits) & (bits & QUIET == 0), bits | QUIET, result)
        return result

    code = """
        buffer_atomic_fmin v1, v0, s[8:11], 0 idxen
        buffer_atomic_fmax v1, v0, s[8:11], 0 idxen offset:4
    """
    address = c.memory(np.stack([old, old], 1))
    c.expect(address, np.stack([extreme(rank(data) < rank(old)), extreme(rank(data) > rank(old))], 1))
    c.table(code, {"v1": data}, {"v1": data}, user=c.buffer(address, 64, 8))


@case("a half is stored away from zero in a signed fraction of two bits", GFX10)
def two_bit_fractions(c: Capture) -> None:
    half = np.float32(0.5)
    sizes = np.array([0, np.nextafter(half, np.float32(0)), half, np.nextafter(half, np.float32(1))], np.float32)
    alpha = np.tile(np.concatenate([sizes, -sizes]), 8)
    address = c.output(words(np.sign(alpha).astype(int) * (abs(alpha) >= half) << 30))
    inputs = {"v1": np.zeros(64), "v2": np.zeros(64), "v3": np.zeros(64), "v4": alpha}
    code = "buffer_store_format_xyzw v[1:4], v0, s[8:11], 0 idxen"
    c.table(code, inputs, {"v4": alpha}, user=c.buffer(address, 64, 4, "2_10_10_10_SNORM"))
