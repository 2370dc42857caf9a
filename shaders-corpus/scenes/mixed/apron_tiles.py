"""Fills a padded tile and its apron by a flat loop, beside two arrays that a stride of 96 clears."""

import numpy as np
from scene import EXACT, Buffer, Compute, Scene, u32

COMP = """
layout(local_size_x = 12, local_size_y = 8) in;
layout(binding = 0) readonly buffer Heights { uint heights[]; };
layout(binding = 1) writeonly buffer Slopes { uint slopes[]; };
shared uint tile[10][15], low[128], high[128];

void main() {
    uint t = gl_LocalInvocationIndex;
    for (uint i = t; i < 140u; i += 96u) tile[i / 14u][i % 14u] = heights[140u * gl_WorkGroupID.x + i];
    for (uint i = t; i < 128u; i += 96u) { low[i] = i; high[i] = ~i; }
    barrier();
    uvec2 p = gl_LocalInvocationID.xy + 1u;
    uint slope = tile[p.y][p.x + 1u] - tile[p.y][p.x - 1u] + 3u * (tile[p.y + 1u][p.x] - tile[p.y - 1u][p.x]);
    slopes[96u * gl_WorkGroupID.x + t] = slope + low[slope & 127u] * high[slope >> 25];
}
"""


def build(rng: np.random.Generator) -> Scene:
    heights = Buffer(u32(rng.integers(0, 1 << 30, 280)))
    return Compute(COMP, groups=(2, 1, 1), bind={0: heights, 1: Buffer(u32([0] * 192), out=EXACT)})
