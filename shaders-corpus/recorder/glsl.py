"""Compiles a scene's shaders, and lists the resources that they declare."""

from __future__ import annotations

import functools
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scene import (
    SceneError,
)

CACHE_VARIABLE = "SCENE_SPIRV_CACHE"


@functools.cache
def compile_glsl(stage: str, source: str) -> bytes:
    """SPIR-V for a shader, through the folder that SCENE_SPIRV_CACHE names if it is set."""
    folder = os.environ.get(CACHE_VARIABLE)
    name = f"{hashlib.sha256(source.encode()).hexdigest()[:24]}.{stage}.spv"
    if folder and Path(folder, name).exists():
        return Path(folder, name).read_bytes()
    if not shutil.which("glslangValidator"):
        raise SceneError(f"glslangValidator is not installed and {name} is not in the cache")
    if folder:
        os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder or None) as scratch:
        out = Path(scratch, name)
        command = ["glslangValidator", "--target-env", "vulkan1.2", "--stdin", "-S", stage, "-o", str(out)]
        done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SceneError(f"{stage}: {(done.stdout + done.stderr).removeprefix('stdin').strip()}")
        return (out.replace(Path(folder, name)) if folder else out).read_bytes()


def reflect(spirv: bytes) -> Iterator[tuple[tuple[int, int] | None, str, int]]:
    """A module's resources: (set, binding), descriptor type and count. Push constants have no slot."""
    op_image, op_sampler, op_combined, op_array, op_runtime_array, op_pointer = 25, 26, 27, 28, 29, 32
    op_constant, op_variable, op_decorate, binding, descriptor_set, push_constant, dim_buffer = 43, 59, 71, 33, 34, 9, 5
    words, at = np.frombuffer(spirv, "<u4").tolist(), 5
    types: dict[int, list[int]] = {}
    constants: dict[int, int] = {}
    decorations: dict[tuple[int, int], int] = {}
    while at < len(words):
        op, args = words[at] & 0xFFFF, words[at + 1 : at + (words[at] >> 16)]
        at += len(args) + 1
        if op_image <= op <= op_pointer:
            types[args[0]] = [op, *args[1:]]
        elif op == op_constant:
            constants[args[1]] = args[2]
        elif op == op_decorate:
            decorations[args[0], args[1]] = args[-1]
        elif op == op_variable and args[2] == push_constant:
            yield None, "push_constant", 1
        elif op == op_variable and (args[1], binding) in decorations:
            inner, count = types[types[args[0]][2]], 1
            while inner[0] in (op_array, op_runtime_array):
                count *= constants.get(inner[2], 1) if inner[0] == op_array else 1
                inner = types[inner[1]]
            image = types[inner[1]] if inner[0] == op_combined else inner
            if image[0] == op_image and image[2] == dim_buffer:
                kind = "storage_texel_buffer" if image[6] == 2 else "uniform_texel_buffer"
            elif inner[0] == op_image:
                kind = "storage_image" if inner[6] == 2 else "sampled_image"
            else:
                block = "uniform_buffer" if args[2] == 2 else "storage_buffer"
                kind = {op_sampler: "sampler", op_combined: "combined_image_sampler"}.get(inner[0], block)
            yield (decorations.get((args[1], descriptor_set), 0), decorations[args[1], binding]), kind, count
