#!/usr/bin/env python3
"""Exports scenes' own shaders as SPIR-V, with their layouts, for `gcn2vk bench compile` to compare with.

Each scene gives `<scene>.json` and a `<scene>.<stage>.spv` for each stage. Numbers are Vulkan's.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from scene import Draw, load

from device import enum
from execution import STAGES, Interface

SOURCES = Path(__file__).resolve().parents[1] / "sources"


def export(path: Path, folder: Path) -> None:
    scene = load(path)
    interface = Interface(scene)
    buffers = scene.vertices if isinstance(scene, Draw) else ()
    layout = {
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
    (folder / f"{path.stem}.json").write_text(json.dumps(layout) + "\n")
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
