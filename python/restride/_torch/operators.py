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
    fields = call.without_constants().cast()
    fields.update(dtype=dtype, rounding="nearest")
    back = Copy(**fields)
    is_scaled = back.scale or back.std or back.constants()
    return back(grad) if is_scaled or grad.dtype != dtype else grad


def _type_of_sums(dtype: torch.dtype) -> torch.dtype:
    """Narrow floats would drop the terms of a long sum."""
    return dtype if dtype.itemsize >= 4 else torch.float32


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
        return self.call_plain(_core.copy, tensors[0])

    def gradients(self, grad: Tensor, saved: Saved) -> Sequence[Tensor]:
        return [_uncast(self, grad, saved.dtype)]


@dataclass(frozen=True)
class Concatenate(Operator):
    NAME, TENSORS, ARGUMENTS = "concatenate", "Tensor[] sources", "int axis"

    axis: int

    def run(self, *tensors: Tensor) -> Any:
        return self.call_plain(_core.concatenate, tensors, self.axis)

    def result_shape(self, *tensors: Tensor) -> Shape:
        return _with_extent(tensors[0].shape, self.axis, sum(x.shape[self.axis] for x in tensors))

    def gradients(self, grad: Tensor, saved: Saved) -> Sequence[Tensor]:
        extents = [shape[self.axis] for shape in saved.shapes]
        parts = {
            dtype: _uncast(self, grad, dtype).split_with_sizes(extents, self.axis)
            for dtype in dict.fromkeys(saved.dtypes)
        }
        return [parts[dtype][i] for i, dtype in enumerate(saved.dtypes)]

    def for_batch(self, size: int) -> Operator:
        return replace(super().for_batch(size), axis=after_batch(self.axis))  # type: ignore[call-arg]


@dataclass(frozen=True)
class Roll(Operator):
    """There is a shift for each axis."""

    NAME, ARGUMENTS = "roll", "SymInt[] shifts, int[] axes"

    shifts: Sequence[int]
    axes: Sequence[int]

    def run(self, *tensors: Tensor) -> Any:
        return self.call_plain(_core.roll, tensors[0], self.shifts, self.axes)

    def gradients(self, grad: Tensor, saved: Saved) -> Sequence[Tensor]:
        back = Roll(None, [], [], None, "nearest", [-shift for shift in self.shifts], self.axes)
        return [back(_uncast(self, grad, saved.dtype))]

    def for_batch(self, size: int) -> Operator:
        return replace(super().for_batch(size), axes=[after_batch(axis) for axis in self.axes])  # type: ignore[call-arg]


@dataclass(frozen=True)
class Pad(Operator):
    NAME, ARGUMENTS = "pad", "SymInt[] shape, SymInt[] before, str mode, Scalar[]? value"
    ADDED = Operator.ADDED + ", Tensor? value_values=None"

    shape: Shape
    before: Shape
    mode: Any
    value: Sequence[complex] | None
    value_values: Tensor | None = None

    def run(self, *tensors: Tensor) -> Any:
        place: dict[str, Any] = dict(shape=self.shape, before=self.before, mode=self.mode)
        value = self.value or None if self.value_values is None else self.value_values
        return self.call_plain(_core.pad, tensors[0], **place, value=value)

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
        if self.mode != "constant":
            grad = grad.to(
                torch.promote_types(_type_of_sums(grad.dtype), _type_of_sums(saved.dtype))
            )
        for axis, extent in enumerate(saved.shapes[0]):
            if self.mode == "constant":
                grad = grad.narrow(axis, self.before[axis], extent)
            elif self.shape[axis] != extent:
                grad = _sum_into(grad, axis, self._sources_of(axis, extent, grad.device), extent)
        return [_uncast(self, grad, saved.dtype)]

    def without_constants(self) -> Operator:
        return replace(super().without_constants(), value=None, value_values=None)  # type: ignore[call-arg]

    def for_batch(self, size: int) -> Operator:
        return replace(super().for_batch(size), shape=[size, *self.shape], before=[0, *self.before])  # type: ignore[call-arg]


@dataclass(frozen=True)
class Gather(Operator):
    NAME, TENSORS = "gather", "Tensor source, Tensor indices"
    ARGUMENTS = "int axis, bool non_blocking"
    ADDED = Operator.ADDED + ", int? ignore_index=None, bool is_eager=False"

    axis: int
    non_blocking: bool
    ignore_index: int | None = None
    is_eager: bool = False

    def is_in_graph(self) -> bool:
        return (self.non_blocking and not self.is_eager) or super().is_in_graph()

    def run(self, *tensors: Tensor) -> Any:
        how: dict[str, Any] = dict(ignore_index=self.ignore_index, non_blocking=self.non_blocking)
        return self.call_plain(_core.gather, *tensors, self.axis, **how)

    def result_shape(self, *tensors: Tensor) -> Shape:
        return _with_extent(tensors[0].shape, self.axis, tensors[1].shape[0])

    def gradients(self, grad: Tensor, saved: Saved) -> Sequence[Tensor | None]:
        extent = saved.shapes[0][self.axis]
        indices = saved.tensors[0].to(grad.device, torch.int64)
        # An index that led nowhere gave zeros, so its gradient goes to a slice that is dropped.
        is_bad = (indices < -extent) | (indices >= extent)
        if self.ignore_index is not None:
            is_bad = is_bad | (indices == self.ignore_index)
        indices = torch.where(is_bad, extent, torch.where(indices < 0, indices + extent, indices))
        terms = _uncast(self, grad, _type_of_sums(saved.dtype))
        sums = _sum_into(terms, self.axis, indices, extent + 1)
        return [sums.narrow(self.axis, 0, extent).to(saved.dtype), None]

    def for_batch(self, size: int) -> Operator:
        return replace(super().for_batch(size), axis=after_batch(self.axis))  # type: ignore[call-arg]

    def batched(self, size: int, axes: Sequence[int | None], *tensors: Tensor) -> Any:
        (source, indices), (source_axis, list_axis) = tensors, axes
        if list_axis is None:
            return self.for_batch(size)(source.movedim(source_axis or 0, 0), indices)
        return self.one_by_one(size, axes, tensors)


# Each format has a whole number of groups in so many bytes.
_WHOLE_GROUPS = 15


@dataclass(frozen=True)
class Unpack(Operator):
    NAME, ARGUMENTS = "unpack", "str format"

    format: Any

    def run(self, *tensors: Tensor) -> Any:
        return self.call_plain(_core.unpack, tensors[0], self.format)

    def result_shape(self, *tensors: Tensor) -> Shape:
        *outer, last = tensors[0].shape
        return [*outer, last * _core.samples_in(_WHOLE_GROUPS, self.format) // _WHOLE_GROUPS]

    def gradients(self, grad: Tensor, saved: Saved) -> Sequence[Tensor | None]:
        return [None]


@dataclass(frozen=True)
class Pack(Unpack):
    NAME = "pack"

    def run(self, *tensors: Tensor) -> Any:
        return self.call_plain(_core.pack, tensors[0], self.format)

    def result_shape(self, *tensors: Tensor) -> Shape:
        *outer, last = tensors[0].shape
        return [*outer, last * _WHOLE_GROUPS // _core.samples_in(_WHOLE_GROUPS, self.format)]


for _kind in Copy, Concatenate, Roll, Pad, Gather, Unpack, Pack:
    register(_kind)
