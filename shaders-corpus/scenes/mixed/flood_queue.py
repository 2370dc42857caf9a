"""Path finding: waves append to a queue in LDS from divergent code, until a whole workgroup finds it empty."""

import numpy as np
from scene import EXACT, Compute, Image, Scene

COMP = """
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 12, local_size_y = 4, local_size_z = 2) in;
layout(binding = 0, r8ui) uniform readonly uimage2DArray walls;
layout(binding = 1, r16ui) uniform writeonly uimage2DArray distances;
shared uint queue[256], steps[256], tail;

void main() {
    uint me = gl_LocalInvocationIndex, layer = gl_WorkGroupID.y;
    for (uint i = me; i < 256u; i += 96u) steps[i] = i == 119u ? 0u : 0xffffu;
    if (me == 95u) queue[0] = 119u, tail = 1u;
    for (uint head = 0u, wave = 1u;; wave++) {
        barrier();
        uint end = tail;
        barrier();
        if (head == end) break;
        for (uint job = head * 4u + me; job < end * 4u; job += 96u) {
            uint from = queue[job / 4u];
            ivec2 to = ivec2(from & 15u, from >> 4);
            to[job & 1u] += int(job & 2u) - 1;
            if (any(greaterThan(uvec2(to), uvec2(15))) || imageLoad(walls, ivec3(to, layer)).x == 0u) continue;
            uint cell = to.y * 16 + to.x;
            if (atomicCompSwap(steps[cell], 0xffffu, wave) != 0xffffu) continue;
            uvec4 winners = subgroupBallot(true);
            uint base = 0u;
            if (subgroupElect()) base = atomicAdd(tail, subgroupBallotBitCount(winners));
            queue[subgroupBroadcastFirst(base) + subgroupBallotExclusiveBitCount(winners)] = cell;
        }
        head = end;
    }
    for (uint i = me; i < 256u; i += 96u) imageStore(distances, ivec3(i & 15u, i >> 4, layer), uvec4(steps[i]));
}
"""


def build(rng: np.random.Generator) -> Scene:
    walls = Image("R8_UINT", rng.integers(0, 5, (3, 16, 16)).astype(np.uint8), kind="2d_array")
    distances = Image("R16_UINT", 0, (16, 16), kind="2d_array", layers=3, out=EXACT)
    return Compute(COMP, groups=(1, 3), bind={0: walls, 1: distances})
