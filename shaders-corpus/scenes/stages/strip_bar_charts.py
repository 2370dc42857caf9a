"""Up to 20 bars from each triangle of an indexed strip: more vertices than a wave has lanes, with flat colours."""

import numpy as np
from scene import Compare, Draw, Image, Scene, Vertices, f32

VERT = """
layout(location = 0) in vec3 data;
layout(location = 0) out vec3 value;

void main() {
    value = data;
}
"""

GEOM = """
layout(triangles) in;
layout(triangle_strip, max_vertices = 80) out;
layout(location = 0) in vec3 value[];
layout(location = 0) flat out vec4 shade;

void main() {
    int bars = 12 + int(value[0].x * 8.9);
    for (int bar = 0; bar < bars; bar++) {
        for (int corner = 0; corner < 4; corner++) {
            vec2 pixel = vec2(1 + 3 * (bar / 2) + 2 * (corner & 1), 4 * gl_PrimitiveIDIn + 2 * (bar & 1) + corner / 2);
            gl_Position = vec4(pixel / 16.0 - 1.0, 0.0, 1.0);
            shade = vec4(value[bar % 3].yz, bar / 20.0, 0.25 + 0.25 * corner);
            EmitVertex();
        }
        EndPrimitive();
    }
}
"""

FRAG = """
layout(location = 0) flat in vec4 shade;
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
        topology="triangle_strip",
        vertices=[Vertices(f32(rng.uniform(0, 1, (12, 3))), {0: "R32G32B32_SFLOAT"})],
        indices=rng.permutation(12)[:9].astype(np.uint16),
        targets=[Image("R8G8B8A8_UNORM", 0, (32, 32), out=Compare("u8", abs=1))],
    )
