"""A geometry shader turns each triangle to its widest side, and the pixel shader marks voxels by compare and swap."""

import numpy as np
from scene import Compare, Draw, Image, Sampler, Scene, smooth, sphere

VERT = """
layout(location = 0) in vec3 position;
layout(location = 2) in vec2 uv;
layout(location = 0) out Corner { vec3 position; vec2 uv; } corner;

void main() {
    corner.position = position * vec3(0.91, 0.73, 0.82) + vec3(0.013, 0.027, -0.019);
    corner.uv = uv;
}
"""

GEOM = """
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
layout(binding = 1) uniform sampler2D albedo;
layout(location = 0) in Corner { vec3 position; vec2 uv; } corners[];
layout(location = 0) noperspective out vec3 voxel;
layout(location = 1) flat out uint light;

void main() {
    vec3 n = abs(cross(corners[1].position - corners[0].position, corners[2].position - corners[0].position));
    if (n.x + n.y + n.z < 1e-4) return;
    int axis = n.x > max(n.y, n.z) ? 0 : n.y > n.z ? 1 : 2;
    for (int i = 0; i < 3; i++) {
        vec3 p = corners[(i + axis) % 3].position;
        voxel = p * 6.0 + 6.0;
        light = 1u + uint(textureGather(albedo, corners[axis].uv + 0.01, 1)[axis] * 200.0);
        gl_Position = vec4(p[(axis + 1) % 3], p[(axis + 2) % 3], 0.5, 1.0);
        EmitVertex();
    }
}
"""

FRAG = """
layout(binding = 0, r32ui) uniform coherent uimage3D grid;
layout(location = 0) noperspective in vec3 voxel;
layout(location = 1) flat in uint light;

void main() {
    uint seen = 0u, add = light | 0x10000u;
    for (int tries = 0; tries < 1000; tries++) {
        uint old = imageAtomicCompSwap(grid, ivec3(voxel), seen, seen + add);
        if (old == seen) break;
        seen = old;
    }
}
"""


def build(rng: np.random.Generator) -> Scene:
    mesh = sphere(9, 6)
    return Draw(
        VERT,
        FRAG,
        geom=GEOM,
        vertices=[mesh.vertices()],
        indices=mesh.indices,
        extent=(12, 12),
        bind={
            0: Image("R32_UINT", 0, (12, 12, 12), kind="3d", out=Compare("u16", abs=0, outliers=16)),
            1: (Image("R8G8B8A8_UNORM", smooth(rng, (8, 8))), Sampler()),
        },
    )
