"""A mesh of brushed metal under a clear coat: anisotropic and isotropic highlights from a loop of lights."""

import numpy as np
from scene import Buffer, Compare, Draw, Image, Sampler, Scene, f32, look_at, mat, perspective, smooth, sphere, u32

VERT = """
layout(binding = 0) uniform Camera { mat4 view_projection; vec4 eye; };
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 in_normal;
layout(location = 2) in vec2 in_uv;
layout(location = 0) out vec3 world;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec3 to_eye;
layout(location = 3) out vec2 uv;

void main() {
    world = position;
    normal = in_normal;
    to_eye = eye.xyz - position;
    uv = in_uv;
    gl_Position = view_projection * vec4(position, 1.0);
}
"""

FRAG = """
struct Light { vec4 position, color; };
layout(binding = 1) uniform Lights { Light lights[4]; uint count; };
layout(binding = 2) uniform sampler2D tint_and_brush;
layout(location = 0) in vec3 world;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec3 to_eye;
layout(location = 3) in vec2 uv;
layout(location = 0) out vec4 color;

float lobe(vec3 h, vec2 roughness) {
    vec3 stretched = vec3(h.xy / roughness, h.z);
    float size = dot(stretched, stretched);
    return 1.0 / (3.14159265 * roughness.x * roughness.y * size * size);
}

void main() {
    vec4 material = texture(tint_and_brush, uv);
    vec3 n = normalize(normal), v = normalize(to_eye), t = normalize(cross(vec3(0.1, 1.0, 0.0), n));
    mat3 frame = mat3(t, cross(n, t), n);
    vec3 sum = 0.05 * material.rgb;
    for (uint k = 0; k < count; k++) {
        vec3 l = lights[k].position.xyz - world;
        float falloff = 1.0 / dot(l, l);
        l *= sqrt(falloff);
        vec3 h = normalize(l + v);
        float coat = 0.04 + 0.96 * pow(clamp(1.0 - dot(v, h), 0.001, 1.0), 5.0);
        vec3 metal = material.rgb * lobe(h * frame, vec2(0.3, 0.5 + 0.4 * material.a));
        sum += mix(metal, vec3(lobe(h * frame, vec2(0.25))), coat) * lights[k].color.rgb * falloff * max(dot(n, l), 0.0);
    }
    color = vec4(sum / (1.0 + sum), 1.0);
}
"""


def build(rng: np.random.Generator) -> Scene:
    mesh, eye = sphere(8, 6), (0.3, 0.4, 2.4)
    lights = np.c_[rng.uniform([-3, -3, 2, 0], [3, 3, 4, 0], (4, 4)), rng.uniform(2, 8, (4, 4))]
    return Draw(
        VERT,
        FRAG,
        vertices=[mesh.vertices()],
        indices=mesh.indices,
        cull="back",
        bind={
            0: Buffer([mat(perspective(50) @ look_at(eye)), f32(*eye, 1)]),
            1: Buffer([f32(lights), u32(4, 0, 0, 0)]),
            2: (Image("R8G8B8A8_UNORM", smooth(rng, (16, 16))), Sampler()),
        },
        targets=[Image("R8G8B8A8_UNORM", 0, (48, 48), out=Compare("u8", abs=3, outliers=24))],
    )
