"""One point becomes a patch of 32 with arrays indexed by data; isolines feed a geometry shader that draws lines."""

import numpy as np
from scene import Compare, Draw, Image, Scene, Vertices, f32

VERT = """
layout(location = 0) in vec4 data;
layout(location = 0) out vec4 value;

void main() {
    value = data;
}
"""

TESC = """
layout(vertices = 32) out;
layout(location = 0) in vec4 value[];
layout(location = 0) out vec4 table[][4];

void main() {
    for (int i = 0; i < 4; i++) table[gl_InvocationID][i] = value[0] * (gl_InvocationID + i) / 35.0;
    table[gl_InvocationID][int(value[0].x * 3.9) & 3].y = 1.0;
    if (gl_InvocationID != 31) return;
    gl_TessLevelOuter[0] = 2.0;
    gl_TessLevelOuter[1] = value[0].w < 0.1 ? 0.0 : 4.0;
}
"""

TESE = """
layout(isolines, equal_spacing) in;
layout(location = 0) in vec4 table[][4];
layout(location = 0) out vec4 rows[10];

void main() {
    int at = int(gl_TessCoord.x * 30.0 + 0.25);
    for (int i = 0; i < 10; i++) rows[i] = table[(at + i) & 31][i & 3];
    float row = 8 * gl_PrimitiveID + 8.0 * gl_TessCoord.y + 0.5;
    gl_Position = vec4(gl_TessCoord.x * 2.0 - 1.0, row / 16.0 - 1.0, 0.0, 1.0);
}
"""

GEOM = """
layout(lines) in;
layout(line_strip, max_vertices = 9) out;
layout(location = 0) in vec4 rows[][10];
layout(location = 0) out vec4 shade;

void main() {
    for (int line = 0; line < 3; line++) {
        for (int i = 0; i < 3; i++) {
            gl_Position = mix(gl_in[0].gl_Position, gl_in[1].gl_Position, i / 2.0) + vec4(0.0, line / 16.0, 0.0, 0.0);
            shade = rows[i & 1][(3 * line + i + int(rows[0][0].z * 9.0)) % 10];
            EmitVertex();
        }
        EndPrimitive();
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
        tesc=TESC,
        tese=TESE,
        geom=GEOM,
        patch_size=1,
        vertices=[Vertices(f32(rng.uniform(0, 1, (4, 4))), {0: "R32G32B32A32_SFLOAT"})],
        targets=[Image("R8G8B8A8_UNORM", 0, (32, 32), out=Compare("u8", abs=3, outliers=32))],
    )
