"""One step of ripples on a height field: a tile with its border in LDS, drops from a list, and normals out."""

import numpy as np
from scene import Buffer, Compare, Compute, Image, Scene, f32, smooth, u32

COMP = """
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform Weather { vec4 drops[6]; float stiffness, damping; uint count; };
layout(binding = 1, rg32f) readonly uniform image2D before;
layout(binding = 2, rgba16f) writeonly uniform image2D after;
shared float heights[10][10];

void main() {
    ivec2 corner = ivec2(gl_WorkGroupID.xy) * 8 - 1, last = imageSize(before) - 1;
    for (uint k = gl_LocalInvocationIndex; k < 100u; k += 64u)
        heights[k / 10u][k % 10u] = imageLoad(before, clamp(corner + ivec2(k % 10u, k / 10u), ivec2(0), last)).x;
    barrier();
    ivec2 p = ivec2(gl_GlobalInvocationID.xy), t = ivec2(gl_LocalInvocationID.xy) + 1;
    vec4 around = vec4(heights[t.y][t.x - 1], heights[t.y][t.x + 1], heights[t.y - 1][t.x], heights[t.y + 1][t.x]);
    float height = heights[t.y][t.x];
    float speed = damping * (imageLoad(before, p).y + stiffness * (dot(around, vec4(0.25)) - height));
    for (uint k = 0; k < count; k++)
        speed -= drops[k].w * (1.0 - smoothstep(0.0, drops[k].z, distance(vec2(p), drops[k].xy)));
    imageStore(after, p, vec4(height + speed, speed, normalize(vec3(around.xz - around.yw, 0.5)).xy));
}
"""


def build(rng: np.random.Generator) -> Scene:
    drops = rng.uniform([0, 0, 2, 0.05], [24, 16, 6, 0.3], (6, 4))
    return Compute(
        COMP,
        groups=(3, 2),
        bind={
            0: Buffer([f32(drops), f32(0.9, 0.98), u32(6, 0)]),
            1: Image("R32G32_SFLOAT", smooth(rng, (16, 24), 2)),
            2: Image("R16G16B16A16_SFLOAT", 0, (24, 16), out=Compare("f16", abs=3e-3)),
        },
    )
