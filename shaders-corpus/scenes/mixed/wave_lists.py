"""Pixels append to per-tile lists with one atomic a wave, and reduce their bounds across the wave, under a discard."""

import numpy as np
from scene import EXACT, Buffer, Compare, Draw, Image, Sampler, Scene, Vertices, f32

VERT = """
layout(location = 0) in vec2 place;

void main() {
    gl_Position = vec4(place / 16.0 - 1.0, 0.0, 1.0);
}
"""

FRAG = """
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_vote : require
layout(binding = 0) buffer Stats { uint count; uint most; uint bits; uint sum; uint tiles[16]; };
layout(binding = 1) buffer List { uint list[]; };
layout(binding = 2) uniform usampler2D keys;
layout(location = 0) out uint id;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    uint key = texelFetch(keys, p, 0).x;
    if (key % 5u == 0u) discard;
    id = key;
    if (gl_HelperInvocation) return;
    uvec4 voters = subgroupBallot(true);
    uint size = 1u + (key & 1u), first = 0u, all = subgroupAdd(size), before = subgroupExclusiveAdd(size);
    uint high = subgroupMax(key), any = subgroupOr(1u << (key & 31u));
    if (subgroupElect()) {
        first = atomicAdd(count, all);
        atomicMax(most, high);
        atomicOr(bits, any);
        atomicAdd(sum, subgroupBallotBitCount(voters));
    }
    first = subgroupBroadcastFirst(first) + before;
    for (uint i = 0u; i < size; i++) list[first + i] = key << 16 | p.y << 8 | p.x << 1 | i;
    for (uint tile = key >> 4, left = 1u; left != 0u;) {
        if (subgroupBroadcastFirst(tile) == tile) {
            uint n = subgroupAdd(1u);
            if (subgroupElect()) atomicAdd(tiles[tile], n);
            left = min(n, 1u) - 1u;
        }
    }
}
"""


def build(rng: np.random.Generator) -> Scene:
    corners = f32(1, 1, 30, 1, 1, 21, 30, 1, 30, 21, 1, 21)
    return Draw(
        VERT,
        FRAG,
        vertices=[Vertices(corners, {0: "R32G32_SFLOAT"})],
        bind={
            0: Buffer(80, out=EXACT),
            1: Buffer(4800, out=Compare(unordered=4)),
            2: (Image("R8_UINT", rng.integers(0, 256, (32, 32, 1))), Sampler("nearest")),
        },
        targets=[Image("R32_UINT", 0, (32, 32), out=EXACT)],
    )
