"""A hull shader that samples, counts in memory and fills a patch array; its points become lines in a geometry shader."""

import numpy as np
from scene import EXACT, Blend, Buffer, Compare, Draw, Image, Sampler, Scene, Target, Vertices, f32, smooth

VERT = """
layout(location = 0) in vec4 data;
layout(location = 0) out vec4 point;

void main() {
    point = data + 0.01 * gl_InstanceIndex;
}
"""

TESC = """
layout(vertices = 5) out;
layout(binding = 0) uniform sampler2D heights;
layout(binding = 1) buffer Seen { uint seen[]; };
layout(location = 0) in vec4 point[];
layout(location = 0) out vec2 knot[];
layout(location = 1) patch out float weights[5];
layout(location = 6) patch out int peak;

void main() {
    vec4 sum = vec4(0.0);
    for (int i = gl_InvocationID % 2; i < gl_PatchVerticesIn; i++) sum += point[i];
    knot[gl_InvocationID] = sum.xy * 0.4;
    weights[4 - gl_InvocationID] = textureLod(heights, sum.zw + 0.13 * gl_InvocationID, 0.0).x;
    barrier();
    if (gl_InvocationID == gl_PrimitiveID % 5) {
        int best = 0;
        for (int i = 1; i < 5; i++)
            if (weights[i] > weights[best]) best = i;
        peak = best;
        atomicOr(seen[gl_PrimitiveID], 1u << best);
        for (int i = 0; i < 4; i++) gl_TessLevelOuter[i] = best == 3 ? 0.0 : 2.0;
        gl_TessLevelInner[0] = gl_TessLevelInner[1] = 2.0;
    }
}
"""

TESE = """
layout(quads, equal_spacing, point_mode) in;
layout(location = 0) in vec2 knot[];
layout(location = 1) patch in float weights[5];
layout(location = 6) patch in int peak;
layout(location = 0) out vec4 bead;
layout(location = 1) out vec2 place;

void main() {
    int k = (peak + int(gl_TessCoord.x * 2.1)) % 5;
    bead = vec4(knot[k], weights[k], gl_TessLevelOuter[peak & 3] * 0.25);
    place = vec2(gl_PrimitiveID % 3, gl_PrimitiveID / 3) * 10.0 + round(gl_TessCoord.xy * 6.0);
}
"""

GEOM = """
layout(points) in;
layout(line_strip, max_vertices = 4) out;
layout(location = 0) in vec4 bead[];
layout(location = 1) in vec2 place[];
layout(location = 0) flat out vec4 shade;

void main() {
    for (int i = 0; i < (bead[0].z > 0.5 ? 4 : 3); i++) {
        shade = i < 2 ? bead[0] : bead[0].wzyx;
        gl_Position = vec4((place[0] + vec2(2 * (i & 1), 0.5 + i / 2)) / 16.0 - 1.0, 0.0, 1.0);
        EmitVertex();
        if (i == 1) EndPrimitive();
    }
}
"""

FRAG = """
layout(location = 0) flat in vec4 shade;
layout(location = 0) out vec4 color;

void main() {
    color = shade * 0.5;
}
"""


def build(rng: np.random.Generator) -> Scene:
    color = Image("R8G8B8A8_UNORM", 0, (32, 32), out=Compare("u8", abs=3))
    return Draw(
        VERT,
        FRAG,
        tesc=TESC,
        tese=TESE,
        geom=GEOM,
        patch_size=2,
        instances=2,
        vertices=[Vertices(f32(rng.random((18, 4))), {0: "R32G32B32A32_SFLOAT"})],
        bind={0: (Image("R32_SFLOAT", smooth(rng, (8, 8), 1)), Sampler("nearest")), 1: Buffer(36, out=EXACT)},
        targets=[Target(color, Blend("one", "one"))],
    )
