"""A software rasteriser: 16-bit vertices through LDS, depth in 64-bit atomics, and a wave's help for wide boxes."""

import numpy as np
from scene import EXACT, Buffer, Compute, Scene

COMP = """
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Points { i16vec4 points[]; };
layout(binding = 1) readonly buffer Triangles { u8vec4 triangles[]; };
layout(binding = 2) buffer Visibility { uint64_t nearest[]; };
shared i16vec4 cached[40];

int edge(ivec3 a, ivec3 b, ivec2 p) {
    return (b.x - a.x) * (p.y - a.y) - (b.y - a.y) * (p.x - a.x);
}

void plot(ivec3 a, ivec3 b, ivec3 c, ivec2 pixel, uint id) {
    ivec2 p = pixel * 16 + 8;
    ivec3 w = ivec3(edge(b, c, p), edge(c, a, p), edge(a, b, p));
    if ((w.x | w.y | w.z) < 0) return;
    int64_t z = (int64_t(w.x) * a.z + int64_t(w.y) * b.z + int64_t(w.z) * c.z << 12) / (w.x + w.y + w.z);
    atomicMax(nearest[pixel.y * 24 + pixel.x], uint64_t(z) << 32 | id);
}

void main() {
    uint me = gl_LocalInvocationIndex, id = gl_GlobalInvocationID.x;
    if (me < 40u) cached[me] = points[gl_WorkGroupID.x * 40u + me] - int16_t(20);
    barrier();
    uvec4 t = triangles[id];
    ivec3 a = cached[t.x].xyz, b = cached[t.y].xyz, c = cached[t.z].xyz;
    ivec2 low = max(min(a, min(b, c)).xy >> 4, 0), size = min(max(a, max(b, c)).xy >> 4, 23) - low + 1;
    bool live = edge(a, b, c.xy) > 0 && min(size.x, size.y) > 0, wide = size.x * size.y > 150;
    if (live && !wide)
        for (int y = 0; y < size.y; y++)
            for (int x = 0; x < size.x; x++) plot(a, b, c, low + ivec2(x, y), id);
    for (uvec4 left = subgroupBallot(live && wide); left != uvec4(0);) {
        uint lane = subgroupBallotFindLSB(left), owner = subgroupShuffle(id, lane);
        left[lane >> 5] &= ~(1u << (lane & 31u));
        ivec3 p = subgroupShuffle(a, lane), q = subgroupShuffle(b, lane), r = subgroupShuffle(c, lane);
        ivec4 box = subgroupShuffle(ivec4(low, size), lane);
        for (int i = int(gl_SubgroupInvocationID); i < box.z * box.w; i += int(gl_SubgroupSize))
            plot(p, q, r, box.xy + ivec2(i % box.z, i / box.z), owner);
    }
}
"""


def build(rng: np.random.Generator) -> Scene:
    points = Buffer(rng.integers(0, 420, (80, 4)).astype(np.int16))
    triangles = Buffer(rng.integers(0, 40, (128, 4)).astype(np.uint8))
    return Compute(COMP, groups=2, bind={0: points, 1: triangles, 2: Buffer(24 * 24 * 8, out=EXACT)})
