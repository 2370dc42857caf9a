"""A vertex shader that pulls packed vertices by pointer, scalarises a bone walk, and picks its texture per vertex."""

import numpy as np
from scene import Address, Buffer, Compare, Draw, Image, Sampler, Scene, f32, smooth, u32

VERT = """
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(buffer_reference) readonly buffer Packed { uint words[]; };
layout(push_constant) uniform Push { Packed vertices; };
layout(binding = 0) readonly buffer Bones { vec4 bones[]; };
layout(binding = 2) readonly buffer Same { uint words[]; } same;
layout(binding = 1) uniform sampler2D poses[3];
layout(location = 0) out vec4 tint;
layout(location = 3, component = 1) flat out ivec2 marks;

void main() {
    uint word = vertices.words[gl_VertexIndex], bone = same.words[gl_VertexIndex ^ 1] >> 28;
    vec4 moved = vec4(0.0);
    int steps = 0;
    for (;;) {
        uint first = subgroupBroadcastFirst(bone);
        if (first == bone) {
            for (uint b = first; b != 0u; b >>= 1, steps++) moved = moved.yzwx * 0.5 + bones[b];
            break;
        }
    }
    int most = subgroupMax(steps);
    for (int i = 0; i < most; i++)
        if (i < steps) moved += textureLod(poses[nonuniformEXT((word + i) % 3u)], unpackUnorm4x8(word).xy, 0.0) * 0.1;
    tint = moved * 0.5;
    marks = ivec2(steps - 2, gl_InstanceIndex - gl_BaseInstance + gl_BaseVertex);
    int cell = gl_VertexIndex - gl_BaseVertex + 64 * (gl_InstanceIndex - gl_BaseInstance);
    gl_Position = vec4(vec2(cell % 16 * 2 + 1, cell / 16 * 2 + 1) / 16.0 - 1.0, 0.0, 1.0);
    gl_PointSize = 2.0;
}
"""

FRAG = """
layout(location = 0) in vec4 tint;
layout(location = 3, component = 1) flat in ivec2 marks;
layout(location = 0) out vec4 color;

void main() {
    color = tint + vec4(gl_PointCoord, marks) * 0.1;
}
"""


def build(rng: np.random.Generator) -> Scene:
    vertices = Buffer(u32(rng.integers(2**32, size=80)))
    poses = [(Image("R32G32B32A32_SFLOAT", smooth(rng, (n, n))), Sampler("nearest")) for n in (2, 4, 8)]
    return Draw(
        VERT,
        FRAG,
        topology="point_list",
        indices=rng.permutation(64)[:53].astype(np.uint16),
        base_vertex=5,
        instances=3,
        first_instance=7,
        push=[Address(vertices)],
        bind={0: Buffer(f32(rng.random((16, 4)))), 1: poses, 2: vertices},
        targets=[Image("R16G16B16A16_SFLOAT", 0, (32, 32), out=Compare("f16", abs=0.004))],
    )
