"""Run with the Python of an environment that restride was installed in, from another folder."""

import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np

import restride as rs

package = Path(rs.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
assert metadata.version("restride") == rs.__version__
licenses = set(metadata.metadata("restride")["License-Expression"].split(" AND "))
assert licenses >= {"Apache-2.0", "MIT", "BSD-3-Clause"}, licenses
notices = {file.stem for file in metadata.files("restride") if "licenses" in file.parts}
assert notices >= {"LICENSE", "fmt", "highway", "nanobind", "robin-map"}, notices

readme = Path(__file__).parents[2].joinpath("README.md").read_text()
exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], {})

source = np.arange(6).reshape(2, 3)
assert rs.copy(source.T).tolist() == source.T.tolist()
assert rs.stats(source).mean == 2.5

np.save("in.npy", source)
command = Path(sys.prefix, "bin", "restride")
arguments = ["convert", "in.npy", "out.npy", "--permute", "1,0", "--device", "cpu"]
subprocess.run([command, *arguments], check=True)
assert np.load("out.npy").tolist() == source.T.tolist()

if "--self-contained" in sys.argv:
    assert rs._core.__file__.endswith(".abi3.so") == (sys.version_info >= (3, 12))
    assert any(name.startswith("libzip") for name in notices), notices
    assert ("bzip2-1.0.6" in licenses) == any(name.startswith("libbz2") for name in notices)
    # What every manylinux system has.
    system = r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z)\."
    for binary in package / "restride", rs._core.__file__:
        for line in subprocess.check_output(["ldd", binary], text=True).splitlines():
            name, _, path = line.strip().partition(" => ")
            is_bundled = os.path.normpath(path).startswith(sys.prefix)
            assert not path or is_bundled or re.match(system, name), line
print(f"restride {rs.__version__} works in {sys.prefix}")
