"""The operator behind `resize`. Its sources are bytes, so it has no gradient."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .. import _core, _frames
from .calls import Saved, Shape, register
from .linear import Operator

PIXELS = "pixels"


@dataclass(frozen=True)
class Resize(Operator):
    """The tensors are each frame's planes, and then any boxes.

    `formats` has a word for each frame: "pixels", or such as "2/bt709/limited" for two YUV planes.
    """

    NAME, TENSORS = "resize", "Tensor[] tensors"
    ARGUMENTS = (
        "str formats, bool is_list, bool has_boxes, SymInt[] size, str filter, bool antialias, "
        "str fit, SymInt? shorter_side, float[] fill, str layout"
    )

    formats: str
    is_list: bool
    has_boxes: bool
    size: Sequence[int]
    filter: Any
    antialias: bool
    fit: Any
    shorter_side: int | None
    fill: Sequence[float]
    layout: Any

    def _frames(self, tensors: Sequence[Tensor]) -> list[Any]:
        rest = iter(tensors)

        def take(word: str) -> Any:
            if word == PIXELS:
                return next(rest)
            fields: Any = word.split("/")
            return _frames.Yuv(tuple(next(rest) for _ in range(int(fields[0]))), *fields[1:])

        return [take(word) for word in self.formats.split()]

    def run(self, *tensors: Tensor) -> Any:
        frames = self._frames(tensors)
        return _core.resize(
            frames if self.is_list else frames[0],
            self.size,
            filter=self.filter,
            antialias=self.antialias,
            fit=self.fit,
            shorter_side=self.shorter_side,
            fill=self.fill or None,
            boxes=tensors[-1] if self.has_boxes else None,
            layout=self.layout,
            **self.options(),
        )

    def result_shape(self, *tensors: Tensor) -> Shape:
        first = tensors[0].shape
        shape = [*first] if self.formats.startswith(PIXELS) else [*first, 3]
        images, channels = shape[:-3], shape[2:][-1:]
        if self.is_list or self.has_boxes:
            images = [tensors[-1].shape[0] if self.has_boxes else len(self.formats.split())]
        if self.layout == "chw":
            return [*images, *(channels or [1]), *self.size]
        return [*images, *self.size, *channels]

    def gradients(self, grad: Tensor, saved: Saved) -> Sequence[Tensor | None]:
        return [None] * len(saved.shapes)

    def batched(self, size: int, axes: Sequence[int | None], *tensors: Tensor) -> Tensor:
        is_one_image = tensors[0].dim() == (4 if self.formats == PIXELS else 3)
        if is_one_image and None not in axes and not (self.is_list or self.has_boxes):
            return super().batched(size, axes, *tensors)
        parts = [
            [x] * size if axis is None else x.unbind(axis)
            for x, axis in zip(tensors, axes, strict=True)
        ]
        return torch.stack([self(*each) for each in zip(*parts, strict=True)])


def _format_of(frame: Any) -> str:
    is_yuv = isinstance(frame, _frames.Yuv)
    return f"{len(frame.planes)}/{frame.matrix}/{frame.range}" if is_yuv else PIXELS


def resize(cast: tuple[Any, ...], planes: Sequence[Tensor], *own: Any) -> Tensor:
    """`own` is the source and the other arguments of the plain function, in their order."""
    source, size, filter, antialias, fit, shorter_side, fill, boxes, layout = own
    is_list = isinstance(source, (list, tuple)) and not isinstance(source, _frames.Yuv)
    formats = " ".join(map(_format_of, source if is_list else [source]))
    for plane in planes:
        if plane.dtype != torch.uint8:
            raise TypeError(f"resize: the source is {plane.dtype}, but must be uint8")
    if boxes is not None and not isinstance(boxes, Tensor):
        boxes = planes[0].new_tensor(boxes, dtype=torch.float64, device="cpu")
    sides = [x if isinstance(x, torch.SymInt) else operator.index(x) for x in size]
    pixel = [] if fill is None else fill if hasattr(fill, "__len__") else [fill]
    frames = formats, is_list, boxes is not None
    how = sides, filter, antialias, fit, shorter_side, [float(level) for level in pixel], layout
    arguments: tuple[Any, ...] = (*cast, *frames, *how)
    return Resize(*arguments)(*planes, *([] if boxes is None else [boxes.detach()]))


def _unchecked(frame: _frames.Yuv) -> None:
    """The compiler cannot look into the extension module. The operator checks the frame."""


register(Resize)
torch.compiler.substitute_in_graph(_frames.check)(_unchecked)
