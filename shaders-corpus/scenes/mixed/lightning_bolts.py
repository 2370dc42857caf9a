"""Restarted line strips become up to 113 points each, which is all that 1,024 components hold."""

import numpy as np
from scene import EXACT, Draw, Image, Scene, Vertices

VERT = """
layout(location = 0) in vec2 position;
layout(location = 0) out vec3 p;
void main() { p = vec3(position, gl_VertexIndex); }
"""
GEOM = """
layout(lines) in;
layout(points, max_vertices = 113) out;
layout(location = 0) in vec3 p[];
layout(location = 0) flat out uint number;
void main() {
    uint n = 23u + 30u * (uint(p[0].z) % 4u);
    for (uint i = 0; i < n; i++) {
        vec2 at = floor(mix(p[0].xy, p[1].xy, float(i) / 256.0)) + vec2(i % 5u, i % 3u) + 0.5;
        gl_Position = vec4(at / 24.0 - 1.0, 0, 1); gl_PointSize = 1.0; number = i + 256u * gl_PrimitiveIDIn;
        EmitVertex();
    }
}
"""
FRAG = """
layout(location = 0) flat in uint number;
layout(location = 0) out uint id;
void main() { id = number + 1u; }
"""


def build(rng: np.random.Generator) -> Scene:
    return Draw(
        VERT,
        FRAG,
        geom=GEOM,
        topology="line_strip",
        restart=True,
        indices=np.array([0, 1, 2, 2**32 - 1, 3, 4, 5, 6], np.uint32),
        vertices=[Vertices(rng.integers(0, 44, (7, 2)).astype(np.uint8), {0: "R8G8_USCALED"})],
        targets=[Image("R16_UINT", 0, (48, 48), out=EXACT)],
    )
