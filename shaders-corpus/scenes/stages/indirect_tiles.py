"""An indirect dispatch that reads its own numbers of workgroups."""

import numpy as np
from scene import EXACT, Buffer, Compute, Scene

COMP = """
layout(local_size_x = 8, local_size_y = 4) in;
layout(binding = 0) buffer Tiles { uvec4 tiles[]; };
shared uint total;

void main() {
    total = 0u;
    barrier();
    for (uint i = 0u; i < gl_NumWorkGroups.y; i++) {
        atomicAdd(total, gl_LocalInvocationIndex + i);
        barrier();
    }
    uvec3 size = gl_NumWorkGroups, id = gl_WorkGroupID;
    tiles[(id.z * size.y + id.y) * size.x + id.x] = uvec4(size, total + id.x);
}
"""


def build(rng: np.random.Generator) -> Scene:
    variants = ["gfx7-aco", "gfx10-aco-w32", "gfx10-llvm-w64"]
    return Compute(COMP, (5, 3, 2), indirect=True, variants=variants, bind={0: Buffer(16 * 32, out=EXACT)})
