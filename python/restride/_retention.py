"""Keeps arrays alive until the GPU has finished with them, where their own library would not."""

from __future__ import annotations

import os
import threading
import time
from collections import deque

from ._core import Event

Held = list[tuple[object, int, int]]  # Each owner, with the address and size of its memory.

POLL_SECONDS = 0.001
IDLE_POLLS = 20  # Starting a thread costs more than a small copy, so it lingers.

# A loop over temporaries can run far ahead of the GPU. Beyond this much, it waits for the oldest.
MOST_BYTES = 4 << 30
FEWEST_CALLS = 4


class _Keeper:
    def __init__(self) -> None:
        self._waiting: deque[tuple[Event, Held]] = deque()
        self._inherited: list[object] = []
        self._start_afresh()
        os.register_at_fork(after_in_child=self._start_afresh)

    def _start_afresh(self) -> None:
        self._inherited.extend(self._waiting)  # A child of fork may not free a GPU's memory.
        self._waiting.clear()
        self._lock = threading.Lock()
        self._uses: dict[tuple[int, int], int] = {}
        self._bytes = 0
        self._is_watched = False

    def keep_until(self, done: Event, held: Held) -> None:
        with self._lock:
            before = self._bytes
            self._count(held, 1)
            self._waiting.append((done, held))
            is_too_far_ahead = (
                self._bytes > max(before, MOST_BYTES) and len(self._waiting) > FEWEST_CALLS
            )
            oldest = self._waiting[0][0]
            needs_watcher, self._is_watched = not self._is_watched, True
        if needs_watcher:
            try:
                threading.Thread(target=self._watch, name="restride", daemon=True).start()
            except RuntimeError:  # The interpreter is shutting down.
                self._is_watched = False
                done.synchronize()
        if is_too_far_ahead:
            oldest.synchronize()
            self.release_finished()

    def _count(self, held: Held, change: int) -> None:
        for _, address, size in held:
            before = self._uses.pop((address, size), 0)
            if before + change:
                self._uses[address, size] = before + change
            if not (before and before + change):
                self._bytes += change * size

    def release_finished(self) -> None:
        finished = []  # Dropped after the lock, since dropping an array can run any code.
        with self._lock:
            while self._waiting and _has_ended(self._waiting[0][0]):
                finished.append(self._waiting.popleft())
                self._count(finished[-1][1], -1)

    def _watch(self) -> None:
        idle_polls = 0
        while True:
            time.sleep(POLL_SECONDS)
            idle_polls = 0 if self._waiting else idle_polls + 1
            self.release_finished()
            with self._lock:
                if idle_polls >= IDLE_POLLS and not self._waiting:
                    self._is_watched = False
                    return


def _has_ended(work: Event) -> bool:
    try:
        return work.ready()
    except RuntimeError:  # The device has failed, which the caller's next call will report.
        return True


_keeper = _Keeper()
keep_until = _keeper.keep_until
release_finished = _keeper.release_finished
