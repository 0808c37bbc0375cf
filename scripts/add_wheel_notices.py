"""Copies a wheel, adding the notices of the Debian packages whose libraries auditwheel bundled.

Usage: add_wheel_notices.py WHEEL FOLDER
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from auditwheel.wheeltools import InWheel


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


if __name__ == "__main__":
    main(*(Path(name).resolve() for name in sys.argv[1:]))
