"""An indirect draw of restarted strips, whose geometry shader streams out strips of its own."""

import numpy as np
from scene import EXACT, Buffer, Draw, Scene

VERT = """
layout(location = 0) out uint name;

void main() {
    name = gl_VertexIndex | gl_InstanceIndex << 8 | gl_BaseVertex << 16 | gl_DrawID << 24;
}
"""

GEOM = """
layout(lines) in;
layout(line_strip, max_vertices = 5) out;
layout(location = 0) in uint name[];
layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out uvec2 point;

void main() {
    for (uint i = 0u; i < 2u + name[1] % 4u; i++) {
        point = uvec2(name[i & 1u], i);
        gl_Position = vec4(0.0, 0.0, 0.0, 1.0);
        EmitVertex();
        if (i == 1u && name[0] % 2u == 0u) EndPrimitive();
    }
}
"""


def build(rng: np.random.Generator) -> Scene:
    indices = rng.integers(0, 99, 12).astype(np.uint16)
    indices[5] = 0xFFFF
    return Draw(
        VERT,
        geom=GEOM,
        topology="line_strip",
        restart=True,
        indirect=True,
        indices=indices,
        first=1,
        base_vertex=7,
        instances=2,
        first_instance=3,
        stream_out=[(Buffer(b"\xcd" * 1200, out=EXACT), 0)],
        extent=(8, 8),
    )
