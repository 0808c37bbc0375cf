"""The operator behind `resize`. Its sources are bytes, so it has no gradient."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .. import _core, _frames
from .calls import TORCH, Saved, Shape, register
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
    ADDED = Operator.ADDED + ", Tensor? fill_values=None, Tensor? crops=None, Tensor? mirrors=None"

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
    fill_values: Tensor | None = None
    crops: Tensor | None = None
    mirrors: Tensor | None = None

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
        return self.call_plain(
            _core.resize,
            frames if self.is_list else frames[0],
            self.size,
            filter=self.filter,
            antialias=self.antialias,
            fit=self.fit,
            shorter_side=self.shorter_side,
            fill=self.fill or None if self.fill_values is None else self.fill_values,
            boxes=tensors[-1] if self.has_boxes else None,
            crops=self.crops,
            mirrors=self.mirrors,
            layout=self.layout,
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
        is_by_image = self.crops is not None or self.mirrors is not None
        if (
            is_one_image
            and None not in axes
            and not (self.is_list or self.has_boxes or is_by_image)
        ):
            return super().batched(size, axes, *tensors)
        return self.one_by_one(size, axes, tensors)


@dataclass(frozen=True)
class ResizeByValues(Resize):
    """For boxes and the like that change between runs. The host plans by them, outside graphs."""

    NAME, TAGS = "resize_by_values", (torch.Tag.cudagraph_unsafe,)


def _format_of(frame: Any) -> str:
    is_yuv = isinstance(frame, _frames.Yuv)
    return f"{len(frame.planes)}/{frame.matrix}/{frame.range}" if is_yuv else PIXELS


def resize(cast: dict[str, Any], planes: Sequence[Tensor], *own: Any) -> Tensor:
    source, size, filter, antialias, fit, side, fill, late_fill, boxes, are_boxes_late, *rest = own
    layout, by_image, are_late = rest
    crops, mirrors = (
        None
        if each is None
        else TORCH.as_array(each).detach()
        if are_late
        else torch.tensor(each, device="cpu")
        for each in by_image
    )
    is_list = isinstance(source, (list, tuple)) and not isinstance(source, _frames.Yuv)
    if are_boxes_late:
        planes = [*planes, TORCH.as_array(boxes).detach()]
    elif boxes is not None:
        planes = [*planes, torch.tensor(boxes, dtype=torch.float64, device="cpu").reshape(-1, 4)]
    kind = ResizeByValues if are_boxes_late or are_late or late_fill is not None else Resize
    return kind(
        **cast,
        formats=" ".join(map(_format_of, source if is_list else [source])),
        is_list=is_list,
        has_boxes=boxes is not None,
        size=size,
        filter=filter,
        antialias=antialias,
        fit=fit,
        shorter_side=side,
        fill=[float(level) for level in fill],
        fill_values=None if late_fill is None else TORCH.as_array(late_fill),
        layout=layout,
        crops=crops,
        mirrors=mirrors,
    )(*planes)


def _unchecked(frame: _frames.Yuv) -> None:
    """The compiler cannot look into the extension module. The operator checks the frame."""


register(Resize)
register(ResizeByValues)
torch.compiler.substitute_in_graph(_frames.check)(_unchecked)
