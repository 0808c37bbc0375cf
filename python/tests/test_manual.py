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

AS_ANY_USER = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}

C_LIBRARY = ("src/c", "restride-c")
COMPILERS = {
    "c": ("example.c", ["cc", "-std=c99", "-pedantic"], C_LIBRARY),
    "cpp": ("example.cpp", ["c++", "-std=c++20"], ("src", "restride-core")),
    "fortran": ("example.f90", ["gfortran", f"{BUILD}/src/c/restride.f90"], C_LIBRARY),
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
        if named := re.match(r"# (\w+\.py)\n", code):  # The page says to save it.
            (tmp_path / named[1]).write_text(code)
        else:
            program += code if language == "python" else shell
    for name in re.findall(r"^import (torch|dask|h5py|zarr)\b", program, re.M):
        library(name)
    folders = [*([f"{BUILD}/bin"] if BUILD else []), str(Path(sys.executable).parent)]
    run_python(program, PATH=":".join([*folders, os.environ["PATH"]]), **AS_ANY_USER)


def test_pencils_agree_with_numpy_and_derived_types():
    command = ["mpirun", "--oversubscribe", "-n", "3", sys.executable, ROOT / "examples/pencils.py"]
    subprocess.run([*command, "31", "20", "25"], check=True, env=os.environ | AS_ANY_USER)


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
