#!/usr/bin/env python3
"""Writes glslang's SPIR-V for every distinct shader of the scenes to scenes/. Needs NumPy and glslangValidator."""

import importlib
import runpy
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
CORPUS = HERE.parents[2] / "shaders-corpus"


def main() -> None:
    sys.path.insert(0, str(CORPUS / "recorder"))
    load = importlib.import_module("scene").load
    seen: set[str] = set()
    for path in sorted(CORPUS.glob("scenes/*/*.py")):
        # Scenes written in assembly have no GLSL.
        if "build" not in runpy.run_path(str(path)):
            continue
        for stage, source in load(path).shaders().items():
            if source not in seen:
                seen.add(source)
                out = HERE / "scenes" / f"{path.stem}.{stage}.spv"
                command = ["glslangValidator", "--quiet", "--target-env", "vulkan1.2", "--stdin", "-S", stage]
                subprocess.run([*command, "-o", str(out)], input=source, text=True, check=True)


if __name__ == "__main__":
    main()
