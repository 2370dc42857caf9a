"""Projects light probes' texels onto spherical harmonics, and sums them by a tree in LDS."""

import numpy as np
from scene import Buffer, Compare, Compute, Image, Scene, smooth

COMP = """
layout(local_size_x = 16, local_size_y = 8) in;
layout(binding = 0, rgba16f) readonly uniform image2D radiance;
layout(binding = 1) writeonly buffer Probes { vec4 harmonics[][3]; };
shared vec4 sums[3][128];

void main() {
    uint t = gl_LocalInvocationIndex;
    vec2 p = (vec2(gl_LocalInvocationID.xy) + 0.5) / vec2(8.0, 4.0) - 1.0;
    vec3 d = vec3(p, 1.0 - abs(p.x) - abs(p.y));
    if (d.z < 0.0) d.xy = (1.0 - abs(d.yx)) * sign(d.xy);
    float weight = pow(dot(d, d), -1.5) / 128.0;
    vec4 basis = vec4(0.282095, 0.488603 * normalize(d).yzx) * weight;
    vec3 light = imageLoad(radiance, ivec2(gl_GlobalInvocationID.xy)).rgb;
    for (int c = 0; c < 3; c++) sums[c][t] = basis * light[c];
    for (uint reach = 64; reach > 0; reach >>= 1) {
        barrier();
        if (t < reach)
            for (int c = 0; c < 3; c++) sums[c][t] += sums[c][t + reach];
    }
    barrier();
    if (t < 3) harmonics[gl_WorkGroupID.y * 2 + gl_WorkGroupID.x][t] = sums[t][0];
}
"""


def build(rng: np.random.Generator) -> Scene:
    radiance = Image("R16G16B16A16_SFLOAT", 4 * smooth(rng, (16, 32)))
    return Compute(COMP, groups=(2, 2), bind={0: radiance, 1: Buffer(4 * 48, out=Compare("f32", abs=2e-4))})
