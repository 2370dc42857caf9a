"""A geometry shader sorts points into three streams: one is drawn, and all go to buffers, one of which overflows."""

import numpy as np
from scene import EXACT, Buffer, Draw, Image, Scene, Vertices, u32

VERT = """
layout(location = 0) in uvec4 data;
layout(location = 0) out uvec4 particle;

void main() {
    particle = data + gl_InstanceIndex;
}
"""

GEOM = """
layout(points, invocations = 2) in;
layout(points, max_vertices = 5) out;
layout(location = 0) in uvec4 particle[];
layout(location = 0, stream = 0, xfb_buffer = 0, xfb_stride = 20, xfb_offset = 4) flat out uvec3 alive;
layout(location = 1, stream = 1, xfb_buffer = 1, xfb_stride = 8, xfb_offset = 0) out uvec2 spark;
layout(location = 2, stream = 3, xfb_buffer = 2, xfb_stride = 4, xfb_offset = 0) out uint dead;
layout(location = 3, stream = 1, xfb_buffer = 3, xfb_stride = 4, xfb_offset = 0) out uint parent;

void main() {
    uvec4 p = particle[0] >> 8 * gl_InvocationID;
    for (uint i = 0u; i < p.y % 4u; i++) {
        spark = p.zw + i;
        parent = gl_PrimitiveIDIn;
        EmitStreamVertex(1);
    }
    if (p.x % 3u == 0u) {
        dead = p.x;
        EmitStreamVertex(3);
        return;
    }
    alive = p.xzw;
    gl_Position = vec4((vec2(p.zw % 16u) + 0.5) / 8.0 - 1.0, 0.0, 1.0);
    gl_PointSize = 1.0;
    EmitStreamVertex(0);
}
"""

FRAG = """
layout(location = 0) flat in uvec3 alive;
layout(location = 0) out uint id;

void main() {
    id = alive.x;
}
"""


def build(rng: np.random.Generator) -> Scene:
    sizes = [(1200, 40), (400, 0), (200, 12), (400, 0)]
    return Draw(
        VERT,
        FRAG,
        geom=GEOM,
        topology="point_list",
        vertices=[Vertices(u32(rng.integers(0, 1 << 31, (24, 4))), {0: "R32G32B32A32_UINT"})],
        stream_out=[(Buffer(b"\xcd" * size, out=EXACT), filled) for size, filled in sizes],
        targets=[Image("R32_UINT", 0, (16, 16), out=EXACT)],
    )
