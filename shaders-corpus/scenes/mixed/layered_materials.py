"""Each pixel walks a chain of layers, choosing a texture, a sampler and a buffer at each, and may be cut out midway."""

import numpy as np
from scene import FULLSCREEN, Buffer, Compare, Draw, Image, Sampler, Scene, f32, smooth, u32

FRAG = """
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform texture2D maps[5];
layout(binding = 1) uniform sampler samplers[2];
layout(binding = 2) readonly buffer Tint { vec4 tints[]; } palettes[3];
layout(binding = 3) uniform usamplerBuffer links;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    vec2 dx = dFdx(uv), dy = dFdy(uv);
    uint link = uint(gl_FragCoord.x) * 7u + uint(gl_FragCoord.y) * 3u;
    color = vec4(0.5);
    for (int depth = 0; depth < 5; depth++) {
        link = texelFetch(links, int(link & 63u)).x;
        if (link % 11u == 0u) discard;
        if (link % 4u == 0u) continue;
        vec4 texel = textureGrad(
            nonuniformEXT(sampler2D(maps[nonuniformEXT(link % 5u)], samplers[nonuniformEXT(link >> 8 & 1u)])),
            uv * 1.5 + color.xy * 0.1, dx, dy);
        color = mix(color, texel * palettes[nonuniformEXT(link % 3u)].tints[depth], 0.6);
        if (link % 7u == 0u) break;
    }
}
"""


def build(rng: np.random.Generator) -> Scene:
    return Draw(
        FULLSCREEN,
        FRAG,
        bind={
            0: [Image("R8G8B8A8_UNORM", smooth(rng, (8, 8), frequency=1)) for _ in range(5)],
            1: [Sampler(), Sampler(address="mirrored_repeat")],
            2: [Buffer(f32(rng.random((5, 4)))) for _ in range(3)],
            3: Buffer(u32(rng.integers(2**16, size=64)), "R32_UINT"),
        },
        targets=[Image("R8G8B8A8_UNORM", 0, (24, 24), out=Compare("u8", abs=3))],
    )
