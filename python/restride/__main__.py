"""The `restride` command, which is a program that lies beside the extension module."""

import os
import signal
import sys

from . import _core


def main() -> None:
    program = os.path.join(os.path.dirname(_core.__file__), "restride")
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(program, ["restride", *sys.argv[1:]])


if __name__ == "__main__":
    main()
