"""An indirect draw of patches, which reads its bases and its number in the first half of a merged program."""

import numpy as np
from scene import EXACT, Buffer, Draw, Scene

VERT = """
layout(location = 0) out uvec4 name;

void main() {
    name = uvec4(gl_VertexIndex, gl_InstanceIndex, gl_BaseVertex + 100 * gl_BaseInstance, gl_DrawID);
}
"""

TESC = """
layout(vertices = 1) out;
layout(binding = 0) buffer Seen { uvec4 seen[]; };
layout(location = 0) in uvec4 name[];

void main() {
    seen[name[0].y % 4u * 4u + gl_PrimitiveID] = name[0] + name[1];
    gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = 1.0;
}
"""

TESE = """
layout(isolines) in;

void main() {
    gl_Position = vec4(gl_TessCoord.x, 0.0, 0.0, 1.0);
}
"""


def build(rng: np.random.Generator) -> Scene:
    return Draw(
        VERT,
        tesc=TESC,
        tese=TESE,
        patch_size=2,
        indirect=True,
        count=8,
        first=5,
        instances=2,
        first_instance=1,
        bind={0: Buffer(256, out=EXACT)},
        extent=(8, 8),
    )
