"""Written by `generate.py --seed 7045 --stage vert --size 2522 --depth 8 --pressure 0`."""

import numpy as np
from scene import EXACT, Buffer, Draw, Image, Scene, u32

SHADER = """
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(location = 0) out uvec4 color;
layout(push_constant) uniform Push { uint push[8]; };
layout(binding = 0) restrict readonly buffer Data { uint data[256]; };
layout(binding = 1) uniform Table { uvec4 table[16]; };
layout(binding = 2) restrict buffer Own { uint own[]; };
layout(binding = 3) restrict buffer Totals { uint totals[24]; int signed_totals[8]; };
uint id, h;
uint mul_high(uint a, uint b) { uint hi, lo; umulExtended(a, b, hi, lo); return hi; }
uint signed_mul_high(uint a, uint b) { int hi, lo; imulExtended(int(a), int(b), hi, lo); return uint(hi); }
uint sub_borrow(uint a, uint b) { uint c; uint rest = usubBorrow(a, b, c); return rest - c; }
uint64_t join(uint lo, uint hi) { return uint64_t(lo) | (uint64_t(hi) << 32); }

void main() {
    id = gl_VertexIndex;
    gl_Position = vec4((vec2(id % 16u, id / 16u) + 0.5) / vec2(16, 16) * 2.0 - 1.0, 0, 1);
    gl_PointSize = 1.0;
    h = id * 0x9e3779b1u + push[0];
    uint v1 = data[(id + 228u) & 255u];
    uint v2 = data[(id + 149u) & 255u];
    uint v3 = data[(id + 65u) & 255u];
    uint v4 = data[(id + 208u) & 255u];
    uint v5 = data[(id + 195u) & 255u];
    uint v6 = data[(id + 115u) & 255u];
    uint v7 = data[(id + 141u) & 255u];
    uint v8 = data[(id + 58u) & 255u];
    uint v9 = data[(id + 169u) & 255u];
    uint v10 = data[(id + 175u) & 255u];
    uint v11 = data[(id + 184u) & 255u];
    uint v12 = data[(id + 249u) & 255u];
    uint u13 = data[(push[1] + 239u) & 255u];
    uint u14 = data[(push[1] + 8u) & 255u];
    uint u15 = data[(push[1] + 210u) & 255u];
    uint u16 = data[(push[1] + 96u) & 255u];
    uint u17 = data[(push[1] + 184u) & 255u];
    uint u18 = data[(push[1] + 81u) & 255u];
    uint u19 = data[(push[1] + 107u) & 255u];
    bool p20 = (v2 < 0x41u);
    bool p21 = p20;
    bool p22 = (u17 < u17);
    bool p23 = p20;
    bool p24 = p20;
    uint64_t q25 = join(v2, v3);
    uint64_t q26 = join(u19, u18);
    uint64_t q27 = q25;
    uint64_t q28 = q25;
    uint a29[96];
    for (uint k = 0u; k < 96u; k++) a29[k] = v12 * k + h;
    v6 += ((v10 - u19) * uint(join(v5, 0xae838e1bu) >> 32));
    uint v30 = (u18 | (u19 * 0xeebee2c6u));
    for (uint i31 = 4u - ((u17 + u19) & 1u); i31 != 0u; i31--) {
        if ((((v10 | v8) & (1u << 12)) != 0u)) {
            for (uint i32 = (v9 + 0x5b3bffa2u) % 7u; i32 != 0u; i32--) {
                h = (h ^ (h >> 15)) * 0x9e583a87u;
                switch (((v8 + v11) >> 3) % 3u) {
                    default: {
                        h = (h ^ (h >> 15)) * 0x98a8fd5fu;
                        q25 += ((join(v7, v10) - q26) - q26);
                        break;
                    }
                    case 2u: {
                        v8 += (v11 - i32);
                        break;
                    }
                    case 0u: {
                        if (((v11 + h) * 0x9e3779b1u) >> 29 == 0u && (int(v5) > int(u19))) {
                            v3 ^= ((i32 * 0x1e88ff63u) - v30);
                            continue;
                        }
                    }
                }
                p20 = ((uint(join(v12, u19)) & (1u << 9)) != 0u);
                p23 = !p23 && (((u17 * v30) & (1u << 15)) != 0u);
            }
        } else {
            h = (h ^ (h >> 15)) * 0x2e9df325u;
            a29[(u18 << 2) % 96u] = v11;
            if ((((u15 - u16) & 3u) == ((i31 * 0x7cc7e40du) & 3u))) {
                h = (h ^ (h >> 15)) * 0x590e3249u;
                if (((join(v12, v8) + join(v12, i31)) < (q28 ^ join(v4, v9)))) {
                    h = (h ^ (h >> 15)) * 0x2aadf4bbu;
                    v4 -= (uint(join(v30, u19) >> 32) - data[i31 & 255u]);
                } else {
                    h = (h ^ (h >> 15)) * 0x6a016ff3u;
                    q25 ^= (join(v12, v10) & ~(p21 ? q27 : join(v11, u19)));
                    v11 += uint(clamp(int(((v6 - u19) + (v10 + v10))), -10, 0x10000 << (7 - 1)));
                }
            } else {
                p23 = p23 || ((int64_t(q25) >= int64_t(join(i31, u16))) || (u13 < 0x6163e710u));
                if (((u18 + u18) < uint(int(u19 | 1u) / ((int(i31) >> 15) | 1)))) {
                    for (uint i33 = 0u; i33 < data[v10 & 255u] % 6u; i33++) {
                        h = (h ^ (h >> 15)) * 0x1c3d1325u;
                        v7 -= u19;
                    }
                } else {
                    for (uint i34 = 0u; i34 < 4u - ((v30 | i31) & 1u); i34++) {
                        v6 += table[v10 & 15u][15 & 3];
                        v8 += v9;
                    }
                    a29[uint(bitfieldExtract(int(v10), 9, 5)) % 96u] = (a29[v12 % 96u] << (v7 & 31u));
                }
                for (uint i35 = ((i31 * v30) | 0x1u) & 0x2621u; i35 != 0u; i35 &= i35 - 1u) {
                    v12 ^= (v12 - uint(min(int((u15 & u17)), int(v30))));
                    if (((v11 + h) * 0x9e3779b1u) >> 30 == 0u && ((v8 & (1u << 13)) != 0u)) {
                        continue;
                    }
                }
            }
            q28 += uint64_t(int64_t(q27) >> (v30 & 63u));
            if (((p24 || (v10 < v11)) || (v11 < v3))) {
                v3 -= v12;
                q28 += (join(v2, v30) + (q28 | q25));
                v9 ^= bitfieldInsert(((v1 < u19) ? v2 : 0xfffffff0u), (i31 + u19), int(0xbea8544u & 15u), int(0x0u & 15u));
                v5 ^= min(v11, v7);
                q27 -= q27;
                p24 = p24 != (((uint(int(v5) >> (v11 & 31u)) & (1u << 12)) != 0u) || (!((v11 & (1u << 5)) != 0u)));
            } else {
                h = (h ^ (h >> 15)) * 0x7cf1efb5u;
                uint i36 = 0u;
                while (i36++ < 3u && !(((v3 + h) * 0x9e3779b1u) >> 29 == 0u)) {
                    v11 ^= ((u19 >> 8) & 0xffu);
                    v12 -= (u14 << 1);
                    v8 += (uint(findMSB(int(v5))) ^ (i36 * 0x3u));
                    if ((int((v1 - v7)) > int((v2 + v12)))) {
                        h = (h ^ (h >> 15)) * 0xa82e8fcfu;
                        a29[(i36 + v5) % 96u] = ((v2 * i36) * signed_mul_high(v6, v11));
                        if (((u19 + 0x3d6e5736u) * 0x9e3779b1u) >> 29 == 0u && ((u16 & (1u << 4)) != 0u)) {
                            break;
                        }
                    } else {
                        uint v37 = (max(v11, v3) ^ 0xacdc1b68u);
                        h = h * 33u + v37;
                    }
                }
            }
            v5 += ((v2 | i31) * 0x897628fcu);
        }
        v4 += own[id * 4u + ((v3 << 14) & 3u)];
        u16 += u18;
        if (((v4 & (1u << 5)) != 0u)) {
            switch ((data[v12 & 255u] >> 1) % 4u) {
                default: {
                    v1 ^= own[id * 4u + (((v11 * 0xb2c25b36u) - v1) & 3u)];
                }
                case 1u: {
                    a29[a29[v4 % 96u] % 96u] = mul_high(sub_borrow(v12, v10), (v11 << 10));
                    break;
                }
                case 2u: {
                    v8 ^= uint(q28);
                    a29[(v11 | v5) % 96u] = ((v10 - v10) & 0xaa9db6f5u);
                    break;
                }
                case 0u: {
                    v8 -= uint(min(int((((v11 & (1u << 8)) != 0u) ? uint(max(int(v5), int(v10))) : 0x50a3225fu)), int((u15 ^ 0xfb8b51d8u))));
                    break;
                }
            }
        }
        p21 = (((v11 - v11) & (1u << 10)) != 0u);
        uint64_t q38 = (q26 + (join(v30, u14) + join(u14, i31)));
        v5 ^= (v9 * 0x0u);
        if (((u13 + 0xcc9f551fu) * 0x9e3779b1u) >> 29 == 0u) {
            u19 -= (signed_mul_high(u19, u14) ^ uint(max(int(u18), int(0xc2dfbed1u))));
            continue;
        }
        uint64_t q39 = (q26 + (q38 + join(u19, u13)));
        uint i40 = 0u;
        while (i40++ < 5u && !(((v11 + h) * 0x9e3779b1u) >> 29 == 0u)) {
            p21 = p21 != ((uint(abs(int(v12) >> 1)) * (v7 ^ v3)) >= u14);
            if (p20) {
                v2 = uint(int((v8 & v11)) >> (uint(int(u18) >> (u16 & 31u)) & 31u));
                q27 -= (q25 >> (v11 & 63u));
                if (((v12 + h) * 0x9e3779b1u) >> 30 == 0u) {
                    break;
                }
            }
        }
        h = h * 33u + (uint(q38) ^ uint(q38 >> 32));
        h = h * 33u + (uint(q39) ^ uint(q39 >> 32));
    }
    if ((int(table[v5 & 15u][7 & 3]) > int(uint(max(int(v8), int(0x10u)))))) {
        if ((v12 < uint(join(u18, u18) >> 32))) {
            uint v41 = v12;
            if (((int(v3) > int(v6)) || (p21 || (v30 < u19)))) {
                p21 = !p21 && (v11 < 0x0u);
                uint v42 = v11;
                if (p21) {
                    v3 -= v12;
                    p20 = p20 || p23;
                    if (p22) {
                        h = (h ^ (h >> 15)) * 0x7ac60569u;
                        v2 ^= mul_high(v7, v41);
                    } else {
                        if (((v12 + h) * 0x9e3779b1u) >> 29 == 0u) {
                            color = uvec4(h, v12, v5, u17);
                            return;
                        }
                    }
                    q28 ^= (q28 >> (v41 & 63u));
                    v10 += v1;
                } else {
                    uint v43 = uint(findMSB(int(v4)));
                    v11 ^= (a29[v6 % 96u] + 0x40u);
                    v42 -= ((v5 + uint(int(v10) >> (0x5e440575u & 31u))) ^ sub_borrow((v42 + v42), a29[v42 % 96u]));
                    a29[(v42 * v8) % 96u] = a29[(v41 * u15) % 96u];
                    h = h * 33u + v43;
                }
                h = h * 33u + v42;
            }
            if ((((v3 << 8) & (1u << 2)) != 0u)) {
                v4 += (v41 * u13);
                uint v44 = (v2 + v2);
                if (((data[v30 & 255u] & 3u) == (data[u19 & 255u] & 3u))) {
                    for (uint i45 = 6u - ((u18 ^ u18) & 1u); i45 != 0u; i45--) {
                        if (((v7 + h) * 0x9e3779b1u) >> 29 == 0u && ((v11 & 3u) == (v1 & 3u))) {
                            break;
                        }
                    }
                    if (((v12 + h) * 0x9e3779b1u) >> 29 == 0u) {
                        color = uvec4(h, v41, u17, v12);
                        return;
                    }
                }
                uint64_t q46 = (uint64_t(int64_t(join(v10, v6)) >> (v12 & 63u)) - (join(u15, v30) ^ join(u17, u18)));
                h = h * 33u + v44;
                h = h * 33u + (uint(q46) ^ uint(q46 >> 32));
            } else {
                if ((((u19 & (1u << 6)) != 0u) || (p22 && (u14 < u19)))) {
                    v3 ^= uint(q27 >> 32);
                    v1 += sub_borrow((v7 & v12), 0xffffffu);
                    uint64_t q47 = join((v4 * v12), (u15 - u18));
                    h = h * 33u + (uint(q47) ^ uint(q47 >> 32));
                } else {
                    v1 -= v41;
                    if (((v4 % max(v12 >> 2, 1u)) >= (v3 << 9))) {
                        v10 ^= (v11 ^ 0x7u);
                        a29[(v11 << (v11 & 31u)) % 96u] = (uint(int(v8) >> (0xca40eff4u & 31u)) - 0xffffu);
                    } else {
                        h = (h ^ (h >> 15)) * 0x62001b31u;
                        uint64_t q48 = join((0u - v30), (u19 + u17));
                        h = h * 33u + (uint(q48) ^ uint(q48 >> 32));
                    }
                }
            }
            h = h * 33u + v41;
        }
        if (((uint(q27 >> 32) & (1u << 6)) != 0u)) {
            if ((u16 < table[u19 & 15u][6 & 3])) {
                v5 -= (v4 - v11);
                p21 = p21 != ((v11 | 0xb72d3e7au) < data[v12 & 255u]);
            }
        } else {
            v10 ^= (0u - v11);
            if (((v9 + h) * 0x9e3779b1u) >> 29 == 0u) {
                color = uvec4(h, v9, v12, 0x20u);
                return;
            }
        }
    } else {
        v5 += v1;
        a29[(u19 ^ u18) % 96u] = data[data[v10 & 255u] & 255u];
        uint v49 = (u19 + (u18 << 15));
        v4 -= u14;
        a29[table[v49 & 15u][6 & 3] % 96u] = bitfieldExtract((p20 ? u19 : v4), 12, 7);
        for (uint i50 = ((u19 + v49) | 0x80u) & 0x19108080u; i50 != 0u; i50 &= i50 - 1u) {
            uint i51 = 0u;
            while (i51++ < 3u && !(((u13 + 0x4918dd48u) * 0x9e3779b1u) >> 29 == 0u)) {
                h = (h ^ (h >> 15)) * 0x19b63121u;
                p24 = p24 != ((((v9 + v4) & 3u) == (u18 & 3u)) || ((v4 >= 0xc0f46d88u) && ((v11 < i51) || (i51 < v49))));
                for (uint i52 = 0u; i52 < v4 % 7u; i52++) {
                    switch ((uint(bitfieldExtract(int(i52), 6, 5)) >> 2) % 3u) {
                        default:
                        case 2u: {
                            h = (h ^ (h >> 15)) * 0x9fdc0971u;
                            v9 += (0u - ((i52 < 0xd57cffceu) ? (~v2) : (v1 * 0x99c08980u)));
                            continue;
                        }
                        case 1u: {
                            if (((v4 + h) * 0x9e3779b1u) >> 30 == 0u) {
                                v2 -= (signed_mul_high(uint(join(v10, 0x1731917u)), own[id * 4u + (i52 & 3u)]) + (v12 - (i52 & v49)));
                                continue;
                            }
                            break;
                        }
                    }
                    p24 = !p24 && p24;
                    if (((v11 + h) * 0x9e3779b1u) >> 29 == 0u && (v4 < v7)) {
                        v3 += u13;
                        break;
                    }
                    if (((v9 + h) * 0x9e3779b1u) >> 26 == 0u) {
                        color = uvec4(h, v11, 0x0u, i50);
                        return;
                    }
                }
            }
        }
        if (((v10 / max(0xffffffu >> 2, 1u)) < uint(sign(int(v12))))) {
            if ((p21 && p24)) {
                v2 += ((v11 ^ 0x91654651u) ^ u19);
                for (uint i53 = 0u; i53 < 2u - (u18 & 1u); i53++) {
                    uint i54 = 0u;
                    while (i54++ < 4u && !(((v12 + h) * 0x9e3779b1u) >> 29 == 0u)) {
                        v6 ^= uint(min(int(v10), int(v1)));
                        v2 -= v11;
                        v9 ^= v6;
                        v3 += (((v12 << (0x3d27ef89u & 31u)) * table[v10 & 15u][5 & 3]) - 0xf1cf1dbdu);
                    }
                }
            } else {
                p21 = p21 != (v10 < v11);
                v4 -= v10;
                v5 ^= v12;
            }
        } else {
            if ((((v10 & 3u) == (v11 & 3u)) || p23)) {
                h = (h ^ (h >> 15)) * 0xaf0bc909u;
                v11 -= (p23 ? v11 : v30);
            } else {
                q28 ^= (uint64_t(int64_t(q25) >> (uint(join(v3, v6)) & 63u)) + q25);
                uint64_t q55 = (q27 + uint64_t(int64_t(int(v7))));
                h = h * 33u + (uint(q55) ^ uint(q55 >> 32));
            }
            v8 += v6;
            v5 ^= (a29[(v11 ^ 0xffffffffu) % 96u] + (((u15 < u19) ? u18 : u19) << 2));
        }
        for (uint i56 = 0u; i56 < uint(bitfieldExtract(int(v11), 5, 8)) % 4u; i56++) {
            v7 += (own[id * 4u + (v11 & 3u)] & 0x7u);
            for (uint i57 = 0u; i57 < 3u - ((u19 + u19) & 1u); i57++) {
                h = (h ^ (h >> 15)) * 0x28619465u;
                v11 ^= v11;
            }
        }
        h = h * 33u + v49;
    }
    uint v58 = ((p21 || p23) ? (v4 + v9) : 0xbecd7bc8u);
    v7 += (uint(findMSB(int(v3))) ^ uint(q25));
    bool p59 = p24;
    uint i60 = 0u;
    while (i60++ < 2u && !(((u15 + 0xd7a3ff17u) * 0x9e3779b1u) >> 29 == 0u)) {
        h = (h ^ (h >> 15)) * 0x5c116c0fu;
        a29[(v12 + 0x1u) % 96u] = ((~v3) ^ v9);
        v6 -= ((v11 < 0x0u) ? signed_mul_high(v5, u19) : (v11 - 0xffu));
        for (uint i61 = v3 % 7u; i61 != 0u; i61--) {
            v5 -= (p20 ? i61 : v7);
            bool p62 = ((signed_mul_high(u19, u17) & (1u << 7)) != 0u);
            if ((i61 < v58)) {
                bool p63 = ((join(v12, i60) - q26) < (q26 & ~join(u18, u18)));
                if ((int((v58 ^ v30)) > int(uint(int(i60 | 1u) / ((int(i60) >> 13) | 1))))) {
                    h = (h ^ (h >> 15)) * 0x95a31451u;
                    for (uint i64 = 0u; i64 < 5u - ((u17 * 0x2cb00340u) & 1u); i64++) {
                        h = (h ^ (h >> 15)) * 0xd0459bd1u;
                        if (((u16 + i64) < data[i60 & 255u])) {
                            v9 ^= (v10 - 0x5f130a00u);
                            p23 = p23 || ((((v5 ^ v5) & 3u) == ((i61 * 0xffffu) & 3u)) && ((bitfieldExtract(u16, 14, 15) & (1u << 4)) != 0u));
                        }
                    }
                }
                h = h * 33u + uint(p63);
            } else {
                h = (h ^ (h >> 15)) * 0xf67bed07u;
                uint v65 = ((i61 | v3) - v30);
                if (p24) {
                    if (((u15 << 10) < 0x40u)) {
                        v10 ^= (p20 ? u17 : v65);
                        v1 += v9;
                        v5 ^= uint(int(i61) >> (v65 & 31u));
                        uint v66 = bitfieldExtract(uint(max(int(v58), int(v65))), 13, 14);
                        h = h * 33u + v66;
                    }
                } else {
                    p24 = p24 || p23;
                    v8 -= uint(max(int(v58), int(v6)));
                    p20 = !p20 && (((uint(q25) - (v12 ^ v65)) & (1u << 6)) != 0u);
                    uint v67 = v58;
                    h = h * 33u + v67;
                }
                if ((((v9 ^ v6) & (1u << 8)) != 0u)) {
                    h = (h ^ (h >> 15)) * 0x62543951u;
                    q27 -= min(join(i61, v12), (join(v6, v10) & ~join(i60, u15)));
                }
                uint v68 = v58;
                if (((p23 || p23) || p62)) {
                    v68 = sub_borrow(((0u - v58) - 0xa34e04aau), (v65 + max(v11, i61)));
                } else {
                    uint v69 = (((u14 >> 8) & 0xffu) + (u19 ^ i60));
                    h = h * 33u + v69;
                }
                h = h * 33u + v65;
                h = h * 33u + v68;
            }
            for (uint i70 = 6u - ((u19 + i60) & 1u); i70 != 0u; i70--) {
                h = (h ^ (h >> 15)) * 0xc05bb71fu;
                p24 = (((v12 < v3) || (i61 < v58)) || ((i61 & (1u << 14)) != 0u));
                a29[(v11 + u13) % 96u] = ((i61 ^ v30) | (~v2));
            }
            h = h * 33u + uint(p62);
        }
        if (((u13 + 0xe504bffcu) * 0x9e3779b1u) >> 30 == 0u) {
            q27 += (((q27 ^ q28) >> (uint(join(v3, v10)) & 63u)) - uint64_t(int64_t((q28 + q27)) >> ((v9 * 0x55367cadu) & 63u)));
            break;
        }
        if (((u16 + 0xe0e961c2u) * 0x9e3779b1u) >> 29 == 0u) {
            continue;
        }
        v11 -= (((int64_t(join(v5, v11)) >= int64_t(join(v30, u19))) ? 0x0u : uint(int(v30) >> 3)) - 0xc8930788u);
        for (uint i71 = (bitfieldInsert(v12, u16, int(v6 & 15u), int(v11 & 15u)) | 0x10000u) & 0x4010000u; i71 != 0u; i71 &= i71 - 1u) {
            if (((u19 < v30) || (p22 && (u19 < v30)))) {
                if (((v6 & 3u) == (i60 & 3u))) {
                    h = (h ^ (h >> 15)) * 0xc8f0288bu;
                    v5 += v8;
                    if (p24) {
                        uint v72 = uint((q25 + join(v12, v6)) >> 32);
                        p21 = p21 || (!(v7 < u19));
                        h = h * 33u + v72;
                    }
                } else {
                    for (uint i73 = (uint(sign(int(u16))) | 0x4u) & 0x2218004u; i73 != 0u; i73 &= i73 - 1u) {
                        if (((i71 + h) * 0x9e3779b1u) >> 30 == 0u && (p59 && (v1 < u13))) {
                            break;
                        }
                    }
                }
                uint i74 = 0u;
                while (true) {
                    if (++i74 > 3u - (v30 & 1u)) break;
                    q27 -= uint64_t(int64_t(q26) >> (i60 & 63u));
                    a29[bitfieldExtract(v58, int(v12 & 15u), int(0x7bbe9f17u & 15u)) % 96u] = ((v8 - v10) ^ (v11 * 0xffu));
                }
            } else {
                v2 += v58;
                uint v75 = uint(q27);
                uint v76 = uint(int(bitfieldInsert(v75, 0xffffu, int(v5 & 15u), int(v11 & 15u)) | 1u) / ((int((v5 * 0xc8846e46u)) >> 4) | 1));
                h = h * 33u + v75;
                h = h * 33u + v76;
            }
        }
    }
    if (((v1 & u18) >= v10)) {
        switch ((own[id * 4u + (v4 & 3u)] >> 0) % 4u) {
            default: {
                if (((v10 + h) * 0x9e3779b1u) >> 29 == 0u) {
                    break;
                }
                for (uint i77 = 0u; i77 < v12 % 4u; i77++) {
                    v5 += (v12 * 0xffffu);
                    v4 += (table[(v8 * 0x8a8250cfu) & 15u][13 & 3] ^ signed_mul_high(bitfieldExtract(u18, 4, 5), (v30 ^ v30)));
                    if (((v6 + h) * 0x9e3779b1u) >> 30 == 0u) {
                        break;
                    }
                    p21 = p21 != ((bitfieldExtract(i77, 7, 4) & (1u << 11)) != 0u);
                    if ((p59 && ((u14 & (1u << 10)) != 0u))) {
                        uint v78 = (uint(int(v3) >> 8) - bitfieldExtract(v1, int(v12 & 15u), int(i77 & 15u)));
                        h = h * 33u + v78;
                    } else {
                        v5 += (((v58 < 0x12a1227fu) && p20) ? v58 : (v12 << 11));
                    }
                }
                break;
            }
            case 1u: {
                h = (h ^ (h >> 15)) * 0x403c58f9u;
                uint v79 = v4;
                uint v80 = data[v30 & 255u];
                v79 ^= v79;
                if (((v58 + h) * 0x9e3779b1u) >> 30 == 0u && ((v58 & (1u << 15)) != 0u)) {
                    break;
                }
                if ((uint(join(u18, v30) >> 32) < mul_high(v30, u19))) {
                    h = (h ^ (h >> 15)) * 0x9b3d44cdu;
                    uint i81 = 0u;
                    while (true) {
                        if (++i81 > (v12 * 0x40u) % 3u) break;
                        v79 = uint((q25 | q27));
                        q28 -= ((p24 ? (q26 ^ join(u16, v80)) : q27) << ((((v58 < v9) ? 0x75d4bb60u : v10) + ((u17 < v80) ? v80 : u18)) & 63u));
                    }
                } else {
                    if (((v12 + h) * 0x9e3779b1u) >> 29 == 0u) {
                        p23 = p23 || (((v10 * u18) & (1u << 5)) != 0u);
                        break;
                    }
                }
                h = h * 33u + v79;
                h = h * 33u + v80;
            }
            case 2u: {
                h = (h ^ (h >> 15)) * 0x19b6af3du;
                v2 ^= (uint(join(u19, u14)) * 0x1u);
                p21 = !p21 && ((((v9 >> 8) & 0xffu) & 3u) == (v58 & 3u));
                if (((a29[v58 % 96u] & (1u << 2)) != 0u)) {
                    uint v82 = (u18 | u18);
                    uint v83 = ((v5 + u16) ^ v82);
                    for (uint i84 = (v58 & v82) % 6u; i84 != 0u; i84--) {
                        p24 = p24 != (p23 && (v83 < v5));
                        v6 -= v12;
                        v3 += v6;
                        v9 -= min(i84, v11);
                        bool p85 = (int64_t(join(v10, i84)) >= int64_t((join(v4, i84) << (v83 & 63u))));
                        h = h * 33u + uint(p85);
                    }
                    h = h * 33u + v82;
                    h = h * 33u + v83;
                } else {
                    if (((v11 + h) * 0x9e3779b1u) >> 30 == 0u) {
                        break;
                    }
                }
                break;
            }
            case 0u: {
                h = (h ^ (h >> 15)) * 0x9774e77fu;
                p59 = !p59 && ((uint(max(int(v58), int(v11))) & (1u << 9)) != 0u);
                p24 = !p24 && (!(int((v58 - u18)) > int(0x3f5d3467u)));
                if ((signed_mul_high(v30, v30) < 0x66d08f0du)) {
                    if (p59) {
                        v58 += u19;
                        a29[((v11 >> 8) & 0xffu) % 96u] = uint(int(a29[v1 % 96u]) >> 2);
                    } else {
                        v6 ^= (v58 ^ u16);
                    }
                    uint64_t q86 = q26;
                    q27 -= join(v58, v5);
                    a29[(p59 ? u14 : 0xcaebd32du) % 96u] = ((v58 & v9) + v1);
                    h = h * 33u + (uint(q86) ^ uint(q86 >> 32));
                } else {
                    a29[(v5 + v11) % 96u] = sub_borrow(uint(join(v10, v58) >> 32), 0x80000000u);
                }
                break;
            }
        }
        q28 ^= join(bitfieldExtract(v2, 12, 15), v30);
        a29[uint(max(int(v11), int(v9))) % 96u] = sub_borrow(uint(sign(int(v58))), a29[v11 % 96u]);
        p20 = p20 != (int(uint(findMSB(int(v58)))) > int((v10 + u15)));
        uint64_t q87 = ((join(v12, v6) + q28) & ~join(v8, v58));
        uint i88 = 0u;
        while (i88++ < 2u && !(((v5 + h) * 0x9e3779b1u) >> 29 == 0u)) {
            a29[v6 % 96u] = v11;
            switch (((v12 ^ v12) >> 0) % 3u) {
                case 0u: {
                    q87 += (((v7 * 0xffffu) < (v30 ^ 0x39eb4a7fu)) ? uint64_t(int64_t(q28) >> ((0u - v58) & 63u)) : (q26 + (q26 - join(v30, u19))));
                    break;
                }
                case 1u: {
                    bool p89 = (int64_t(join(i88, v30)) >= int64_t((q26 - join(v30, u17))));
                    h = h * 33u + uint(p89);
                    continue;
                }
                default: {
                    v10 = uint(q87);
                    a29[(v6 % max(v30 >> 6, 1u)) % 96u] = (~(v11 - v10));
                    continue;
                }
            }
        }
        h = h * 33u + (uint(q87) ^ uint(q87 >> 32));
    }
    if ((uint(findMSB(int(v12))) < 0x2c25c1ddu)) {
        v2 -= (v12 - v12);
        v58 = uint((q27 + q28) >> 32);
        a29[v58 % 96u] = ((v12 + v10) - u19);
    } else {
        v10 ^= a29[v4 % 96u];
        p20 = p20 != (((v58 + u18) & (1u << 5)) != 0u);
        v2 += ((v7 ^ v6) - bitfieldExtract(v11, 10, 2));
    }
    uint i90 = 0u;
    do {
        a29[((v12 < 0xb086cb8cu) ? v12 : v12) % 96u] = ((v12 ^ v11) - ((v11 < v12) ? v10 : i90));
    } while (++i90 < 6u - (u16 & 1u) && !(((u14 + 0xc930db54u) * 0x9e3779b1u) >> 29 == 0u));
    h = h * 33u + v30;
    h = h * 33u + v58;
    h = h * 33u + uint(p59);
    h = h * 33u + v1;
    h = h * 33u + v2;
    h = h * 33u + v3;
    h = h * 33u + v4;
    h = h * 33u + v5;
    h = h * 33u + v6;
    h = h * 33u + v7;
    h = h * 33u + v8;
    h = h * 33u + v9;
    h = h * 33u + v10;
    h = h * 33u + v11;
    h = h * 33u + v12;
    h = h * 33u + u13;
    h = h * 33u + u14;
    h = h * 33u + u15;
    h = h * 33u + u16;
    h = h * 33u + u17;
    h = h * 33u + u18;
    h = h * 33u + u19;
    h = h * 33u + uint(p20);
    h = h * 33u + uint(p21);
    h = h * 33u + uint(p22);
    h = h * 33u + uint(p23);
    h = h * 33u + uint(p24);
    h = h * 33u + (uint(q25) ^ uint(q25 >> 32));
    h = h * 33u + (uint(q26) ^ uint(q26 >> 32));
    h = h * 33u + (uint(q27) ^ uint(q27 >> 32));
    h = h * 33u + (uint(q28) ^ uint(q28 >> 32));
    for (uint k = 0u; k < 96u; k++) h = h * 33u + a29[k];
    color = uvec4(h, v6, v10, v10);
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
    color = Image("R32G32B32A32_UINT", (1, 2, 3, 4), (16, 16), out=EXACT)
    return Draw(
        SHADER,
        """
layout(location = 0) flat in uvec4 value;
layout(location = 0) out uvec4 color;
void main() { color = value; }
""",
        topology="point_list",
        count=256,
        targets=[color],
        bind=bind,
        push=words(8),
    )
