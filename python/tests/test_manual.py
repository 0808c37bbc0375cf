"""Runs the examples of the README, the tutorial and the recipes, each page in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import library, run_python

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "docs/tutorial.md", "docs/c.md"]
PAGES += sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/recipes/*.md"))
BUILD = os.environ.get("RESTRIDE_TEST_BUILD")

C_LIBRARY = ("src/c", "restride-c")
COMPILERS = {
    "c": ("example.c", ["cc", "-std=c99", "-pedantic"], C_LIBRARY),
    "cpp": ("example.cpp", ["c++", "-std=c++20"], ("src", "restride-core")),
    "fortran": ("example.f90", ["gfortran", ROOT / "include/restride/restride.f90"], C_LIBRARY),
}


def examples(languages):
    """For each page that has any, its (language, code) pairs."""
    for page in PAGES:
        blocks = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.M)
        # Only the commands that build or install restride are marked as console.
        assert {language for language, _ in blocks} <= {"python", "sh", "console", *COMPILERS}
        if chosen := [block for block in blocks if block[0] in languages]:
            yield pytest.param(chosen, id=page)


@pytest.mark.parametrize("blocks", list(examples({"python", "sh"})))
def test_a_page_runs_from_top_to_bottom(blocks, tmp_path):
    program = f"import os, subprocess\nos.chdir({str(tmp_path)!r})\n"
    for language, code in blocks:
        shell = f"subprocess.run(['bash', '-ec', {code!r}], check=True)\n"
        program += code if language == "python" else shell
    for name in re.findall(r"^import (torch|dask|h5py|zarr)\b", program, re.M):
        library(name)
    commands = Path(BUILD, "bin") if BUILD else Path(sys.executable).parent
    run_python(program, PATH=f"{commands}:{os.environ['PATH']}")


@pytest.mark.skipif(not BUILD, reason="RESTRIDE_TEST_BUILD names no build to link to")
@pytest.mark.parametrize("blocks", list(examples(COMPILERS)))
def test_a_program_builds_and_runs(blocks, tmp_path):
    for language, code in blocks:
        name, compiler, (folder, linked) = COMPILERS[language]
        (tmp_path / name).write_text(code)
        flags = ["-Wall", "-Werror", f"-I{ROOT}/include", f"-l{linked}"]
        flags += [f"-L{BUILD}/{folder}", f"-Wl,-rpath,{BUILD}/{folder}"]
        subprocess.run([*compiler, name, *flags], cwd=tmp_path, check=True)
        subprocess.run([tmp_path / "a.out"], check=True)
