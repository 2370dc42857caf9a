"""A domain shader streams out the lines of patches whose factors differ, one of which is culled."""

import numpy as np
from scene import EXACT, Buffer, Draw, Scene, Vertices, u32

VERT = """
layout(location = 0) in uint data;
layout(location = 0) out uint seed;

void main() {
    seed = data;
}
"""

TESC = """
layout(vertices = 1) out;
layout(location = 0) in uint seed[];
layout(location = 0) patch out uint name;

void main() {
    name = seed[0];
    gl_TessLevelOuter[0] = 1.0;
    gl_TessLevelOuter[1] = float(gl_PrimitiveID % 4);
}
"""

# Vulkan leaves open the order of one patch's lines, so they all have the same content.
TESE = """
layout(isolines) in;
layout(location = 0) patch in uint name;
layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out uvec2 point;

void main() {
    point = uvec2(name, gl_PrimitiveID);
    gl_Position = vec4(gl_TessCoord.x, 0.0, 0.0, 1.0);
}
"""


def build(rng: np.random.Generator) -> Scene:
    return Draw(
        VERT,
        tesc=TESC,
        tese=TESE,
        patch_size=1,
        instances=2,
        vertices=[Vertices(u32(rng.integers(0, 1 << 31, 7)), {0: "R32_UINT"})],
        stream_out=[(Buffer(b"\xcd" * 400, out=EXACT), 16)],
        extent=(8, 8),
    )
