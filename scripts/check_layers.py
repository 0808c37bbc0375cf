"""Fails if a file includes one of a later layer, or of another back end.

Usage: check_layers.py [ROOT]
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = (
    "platform",
    "core",
    "kernels",
    "plan",
    "backend",
    "runtime",
    "ops",
    "io",
    "probe",
    "opengl",
    "c",
)
# Within plan/, in the same order.
PLANNERS = (
    "common",
    "profile",
    "copy",
    "mapped",
    "batch",
    "calibrate",
    "packing",
    "quantize",
    "frames",
    "stats",
    "blocks",
)
BACKENDS = ("cpu", "cuda", "opencl")
PUBLIC_USERS = ("include", "cli", "python", "examples")
SUFFIXES = {".cpp", ".hpp", ".h", ".cu", ".cuh", ".cl"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def fault(user: tuple[str, ...], used: tuple[str, ...]) -> str | None:
    """Each is the parts of a path under src/."""
    if user[0] not in LAYERS:
        return f"{user[0]} is no layer"
    if used[0] not in LAYERS[: LAYERS.index(user[0]) + 1]:
        return f"{user[0]} may not use {used[0]}"
    if user[0] == used[0] == "plan":
        if user[1] not in PLANNERS:
            return f"plan/{user[1]} is no layer"
        if used[1] not in PLANNERS[: PLANNERS.index(user[1]) + 1]:
            return f"plan/{user[1]} may not use plan/{used[1]}"
    if (
        user[0] == used[0] == "backend"
        and user[1] != used[1]
        and {user[1], used[1]} <= set(BACKENDS)
    ):
        return f"the {user[1]} back end may not use {used[1]}"
    return None


def faults_in(root: Path, path: Path) -> Iterator[str]:
    sources = root / "src"
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        match = INCLUDE.match(line)
        found = [(base / match[1]).resolve() for base in (path.parent, sources)] if match else []
        used = next((file for file in found if file.is_file()), None)
        if used is None or not used.is_relative_to(sources):
            continue
        problem: str | None = "only the public headers may be used here"
        if path.is_relative_to(sources):
            problem = fault(path.relative_to(sources).parts, used.relative_to(sources).parts)
        if problem:
            yield f"{path.relative_to(root)}:{number}: {problem}"


def main(root: Path) -> int:
    files = [path for top in ("src", *PUBLIC_USERS) for path in sorted((root / top).rglob("*"))]
    faults = [text for path in files if path.suffix in SUFFIXES for text in faults_in(root, path)]
    print("\n".join(faults) or "The layers are in order.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1]).resolve()))
