"""Reconstructs motion blur along each pixel's velocity, with taps weighted by depth and a dithered start."""

import numpy as np
from scene import FULLSCREEN, Compare, Draw, Image, Sampler, Scene, f32, i32, smooth

FRAG = """
layout(push_constant) uniform Constants { float shutter, softness; int taps; };
layout(binding = 0) uniform sampler2D scene_color;
layout(binding = 1) uniform sampler2D motion_and_depth;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

float cone(float apart, vec2 motion) { return clamp(1.0 - apart / (length(motion) + 0.01), 0.0, 1.0); }

void main() {
    vec3 own = texture(motion_and_depth, uv).xyz - vec3(0.5, 0.5, 0.0);
    ivec2 pixel = ivec2(gl_FragCoord.xy) & 1;
    float start = float(pixel.x + 2 * (pixel.x ^ pixel.y)) * 0.25;
    vec4 sum = vec4(texture(scene_color, uv).rgb, 1.0);
    for (int k = 0; k < taps; k++) {
        vec2 moved = own.xy * shutter * (2.0 * (float(k) + start) / float(taps) - 1.0);
        vec3 other = textureLod(motion_and_depth, uv + moved, 0.0).xyz - vec3(0.5, 0.5, 0.0);
        float nearer = smoothstep(-softness, softness, own.z - other.z), apart = length(moved);
        float weight = mix(cone(apart, own.xy * shutter), cone(apart, other.xy * shutter), nearer);
        sum += weight * vec4(textureLod(scene_color, uv + moved, 0.0).rgb, 1.0);
    }
    color = vec4(sum.rgb / sum.a, 1.0);
}
"""


def build(rng: np.random.Generator) -> Scene:
    clamp = Sampler(address="clamp_to_edge")
    return Draw(
        FULLSCREEN,
        FRAG,
        push=[f32(0.2, 0.3), i32(9)],
        bind={binding: (Image("R8G8B8A8_UNORM", smooth(rng, (16, 16))), clamp) for binding in (0, 1)},
        targets=[Image("R8G8B8A8_UNORM", 0, (48, 48), out=Compare("u8", abs=3))],
    )
