"""Walks a page table up to a resident level, asks for the missing pages, and shares the result across the quad."""

import numpy as np
from scene import EXACT, FULLSCREEN, Buffer, Compare, Draw, Image, Sampler, Scene, smooth

FRAG = """
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_EXT_demote_to_helper_invocation : require
layout(binding = 0) uniform usampler2D pages;
layout(binding = 1) uniform sampler2DArray atlas;
layout(binding = 2) buffer Requests { uint wanted[]; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(location = 1) out uvec2 trail;

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy);
    if ((at.x * 5 + at.y * 3) % 7 == 0) demote;
    uint page = 0u;
    int level = 0;
    for (; level < textureQueryLevels(pages); level++) {
        ivec2 cell = at >> (level + 1);
        page = texelFetch(pages, cell, level).x;
        if (page < 4u) break;
        atomicOr(wanted[level * 16 + cell.y], 1u << at.x);
    }
    vec4 sum = vec4(0.0);
    uint chain = page + uint(at.x * at.y);
    for (int i = 0; i <= level; i++) {
        chain = chain * 31u + subgroupQuadSwapDiagonal(chain) + subgroupQuadBroadcast(chain, 2);
        sum += textureOffset(atlas, vec3(uv + 0.2 * sum.xy, page & 3u), ivec2(-2, 1)) * 0.5;
        sum.z += fwidthFine(sum.x);
    }
    color = sum / float(level + 1);
    trail = uvec2(chain, level);
}
"""


def build(rng: np.random.Generator) -> Scene:
    table = [rng.integers(0, 9, (n, n)).astype(np.uint8) for n in (16, 8, 4, 2)]
    return Draw(
        FULLSCREEN,
        FRAG,
        bind={
            0: (Image("R8_UINT", table), Sampler("nearest")),
            1: (Image("R16G16B16A16_SFLOAT", smooth(rng, (4, 8, 8), frequency=1), kind="2d_array"), Sampler()),
            2: Buffer(256, out=EXACT),
        },
        targets=[
            Image("R8G8B8A8_UNORM", 0, (32, 32), out=Compare("u8", abs=3)),
            Image("R32G32_UINT", 0, (32, 32), out=EXACT),
        ],
    )
