"""What the operators share that map a copy's elements, scale them and cast them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .calls import Call, Saved, Shape, after_batch


@dataclasses.dataclass(frozen=True)
class Operator(Call):
    OPTIONS = "ScalarType? dtype, float[] scale, float[] bias, int? channel_axis, str rounding"
    # If any of these is set, `scale` and `bias` are as they were given, and not yet folded.
    ADDED = (
        "float[]? mean=None, float[]? std=None, Tensor? scale_values=None, "
        "Tensor? bias_values=None, Tensor? mean_values=None, Tensor? std_values=None"
    )

    dtype: torch.dtype | None
    scale: Sequence[float]
    bias: Sequence[float]
    channel_axis: int | None
    rounding: str
    _: dataclasses.KW_ONLY
    mean: Sequence[float] | None = None
    std: Sequence[float] | None = None
    scale_values: Tensor | None = None
    bias_values: Tensor | None = None
    mean_values: Tensor | None = None
    std_values: Tensor | None = None

    def result_shape(self, *tensors: Tensor) -> Shape:
        return tensors[0].shape

    def stand_in(self, *tensors: Tensor) -> Tensor:
        return tensors[0].new_empty(self.result_shape(*tensors), dtype=self.dtype)

    def to_save(self, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
        """Any indices."""
        return [] if "[]" in self.TENSORS else tensors[1:]

    def without_constants(self) -> Operator:
        """The linear part, which tangents go through."""
        return dataclasses.replace(self, bias=[], mean=None, bias_values=None, mean_values=None)

    def tangent(self, tangents: Sequence[Tensor], saved: Saved) -> Tensor:
        sources = tangents[: len(tangents) - len(saved.tensors)]
        return self.without_constants()(*sources, *saved.tensors)

    def for_batch(self, size: int) -> Operator:
        axis = self.channel_axis
        return dataclasses.replace(self, channel_axis=None if axis is None else after_batch(axis))

    def cast(self) -> dict[str, Any]:
        """The fields that every operator has."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(Operator)}

    def is_in_graph(self) -> bool:
        """An eager call has read its constants already."""
        return bool(self.constants())

    def call_plain(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """With this call's type, scales and rounding."""
        for name in "scale", "bias", "mean", "std":
            values = getattr(self, f"{name}_values")
            keywords[name] = getattr(self, name) or None if values is None else values
        keywords.update(dtype=self.dtype, channel_axis=self.channel_axis, rounding=self.rounding)
        if self.is_in_graph():
            return _core.call_in_compiled_graph(function, *arguments, **keywords)
        return function(*arguments, **keywords)
