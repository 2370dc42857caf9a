"""Half-precision shading of both faces, with a wave's loop over decals, a written depth and a gap in the targets."""

import numpy as np
from scene import VARIANTS, Blend, Buffer, Compare, Draw, Image, Sampler, Scene, Target, f32, smooth, sphere

VERT = """
layout(location = 0) in vec3 position;
layout(location = 2) in vec2 uv;
layout(location = 0) out vec2 coordinates[3];
layout(location = 3) flat out uint decals;
out float gl_ClipDistance[1];

void main() {
    for (int i = 0; i < 3; i++) coordinates[i] = uv * (i + 1) + position.z * 0.1;
    decals = gl_VertexIndex * 0x9e3779b1u >> 24;
    gl_Position = vec4(position.xy * 0.93 + 0.011, 0.5 + 0.3 * position.z, 1.0 + 0.1 * position.z);
    gl_ClipDistance[0] = position.z + 0.6 * position.x + 0.53;
}
"""

FRAG = """
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(binding = 0) uniform Tints { vec4 tints[8]; };
layout(binding = 1) uniform samplerCubeArray probes;
layout(location = 0) in vec2 coordinates[3];
layout(location = 3) flat in uint decals;
layout(location = 0) out vec4 color;
layout(location = 2) out ivec2 marks;
layout(depth_greater) out float gl_FragDepth;

void main() {
    f16vec4 sum = f16vec4(gl_FrontFacing ? 0.1 : 0.3);
    vec2 shifted = interpolateAtOffset(coordinates[1], vec2(0.25, -0.125));
    for (uint left = subgroupOr(decals); left != 0u; left &= left - 1u) {
        int i = findLSB(left);
        if ((decals >> i & 1u) == 0u) continue;
        vec4 probe = textureLod(probes, vec4(coordinates[i % 3] * 0.1 - shifted * 0.2, 1.0, i & 1), 0.0);
        sum = mix(sum, f16vec4(probe * tints[i]), float16_t(0.4));
        if (i == 5 && (int(gl_FragCoord.x) & 3) == 1) discard;
    }
    color = sum;
    marks = ivec2(-int(decals), gl_FragCoord.y);
    gl_FragDepth = gl_FragCoord.z + 0.001 * bitCount(decals);
}
"""


def build(rng: np.random.Generator) -> Scene:
    mesh, size = sphere(7, 5), (32, 32)
    color = Image("B8G8R8A8_UNORM", (0.1, 0.2, 0.3, 1), size, out=Compare("u8", abs=3, outliers=24))
    return Draw(
        VERT,
        FRAG,
        vertices=[mesh.vertices()],
        indices=mesh.indices,
        bind={
            0: Buffer(f32(rng.random((8, 4)))),
            1: (Image("R8G8B8A8_UNORM", smooth(rng, (12, 8, 8), frequency=1), kind="cube_array"), Sampler()),
        },
        targets=[
            Target(color, Blend("constant_color", "one_minus_src_alpha"), mask="rgb"),
            Target(Image("R8_UNORM", 0, size), mask=""),
            Image("R16G16_SINT", 0, size, out=Compare("u16", outliers=12)),
        ],
        variants=VARIANTS[1:],  # ACO has no half floats on gfx7
        blend_constants=(0.9, 0.7, 0.8, 1),
        depth=Image("D32_SFLOAT", 1.0, size, out=Compare("f32", abs=0.001, outliers=6)),
    )
