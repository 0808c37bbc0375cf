"""Copies a wheel, adding the notices and the licences of the libraries that auditwheel bundled.

Usage: add_wheel_notices.py WHEEL FOLDER
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from auditwheel.wheeltools import InWheel

# By the start of a library's name.
LICENSES = {
    "libbz2": "bzip2-1.0.6",
    "libcrypto": "Apache-2.0",
    "libfmt": "MIT",
    "libhwy": "Apache-2.0",
    "liblzma": "0BSD",
    "libtbb": "Apache-2.0",
    "libzip": "BSD-3-Clause",
    "libzstd": "BSD-3-Clause",
}


def with_licenses(metadata: str, bundled: list[str]) -> str:
    """Adds those of the bundled libraries to `License-Expression`."""
    names = {re.split(r"[-.]", name)[0] for name in bundled}
    if unknown := names - LICENSES.keys():
        raise SystemExit(f"The licences of {sorted(unknown)} are not listed in {__file__}")

    def extend(line: re.Match[str]) -> str:
        terms = [*line[1].split(" AND "), *(LICENSES[name] for name in sorted(names))]
        return "License-Expression: " + " AND ".join(dict.fromkeys(terms))

    return re.sub(r"^License-Expression: (.*)", extend, metadata, count=1, flags=re.MULTILINE)


def package_of(bundled: Path) -> str:
    original = re.sub(r"-[0-9a-f]{8}(?=\.)", "", bundled.name)
    owners = subprocess.check_output(["dpkg-query", "--search", f"*/{original}"], text=True)
    return owners.partition(":")[0]


def main(wheel: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with InWheel(wheel, folder / wheel.name) as root:
        (notices,) = root.glob("*.dist-info/licenses/notices")
        for package in map(package_of, root.glob("restride.libs/*")):
            shutil.copy(f"/usr/share/doc/{package}/copyright", notices / f"{package}.txt")
        (metadata,) = root.glob("*.dist-info/METADATA")
        bundled = [library.name for library in root.glob("restride.libs/*")]
        metadata.write_text(with_licenses(metadata.read_text("utf-8"), bundled), "utf-8")


if __name__ == "__main__":
    main(*(Path(name).resolve() for name in sys.argv[1:]))
