"""What the operators share that map a copy's elements, scale them and cast them."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .calls import Call, Saved, Shape, after_batch


@dataclasses.dataclass(frozen=True)
class Operator(Call):
    OPTIONS = "ScalarType? dtype, float[] scale, float[] bias, int? channel_axis, str rounding"

    dtype: torch.dtype | None
    scale: Sequence[float]
    bias: Sequence[float]
    channel_axis: int | None
    rounding: str

    def result_shape(self, *tensors: Tensor) -> Shape:
        return tensors[0].shape

    def stand_in(self, *tensors: Tensor) -> Tensor:
        return tensors[0].new_empty(self.result_shape(*tensors), dtype=self.dtype)

    def to_save(self, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
        """Any indices."""
        return [] if "[]" in self.TENSORS else tensors[1:]

    def without_constants(self) -> Operator:
        """The linear part, which tangents go through."""
        return dataclasses.replace(self, bias=[])

    def tangent(self, tangents: Sequence[Tensor], saved: Saved) -> Tensor:
        sources = tangents[: len(tangents) - len(saved.tensors)]
        return self.without_constants()(*sources, *saved.tensors)

    def for_batch(self, size: int) -> Operator:
        axis = self.channel_axis
        return dataclasses.replace(self, channel_axis=None if axis is None else after_batch(axis))

    def options(self) -> dict[str, Any]:
        """As the plain functions take them."""
        return dict(
            dtype=self.dtype,
            scale=self.scale or None,
            bias=self.bias or None,
            channel_axis=self.channel_axis,
            rounding=self.rounding,
        )
