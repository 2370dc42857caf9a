"""Flocking: each bird looks at its flock through tiles in LDS, and steers by separation, alignment and cohesion."""

import numpy as np
from scene import Buffer, Compare, Compute, Scene, f32, u32

COMP = """
layout(local_size_x = 64) in;
struct Bird { vec4 position, velocity; };
layout(binding = 0) uniform Rules { vec4 weights; float sight, dt, speed; uint count; };
layout(binding = 1) readonly buffer Before { Bird before[]; };
layout(binding = 2) writeonly buffer After { Bird after[]; };
shared Bird tile[64];

void main() {
    Bird own = before[gl_GlobalInvocationID.x];
    vec3 away = vec3(0.0), heading = vec3(0.0), centre = vec3(0.0);
    float seen = 1.0;
    for (uint first = 0; first < count; first += 64u) {
        tile[gl_LocalInvocationID.x] = before[first + gl_LocalInvocationID.x];
        barrier();
        for (uint k = 0; k < min(64u, count - first); k++) {
            vec3 d = tile[k].position.xyz - own.position.xyz;
            float near = 1.0 - dot(d, d) / (sight * sight);
            if (near > 0.0) {
                away -= d * near * near;
                heading += tile[k].velocity.xyz * near;
                centre += d * near;
                seen += near;
            }
        }
        barrier();
    }
    vec3 v = own.velocity.xyz + dt * (weights.x * away + (weights.y * heading + weights.z * centre) / seen);
    v *= min(1.0, speed * inversesqrt(dot(v, v)));
    after[gl_GlobalInvocationID.x] = Bird(vec4(own.position.xyz + dt * v, 1.0), vec4(v, seen));
}
"""


def build(rng: np.random.Generator) -> Scene:
    rules = Buffer([f32(1.5, 0.8, 0.6, 0, 0.9, 0.05, 1.2), u32(120)])
    after = Buffer(128 * 32, out=Compare("f32", abs=1e-4))
    return Compute(COMP, groups=2, bind={0: rules, 1: Buffer(f32(rng.uniform(-1, 1, (128, 8)))), 2: after})
