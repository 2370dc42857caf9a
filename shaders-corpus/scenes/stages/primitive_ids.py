"""A pixel shader that reads the primitive's number, with no geometry shader to hand it on."""

import numpy as np
from scene import VARIANTS, Compare, Draw, Image, Scene, Vertices, f32

VERT = """
layout(location = 0) in vec2 position;
layout(location = 0) out float across;

void main() {
    across = position.x * 0.5 + 0.5;
    gl_Position = vec4(position + vec2(0.0, gl_InstanceIndex), 0.0, 1.0);
}
"""

FRAG = """
layout(location = 0) in float across;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(gl_PrimitiveID / 16.0, across, gl_PrimitiveID & 1, 1.0);
}
"""


def build(rng: np.random.Generator) -> Scene:
    index = np.arange(16)
    positions = np.stack([index // 2 / 4 - 0.9, index % 2 * 0.8 - 0.9], 1) + rng.uniform(-0.04, 0.04, (16, 2))
    return Draw(
        VERT,
        FRAG,
        topology="triangle_strip",
        instances=2,
        variants=[name for name in VARIANTS if "gfx10-llvm" not in name],  # Mesa 22.3 exports no number there
        vertices=[Vertices(f32(positions), {0: "R32G32_SFLOAT"})],
        targets=[Image("R8G8B8A8_UNORM", 0, (32, 32), out=Compare("u8", abs=2, outliers=24))],
    )
