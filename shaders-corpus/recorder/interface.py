"""What a scene's shaders bind, matched with its resources."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import vulkan as vk
from scene import (
    Address,
    Buffer,
    Descriptor,
    Image,
    Range,
    Resource,
    Scene,
    SceneError,
    View,
    pack,
)

from device import Handle, enum
from glsl import compile_glsl, reflect

STAGES = {
    "vert": vk.VK_SHADER_STAGE_VERTEX_BIT,
    "tesc": vk.VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT,
    "tese": vk.VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT,
    "geom": vk.VK_SHADER_STAGE_GEOMETRY_BIT,
    "frag": vk.VK_SHADER_STAGE_FRAGMENT_BIT,
    "comp": vk.VK_SHADER_STAGE_COMPUTE_BIT,
}


@dataclass
class Slot:
    """One binding of a descriptor set."""

    kind: str
    items: list[Descriptor]
    stages: int = 0

    @property
    def dynamic(self) -> bool:
        return any(isinstance(item, Range) and item.dynamic for item in self.items)

    @property
    def type(self) -> int:
        return enum("DESCRIPTOR_TYPE", self.kind + "_dynamic" * self.dynamic)


@dataclass
class Allocation:
    handle: Handle
    address: int
    size: int
    mapping: Any  # the buffer's bytes, or those of the image's staging buffer
    staging: Handle = None


def as_range(item: Descriptor) -> Range:
    if not isinstance(item, (Buffer, Range)):
        raise SceneError(f"a shader wants a buffer where the scene binds a {type(item).__name__}")
    return item if isinstance(item, Range) else Range(item)


def as_view(item: Descriptor) -> View:
    item = item[0] if isinstance(item, tuple) else item
    if not isinstance(item, (Image, View)):
        raise SceneError(f"a shader wants an image where the scene binds a {type(item).__name__}")
    return item if isinstance(item, View) else View(item)


class Interface:
    """A scene's shaders, and what they bind. It needs no device."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.spirv = {stage: compile_glsl(stage, source) for stage, source in scene.shaders().items()}
        self.allocations: dict[Resource, Allocation] = {}
        self.slots: dict[tuple[int, int], Slot] = {}
        self.push_stages = 0
        self._match_bindings()

    def _match_bindings(self) -> None:
        bound = self.scene.descriptors()
        for stage, spirv in self.spirv.items():
            for key, kind, count in reflect(spirv):
                if key is None:
                    self.push_stages |= STAGES[stage]
                    continue
                if len(bound.get(key, ())) < count:
                    raise SceneError(f"{stage} wants {count} {kind} at (set, binding) {key}")
                slot = self.slots.setdefault(key, Slot(kind, bound[key]))
                if slot.kind != kind:
                    raise SceneError(f"(set, binding) {key} is both {slot.kind} and {kind}")
                slot.stages |= STAGES[stage]
        if unused := bound.keys() - self.slots.keys():
            raise SceneError(f"no shader declares (set, binding) {sorted(unused)}")
        if self.push_stages and not self.push_constants():
            raise SceneError("a shader declares push constants and the scene gives none")
        self.slots = dict(sorted(self.slots.items()))

    def push_constants(self) -> bytes:
        """The push constants, in which an address is 0 until its buffer exists."""
        data = b""
        for part in self.scene.push_parts():
            if isinstance(part, Address):
                allocation = self.allocations.get(part.buffer)
                part = np.uint64(allocation.address + part.offset if allocation else 0)
            data += pack(part)
        return data + bytes(-len(data) % 4)
