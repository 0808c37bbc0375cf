"""The operators: what each runs, its result's shape, and its gradient."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .calls import Saved, Shape, after_batch, register
from .linear import Operator


def _uncast(call: Operator, grad: Tensor, dtype: torch.dtype) -> Tensor:
    """The gradient before the scale and the cast."""
    if grad.is_complex() and not dtype.is_complex:
        grad = grad.real
    if grad.dtype == dtype and not call.scale:
        return grad
    return Copy(dtype, call.scale, [], call.channel_axis, "nearest")(grad)


def _with_extent(shape: Shape, axis: int, extent: int) -> list[int]:
    changed = list(shape)
    changed[axis] = extent
    return changed


def _sum_into(grad: Tensor, axis: int, indices: Tensor, extent: int) -> Tensor:
    return grad.new_zeros(_with_extent(grad.shape, axis, extent)).index_add(axis, indices, grad)


@dataclass(frozen=True)
class Copy(Operator):
    NAME = "copy"

    def run(self, *tensors: Tensor) -> Any:
        return _core.copy(tensors[0], **self.options())

    def gradients(self, grad: Tensor, saved: Saved) -> Sequence[Tensor]:
        return [_uncast(self, grad, saved.dtype)]


@dataclass(frozen=True)
class Concatenate(Operator):
    NAME, TENSORS, ARGUMENTS = "concatenate", "Tensor[] sources", "int axis"

    axis: int

    def run(self, *tensors: Tensor) -> Any:
        return _core.concatenate(tensors, self.axis, **self.options())

    def result_shape(self, *tensors: Tensor) -> Shape:
        return _with_extent(tensors[0].shape, self.axis, sum(x.shape[self.axis] for x in tensors))

    def gradients(self, grad: Tensor, saved: Saved) -> Sequence[Tensor]:
        extents = [shape[self.axis] for shape in saved.shapes]
        return _uncast(self, grad, saved.dtype).split_with_sizes(extents, self.axis)

    def for_batch(self, size: int) -> Operator:
        return replace(super().for_batch(size), axis=after_batch(self.axis))  # type: ignore[call-arg]


@dataclass(frozen=True)
class Roll(Operator):
    """There is a shift for each axis."""

    NAME, ARGUMENTS = "roll", "SymInt[] shifts, int[] axes"

    shifts: Sequence[int]
    axes: Sequence[int]

    def run(self, *tensors: Tensor) -> Any:
        return _core.roll(tensors[0], self.shifts, self.axes, **self.options())

    def gradients(self, grad: Tensor, saved: Saved) -> Sequence[Tensor]:
        back = Roll(None, [], [], None, "nearest", [-shift for shift in self.shifts], self.axes)
        return [back(_uncast(self, grad, saved.dtype))]

    def for_batch(self, size: int) -> Operator:
        return replace(super().for_batch(size), axes=[after_batch(axis) for axis in self.axes])  # type: ignore[call-arg]


@dataclass(frozen=True)
class Pad(Operator):
    NAME, ARGUMENTS = "pad", "SymInt[] shape, SymInt[] before, str mode, Scalar[]? value"

    shape: Shape
    before: Shape
    mode: Any
    value: Sequence[complex] | None

    def run(self, *tensors: Tensor) -> Any:
        place: dict[str, Any] = dict(shape=self.shape, before=self.before, mode=self.mode)
        return _core.pad(tensors[0], **place, value=self.value or None, **self.options())

    def result_shape(self, *tensors: Tensor) -> Shape:
        return self.shape

    def _sources_of(self, axis: int, extent: int, device: torch.device) -> Tensor:
        indices = torch.arange(self.shape[axis], device=device) - self.before[axis]
        if self.mode == "edge":
            return indices.clamp(0, extent - 1)
        if self.mode == "wrap" or extent == 1:
            return indices % extent
        return extent - 1 - (indices % (2 * extent - 2) - (extent - 1)).abs()

    def gradients(self, grad: Tensor, saved: Saved) -> Sequence[Tensor]:
        for axis, extent in enumerate(saved.shapes[0]):
            if self.mode == "constant":
                grad = grad.narrow(axis, self.before[axis], extent)
            elif self.shape[axis] != extent:
                grad = _sum_into(grad, axis, self._sources_of(axis, extent, grad.device), extent)
        return [_uncast(self, grad, saved.dtype)]

    def without_constants(self) -> Operator:
        return replace(self, bias=[], value=None)

    def for_batch(self, size: int) -> Operator:
        return replace(super().for_batch(size), shape=[size, *self.shape], before=[0, *self.before])  # type: ignore[call-arg]


@dataclass(frozen=True)
class Gather(Operator):
    NAME, TENSORS = "gather", "Tensor source, Tensor indices"
    ARGUMENTS = "int axis, bool non_blocking"

    axis: int
    non_blocking: bool

    def run(self, *tensors: Tensor) -> Any:
        source, indices = tensors
        return _core.gather(
            source, indices, self.axis, non_blocking=self.non_blocking, **self.options()
        )

    def result_shape(self, *tensors: Tensor) -> Shape:
        return _with_extent(tensors[0].shape, self.axis, tensors[1].shape[0])

    def gradients(self, grad: Tensor, saved: Saved) -> Sequence[Tensor | None]:
        extent = saved.shapes[0][self.axis]
        indices = saved.tensors[0].to(grad.device, torch.int64)
        # A bad index gave zeros, so its gradient goes to a slice that is then dropped.
        is_bad = (indices < -extent) | (indices >= extent)
        indices = torch.where(is_bad, extent, torch.where(indices < 0, indices + extent, indices))
        sums = _sum_into(_uncast(self, grad, saved.dtype), self.axis, indices, extent + 1)
        return [sums.narrow(self.axis, 0, extent), None]

    def for_batch(self, size: int) -> Operator:
        return replace(super().for_batch(size), axis=after_batch(self.axis))  # type: ignore[call-arg]

    def batched(self, size: int, axes: Sequence[int | None], *tensors: Tensor) -> Tensor:
        (source, indices), (source_axis, list_axis) = tensors, axes
        if list_axis is None:
            return self.for_batch(size)(source.movedim(source_axis or 0, 0), indices)
        sources = [source] * size if source_axis is None else source.unbind(source_axis)
        pairs = zip(sources, indices.unbind(list_axis), strict=True)
        return torch.stack([self(*pair) for pair in pairs])


for _kind in Copy, Concatenate, Roll, Pad, Gather:
    register(_kind)
