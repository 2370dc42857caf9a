"""Loops that lanes leave one by one, whose counters a compiler keeps for the whole wave."""

import numpy as np
from scene import EXACT, Buffer, Compute, Scene, u32

COMP = """
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Cells { uint cells[]; };
struct Shape { vec4 ball; uint id, kind; };
layout(binding = 1) readonly buffer Shapes { Shape shapes[]; };
layout(binding = 2) writeonly buffer Sums { uint sums[]; };

uint shadow(uint own, float reach) {
    for (int i = 0; i < shapes.length(); i++) {
        if (shapes[i].id == own) continue;
        float hit = 1000.0;
        if (shapes[i].kind == 0u) hit = floor(shapes[i].ball.x * 64.0) + floor(shapes[i].ball.w * 64.0);
        if (shapes[i].kind == 1u) hit = floor(shapes[i].ball.y * 128.0);
        if (hit < reach) return 5u;
    }
    return 9u;
}

void main() {
    uint t = gl_GlobalInvocationID.x, at = cells[t], sum = 0u, hits = 0u;
    for (int step = 0; step < 60 && at < 9000u; step++) {
        uint cell = cells[at & 127u];
        if ((cell & 1u) != 0u) {
            sum += cells[cell >> 8];
            if (++hits == 3u) break;
        }
        at += 77u;
    }
    sums[t] = sum * shadow(t & 7u, float(t & 63u));
}
"""


def build(rng: np.random.Generator) -> Scene:
    shapes = np.zeros((6, 8), np.uint32)
    shapes[:, :4] = rng.uniform(0.2, 1.0, (6, 4)).astype(np.float32).view(np.uint32)
    shapes[:, 4], shapes[:, 5] = np.arange(6), np.arange(6) % 3
    bind = {0: Buffer(u32(rng.integers(0, 9999, 128))), 1: Buffer(shapes), 2: Buffer(u32([0] * 128), out=EXACT)}
    return Compute(COMP, groups=(2, 1, 1), bind=bind)
