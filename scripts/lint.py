"""Runs clang-tidy over every C++ file of the project that a Ninja build has compiled.

    python3 scripts/lint.py BUILD_DIR JOBS

A file that passed is not checked again until it, a header that it includes, its flags or the checks
change. Passes are remembered in restride/lint in the XDG cache folder.
"""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The compile commands are GCC's. Its warnings are the build's business, and Clang knows only some.
TIDY = ["clang-tidy-19", "--quiet", "--extra-arg=-w", "--extra-arg=-fno-caret-diagnostics"]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@cache
def digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


def includes_by_source(build: Path) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        files = [os.path.normpath(build / line.strip()) for line in record.splitlines()[1:]]
        if files:
            found.setdefault(files[0], set()).update(files)
    return found


def commands_by_source(build: Path) -> dict[str, str]:
    commands: dict[str, str] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        is_ours = (
            source.suffix == ".cpp"
            and ROOT in source.parents
            and build.parent not in source.parents
        )
        # A unity build joins several of our files in a generated one.
        if is_ours or source.name.startswith("unity_"):
            commands[str(source)] = commands.get(str(source), "") + entry["command"]
    return commands


def main() -> None:
    build, jobs = Path(sys.argv[1]).resolve(), int(sys.argv[2])
    passed = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "restride/lint"
    passed.mkdir(parents=True, exist_ok=True)
    settings = f"{TIDY}{output_of(TIDY[0], '--version')}{(ROOT / '.clang-tidy').read_text()}"
    includes = includes_by_source(build)
    commands = commands_by_source(build)

    def passes(source: str) -> bool:
        key = hashlib.sha256((settings + commands[source].replace(str(ROOT), "")).encode())
        key.update(b"".join(sorted(digest(path) for path in includes.get(source, ()))))
        mark = passed / key.hexdigest()
        if mark.exists():
            return True
        result = subprocess.run([*TIDY, "-p", build, source], capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout + result.stderr, flush=True)
        elif source in includes:
            mark.touch()
        return result.returncode == 0

    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(passes, commands))
    print(f"clang-tidy: {len(results)} files, {results.count(False)} with findings")
    sys.exit(0 if results and all(results) else 1)


if __name__ == "__main__":
    main()
