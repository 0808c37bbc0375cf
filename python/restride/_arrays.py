"""Arrays of restride's own, for devices that no other library reaches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ._core import Array, Stream, allocate, copy, view


def _home(operation: str, device: Any, stream: Any, otherwise: str) -> Stream:
    if not isinstance(stream, Stream):
        return Stream.default(otherwise if device is None else device)
    if device is not None and Stream.default(device).device != stream.device:
        raise ValueError(f"{operation}: device is {device}, but the stream is on {stream.device}")
    return stream


def _require_own(operation: str, stream: Any) -> None:
    if stream is not None and not isinstance(stream, Stream):
        raise TypeError(f"{operation}: stream must be a restride.Stream, not {stream!r}")


def empty(
    shape: int | Sequence[int],
    dtype: Any = "float32",
    device: Any = None,
    *,
    pitched: bool = False,
    stream: Stream | None = None,
) -> Array:
    """A row-major array whose elements are not set.

    Args:
        device: "cpu", "cuda:N", "opencl:N" or "auto". By default the stream's, or else the CPU.
        pitched: Start each row at a multiple of the device's `row_alignment`.
        stream: Where work on the array is queued when a call names no stream.

    It raises as `copy` does, and `ValueError` for a negative extent.
    """
    _require_own("empty", stream)
    return allocate(shape, dtype, _home("empty", device, stream, "cpu"), pitched, False)


def zeros(
    shape: int | Sequence[int],
    dtype: Any = "float32",
    device: Any = None,
    *,
    pitched: bool = False,
    stream: Stream | None = None,
) -> Array:
    """As `empty`, with every bit clear."""
    _require_own("zeros", stream)
    return allocate(shape, dtype, _home("zeros", device, stream, "cpu"), pitched, True)


def array(
    source: Any,
    dtype: Any = None,
    device: Any = None,
    *,
    pitched: bool = False,
    stream: Any = None,
    non_blocking: bool = False,
) -> Array:
    """A row-major copy of any array, nested list or number.

    It has the source's type and device unless given others. The rest is as in `empty` and `copy`.
    """
    if isinstance(source, (list, tuple, range, int, float, complex)):
        import numpy as np

        source = np.asarray(source)
    if not getattr(getattr(source, "dtype", None), "isnative", True):
        source = copy(source)  # `view` takes no foreign byte order.
    elements = view(source)
    home = _home("array", device, stream, elements.device)
    if dtype is None:
        result = allocate(
            elements.shape, elements.dtype, home, pitched, False, elements._opaque_type
        )
    else:
        result = allocate(elements.shape, dtype, home, pitched, False)
    # A download runs on the stream of the device that it comes from.
    is_download = stream is home and home.device == "cpu"
    return copy(elements, result, stream=None if is_download else stream, non_blocking=non_blocking)
