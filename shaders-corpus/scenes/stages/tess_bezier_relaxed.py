"""Bicubic patches whose hull shader reads its neighbours' outputs, fills arrays in loops and indexes them by data."""

import numpy as np
from scene import Compare, Draw, Image, Scene, Vertices, f32, i32

VERT = """
layout(location = 0) in vec3 position;
layout(location = 0) out vec3 point;

void main() {
    point = position + vec3(0.0, 0.9 * gl_InstanceIndex, 0.0);
}
"""

TESC = """
layout(vertices = 16) out;
layout(push_constant) uniform Constants { float detail; int bands; };
layout(location = 0) in vec3 point[];
layout(location = 0) out vec3 control[];
layout(location = 1) out float relaxed[];
layout(location = 2) patch out float tint[6];

void main() {
    control[gl_InvocationID] = vec3(point[gl_InvocationID].xy, point[int(point[gl_InvocationID].z * 15.9)].z);
    barrier();
    float sum = 0.0;
    for (int i = 0; i < bands; i++) sum += control[(gl_InvocationID + 5 * i) % 16].z;
    relaxed[gl_InvocationID] = sum / bands;
    barrier();
    if (gl_InvocationID == 2) {
        for (int i = 0; i < bands; i++) tint[i] = relaxed[3 * i];
    }
    if (gl_InvocationID < 4) gl_TessLevelOuter[gl_InvocationID] = detail;
    gl_TessLevelInner[0] = gl_TessLevelInner[1] = detail + 1.0;
}
"""

TESE = """
layout(quads, equal_spacing, cw) in;
layout(location = 0) in vec3 control[];
layout(location = 1) in float relaxed[];
layout(location = 2) patch in float tint[6];
layout(location = 0) out vec4 shade;

vec4 basis(float t) {
    float s = 1.0 - t;
    return vec4(s * s * s, 3.0 * s * s * t, 3.0 * s * t * t, t * t * t);
}

void main() {
    vec4 u = basis(gl_TessCoord.x), v = basis(gl_TessCoord.y), sum = vec4(0.0);
    for (int i = 0; i < 16; i++) sum += u[i & 3] * v[i >> 2] * vec4(control[i], relaxed[i]);
    shade = vec4(sum.zw, tint[int(control[0].z * 4.9)], control[int(control[1].z * 15.9)].z);
    gl_Position = vec4(sum.xy, 0.0, 1.0);
}
"""

FRAG = """
layout(location = 0) in vec4 shade;
layout(location = 0) out vec4 color;

void main() {
    color = shade;
}
"""


def build(rng: np.random.Generator) -> Scene:
    y, x = np.mgrid[:4, :4].reshape(2, 16) / 3
    patches = [np.stack([left + 0.8 * x, -0.9 + 0.8 * y, rng.uniform(0, 1, 16)], 1) for left in (-0.9, 0.1)]
    for patch in patches:
        patch[:, :2] += rng.uniform(-0.05, 0.05, (16, 2))
    return Draw(
        VERT,
        FRAG,
        tesc=TESC,
        tese=TESE,
        patch_size=16,
        instances=2,
        vertices=[Vertices(f32(*patches), {0: "R32G32B32_SFLOAT"})],
        push=[f32(7), i32(5)],
        targets=[Image("R8G8B8A8_UNORM", 0, (32, 32), out=Compare("u8", abs=6, outliers=48))],
    )
