"""Written by `generate.py --seed 8001 --stage partial --size 2512 --depth 7 --pressure 110`."""

import numpy as np
from scene import EXACT, Buffer, Draw, Image, Scene, u32

SHADER = """
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_demote_to_helper_invocation : require
layout(location = 0) out uvec4 color;
layout(push_constant) uniform Push { uint push[8]; };
layout(binding = 0) restrict readonly buffer Data { uint data[256]; };
layout(binding = 1) uniform Table { uvec4 table[16]; };
layout(binding = 2) restrict buffer Own { uint own[]; };
layout(binding = 3) restrict buffer Totals { uint totals[24]; int signed_totals[8]; };
uint id, h;
const uint CONSTANTS[16] = {0xffffu, 0xd5681f89u, 0xffffffffu, 0x7u, 0xffffffffu, 0xffffffu, 0x1242c91eu,
    0xffffffffu, 0xfffffff0u, 0x41u, 0x3u, 0x7fffffffu, 0x0u, 0x7fffffffu, 0x41778a7bu, 0x7u};
uint rotate(uint a, uint b) { return (a << (b & 31u)) | (a >> ((0u - b) & 31u)); }
uint mul_high(uint a, uint b) { uint hi, lo; umulExtended(a, b, hi, lo); return hi; }
uint signed_mul_high(uint a, uint b) { int hi, lo; imulExtended(int(a), int(b), hi, lo); return uint(hi); }
uint add_carry(uint a, uint b) { uint c; uint sum = uaddCarry(a, b, c); return sum + c; }
uint sub_borrow(uint a, uint b) { uint c; uint rest = usubBorrow(a, b, c); return rest - c; }
uint64_t join(uint lo, uint hi) { return uint64_t(lo) | (uint64_t(hi) << 32); }

uint f1(uint x, uint y, uint s) {
    h = (h ^ (h >> 15)) * 0xb1e2d2c9u;
    x ^= (y + x);
    uint i2 = 0u;
    do {
        if ((uint(bitfieldExtract(int(y), int(s & 15u), int(i2 & 15u))) < data[x & 255u])) {
            h = (h ^ (h >> 15)) * 0xa4d02eefu;
            if (((y + h) * 0x9e3779b1u) >> 30 == 0u && (x < 0xffffffu)) {
                x = (y + x);
                continue;
            }
        } else {
            x = ((((x - s) & 3u) == (mul_high(s, i2) & 3u)) ? uint(findMSB((x << 9))) : 0x10u);
        }
        if (((int64_t(join(i2, s)) >= int64_t(join(i2, s))) && (i2 < s))) {
            if ((((i2 < 0x6caec6b2u) && (i2 < s)) && (i2 >= s))) {
                x += uint(int(y) >> (i2 & 31u));
            } else {
                if (((y + h) * 0x9e3779b1u) >> 30 == 0u) {
                    return (x - y);
                }
            }
        }
    } while (++i2 < 4u - (data[s & 255u] & 1u) && !(((x + h) * 0x9e3779b1u) >> 29 == 0u));
    bool p3 = (s >= (s % (0x20u | 1u)));
    switch ((((y >> 8) & 0xffu) >> 1) % 4u) {
        default: {
            h = (h ^ (h >> 15)) * 0x3ddbc9fu;
            y -= uint(findMSB(int(y)));
            y ^= ((min(y, 0x10u) + bitfieldReverse(x)) + y);
            break;
        }
        case 3u: {
            if ((int((s - 0x14f7492au)) <= int(bitfieldExtract(s, 9, 5)))) {
                x += uint(join((x + s), 0x70e9adfau) >> 32);
            } else {
                h = (h ^ (h >> 15)) * 0x6ec01e79u;
                if (((y + h) * 0x9e3779b1u) >> 30 == 0u) {
                    x ^= add_carry((((x + x) & 0xffffffu) * (0xb33851f8u >> 8)), bitfieldExtract(((y < y) ? s : y), int(max(y, s) & 15u), int(((s < s) ? s : s) & 15u)));
                    break;
                }
            }
            break;
        }
        case 2u: {
            if (p3) {
                h = (h ^ (h >> 15)) * 0xb19736f1u;
                x ^= uint(uint64_t(int64_t(int(((y < s) ? s : 0xe968f612u)))) >> 32);
            }
            break;
        }
        case 1u: {
            uint i4 = 0u;
            while (true) {
                if (++i4 > 6u - (table[s & 15u][11 & 3] & 1u)) break;
                h = (h ^ (h >> 15)) * 0x87942631u;
                uint v5 = bitfieldReverse((p3 ? s : s));
                h = h * 33u + v5;
            }
        }
    }
    h = h * 33u + uint(p3);
    if (((x + h) * 0x9e3779b1u) >> 30 == 0u) {
        return y;
    }
    y ^= (y - table[y & 15u][10 & 3]);
    return x ^ y;
}

uint f6(uint x, uint y, uint s) {
    h = (h ^ (h >> 15)) * 0xb0a1ea89u;
    y += min(y, bitfieldInsert((s - s), s, 7, 2));
    if ((!((y & 3u) == (y & 3u)))) {
        if ((y < 0x7u)) {
            x += s;
            for (uint i7 = bitfieldExtract(y, 6, 7) % 3u; i7 != 0u; i7--) {
                y ^= ((i7 < s) ? 0x6b4965a4u : 0xffu);
                uint i8 = 0u;
                do {
                    y = y;
                    uint i9 = 0u;
                    while (true) {
                        if (++i9 > y % 3u) break;
                        h = (h ^ (h >> 15)) * 0x2555d623u;
                        x -= i9;
                    }
                } while (++i8 < 3u - (((s < s) ? s : s) & 1u) && !(((s + 0x6b8af828u) * 0x9e3779b1u) >> 29 == 0u));
            }
        }
    } else {
        uint64_t q10 = (uint64_t((s % (0x16e7f5u | 1u))) * uint64_t(uint(int(s) >> 1)));
        if ((int64_t(uint64_t(x)) >= int64_t(join(s, s)))) {
            x = (((x >= s) || (int(s) <= int(s))) ? uint(bitfieldExtract(int(min(s, s)), int(0xe82aca7bu & 15u), int(uint(int(s) >> 14) & 15u))) : (((s & 0xffffffu) * (0xfffffff0u >> 8)) << 15));
        } else {
            uint v11 = uint(bitCount(y));
            if (((x + h) * 0x9e3779b1u) >> 30 == 0u) {
                return (v11 << 14);
            }
            h = h * 33u + v11;
        }
        uint i12 = 0u;
        do {
            if (((x + h) * 0x9e3779b1u) >> 30 == 0u) {
                return x;
            }
        } while (++i12 < ((y < s) ? x : x) % 7u && !(((y + h) * 0x9e3779b1u) >> 29 == 0u));
        h = h * 33u + (uint(q10) ^ uint(q10 >> 32));
    }
    for (uint i13 = ((x >> 16) | 0x20u) & 0x80400060u; i13 != 0u; i13 &= i13 - 1u) {
        h = (h ^ (h >> 15)) * 0x4522e1b7u;
        if ((!((x & 3u) != (i13 & 3u)))) {
            y = (((x << 1) >= s) ? x : signed_mul_high(s, (s + s)));
        }
    }
    uint v14 = (s - s);
    v14 -= sub_borrow((v14 - 0x20u), mul_high(s, s));
    h = h * 33u + v14;
    if (((x + h) * 0x9e3779b1u) >> 30 == 0u) {
        return data[y & 255u];
    }
    y ^= x;
    return x ^ y;
}

uint f15(uint x, uint y, uint s) {
    for (uint i16 = (uint(bitCount(x)) | 0x200u) & 0x81400200u; i16 != 0u; i16 &= i16 - 1u) {
        if ((!((s & 3u) == (s & 3u)))) {
            x -= CONSTANTS[x & 15u];
            if (((x + h) * 0x9e3779b1u) >> 29 == 0u && ((y & 3u) == (i16 & 3u))) {
                y -= uint(int(i16) >> (s & 31u));
                continue;
            }
            if ((bitfieldInsert(i16, 0xc597c974u, 13, 10) < (i16 + 0x5b36e34cu))) {
                x += uint(((s & 3u) != (0x4a033ee2u & 3u)));
            } else {
                x += data[x & 255u];
            }
        } else {
            y += CONSTANTS[((s < s) ? s : s) & 15u];
            if ((((x < s) && (i16 < i16)) && (int(s) < 0))) {
                for (uint i17 = 0u; i17 < 2u - (table[s & 15u][10 & 3] & 1u); i17++) {
                    h = (h ^ (h >> 15)) * 0xa6826c93u;
                    y += i16;
                    if (((i16 + h) * 0x9e3779b1u) >> 30 == 0u && (x < y)) {
                        continue;
                    }
                }
            } else {
                if (((i16 + h) * 0x9e3779b1u) >> 30 == 0u) {
                    x += ((((x + x) + (s - s)) >> 8) & 0xffu);
                    break;
                }
            }
        }
    }
    uint v18 = s;
    switch ((x >> 2) % 4u) {
        case 2u: {
            h = (h ^ (h >> 15)) * 0xa0109d33u;
            if (((y + h) * 0x9e3779b1u) >> 29 == 0u) {
                break;
            }
            break;
        }
        case 1u: {
            h = (h ^ (h >> 15)) * 0x38b0fd77u;
            x ^= uint(int(v18) >> (v18 & 31u));
            break;
        }
        case 3u: {
            if (((y + h) * 0x9e3779b1u) >> 30 == 0u && (x >= s)) {
                x ^= (y / (0x29249cc0u | 1u));
                break;
            }
        }
    }
    uint i19 = 0u;
    while (true) {
        if (++i19 > 3u - (uint(findMSB(s)) & 1u)) break;
        v18 -= uint(int(s) >> (0xaab69144u & 31u));
        if (((y + h) * 0x9e3779b1u) >> 30 == 0u) {
            y -= (y + y);
            break;
        }
    }
    h = h * 33u + v18;
    if (((y + h) * 0x9e3779b1u) >> 30 == 0u) {
        return ((y < 0x40u) ? s : y);
    }
    x ^= (uint(bitfieldExtract(int(x), 10, 3)) / max(add_carry(x, 0x7fffffffu) >> 1, 1u));
    return x ^ y;
}

void main() {
    id = uint(gl_FragCoord.y) * 32u + uint(gl_FragCoord.x);
    h = id * 0x9e3779b1u + push[0];
    uint v20 = data[(id + 83u) & 255u];
    uint v21 = data[(id + 180u) & 255u];
    uint v22 = data[(id + 111u) & 255u];
    uint v23 = data[(id + 177u) & 255u];
    uint v24 = data[(id + 111u) & 255u];
    uint v25 = data[(id + 189u) & 255u];
    uint v26 = data[(id + 31u) & 255u];
    uint v27 = data[(id + 228u) & 255u];
    uint v28 = data[(id + 114u) & 255u];
    uint v29 = data[(id + 77u) & 255u];
    uint v30 = data[(id + 118u) & 255u];
    uint v31 = data[(id + 45u) & 255u];
    uint u32 = data[(push[1] + 111u) & 255u];
    uint u33 = data[(push[1] + 195u) & 255u];
    uint u34 = data[(push[1] + 255u) & 255u];
    uint u35 = data[(push[1] + 62u) & 255u];
    uint u36 = data[(push[1] + 64u) & 255u];
    uint u37 = data[(push[1] + 159u) & 255u];
    uint u38 = data[(push[1] + 156u) & 255u];
    bool p39 = (v25 < u32);
    bool p40 = p39;
    bool p41 = p39;
    bool p42 = (u38 < 0xc5dea0c2u);
    bool p43 = (u37 < u37);
    uint64_t q44 = join(u35, 0x56d79320u);
    uint64_t q45 = q44;
    uint64_t q46 = join(v29, u36);
    uint64_t q47 = q45;
    uint a48[8];
    for (uint k = 0u; k < 8u; k++) a48[k] = v23 * k + h;
    uint v49 = f1((v25 - u34), (p40 ? u37 : v30), u33);
    uint v50 = f6(a48[v49 % 8u], own[id * 4u + (v49 & 3u)], ((u33 & 0xffffffu) * (u36 >> 8)));
    uint v51 = f15(add_carry(v49, u34), v50, (u38 - u36));
    uint s52 = data[0];
    uint s53 = data[1];
    uint s54 = data[2];
    uint s55 = data[3];
    uint s56 = data[4];
    uint s57 = data[5];
    uint s58 = data[6];
    uint s59 = data[7];
    uint s60 = data[8];
    uint s61 = data[9];
    uint s62 = data[10];
    uint s63 = data[11];
    uint s64 = data[12];
    uint s65 = data[13];
    uint s66 = data[14];
    uint s67 = data[15];
    uint s68 = data[16];
    uint s69 = data[17];
    uint s70 = data[18];
    uint s71 = data[19];
    uint s72 = data[20];
    uint s73 = data[21];
    uint s74 = data[22];
    uint s75 = data[23];
    uint s76 = data[24];
    uint s77 = data[25];
    uint s78 = data[26];
    uint s79 = data[27];
    uint s80 = data[28];
    uint s81 = data[29];
    uint s82 = data[30];
    uint s83 = data[31];
    uint s84 = data[32];
    uint s85 = data[33];
    uint s86 = data[34];
    uint s87 = data[35];
    uint s88 = data[36];
    uint s89 = data[37];
    uint s90 = data[38];
    uint s91 = data[39];
    uint s92 = data[40];
    uint s93 = data[41];
    uint s94 = data[42];
    uint s95 = data[43];
    uint s96 = data[44];
    uint s97 = data[45];
    uint s98 = data[46];
    uint s99 = data[47];
    uint s100 = data[48];
    uint s101 = data[49];
    uint s102 = data[50];
    uint s103 = data[51];
    uint s104 = data[52];
    uint s105 = data[53];
    uint s106 = data[54];
    uint s107 = data[55];
    uint s108 = data[56];
    uint s109 = data[57];
    uint s110 = data[58];
    uint s111 = data[59];
    uint s112 = data[60];
    uint s113 = data[61];
    uint s114 = data[62];
    uint s115 = data[63];
    uint s116 = data[64];
    uint s117 = data[65];
    uint s118 = data[66];
    uint s119 = data[67];
    uint s120 = data[68];
    uint s121 = data[69];
    uint s122 = data[70];
    uint s123 = data[71];
    uint s124 = data[72];
    uint s125 = data[73];
    uint s126 = data[74];
    uint s127 = data[75];
    uint s128 = data[76];
    uint s129 = data[77];
    uint s130 = data[78];
    uint s131 = data[79];
    uint s132 = data[80];
    uint s133 = data[81];
    uint s134 = data[82];
    uint s135 = data[83];
    uint s136 = data[84];
    uint s137 = data[85];
    uint s138 = data[86];
    uint s139 = data[87];
    uint s140 = data[88];
    uint s141 = data[89];
    uint s142 = data[90];
    uint s143 = data[91];
    uint s144 = data[92];
    uint s145 = data[93];
    uint s146 = data[94];
    uint s147 = data[95];
    uint s148 = data[96];
    uint s149 = data[97];
    uint s150 = data[98];
    uint s151 = data[99];
    uint s152 = data[100];
    uint s153 = data[101];
    uint s154 = data[102];
    uint s155 = data[103];
    uint s156 = data[104];
    uint s157 = data[105];
    uint s158 = data[106];
    uint s159 = data[107];
    uint s160 = data[108];
    uint s161 = data[109];
    for (uint pass = 0u; pass < 2u + (push[2] & 1u); pass++) {
        v30 -= bitfieldInsert(v22, v50, 15, 6);
        a48[uint(findMSB(u36)) % 8u] = data[v51 & 255u];
        switch (((s99 - u38) >> 2) % 5u) {
            default: {
                h = (h ^ (h >> 15)) * 0x7193b623u;
                s100 -= ((u38 & 0xffffffu) * (u38 >> 8));
                uint v162 = (((s52 < s54) ? u37 : u37) + (u36 + u36));
                s54 += sub_borrow((s75 + ((u37 & 0xffffffu) * (s92 >> 8))), (uint(bitfieldExtract(int(v162), int(0xc7fda661u & 15u), int(v162 & 15u))) + 0x1u));
                if ((p42 && (u32 < s99))) {
                    bool p163 = ((v50 < v49) || (v49 < 0x25001917u));
                    for (uint i164 = 0u; i164 < 4u - ((s118 / (0xe7c95070u | 1u)) & 1u); i164++) {
                        h = (h ^ (h >> 15)) * 0x94b58f23u;
                        s154 -= uint(q47 >> 32);
                        uint v165 = v20;
                        s52 += signed_mul_high(u36, data[s104 & 255u]);
                        s92 += ((u38 & 0xffffffu) * (i164 >> 8));
                        s52 += s52;
                        h = h * 33u + v165;
                    }
                    h = h * 33u + uint(p163);
                } else {
                    uint v166 = bitfieldInsert(s75, (v162 + s104), 11, 12);
                    s104 += (u32 + v162);
                    h = h * 33u + v166;
                }
                v26 -= (v49 + u37);
                a48[(u38 - u37) % 8u] = ((int(v50) < 0) ? (u37 - u38) : 0xe5850625u);
                h = h * 33u + v162;
                break;
            }
            case 0u:
            case 2u:
            case 1u: {
                if (((v24 + h) * 0x9e3779b1u) >> 28 == 0u) {
                    color = uvec4(h, v24, 0x360bf551u, u38);
                    return;
                }
                uint i167 = 0u;
                while (i167++ < 4u && !(((v49 + h) * 0x9e3779b1u) >> 29 == 0u)) {
                    uint64_t q168 = join(bitfieldReverse(s75), (p42 ? s54 : 0x445a1d64u));
                    uint v169 = ((((v29 < 0x10u) ? i167 : s124) & 0xffffffu) * (sub_borrow(s104, s104) >> 8));
                    if (p43) {
                        if (((v28 + h) * 0x9e3779b1u) >> 27 == 0u) {
                            color = uvec4(h, v22, v21, 0x41u);
                            return;
                        }
                    } else {
                        if (((v21 + h) * 0x9e3779b1u) >> 30 == 0u) {
                            break;
                        }
                    }
                    q46 -= (((uint64_t(v50) * uint64_t(v26)) >> (s130 & 63u)) >> (u37 & 63u));
                    h = h * 33u + (uint(q168) ^ uint(q168 >> 32));
                    h = h * 33u + v169;
                }
                s100 ^= u36;
                p41 = p41 != ((uint(bitfieldExtract(int(v50), 1, 15)) & 3u) == ((u37 % (0x8cd9a88du | 1u)) & 3u));
                break;
            }
            case 4u: {
                if (((uint(int(v50) >> (0x80000000u & 31u)) & 3u) != ((u33 - s52) & 3u))) {
                    if (p43) {
                        h = (h ^ (h >> 15)) * 0xe274235fu;
                        if (((p41 && (u38 < 0x9eeaa0a4u)) || (!(s154 < 0x7fffffffu)))) {
                            h = (h ^ (h >> 15)) * 0xe188631du;
                            v22 += data[v50 & 255u];
                        }
                    }
                } else {
                    if ((v51 < (p39 ? 0xdaceb82au : s54))) {
                        h = (h ^ (h >> 15)) * 0x8d1f2b8du;
                        v51 -= uint(findMSB(int(((v49 < 0x8992816u) ? (v51 + v29) : (u38 + u38)))));
                    } else {
                        bool p170 = ((bitfieldReverse(v49) & 3u) == ((v29 << (v51 & 31u)) & 3u));
                        v51 += (((v26 < v49) && (int(v50) <= int(u36))) ? bitfieldInsert(rotate(u34, s52), (s100 << (s99 & 31u)), 3, 3) : (v49 << 8));
                        h = h * 33u + uint(p170);
                    }
                }
                u34 += uint(int(u38) >> (u37 & 31u));
                v51 += v50;
                v28 += (v49 << 6);
                uint v171 = (uint(int(u36) >> (u32 & 31u)) + bitfieldInsert(u36, u38, 14, 11));
                h = h * 33u + v171;
                break;
            }
        }
        bool p172 = (((v49 - s104) & 3u) != (data[u32 & 255u] & 3u));
        if (((p43 || (u36 < u34)) || (p43 == p43))) {
            q44 ^= join(data[u37 & 255u], min(s154, s54));
            if (((v30 - s130) < bitfieldReverse(s124))) {
                if (((v27 - v50) < (u38 + s110))) {
                    if (((v31 + h) * 0x9e3779b1u) >> 28 == 0u) {
                        color = uvec4(h, v49, v26, u37);
                        return;
                    }
                } else {
                    for (uint i173 = 6u - (((u37 & 0xffffffu) * (s124 >> 8)) & 1u); i173 != 0u; i173--) {
                        v31 -= v51;
                        if (((v50 - u37) < v51)) {
                            v20 ^= signed_mul_high(table[(v51 << 2) & 15u][12 & 3], v23);
                        } else {
                            h = (h ^ (h >> 15)) * 0x11d15547u;
                            uint v174 = (uint(join(s124, i173) >> 32) << (max(s92, u37) & 31u));
                            h = h * 33u + v174;
                        }
                    }
                }
            } else {
                h = (h ^ (h >> 15)) * 0xdd012b7du;
                for (uint i175 = 0u; i175 < 5u - ((u38 + u36) & 1u); i175++) {
                    a48[v50 % 8u] = bitfieldInsert(bitfieldExtract(v49, int(v21 & 15u), int(s54 & 15u)), 0xffffffu, 10, 15);
                    v23 ^= (a48[v27 % 8u] >> 16);
                    if ((int(own[id * 4u + (v50 & 3u)]) <= int(uint(bitCount(u32))))) {
                        v28 -= signed_mul_high(bitfieldExtract(v24, 6, 9), 0xaf848e0fu);
                    } else {
                        p41 = p41 || (!(int((p40 ? v51 : v30)) < 0));
                        v21 += v24;
                        v31 -= s118;
                    }
                }
            }
            v27 += (mul_high(add_carry(u37, s118), (u38 + s75)) - ((u38 & 0xffffffu) * (signed_mul_high(u36, s130) >> 8)));
            if ((int((v29 - s54)) < 0)) {
                if (((u36 / max(u38 >> 4, 1u)) >= (p42 ? 0x2u : u37))) {
                    v21 += v31;
                    if ((!(v50 < u36))) {
                        for (uint i176 = 0u; i176 < uint(int(v27) >> (s92 & 31u)) % 5u; i176++) {
                            h = (h ^ (h >> 15)) * 0x6f1dfc3bu;
                            for (uint i177 = 0u; i177 < 6u - (u37 & 1u); i177++) {
                                bool p178 = ((!p172) && ((u33 & 3u) == (i177 & 3u)));
                                h = h * 33u + uint(p178);
                            }
                        }
                    } else {
                        if (((v49 + v21) < (s92 + s130))) {
                            h = (h ^ (h >> 15)) * 0xf1988199u;
                            p40 = p40 != (v50 >= u38);
                        } else {
                            uint v179 = u38;
                            uint v180 = uint(bitCount((p43 ? u38 : s52)));
                            uint v181 = (add_carry(v180, v180) + bitfieldExtract(v180, 4, 9));
                            h = h * 33u + v179;
                            h = h * 33u + v180;
                            h = h * 33u + v181;
                        }
                    }
                }
            } else {
                if (((v30 + h) * 0x9e3779b1u) >> 28 == 0u) {
                    demote;
                }
                v21 ^= ((v50 % (0xed57c8a1u | 1u)) % (0xf9cdc93eu | 1u));
                a48[bitfieldExtract(v50, 9, 15) % 8u] = v22;
            }
        } else {
            if ((int((u38 - u36)) < 0)) {
                h = (h ^ (h >> 15)) * 0x2fd17e75u;
                if (p43) {
                    s100 += (((s99 & 3u) == (u38 & 3u)) ? u32 : bitfieldInsert(s110, u37, 13, 8));
                    a48[(p43 ? u33 : s52) % 8u] = uint(int(own[id * 4u + (v29 & 3u)] | 1u) / ((int(u36) >> 10) | 1));
                }
                a48[v25 % 8u] = own[id * 4u + (v23 & 3u)];
                u36 ^= (s154 - s124);
                s75 += s92;
                p41 = ((bitfieldExtract((s130 >> 16), int(uint(int(u36) >> 4) & 15u), int((u36 + 0x34792cfbu) & 15u)) & 3u) != (0xbbbd0f35u & 3u));
            }
            s104 ^= uint(int(s110) >> (u38 & 31u));
        }
        q46 += (uint64_t(a48[v21 % 8u]) * uint64_t((v51 - 0x97d417bdu)));
        if ((!(u38 < s92))) {
            v29 += uint(q46 >> 32);
            s52 -= (((p42 ? s52 : 0x10u) - (u38 + s99)) + ((s75 - u33) - ((u32 >> 8) & 0xffu)));
            uint i182 = 0u;
            do {
                uint i183 = 0u;
                while (i183++ < 3u && !(((v22 + h) * 0x9e3779b1u) >> 29 == 0u)) {
                    if (((s54 << (0x1u & 31u)) < u37)) {
                        if ((data[s154 & 255u] < (u37 + 0xae4e5404u))) {
                            v49 ^= (data[v26 & 255u] - signed_mul_high(v50, 0x7u));
                        }
                        if (((i182 + h) * 0x9e3779b1u) >> 30 == 0u && (int(v31) < 0)) {
                            continue;
                        }
                    } else {
                        h = (h ^ (h >> 15)) * 0xaad3d54du;
                        p41 = p42;
                        v26 += (bitfieldInsert(i182, (v50 << 8), 8, 8) >> 16);
                        p40 = p40 != (((v29 / (0xffffffffu | 1u)) & 3u) != (rotate(u35, u32) & 3u));
                        if ((((v50 & 3u) == (v27 & 3u)) && p172)) {
                            v24 += a48[mul_high((v50 + u37), sub_borrow(v22, s52)) % 8u];
                        } else {
                            uint v184 = uint((q46 + join(u38, u37)) >> 32);
                            h = h * 33u + v184;
                        }
                    }
                }
            } while (++i182 < (v51 + v50) % 5u && !(((v30 + h) * 0x9e3779b1u) >> 29 == 0u));
            for (uint i185 = 0u; i185 < 4u - (s100 & 1u); i185++) {
                if ((min(u37, s92) < (s52 << 11))) {
                    if ((data[v31 & 255u] < v51)) {
                        a48[(v49 + v31) % 8u] = v30;
                    }
                } else {
                    a48[(i185 << (s110 & 31u)) % 8u] = v24;
                }
                v49 += v23;
                p42 = p42 != (s118 < s100);
                a48[data[v20 & 255u] % 8u] = a48[v50 % 8u];
            }
        }
        if ((((s110 << 9) & 3u) != (uint(bitCount(u36)) & 3u))) {
            uint64_t q186 = (q47 + (q45 << (0xfbe1be6du & 63u)));
            for (uint i187 = (uint(bitfieldExtract(int(s75), int(u36 & 15u), int(0xf52fa921u & 15u))) | 0x1u) & 0x42002201u; i187 != 0u; i187 &= i187 - 1u) {
                s52 ^= (u38 + s75);
                p40 = p40 || p43;
                uint v188 = uint(int((v50 << 5)) >> 10);
                h = h * 33u + v188;
            }
            h = h * 33u + (uint(q186) ^ uint(q186 >> 32));
        } else {
            uint i189 = 0u;
            while (i189++ < 2u && !(((u37 + 0xbd0e69e5u) * 0x9e3779b1u) >> 29 == 0u)) {
                p43 = p43;
                for (uint i190 = 6u - ((u38 << 14) & 1u); i190 != 0u; i190--) {
                    u36 ^= (rotate(u38, u32) - mul_high(uint(q47 >> 32), 0xffu));
                }
            }
        }
        s54 += data[uvec4(u38, u38, 0x20u, u38)[u36 & 3u] & 255u];
        h = h * 33u + uint(p172);
        s52 ^= s53;
        s53 -= s54;
        s54 ^= s55;
        s55 += s56;
        s56 += s57;
        s57 ^= s58;
        s58 += s59;
        s59 += s60;
        s60 -= s61;
        s61 ^= s62;
        s62 ^= s63;
        s63 += s64;
        s64 ^= s65;
        s65 -= s66;
        s66 ^= s67;
        s67 ^= s68;
        s68 ^= s69;
        s69 ^= s70;
        s70 += s71;
        s71 -= s72;
        s72 ^= s73;
        s73 ^= s74;
        s74 += s75;
        s75 -= s76;
        s76 -= s77;
        s77 ^= s78;
        s78 ^= s79;
        s79 -= s80;
        s80 -= s81;
        s81 += s82;
        s82 -= s83;
        s83 -= s84;
        s84 ^= s85;
        s85 -= s86;
        s86 -= s87;
        s87 += s88;
        s88 -= s89;
        s89 += s90;
        s90 += s91;
        s91 -= s92;
        s92 -= s93;
        s93 += s94;
        s94 += s95;
        s95 -= s96;
        s96 += s97;
        s97 += s98;
        s98 ^= s99;
        s99 -= s100;
        s100 ^= s101;
        s101 += s102;
        s102 += s103;
        s103 += s104;
        s104 ^= s105;
        s105 += s106;
        s106 += s107;
        s107 ^= s108;
        s108 -= s109;
        s109 -= s110;
        s110 -= s111;
        s111 -= s112;
        s112 -= s113;
        s113 ^= s114;
        s114 += s115;
        s115 ^= s116;
        s116 ^= s117;
        s117 ^= s118;
        s118 ^= s119;
        s119 ^= s120;
        s120 += s121;
        s121 -= s122;
        s122 -= s123;
        s123 += s124;
        s124 ^= s125;
        s125 ^= s126;
        s126 ^= s127;
        s127 += s128;
        s128 += s129;
        s129 ^= s130;
        s130 -= s131;
        s131 ^= s132;
        s132 ^= s133;
        s133 -= s134;
        s134 ^= s135;
        s135 += s136;
        s136 += s137;
        s137 += s138;
        s138 -= s139;
        s139 -= s140;
        s140 -= s141;
        s141 ^= s142;
        s142 -= s143;
        s143 ^= s144;
        s144 -= s145;
        s145 -= s146;
        s146 -= s147;
        s147 ^= s148;
        s148 ^= s149;
        s149 ^= s150;
        s150 -= s151;
        s151 ^= s152;
        s152 -= s153;
        s153 -= s154;
        s154 -= s155;
        s155 += s156;
        s156 += s157;
        s157 -= s158;
        s158 += s159;
        s159 -= s160;
        s160 += s161;
        s161 += s52;
    }
    h = h * 33u + s52;
    h = h * 33u + s53;
    h = h * 33u + s54;
    h = h * 33u + s55;
    h = h * 33u + s56;
    h = h * 33u + s57;
    h = h * 33u + s58;
    h = h * 33u + s59;
    h = h * 33u + s60;
    h = h * 33u + s61;
    h = h * 33u + s62;
    h = h * 33u + s63;
    h = h * 33u + s64;
    h = h * 33u + s65;
    h = h * 33u + s66;
    h = h * 33u + s67;
    h = h * 33u + s68;
    h = h * 33u + s69;
    h = h * 33u + s70;
    h = h * 33u + s71;
    h = h * 33u + s72;
    h = h * 33u + s73;
    h = h * 33u + s74;
    h = h * 33u + s75;
    h = h * 33u + s76;
    h = h * 33u + s77;
    h = h * 33u + s78;
    h = h * 33u + s79;
    h = h * 33u + s80;
    h = h * 33u + s81;
    h = h * 33u + s82;
    h = h * 33u + s83;
    h = h * 33u + s84;
    h = h * 33u + s85;
    h = h * 33u + s86;
    h = h * 33u + s87;
    h = h * 33u + s88;
    h = h * 33u + s89;
    h = h * 33u + s90;
    h = h * 33u + s91;
    h = h * 33u + s92;
    h = h * 33u + s93;
    h = h * 33u + s94;
    h = h * 33u + s95;
    h = h * 33u + s96;
    h = h * 33u + s97;
    h = h * 33u + s98;
    h = h * 33u + s99;
    h = h * 33u + s100;
    h = h * 33u + s101;
    h = h * 33u + s102;
    h = h * 33u + s103;
    h = h * 33u + s104;
    h = h * 33u + s105;
    h = h * 33u + s106;
    h = h * 33u + s107;
    h = h * 33u + s108;
    h = h * 33u + s109;
    h = h * 33u + s110;
    h = h * 33u + s111;
    h = h * 33u + s112;
    h = h * 33u + s113;
    h = h * 33u + s114;
    h = h * 33u + s115;
    h = h * 33u + s116;
    h = h * 33u + s117;
    h = h * 33u + s118;
    h = h * 33u + s119;
    h = h * 33u + s120;
    h = h * 33u + s121;
    h = h * 33u + s122;
    h = h * 33u + s123;
    h = h * 33u + s124;
    h = h * 33u + s125;
    h = h * 33u + s126;
    h = h * 33u + s127;
    h = h * 33u + s128;
    h = h * 33u + s129;
    h = h * 33u + s130;
    h = h * 33u + s131;
    h = h * 33u + s132;
    h = h * 33u + s133;
    h = h * 33u + s134;
    h = h * 33u + s135;
    h = h * 33u + s136;
    h = h * 33u + s137;
    h = h * 33u + s138;
    h = h * 33u + s139;
    h = h * 33u + s140;
    h = h * 33u + s141;
    h = h * 33u + s142;
    h = h * 33u + s143;
    h = h * 33u + s144;
    h = h * 33u + s145;
    h = h * 33u + s146;
    h = h * 33u + s147;
    h = h * 33u + s148;
    h = h * 33u + s149;
    h = h * 33u + s150;
    h = h * 33u + s151;
    h = h * 33u + s152;
    h = h * 33u + s153;
    h = h * 33u + s154;
    h = h * 33u + s155;
    h = h * 33u + s156;
    h = h * 33u + s157;
    h = h * 33u + s158;
    h = h * 33u + s159;
    h = h * 33u + s160;
    h = h * 33u + s161;
    h = h * 33u + v20;
    h = h * 33u + v21;
    h = h * 33u + v22;
    h = h * 33u + v23;
    h = h * 33u + v24;
    h = h * 33u + v25;
    h = h * 33u + v26;
    h = h * 33u + v27;
    h = h * 33u + v28;
    h = h * 33u + v29;
    h = h * 33u + v30;
    h = h * 33u + v31;
    h = h * 33u + u32;
    h = h * 33u + u33;
    h = h * 33u + u34;
    h = h * 33u + u35;
    h = h * 33u + u36;
    h = h * 33u + u37;
    h = h * 33u + u38;
    h = h * 33u + uint(p39);
    h = h * 33u + uint(p40);
    h = h * 33u + uint(p41);
    h = h * 33u + uint(p42);
    h = h * 33u + uint(p43);
    h = h * 33u + (uint(q44) ^ uint(q44 >> 32));
    h = h * 33u + (uint(q45) ^ uint(q45 >> 32));
    h = h * 33u + (uint(q46) ^ uint(q46 >> 32));
    h = h * 33u + (uint(q47) ^ uint(q47 >> 32));
    h = h * 33u + v49;
    h = h * 33u + v50;
    h = h * 33u + v51;
    for (uint k = 0u; k < 8u; k++) h = h * 33u + a48[k];
    color = uvec4(h, v27, u37, v25);
}
"""


def build(rng: np.random.Generator) -> Scene:
    def words(count: int) -> np.ndarray:
        edges = rng.choice([0, 1, 31, 32, 0xFFFF, 2**31 - 1, 2**31, 2**32 - 1], count)
        return u32(np.where(rng.random(count) < 0.1, edges, rng.integers(2**32, size=count)))

    bind = {
        0: Buffer(words(256)),
        1: Buffer(words(64)),
        2: Buffer(words(1024), out=None, name="own"),
        3: Buffer(words(32), out=None, name="totals"),
    }
    color = Image("R32G32B32A32_UINT", (1, 2, 3, 4), (32, 8), out=EXACT)
    return Draw(
        "void main() { gl_Position = vec4(vec2[](vec2(0), vec2(32, 0), vec2(19, 8))[gl_VertexIndex] / vec2(32, 8) * 2.0 - 1.0, 0, 1); }",
        SHADER,
        targets=[color],
        bind=bind,
        push=words(8),
    )
