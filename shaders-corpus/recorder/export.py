#!/usr/bin/env python3
"""Exports scenes' own shaders as SPIR-V, with their layouts, for `gcn2vk bench` to compare with.

Each scene gives `<scene>.json`, its data as `<scene>.bin`, and a `<scene>.<stage>.spv` for each stage.
Numbers are Vulkan's.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

from scene import Address, Descriptor, Draw, Image, Resource, Sampler, load

from device import enum
from interface import STAGES, Interface, as_range, as_view

SOURCES = Path(__file__).resolve().parents[1] / "sources"


def sampler(s: Sampler) -> dict[str, Any]:
    modes = [s.address] * 3 if isinstance(s.address, str) else [*s.address, "clamp_to_edge"][:3]
    return {
        "filters": [
            enum("FILTER", s.filter),
            enum("FILTER", s.min_filter or s.filter),
            enum("SAMPLER_MIPMAP_MODE", s.mip),
        ],
        "modes": [enum("SAMPLER_ADDRESS_MODE", mode) for mode in modes],
        "lod": [*((0, 0) if s.unnormalized else s.lod), s.bias],
        "anisotropy": s.anisotropy,
        "compare": s.compare and enum("COMPARE_OP", s.compare),
        "border": enum("BORDER_COLOR", s.border),
        "unnormalized": s.unnormalized,
    }


class Data:
    """A scene's buffers and images, one after another."""

    def __init__(self) -> None:
        self.blob = bytearray()
        self.offsets: dict[Resource, int] = {}

    def place(self, resource: Resource) -> int:
        if resource not in self.offsets:
            self.blob.extend(bytes(-len(self.blob) % 256))
            self.offsets[resource] = len(self.blob)
            self.blob.extend(resource.initial)
        return self.offsets[resource]

    def view(self, item: Descriptor) -> dict[str, Any]:
        view = as_view(item)
        image: Image = view.image
        swizzle = [{"0": "zero", "1": "one"}.get(c, c) for c in view.swizzle or image.swizzle]
        return {
            **image.describe(),
            "offset": self.place(image),
            "kind": enum("IMAGE_VIEW_TYPE", view.kind or image.kind),
            "swizzle": [enum("COMPONENT_SWIZZLE", c) for c in swizzle],
            "range": [*(view.levels or (0, image.levels)), *(view.layers or (0, image.layers))],
        }

    def descriptor(self, kind: str, item: Descriptor) -> dict[str, Any]:
        if "buffer" in kind:
            part = as_range(item)
            texels = enum("FORMAT", part.format or part.buffer.format or "undefined") if "texel" in kind else 0
            size = part.size or len(part.buffer.initial) - part.offset
            return {"buffer": [self.place(part.buffer) + part.offset, size, texels]}
        filtering = item[1] if isinstance(item, tuple) else item
        return {
            "view": self.view(item) if "image" in kind else None,
            "sampler": sampler(filtering) if "sampler" in kind and isinstance(filtering, Sampler) else None,
        }


def export(path: Path, folder: Path) -> None:
    scene = load(path)
    interface = Interface(scene)
    buffers = scene.vertices if isinstance(scene, Draw) else ()
    data = Data()
    run: dict[str, Any] = {
        "descriptors": [[data.descriptor(slot.kind, item) for item in slot.items] for slot in interface.slots.values()],
        "push": list(interface.push_constants()),
        "vertices": [data.place(buffer.buffer) for buffer in buffers],
    }
    if isinstance(scene, Draw):
        run["draw"] = [scene.count, scene.instances, scene.first, scene.base_vertex, scene.first_instance]
        if scene.index_buffer and scene.indices is not None:
            run["indices"] = [data.place(scene.index_buffer), enum("INDEX_TYPE", scene.indices.dtype.name)]
    has_addresses = any(isinstance(part, Address) for part in scene.push_parts())
    layout = {
        "run": None if has_addresses else run,
        "stages": {stage: STAGES[stage] for stage in interface.spirv},
        "bindings": [
            {"set": group, "binding": binding, "type": slot.type, "count": len(slot.items), "stages": slot.stages}
            for (group, binding), slot in interface.slots.items()
        ],
        "push_bytes": len(interface.push_constants()),
        "buffers": [{"stride": buffer.stride, "per_instance": buffer.per_instance} for buffer in buffers],
        "attributes": [
            {"location": location, "binding": binding, "format": enum("FORMAT", name), "offset": offset}
            for binding, buffer in enumerate(buffers)
            for location, name, offset in buffer.layout
        ],
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{path.stem}.json").write_text(json.dumps(layout, default=lambda number: number.item()) + "\n")
    (folder / f"{path.stem}.bin").write_bytes(data.blob)
    for stage, spirv in interface.spirv.items():
        (folder / f"{path.stem}.{stage}.spv").write_bytes(spirv)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenes", type=Path, nargs="+", metavar="SCENE.py")
    parser.add_argument("--out", type=Path, default=SOURCES, metavar="DIR")
    options = parser.parse_args()
    for path in options.scenes:
        export(path, options.out)


if __name__ == "__main__":
    main()
