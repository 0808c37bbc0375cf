"""Adds the notices of the shared libraries that auditwheel has put in a wheel, or fails.

Usage: add_wheel_notices.py WHEEL
"""

import json
import shutil
import sys
from pathlib import Path

from auditwheel.wheeltools import InWheel


def notice_of(package: str) -> Path:
    places = [
        *Path("/usr/share/doc", package).glob("copyright"),
        *Path("/usr/share/licenses", package).glob("*"),
    ]
    return places[0] if places else sys.exit(f"The package {package} has no licence file.")


def main(wheel: Path) -> None:
    with InWheel(wheel, wheel) as root:
        (metadata,) = root.glob("*.dist-info")
        # auditwheel lists the wheel itself, and then the system's package of each library.
        _, *packages = json.loads((metadata / "sboms/auditwheel.cdx.json").read_text())[
            "components"
        ]
        if len(packages) < len(list(root.glob("restride.libs/*"))):
            sys.exit("A bundled library is from no system package, so its licence is unknown.")
        for name in {package["name"] for package in packages}:
            shutil.copy(notice_of(name), metadata / f"licenses/notices/{name}.txt")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
