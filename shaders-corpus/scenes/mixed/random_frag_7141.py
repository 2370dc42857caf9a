"""Written by `generate.py --seed 7141 --stage frag --size 1970 --depth 8 --pressure 0`."""

import numpy as np
from scene import EXACT, FULLSCREEN, Buffer, Draw, Image, Scene, u32

SHADER = """
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(location = 0) out uvec4 color;
layout(push_constant) uniform Push { uint push[8]; };
layout(binding = 0) restrict readonly buffer Data { uint data[256]; };
layout(binding = 1) uniform Table { uvec4 table[16]; };
layout(binding = 2) restrict buffer Own { uint own[]; };
layout(binding = 3) restrict buffer Totals { uint totals[24]; int signed_totals[8]; };
uint id, h;
const uint CONSTANTS[16] = {0x40u, 0x97d77c26u, 0xd7169038u, 0x40u, 0x41u, 0x4528faabu, 0x7ac4ea0du, 0xa07136a3u,
    0x0u, 0x164dc92du, 0xffffffu, 0x0u, 0x2a0ea49bu, 0x120f1da8u, 0x7u, 0x490c3e27u};
uint mul_high(uint a, uint b) { uint hi, lo; umulExtended(a, b, hi, lo); return hi; }
uint signed_mul_high(uint a, uint b) { int hi, lo; imulExtended(int(a), int(b), hi, lo); return uint(hi); }
uint add_carry(uint a, uint b) { uint c; uint sum = uaddCarry(a, b, c); return sum + c; }
uint64_t join(uint lo, uint hi) { return uint64_t(lo) | (uint64_t(hi) << 32); }

uint f1(uint x, uint y, uint s) {
    if ((bitfieldExtract(y, int(x & 15u), int(s & 15u)) < y)) {
        h = (h ^ (h >> 15)) * 0x7ed765a1u;
        y += add_carry(data[x & 255u], (0u - x));
        if ((((y < 0x1u) || (y < 0xffffffffu)) || ((y & 3u) == (y & 3u)))) {
            if ((int(uint(int(x) >> (s & 31u))) > int(uint((y < s))))) {
                x ^= add_carry(s, s);
                x -= (min((x + s), uint(int(x) >> 2)) ^ 0xffffu);
                atomicMax(signed_totals[4u + ((x ^ s) & 3u)], int((x * x)));
                for (uint i2 = 0u; i2 < bitfieldExtract(y, int(x & 15u), int(x & 15u)) % 3u; i2++) {
                    y += (y * i2);
                    if (((i2 + h) * 0x9e3779b1u) >> 29 == 0u) {
                        continue;
                    }
                    y ^= max(i2, x);
                    y ^= x;
                    x -= uint(bitCount(y));
                }
            } else {
                for (uint i3 = 0u; i3 < data[x & 255u] % 6u; i3++) {
                    h = (h ^ (h >> 15)) * 0x7be146d9u;
                    atomicAnd(totals[8u + (uint(bitfieldExtract(int(s), 13, 12)) & 3u)], ~(1u << ((s * s) & 31u)));
                    y = (0u - ((i3 << 13) + y));
                    x -= s;
                    if (((i3 / max(y >> 10, 1u)) < (i3 << 7))) {
                        h = (h ^ (h >> 15)) * 0xd0ec3c27u;
                        if (((i3 + h) * 0x9e3779b1u) >> 30 == 0u && ((y & (1u << 3)) != 0u)) {
                            x -= (bitfieldInsert(i3, 0xda7285f9u, int(s & 15u), int(x & 15u)) ^ uint(bitfieldExtract(int(x), int(y & 15u), int(i3 & 15u))));
                            continue;
                        }
                    } else {
                        if (((x + h) * 0x9e3779b1u) >> 30 == 0u) {
                            return x;
                        }
                    }
                }
            }
        }
    }
    y = x;
    if (((x + h) * 0x9e3779b1u) >> 30 == 0u) {
        return (y << 5);
    }
    if (((y + h) * 0x9e3779b1u) >> 30 == 0u) {
        return add_carry(y, 0x41u);
    }
    x -= (y + s);
    return x ^ y;
}

uint f4(uint x, uint y, uint s) {
    if ((((y << 1) & 3u) == ((y | y) & 3u))) {
        if (((y + h) * 0x9e3779b1u) >> 30 == 0u) {
            return (y ^ x);
        }
        if (((y + h) * 0x9e3779b1u) >> 30 == 0u) {
            return (x & x);
        }
        if ((int(((x < s) ? y : 0x68a250c5u)) <= int(max(x, y)))) {
            x += max(s, s);
            uint i5 = 0u;
            while (i5++ < 3u && !(((i5 + 0xdc758eeeu) * 0x9e3779b1u) >> 29 == 0u)) {
                uint v6 = (signed_mul_high(x, 0xffffffu) >> ((x + x) & 31u));
                uint v7 = (uint(int(x) >> (v6 & 31u)) ^ (v6 + 0x71b42569u));
                x ^= (((y & 3u) == (v7 & 3u)) ? signed_mul_high(v6, v7) : (v7 << 4));
                x ^= ((i5 + (i5 ^ i5)) ^ CONSTANTS[(s ^ i5) & 15u]);
                h = h * 33u + v6;
                h = h * 33u + v7;
            }
            own[id * 4u + (12 & 3)] ^= (x * y);
        } else {
            y += ((x < (s * s)) ? uint(max(int((y << 12)), int(x))) : uint(int(y) >> ((y / (0xf2c9449du | 1u)) & 31u)));
            x ^= x;
            if (((y + h) * 0x9e3779b1u) >> 30 == 0u) {
                return x;
            }
        }
    } else {
        uint v8 = (((s < s) || (s < 0x1d7bdf91u)) ? 0xffffffu : (s ^ s));
        y += s;
        own[id * 4u + (bitfieldExtract(x, int(x & 15u), int(x & 15u)) & 3u)] = own[id * 4u + (y & 3u)];
        h = h * 33u + v8;
    }
    if (((y + h) * 0x9e3779b1u) >> 30 == 0u) {
        return (x + x);
    }
    switch (((y + s) >> 3) % 3u) {
        case 1u: {
            y -= (((int64_t(join(x, x)) >= int64_t(join(x, x))) ? ((y & (1u << 4)) != 0u) : (int(s) > int(0x95a67fe1u))) ? ((x < 0x8ff50605u) ? y : 0xd63fe5ddu) : (bitfieldReverse(s) + 0x624cf727u));
            break;
        }
        default: {
            x -= (x + s);
            y = own[id * 4u + (mul_high(x, y) & 3u)];
        }
        case 0u: {
            x += ((y * y) ^ 0xffffffu);
            y += uint(int(y) >> (s & 31u));
        }
    }
    if (((y + h) * 0x9e3779b1u) >> 30 == 0u) {
        return uint(min(int(x), int(s)));
    }
    x += y;
    return x ^ y;
}

void main() {
    id = uint(gl_FragCoord.y) * 19u + uint(gl_FragCoord.x);
    h = id * 0x9e3779b1u + push[0];
    uint v9 = data[(id + 230u) & 255u];
    uint v10 = data[(id + 149u) & 255u];
    uint v11 = data[(id + 138u) & 255u];
    uint v12 = data[(id + 138u) & 255u];
    uint v13 = data[(id + 177u) & 255u];
    uint v14 = data[(id + 132u) & 255u];
    uint v15 = data[(id + 188u) & 255u];
    uint v16 = data[(id + 110u) & 255u];
    uint v17 = data[(id + 225u) & 255u];
    uint v18 = data[(id + 171u) & 255u];
    uint v19 = data[(id + 156u) & 255u];
    uint v20 = data[(id + 79u) & 255u];
    uint u21 = data[(push[1] + 198u) & 255u];
    uint u22 = data[(push[1] + 195u) & 255u];
    uint u23 = data[(push[1] + 153u) & 255u];
    uint u24 = data[(push[1] + 165u) & 255u];
    uint u25 = data[(push[1] + 213u) & 255u];
    uint u26 = data[(push[1] + 101u) & 255u];
    uint u27 = data[(push[1] + 223u) & 255u];
    bool p28 = (v11 < v18);
    bool p29 = p28;
    bool p30 = (v16 < 0x0u);
    bool p31 = p30;
    bool p32 = (u27 < u25);
    uint64_t q33 = join(v20, v17);
    uint64_t q34 = q33;
    uint64_t q35 = q33;
    uint64_t q36 = q34;
    uint v37 = f1((v15 ^ v18), (v19 / (0x80000000u | 1u)), (u22 >> (u22 & 31u)));
    uint v38 = f4(bitfieldInsert(v12, v13, int(u27 & 15u), int(v15 & 15u)), (v19 + v37), data[u26 & 255u]);
    h = (h ^ (h >> 15)) * 0xa43a3b55u;
    p29 = p29 || p29;
    switch ((uint(min(int(v37), int(u26))) >> 3) % 7u) {
        case 0u: {
            switch (((v37 + v9) >> 1) % 4u) {
                default:
                case 3u:
                case 0u: {
                    h = (h ^ (h >> 15)) * 0xc8b5442du;
                    p30 = p30 || (data[v19 & 255u] < 0xffffffffu);
                    break;
                }
                case 1u: {
                    h = (h ^ (h >> 15)) * 0x9b9f2c7du;
                    v9 += (0u - (uint(max(int(v38), int(0x2u))) + CONSTANTS[v13 & 15u]));
                    break;
                }
            }
        }
        case 3u: {
            q34 = (uint64_t(v13) * uint64_t((u21 ^ u25)));
            if (((v20 + h) * 0x9e3779b1u) >> 29 == 0u) {
                discard;
            }
            v38 ^= own[id * 4u + (v16 & 3u)];
            if ((u27 < (u21 >> 16))) {
                q36 = (q35 + join(u23, u21));
                bool p39 = ((min(v20, v11) & (1u << 1)) != 0u);
                h = h * 33u + uint(p39);
            } else {
                if (((v20 + h) * 0x9e3779b1u) >> 29 == 0u) {
                    discard;
                }
            }
        }
        case 2u: {
            h = (h ^ (h >> 15)) * 0x11e9890du;
            uint i40 = 0u;
            do {
                h = (h ^ (h >> 15)) * 0x774cb2f5u;
                v15 -= (v37 >> 16);
                q33 += uint64_t(max(int64_t((join(u25, u25) & ~uint64_t(max(int64_t(join(u26, u25)), int64_t(join(u23, u25)))))), int64_t(join((u26 / max(u23 >> 11, 1u)), u24))));
            } while (++i40 < (v14 + u27) % 6u && !(((v17 + h) * 0x9e3779b1u) >> 29 == 0u));
            break;
        }
        case 6u: {
            h = (h ^ (h >> 15)) * 0xd297e81fu;
            p29 = p29 || ((uint64_t((v11 >> 16)) * uint64_t(bitfieldReverse(u21))) < (join(v12, v9) + (uint64_t(u25) * uint64_t(u25))));
            v17 += ((((p31 ? v37 : v10) | data[v14 & 255u]) & 0xffffffu) * (((0u - v38) + uint(bitCount(v11))) >> 8));
            for (uint i41 = 6u - ((u26 | u26) & 1u); i41 != 0u; i41--) {
                if (((v10 + h) * 0x9e3779b1u) >> 28 == 0u) {
                    color = uvec4(h, v38, u27, v20);
                    own[id * 4u] += h;
                    atomicAdd(totals[0], h);
                    return;
                }
            }
            break;
        }
        case 1u: {
            h = (h ^ (h >> 15)) * 0xf8dc3b45u;
            q33 ^= uint64_t(v20);
            if ((u23 < (u25 ^ u27))) {
                h = (h ^ (h >> 15)) * 0x32a76cc3u;
                q35 ^= (q36 | q34);
                v16 = uint((!(v20 < v20)));
            } else {
                uint64_t q42 = (((v10 < v14) ? q34 : join(v11, 0x20u)) | (q35 + join(v20, v20)));
                h = h * 33u + (uint(q42) ^ uint(q42 >> 32));
            }
            if (((v20 + h) * 0x9e3779b1u) >> 29 == 0u) {
                color = uvec4(h, v20, v17, v37);
                own[id * 4u] += h;
                atomicAdd(totals[0], h);
                return;
            }
            break;
        }
        case 5u: {
            if ((int(u21) > int((u26 >> (u25 & 31u))))) {
                atomicMax(signed_totals[4u + ((0u - v20) & 3u)], int(uvec4(u25, u27, u26, u25)[u26 & 3u]));
            } else {
                v19 ^= ((v12 / max(v20 >> 7, 1u)) * (v19 ^ v15));
            }
            break;
        }
    }
    q33 -= q33;
    uint v43 = f4(v15, (v37 ^ v20), u23);
    uint i44 = 0u;
    while (true) {
        if (++i44 > 5u - (signed_mul_high(u27, u26) & 1u)) break;
        h = (h ^ (h >> 15)) * 0xf6235453u;
        uint i45 = 0u;
        while (true) {
            if (++i45 > v38 % 7u) break;
            h = (h ^ (h >> 15)) * 0xf4c0e949u;
            p31 = p31 != (int((v43 + v43)) > int(0x7b906d2cu));
            uint i46 = 0u;
            while (i46++ < 3u && !(((i44 + 0x98204b46u) * 0x9e3779b1u) >> 29 == 0u)) {
                h = (h ^ (h >> 15)) * 0x24777497u;
                if (((v38 + h) * 0x9e3779b1u) >> 29 == 0u && ((v10 & (1u << 12)) != 0u)) {
                    v13 ^= v38;
                    break;
                }
                uint v47 = v9;
                v20 ^= (v43 + v37);
                if (((v37 + h) * 0x9e3779b1u) >> 30 == 0u && (int64_t(q33) >= int64_t(join(u21, 0xb8e726b3u)))) {
                    v12 += v10;
                    continue;
                }
                p31 = (((uint(int(v38 | 1u) / ((int(v11) >> 13) | 1)) & 0xffffffu) * (0x6b102747u >> 8)) < uint(bitfieldExtract(int((i45 / max(v10 >> 1, 1u))), int(v47 & 15u), int(uint(min(int(v38), int(i46))) & 15u))));
                own[id * 4u + (5 & 3)] ^= bitfieldInsert(v38, u22, 12, 7);
                h = h * 33u + v47;
            }
            uint i48 = 0u;
            while (i48++ < 3u && !(((i48 + 0x2c22420au) * 0x9e3779b1u) >> 29 == 0u)) {
                v9 ^= max(i45, i48);
                if (((int(i45) > int(v43)) || (int(u27) <= int(u24)))) {
                    p28 = ((v38 & (1u << 11)) != 0u);
                } else {
                    if (((v13 + h) * 0x9e3779b1u) >> 29 == 0u) {
                        break;
                    }
                }
            }
        }
        if (((u26 + 0xecf32f05u) * 0x9e3779b1u) >> 29 == 0u && (!p32)) {
            v14 -= ((v16 & 0xffffffu) * (((u23 & u27) << 7) >> 8));
            continue;
        }
        if (((u22 & 3u) == (0x7d845ed6u & 3u))) {
            h = (h ^ (h >> 15)) * 0x4772aa19u;
            if ((p29 ? (int(v17) <= int(0x9ec5d3c8u)) : (int(v14) > int(v38)))) {
                if (((v38 | v13) < v38)) {
                    h = (h ^ (h >> 15)) * 0x8ff3b96du;
                    p28 = (uint(max(int(v9), int(v12))) < data[v38 & 255u]);
                    v15 -= v38;
                    bool p49 = ((uint(int(v38) >> (v13 & 31u)) & (1u << 14)) != 0u);
                    p29 = !p29 && ((uint(int((v37 * u27)) >> 10) & (1u << 8)) != 0u);
                    h = h * 33u + uint(p49);
                }
            } else {
                h = (h ^ (h >> 15)) * 0xae61ad69u;
                atomicMin(totals[16u + ((v38 >> 16) & 3u)], v43);
            }
            h += atomicAdd(own[id * 4u + (uint(int(v43) >> 7) & 3u)], v38);
        }
        v17 += (v17 + 0x2d5f6118u);
        if (((u23 + 0xbde0306u) * 0x9e3779b1u) >> 30 == 0u) {
            v17 += ((uint(int(i44) >> (u26 & 31u)) >> 8) & 0xffu);
            continue;
        }
    }
    q36 += uint64_t(v43);
    uint i50 = 0u;
    do {
        for (uint i51 = 0u; i51 < v37 % 5u; i51++) {
            if (((i51 + h) * 0x9e3779b1u) >> 29 == 0u) {
                continue;
            }
            if (p32) {
                atomicMin(signed_totals[CONSTANTS[v43 & 15u] & 3u], int(0x20u));
                if (((v43 + h) * 0x9e3779b1u) >> 29 == 0u) {
                    q36 += join(((v38 + v12) + i50), 0xba0be708u);
                    continue;
                }
                v14 -= ((v38 ^ v38) + max(v38, v43));
                if ((int(v20) <= int(u26))) {
                    h = (h ^ (h >> 15)) * 0x19eb9a81u;
                    if ((v11 < (v38 << 3))) {
                        h = (h ^ (h >> 15)) * 0xe0ec14fdu;
                        if (((v38 + h) * 0x9e3779b1u) >> 29 == 0u && p29) {
                            v38 += v18;
                            continue;
                        }
                    }
                }
            } else {
                if (((v13 + h) * 0x9e3779b1u) >> 30 == 0u && (int(v14) > int(v17))) {
                    v15 -= v19;
                    continue;
                }
                v37 -= data[v12 & 255u];
                if ((uint(max(int(v18), int(0xbcc61b89u))) < (v10 ^ v37))) {
                    h = (h ^ (h >> 15)) * 0x1bb50993u;
                    v16 += v19;
                    switch ((bitfieldInsert(v15, u22, 11, 14) >> 2) % 3u) {
                        case 1u: {
                            v19 ^= signed_mul_high((v38 + i50), ((v38 >> 8) & 0xffu));
                            if (((v13 + h) * 0x9e3779b1u) >> 30 == 0u) {
                                p31 = !p31 && ((i51 & (1u << 4)) != 0u);
                                break;
                            }
                            break;
                        }
                        default: {
                            p28 = p28 || (int((v37 + i51)) <= int(u21));
                            own[id * 4u + (data[v20 & 255u] & 3u)] += (u22 >> 16);
                            break;
                        }
                        case 0u: {
                            h = (h ^ (h >> 15)) * 0xeadea437u;
                            atomicMax(totals[20u + ((v38 ^ v16) & 3u)], i50);
                            break;
                        }
                    }
                }
                if (((v18 + h) * 0x9e3779b1u) >> 30 == 0u) {
                    continue;
                }
                if ((int(uvec4(v38, i51, v38, u24)[0xbb728271u & 3u]) > int(0xbac0d09bu))) {
                    if ((int(uint(bitCount(i51))) > int(uint(int(u26) >> (u27 & 31u))))) {
                        h = (h ^ (h >> 15)) * 0xc8208071u;
                        v18 ^= ((u21 * u27) & (u21 & u21));
                    } else {
                        h = (h ^ (h >> 15)) * 0xe5930435u;
                        if (((v12 + h) * 0x9e3779b1u) >> 29 == 0u && (v43 < 0xd70383fdu)) {
                            v16 += (p28 ? u21 : uint(bitCount(u26)));
                            continue;
                        }
                    }
                } else {
                    if (((i50 + 0xf17fcb75u) * 0x9e3779b1u) >> 30 == 0u) {
                        p28 = p28 || (int((v38 ^ v37)) > int(((u24 < u27) ? u21 : u25)));
                        break;
                    }
                }
            }
        }
        if ((v13 < uint(sign(int(u23))))) {
            if (((add_carry(i50, i50) & 3u) == (((u22 >> 8) & 0xffu) & 3u))) {
                p29 = (((v38 + v37) / (0x0u | 1u)) < ((u21 < u27) ? (u25 | u25) : uint(min(int(i50), int(u22)))));
            } else {
                h = (h ^ (h >> 15)) * 0xc0a67d25u;
                uint i52 = 0u;
                do {
                    h = (h ^ (h >> 15)) * 0x14e2105bu;
                    if (((v38 + h) * 0x9e3779b1u) >> 29 == 0u) {
                        v17 ^= ((v11 & 0xffffffu) * (v10 >> 8));
                        break;
                    }
                    atomicAnd(totals[8u + (v13 & 3u)], ~(1u << (mul_high(i50, u25) & 31u)));
                } while (++i52 < 2u - (i50 & 1u) && !(((i52 + 0x3dbda710u) * 0x9e3779b1u) >> 29 == 0u));
            }
            if (((uint(int(v43) >> (i50 & 31u)) & (1u << 1)) != 0u)) {
                v18 += uint(sign(int(v12)));
                v14 += (uint(bitCount(v13)) >> 16);
                v17 += ((uint(max(int(uint(min(int(v15), int(u26)))), int(0x867e8cb2u))) >> 8) & 0xffu);
            }
        }
        p28 = (int64_t(((v38 < 0xb02b2e3au) ? (join(i50, 0x7u) + join(u22, 0xb5cf83c0u)) : uint64_t(int64_t(int(v37))))) >= int64_t(((join(i50, u21) | join(i50, u26)) | (join(u26, i50) + join(u25, u21)))));
    } while (++i50 < 6u - (u23 & 1u) && !(((u26 + 0xf06f6cd9u) * 0x9e3779b1u) >> 29 == 0u));
    u25 += u25;
    uint v53 = (uint(int(u25) >> (u25 & 31u)) & data[u27 & 255u]);
    if ((!(q36 < join(v37, u22)))) {
        h = (h ^ (h >> 15)) * 0x8f7d3c1u;
        v37 -= ((int(v43) > int(v14)) ? (v37 | v38) : (v18 + v19));
        v43 += v19;
        uint v54 = ((u21 + u26) + uint(int(u27) >> (0xac5b53e8u & 31u)));
        switch ((uint(int(v43) / 14) >> 0) % 4u) {
            case 2u: {
                v15 += ((v12 & v14) / (0xffffu | 1u));
                break;
            }
            case 1u: {
                if (((v43 + h) * 0x9e3779b1u) >> 30 == 0u) {
                    v18 -= bitfieldReverse(v17);
                    break;
                }
            }
            default: {
                v10 ^= ((uint(int(v17) >> (0x41u & 31u)) ^ v18) << 8);
                break;
            }
            case 3u: {
                h = (h ^ (h >> 15)) * 0xe6270637u;
                v37 ^= (v37 + v43);
                break;
            }
        }
        h = h * 33u + v54;
    }
    v37 -= (((v11 >> 8) & 0xffu) << 13);
    u27 -= u26;
    for (uint i55 = ((v53 ^ u23) | 0x8u) & 0x10404008u; i55 != 0u; i55 &= i55 - 1u) {
        h = (h ^ (h >> 15)) * 0x28dc177bu;
        u23 += uint(int((v53 + u27)) >> 7);
        bool p56 = (((v38 & i55) & (1u << 6)) != 0u);
        h = h * 33u + uint(p56);
    }
    v11 += v9;
    h = h * 33u + v43;
    h = h * 33u + v53;
    h = h * 33u + v9;
    h = h * 33u + v10;
    h = h * 33u + v11;
    h = h * 33u + v12;
    h = h * 33u + v13;
    h = h * 33u + v14;
    h = h * 33u + v15;
    h = h * 33u + v16;
    h = h * 33u + v17;
    h = h * 33u + v18;
    h = h * 33u + v19;
    h = h * 33u + v20;
    h = h * 33u + u21;
    h = h * 33u + u22;
    h = h * 33u + u23;
    h = h * 33u + u24;
    h = h * 33u + u25;
    h = h * 33u + u26;
    h = h * 33u + u27;
    h = h * 33u + uint(p28);
    h = h * 33u + uint(p29);
    h = h * 33u + uint(p30);
    h = h * 33u + uint(p31);
    h = h * 33u + uint(p32);
    h = h * 33u + (uint(q33) ^ uint(q33 >> 32));
    h = h * 33u + (uint(q34) ^ uint(q34 >> 32));
    h = h * 33u + (uint(q35) ^ uint(q35 >> 32));
    h = h * 33u + (uint(q36) ^ uint(q36 >> 32));
    h = h * 33u + v37;
    h = h * 33u + v38;
    color = uvec4(h, v13, v38, v14);
    own[id * 4u] += h;
    atomicAdd(totals[0], h);
}
"""


def build(rng: np.random.Generator) -> Scene:
    def words(count: int) -> np.ndarray:
        edges = rng.choice([0, 1, 31, 32, 0xFFFF, 2**31 - 1, 2**31, 2**32 - 1], count)
        return u32(np.where(rng.random(count) < 0.1, edges, rng.integers(2**32, size=count)))

    bind = {
        0: Buffer(words(256)),
        1: Buffer(words(64)),
        2: Buffer(words(988), out=EXACT, name="own"),
        3: Buffer(words(32), out=EXACT, name="totals"),
    }
    color = Image("R32G32B32A32_UINT", (1, 2, 3, 4), (19, 13), out=EXACT)
    return Draw(FULLSCREEN, SHADER, targets=[color], bind=bind, push=words(8))
