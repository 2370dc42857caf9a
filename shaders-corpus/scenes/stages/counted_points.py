"""Sized and clipped points from instances of a geometry shader that counts in memory, over a restarted strip."""

import numpy as np
from scene import Buffer, Compare, Draw, Image, Scene, Vertices, f32

VERT = """
layout(location = 0) in vec4 data;
layout(location = 0) out vec4 value;

void main() {
    value = data;
}
"""

GEOM = """
layout(triangles_adjacency, invocations = 3) in;
layout(points, max_vertices = 6) out;
layout(binding = 0) buffer Counts { uint counts[]; };
layout(location = 0) in vec4 value[];
layout(location = 0) out vec4 shade;
out float gl_ClipDistance[1];

void main() {
    for (int i = 0; i < 2 + int(value[0].x * 4.9); i++) {
        shade = value[(i + gl_InvocationID) % 6];
        if (shade.y < 0.15) continue;
        atomicAdd(counts[gl_InvocationID], 1u << i);
        gl_Position = vec4(vec2(2 + 5 * i, 1 + 2 * (3 * gl_PrimitiveIDIn + gl_InvocationID)) / 16.0 - 1.0, 0.0, 1.0);
        gl_PointSize = 2.0;
        gl_ClipDistance[0] = shade.z - 0.2;
        EmitVertex();
    }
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
    return Draw(
        VERT,
        FRAG,
        geom=GEOM,
        topology="triangle_strip_with_adjacency",
        restart=True,
        indices=np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0xFFFF, 3, 1, 7, 9, 2, 0], np.uint16),
        bind={0: Buffer(np.zeros(3, np.uint32), out=Compare("u32"))},
        vertices=[Vertices(f32(rng.uniform(0, 1, (10, 4))), {0: "R32G32B32A32_SFLOAT"})],
        targets=[Image("R8G8B8A8_UNORM", 0, (32, 32), out=Compare("u8", abs=3, outliers=32))],
    )
