"""The check that each folder uses only those before it."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def check(root):
    command = [sys.executable, ROOT / "scripts/check_layers.py", root]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_project_passes():
    result = check(ROOT)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("user", "name", "used"),
    [
        ("src/plan/copy/a.cpp", "runtime/b.hpp", "src/runtime/b.hpp"),
        ("src/core/a.cpp", "../ops/b.hpp", "src/ops/b.hpp"),
        ("src/backend/cuda/a.cpp", "backend/cpu/b.hpp", "src/backend/cpu/b.hpp"),
        ("src/ops/a.cpp", "io/b.hpp", "src/io/b.hpp"),
        ("cli/a.cpp", "core/b.hpp", "src/core/b.hpp"),
    ],
)
def test_a_planted_include_fails(tmp_path, user, name, used):
    for path, text in ((user, f'#include "{name}"\n'), (used, "")):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    result = check(tmp_path)
    assert result.returncode == 1 and result.stdout.startswith(f"{user}:1: ")
