"""Isolines grow into ribbons of up to 80 vertices in a geometry shader, more than a wave has lanes."""

import numpy as np
from scene import Compare, Draw, Image, Scene, Vertices, f32

VERT = """
layout(location = 0) in vec4 data;
layout(location = 0) out vec4 root;

void main() {
    root = data;
}
"""

TESC = """
layout(vertices = 1) out;
layout(location = 0) in vec4 root[];
layout(location = 0) patch out vec4 mean;

void main() {
    mean = (root[0] + root[1]) * 0.5;
    gl_TessLevelOuter[0] = 2.0;
    gl_TessLevelOuter[1] = 1.0;
}
"""

TESE = """
layout(isolines) in;
layout(location = 0) patch in vec4 mean;
layout(location = 0) out vec4 strand;

void main() {
    strand = vec4(mean.xy, gl_TessCoord.x, 2 * gl_PrimitiveID + round(2.0 * gl_TessCoord.y));
}
"""

GEOM = """
layout(lines) in;
layout(triangle_strip, max_vertices = 80) out;
layout(location = 0) in vec4 strand[];
layout(location = 0) out vec2 shade;

void main() {
    for (int i = 0; i < 28 + int(strand[0].x * 12.0); i++)
        for (int side = 0; side < 2; side++) {
            shade = vec2(fract(strand[1].y + i * 0.37), side);
            gl_Position = vec4(vec2(i, 4.0 * strand[0].w + 3.0 * side) / vec2(20.0, 16.0) - 1.0, 0.0, 1.0);
            EmitVertex();
        }
}
"""

FRAG = """
layout(location = 0) in vec2 shade;
layout(location = 0) out vec2 color;

void main() {
    color = shade;
}
"""


def build(rng: np.random.Generator) -> Scene:
    return Draw(
        VERT,
        FRAG,
        tesc=TESC,
        tese=TESE,
        geom=GEOM,
        patch_size=2,
        vertices=[Vertices(f32(rng.random((8, 4))), {0: "R32G32B32A32_SFLOAT"})],
        targets=[Image("R8G8_UNORM", 0, (40, 32), out=Compare("u8", abs=2))],
    )
