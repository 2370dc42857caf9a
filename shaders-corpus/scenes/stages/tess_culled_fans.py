"""Triangle patches made from lines, half of them facing away, which NGG culls after tessellation."""

import numpy as np
from scene import Compare, Draw, Image, Scene, Vertices, f32

VERT = """
layout(location = 0) in vec3 position;

void main() {
    gl_Position = vec4(position, 1.0);
}
"""

TESC = """
layout(vertices = 3) out;
layout(location = 0) patch out vec2 hue;

void main() {
    vec4 end = gl_in[min(gl_InvocationID, 1)].gl_Position;
    gl_out[gl_InvocationID].gl_Position = end + vec4(0.0, gl_InvocationID == 2 ? 0.22 : 0.0, 0.0, 0.0);
    hue = vec2(gl_in[0].gl_Position.z, gl_PrimitiveID / 64.0);
    gl_TessLevelOuter[gl_InvocationID] = 2.0;
    gl_TessLevelInner[0] = 2.0;
}
"""

TESE = """
layout(triangles, fractional_odd_spacing, ccw) in;
layout(location = 0) patch in vec2 hue;
layout(location = 0) out vec4 shade;

void main() {
    shade = vec4(hue, gl_TessCoord.xz);
    gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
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
    y, x = np.mgrid[:8, :8].reshape(2, 64) / 4 - 0.99
    lines = np.stack([np.stack([x + width, y, rng.uniform(0.1, 0.9, 64)], 1) for width in (0, 0.23)], 1)
    flipped = rng.random(64) < 0.5
    lines[flipped] = lines[flipped, ::-1]
    return Draw(
        VERT,
        FRAG,
        tesc=TESC,
        tese=TESE,
        patch_size=2,
        cull="back",
        ngg_culling=True,
        vertices=[Vertices(f32(lines), {0: "R32G32B32_SFLOAT"})],
        targets=[Image("R8G8B8A8_UNORM", 0, (48, 48), out=Compare("u8", abs=4, outliers=96))],
    )
