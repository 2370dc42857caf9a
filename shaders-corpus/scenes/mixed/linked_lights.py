"""Small triangles follow a chain of pointers, in a branch that at their edges only helpers take."""

import numpy as np
from scene import Address, Buffer, Compare, Draw, Image, Scene, Vertices, f32, u32

VERT = """
layout(location = 0) in vec2 position;
void main() { gl_Position = vec4(position, 0, 1); }
"""
FRAG = """
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_buffer_reference_uvec2 : require
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Light { float power[4]; };
layout(push_constant) uniform Push { uvec2 lights[12]; uint first; };
layout(location = 0) out vec4 color;

void main() {
    uvec2 pixel = uvec2(gl_FragCoord.xy);
    float sum = 0.0;
    if (((pixel.x ^ pixel.y) & 1u) != 0u) {
        uint light = first;
        [[unroll]] for (uint i = 0; i < 12u; i++) {
            float power = Light(lights[light]).power[0];
            light = uint(power) % 12u;
            sum += power;
        }
    }
    color = vec4(sum / 128.0, dFdx(sum) * 1e-9, 0, 1);
}
"""


def build(rng: np.random.Generator) -> Scene:
    corners = rng.uniform(-1, 1, (40, 1, 2)) + rng.uniform(-0.2, 0.2, (40, 3, 2))
    return Draw(
        VERT,
        FRAG,
        vertices=[Vertices(f32(corners), {0: "R32G32_SFLOAT"})],
        push=[*(Address(Buffer(f32((i + 5) % 12, 0, 0, 0))) for i in range(12)), u32(3)],
        targets=[Image("R8G8B8A8_UNORM", 0, (24, 24), out=Compare("u8", abs=1, outliers=8))],
    )
