"""Statistics in one read."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from ._core import PendingSummary, Summary, queue_stats
from ._errors import Error

# Each unread part holds device memory, so a long chain of merges waits for its older half.
MOST_UNREAD_PARTS = 64

Part = Summary | PendingSummary


def _merged(parts: Sequence[Part]) -> Summary:
    summaries = (part if isinstance(part, Summary) else part.get() for part in parts)
    return functools.reduce(Summary.merge, summaries)


class Statistics:
    """What `stats` returns. It can be merged and pickled.

    Each field is a NumPy array of `shape`, or a NumPy scalar if every axis was reduced. Reading one
    waits for the device. An empty set has count 0, and NaN for the rest.
    """

    _parts: tuple[Part, ...]
    _ddof: int
    _fields: dict[str, Any]

    def __init__(self) -> None:
        raise TypeError("Statistics: get them from restride.stats()")

    def _hold(self, parts: Sequence[Part], ddof: int) -> None:
        self._parts = tuple(parts)
        self._ddof = ddof
        self._fields = {}

    @property
    def shape(self) -> tuple[int, ...]:
        """The extents of the axes that were kept."""
        return self._parts[0].shape

    @property
    def ddof(self) -> int:
        """The variance divides by `count - ddof`."""
        return self._ddof

    @property
    def count(self) -> Any:
        """How many elements were not skipped, as int64. The other fields are float64."""
        return self._field("count", "int64")

    @property
    def mean(self) -> Any:
        return self._field("mean")

    @property
    def var(self) -> Any:
        return self._field("var")

    @property
    def std(self) -> Any:
        return self._field("std")

    @property
    def min(self) -> Any:
        return self._field("min")

    @property
    def max(self) -> Any:
        return self._field("max")

    def merge(self, other: Statistics) -> Statistics:
        """The statistics of both sets, as if they had been one array.

        Raises `ValueError` if their shapes or their `ddof` differ.
        """
        if not isinstance(other, Statistics):
            raise TypeError(f"merge: other must be Statistics, not {type(other).__name__}")
        if other.shape != self.shape:
            raise ValueError(f"merge: the shapes differ: {self.shape} and {other.shape}")
        if other.ddof != self.ddof:
            raise ValueError(f"merge: ddof differs: {self.ddof} and {other.ddof}")
        parts = self._parts + other._parts
        if all(isinstance(part, Summary) for part in parts):
            parts = (_merged(parts),)
        elif len(parts) > MOST_UNREAD_PARTS:
            older = len(parts) - MOST_UNREAD_PARTS // 2
            parts = (_merged(parts[:older]), *parts[older:])
        return _statistics_of(parts, self.ddof)

    def _summary(self) -> Summary:
        summary = _merged(self._parts)
        self._parts = (summary,)
        return summary

    def _field(self, name: str, dtype: str = "float64") -> Any:
        if name not in self._fields:
            import numpy as np

            values = np.frombuffer(getattr(self._summary(), name), dtype)
            self._fields[name] = values.reshape(self.shape).copy()[()]
        return self._fields[name]

    def __getstate__(self) -> bytes:
        return self._summary().state()  # It starts with its own version.

    def __setstate__(self, state: bytes) -> None:
        summary = Summary.from_state(state)
        self._hold([summary], summary.ddof)

    def __repr__(self) -> str:
        names = ("count", "mean", "std", "min", "max")
        return f"Statistics({', '.join(f'{name}={getattr(self, name)}' for name in names)})"


def _statistics_of(parts: Sequence[Part], ddof: int) -> Statistics:
    result = object.__new__(Statistics)
    result._hold(parts, ddof)
    return result


def side_by_side(grid: tuple[int, ...], *blocks: Statistics) -> Statistics:
    """Joins the statistics of a row-major grid of blocks, keeping their precise sums."""
    import numpy as np

    # A state is 64-bit words: signature, version, ddof, rank, the extents, and each set's sums.
    before_shape, words_of_sums = 4, 6
    states = [np.frombuffer(block._summary().state(), "<i8") for block in blocks]
    if states[0][1] != 1:
        raise Error(f"stats: cannot join states of version {states[0][1]}")
    sums = [
        state[before_shape + len(grid) :].reshape(*block.shape, words_of_sums)
        for state, block in zip(states, blocks, strict=True)
    ]
    for axis in reversed(range(len(grid))):
        starts = range(0, len(sums), grid[axis])
        sums = [np.concatenate(sums[i : i + grid[axis]], axis) for i in starts]
    words = np.concatenate([states[0][:before_shape], sums[0].shape[:-1], sums[0].ravel()])
    return _statistics_of([Summary.from_state(words.astype("<i8").tobytes())], blocks[0].ddof)


def stats(
    source: Any,
    axis: int | Sequence[int] | None = None,
    *,
    ddof: int = 0,
    skip_nan: bool = False,
    no_data: float | None = None,
    keepdims: bool = False,
    device: Any = None,
    stream: Any = None,
    non_blocking: bool = False,
    memory: int | str | None = None,
) -> Statistics:
    """Count, mean, variance, standard deviation, minimum and maximum, from one read.

    For a source on a GPU it returns at once.

    Args:
        source: Any array of real numbers that `copy` takes.
        axis: The axes to reduce. None means all of them, and () none.
        ddof: The variance divides by `count - ddof`.
        skip_nan: Otherwise one NaN makes everything but the count NaN.
        no_data: Elements equal to this are skipped.
        keepdims: Keep the reduced axes, with an extent of 1, so that the results broadcast.
        device: Where to upload a source that is in host memory. By default it is read in place.
        stream, non_blocking, memory: As in `copy`.

    It raises as `copy` does, and `TypeError` for elements that are not real numbers.
    """
    if device is not None and stream is not None:
        raise ValueError("stats: give a device or a stream, not both")
    part = queue_stats(
        source,
        axis,
        ddof,
        bool(skip_nan),
        no_data,
        bool(keepdims),
        device,
        stream,
        bool(non_blocking),
        memory,
    )
    return _statistics_of([part], int(ddof))
