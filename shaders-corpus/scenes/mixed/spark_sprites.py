"""Point sprites from a geometry shader, with derivatives of their own coordinates, drawn to the fourth target alone."""

import numpy as np
from scene import Blend, Compare, Draw, Image, Sampler, Scene, Target, Vertices, f32, smooth

VERT = """
layout(location = 0) in vec4 data;
layout(location = 0) out vec4 spark;

void main() {
    spark = data;
}
"""

GEOM = """
layout(lines) in;
layout(points, max_vertices = 3) out;
layout(location = 0) in vec4 spark[];
layout(location = 0) out vec2 heat;

void main() {
    for (int i = 0; i < 3; i++) {
        vec4 at = mix(spark[0], spark[1], 0.5 * i);
        heat = at.zw;
        gl_Position = vec4(floor(at.xy * 24.0) / 16.0 - 0.75, 0.0, 1.0);
        gl_PointSize = 4.0 + 2.0 * i;
        EmitVertex();
    }
}
"""

FRAG = """
layout(binding = 0) uniform sampler2D flame;
layout(location = 0) in vec2 heat;
layout(location = 3) out vec4 glow;

void main() {
    vec2 slope = vec2(dFdx(gl_PointCoord.x), dFdy(gl_PointCoord.y));
    glow = texture(flame, gl_PointCoord) * vec4(heat, slope);
    if (length(gl_PointCoord - 0.5) > 0.45) discard;
}
"""


def build(rng: np.random.Generator) -> Scene:
    unused = [Target(Image("R8_UNORM", 0, (32, 32)), mask="") for _ in range(3)]
    glow = Image("R16G16B16A16_SFLOAT", 0, (32, 32), out=Compare("f16", abs=0.01))
    return Draw(
        VERT,
        FRAG,
        geom=GEOM,
        topology="line_strip",
        vertices=[Vertices(f32(rng.random((7, 4))), {0: "R32G32B32A32_SFLOAT"})],
        bind={0: (Image("R8G8B8A8_UNORM", smooth(rng, (8, 8))), Sampler())},
        targets=[*unused, Target(glow, Blend("one", "one", "max"))],
    )
