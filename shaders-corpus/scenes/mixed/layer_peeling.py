"""Keeps each pixel's four nearest layers by a cascade of image atomics, under an early depth test and a discard."""

import numpy as np
from scene import EXACT, Buffer, Depth, Draw, Image, Scene, Vertices, u32

VERT = """
layout(location = 0) in uvec4 box;
layout(location = 1) in uint key;
layout(location = 0) flat out uvec2 layer;

void main() {
    vec2 corner = vec2(box.xy + box.zw * uvec2(gl_VertexIndex & 1, gl_VertexIndex >> 1));
    layer = uvec2(key, gl_InstanceIndex);
    gl_Position = vec4(corner / 12.0 - 1.0, float(key >> 24) / 256.0, 1.0);
}
"""

FRAG = """
layout(early_fragment_tests) in;
layout(binding = 0, r32ui) uniform coherent uimage2DArray nearest;
layout(binding = 1) buffer Counts { uint shown[]; };
layout(location = 0) flat in uvec2 layer;

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy);
    if ((layer.x >> (at.x + 3 * at.y) % 24 & 3u) == 0u) discard;
    atomicAdd(shown[layer.y], 1u);
    uint key = layer.x;
    for (int i = 0; i < imageSize(nearest).z; i++) {
        uint old = imageAtomicMin(nearest, ivec3(at, i), key);
        if (old == ~0u) break;
        key = max(old, key);
    }
}
"""


def build(rng: np.random.Generator) -> Scene:
    boxes = rng.integers(1, 13, (20, 4)).astype(np.uint8)
    return Draw(
        VERT,
        FRAG,
        topology="triangle_strip",
        count=4,
        instances=20,
        vertices=[
            Vertices(boxes, {0: "R8G8B8A8_UINT"}, per_instance=True),
            Vertices(u32(rng.integers(2**32, size=20)), {1: "R32_UINT"}, per_instance=True),
        ],
        bind={
            0: Image("R32_UINT", np.full((4, 24, 24), 2**32 - 1, np.uint32), kind="2d_array", out=EXACT),
            1: Buffer(80, out=EXACT),
        },
        depth=Depth(Image("D32_SFLOAT", 0.751, (24, 24)), write=False),
    )
