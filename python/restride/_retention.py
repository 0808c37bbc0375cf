"""A thread that frees arrays when the GPU has finished with them, even if no call follows."""

from __future__ import annotations

import threading
import time

from ._core import poll_retained

POLL_SECONDS = 0.001
FEWEST_POLLS = 20  # Starting a thread costs more than a small copy, so it lingers.


def _watch() -> None:
    polls = 0
    while poll_retained(may_stop=polls >= FEWEST_POLLS):
        time.sleep(POLL_SECONDS)
        polls += 1


def start_watching() -> bool:
    try:
        threading.Thread(target=_watch, name="restride", daemon=True).start()
    except RuntimeError:  # The interpreter is shutting down.
        return False
    return True
