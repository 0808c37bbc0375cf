"""YUV frames, and where a resized image lies. `resize` itself is in the extension module."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from . import _core
from ._libraries import library_of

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

    def to_source(self, boxes: Iterable[Sequence[float]]) -> list[tuple[float, ...]]:
        """Boxes of the result, each (left, top, right, bottom), in the source's pixels.

        Raises `ValueError` for any other shape than (N, 4).
        """
        try:
            rows = [(left, top, right, bottom) for left, top, right, bottom in boxes]
        except (TypeError, ValueError):
            raise ValueError(
                "to_source: boxes must be a sequence of (left, top, right, bottom)"
            ) from None
        return [
            tuple(
                (float(edge) - self.offset[axis]) / self.scale[axis]
                for edge, axis in zip(box, (1, 0, 1, 0), strict=True)
            )
            for box in rows
        ]


def check(frame: Yuv) -> None:
    try:
        _core.check_yuv(frame)
    except Exception:
        # Tensors that a tracer is following are checked when the operator runs.
        torch = sys.modules.get("torch")
        adapter: Any = torch and library_of(torch.Tensor)
        if not (adapter and adapter.needs_operator(frame.planes, None)):
            raise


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
    fit: Literal["stretch", "crop", "pad"] = "stretch",
    shorter_side: int | None = None,
) -> Placement:
    """Where `resize` puts an image of `source_size` in a result of `size`, both (height, width).

    It raises as `resize` does.
    """
    return Placement(*_core.place(source_size, size, fit, shorter_side))
