"""YUV frames, and where a resized image lies. `resize` itself is in the extension module."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from . import _core

Matrix = Literal["bt601", "bt709", "bt2020"]
Range = Literal["limited", "full"]


class Yuv(NamedTuple):
    """A frame for `resize`, which `yuv` makes. It is a tuple, so that tracers can follow it."""

    planes: tuple[Any, ...]
    matrix: Matrix
    range: Range


class Placement(NamedTuple):
    """A point of the source goes to `point * scale + offset`. Each pair is (y, x)."""

    scale: tuple[float, float]
    offset: tuple[int, int]
    size: tuple[int, int]  # Of the resized image, before it is cropped or padded.

    def to_source(self, boxes: Iterable[Sequence[float]]) -> Any:
        """Boxes of the result, each (left, top, right, bottom), in the source's pixels.

        They are a NumPy array of shape (N, 4). Boxes of any other shape raise `ValueError`.
        """
        import numpy as np

        try:
            rows = [[*map(float, (left, top, right, bottom))] for left, top, right, bottom in boxes]
        except (TypeError, ValueError):
            raise ValueError(
                "to_source: boxes must be a sequence of (left, top, right, bottom)"
            ) from None
        return (np.reshape(rows, (-1, 4)) - self.offset[::-1] * 2) / (self.scale[::-1] * 2)


def check(frame: Yuv) -> None:
    """A function of Python's own, so that torch.compile can be given another in its place."""
    _core.check_yuv(frame)


def yuv(y: Any, u: Any, v: Any = None, /, *, matrix: Matrix, range: Range) -> Yuv:
    """A frame that `resize` reads as 8-bit RGB, with chroma repeated. Nothing is copied.

    `yuv(y, uv, ...)` is NV12, and `yuv(y, u, v, ...)` is I420. `y` is uint8 of shape (H, W). `uv`
    has shape (H / 2, W / 2, 2), and `u` and `v` have (H / 2, W / 2), with halves rounded up. A
    batch has one more axis in front. Strides are free. It raises as `resize` does.
    """
    frame = Yuv((y, u) if v is None else (y, u, v), matrix, range)
    check(frame)
    return frame


def placement(
    source_size: Sequence[int],
    size: Sequence[int],
    *,
    fit: Literal["stretch", "crop", "pad", "crop_floor", "pad_top_left"] = "stretch",
    shorter_side: int | None = None,
) -> Placement:
    """Where `resize` puts an image of `source_size` in a result of `size`, both (height, width).

    It raises as `resize` does.
    """
    return Placement(*_core.place(source_size, size, fit, shorter_side))
