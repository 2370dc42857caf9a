"""The resolve of a visibility buffer: texel buffers and textures from tables, and a switch on the material."""

import numpy as np
from scene import EXACT, FULLSCREEN, Buffer, Compare, Draw, Image, Sampler, Scene, f32, mips, smooth

FRAG = """
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require
layout(binding = 0) uniform utexture2D ids;
layout(binding = 1) uniform usamplerBuffer indices;
layout(binding = 2) uniform samplerBuffer vertices[3];
layout(binding = 3) uniform sampler2DArray maps[3];
layout(binding = 4, r32ui) uniform uimageBuffer usage;
layout(location = 0) out vec4 color;
layout(location = 1) out ivec2 size;

void main() {
    uint id = texelFetch(ids, ivec2(gl_FragCoord.xy), 0).x, mesh = (id >> 5) % 3u;
    if (id < 9u) discard;
    vec4 sum = vec4(0.0);
    for (int i = 0; i < 3; i++)
        sum += texelFetch(vertices[nonuniformEXT(mesh)], int(texelFetch(indices, int(id & 31u) * 3 + i).x)) / 3.0;
    uint map = id % 3u;
    size = textureSize(maps[nonuniformEXT(map)], int(id & 1u)).xz + textureQueryLevels(maps[nonuniformEXT(map)])
        + textureSize(vertices[nonuniformEXT(mesh)]);
    switch (id >> 6) {
    case 0u: color = textureLod(maps[nonuniformEXT(map)], vec3(sum.xy, 1.0), 0.5); break;
    case 1u: sum = sum.wzyx;
    case 2u:
        color = texelFetchOffset(maps[nonuniformEXT(map)], ivec3(id & 3u, 1, 0), 0, ivec2(1, 2)) * abs(sum);
        break;
    default: color = abs(sum); gl_FragDepth = 0.25; return;
    }
    gl_FragDepth = 0.5 + 0.1 * mesh;
    imageAtomicMax(usage, int(map), id);
}
"""


def build(rng: np.random.Generator) -> Scene:
    return Draw(
        FULLSCREEN,
        FRAG,
        bind={
            0: Image("R8_UINT", rng.integers(0, 256, (24, 24, 1))),
            1: Buffer(rng.integers(0, 16, 96).astype(np.uint16), "R16_UINT"),
            2: [
                Buffer(rng.random(64).astype(np.float16), "R16G16B16A16_SFLOAT"),
                Buffer(rng.integers(0, 256, 80).astype(np.uint8), "R8G8B8A8_SNORM"),
                Buffer(f32(rng.random(36)), "R32G32_SFLOAT"),
            ],
            3: [
                (
                    Image(f, mips(smooth(rng, (2 + i, 8 << i, 8), 4, 1), "2d_array"), kind="2d_array"),
                    Sampler(mip="linear"),
                )
                for i, f in enumerate(["R8G8B8A8_UNORM", "R16G16B16A16_SFLOAT", "R8G8B8A8_UNORM"])
            ],
            4: Buffer(12, "R32_UINT", out=EXACT),
        },
        targets=[
            Image("R8G8B8A8_UNORM", 0, (24, 24), out=Compare("u8", abs=4)),
            Image("R16G16_SINT", 0, (24, 24), out=Compare("u16")),
        ],
        depth=Image("D16_UNORM", 0.65, (24, 24), out=Compare("u16", abs=2)),
    )
