"""Depth-only patches whose domain shader walks a private array, clips, and chooses the cascade's layer."""

import numpy as np
from scene import Buffer, Compare, Draw, Image, Scene, f32, grid

VERT = """
layout(location = 0) in vec3 position;
layout(location = 0) out vec3 corner;

void main() {
    corner = vec3(position.xz * 0.87 + 0.013, gl_InstanceIndex);
}
"""

TESC = """
layout(vertices = 3) out;
layout(location = 0) in vec3 corner[];
layout(location = 0) out vec2 point[];
layout(location = 1) patch out int cascade;

void main() {
    point[gl_InvocationID] = corner[(gl_InvocationID + gl_PrimitiveID) % 3].xy;
    cascade = int(corner[0].z);
    gl_TessLevelOuter[gl_InvocationID] = 2.0;
    gl_TessLevelInner[0] = 2.0;
}
"""

TESE = """
#extension GL_ARB_shader_viewport_layer_array : require
layout(triangles, fractional_even_spacing, cw) in;
layout(binding = 0) uniform Waves { vec4 waves[24]; };
layout(location = 0) in vec2 point[];
layout(location = 1) patch in int cascade;
out float gl_ClipDistance[2];

void main() {
    vec2 p = mat3x2(point[0], point[1], point[2]) * gl_TessCoord;
    float sums[24];
    for (int i = 0; i < 24; i++) sums[i] = 0.0;
    for (int i = 0; i < 20 + cascade; i++) sums[int(waves[i].w * 23.0)] += dot(waves[i].xy - 0.5, p);
    float height = 0.0;
    for (int i = cascade; i < 24; i += 1 + cascade) height += sums[i];
    gl_Position = vec4(p, 0.5 + 0.1 * height, 1.0);
    gl_ClipDistance[0] = p.x + 0.4 * cascade + 0.31;
    gl_ClipDistance[1] = 0.77 - p.y;
    gl_Layer = cascade;
}
"""


def build(rng: np.random.Generator) -> Scene:
    mesh = grid(2, 2)
    rule = Compare("u16", abs=40, outliers=12)
    return Draw(
        VERT,
        tesc=TESC,
        tese=TESE,
        vertices=[mesh.vertices()],
        indices=mesh.indices,
        instances=3,
        bind={0: Buffer(f32(rng.random((24, 4))))},
        depth=Image("D16_UNORM", 1.0, (24, 24), kind="2d_array", layers=3, out=rule),
    )
