"""The operators behind `quantize` and `dequantize`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NoReturn

import torch
from torch import Tensor

from .. import _core
from .._errors import GradientError
from .calls import Call, Saved, Shape, after_batch, register


@dataclass(frozen=True)
class _InBlocks(Call):
    OPTIONS = "ScalarType dtype, SymInt[] block"
    ADDED = "str? stored=None, int pack_axis=-1, Tensor? zeros=None, Tensor? tensor_scale=None"

    dtype: torch.dtype
    block: Sequence[int]
    _: KW_ONLY
    stored: Any = None
    pack_axis: int = -1
    zeros: Tensor | None = None
    tensor_scale: Tensor | None = None

    def elements_in(self, word: torch.dtype) -> int:
        return 2 * word.itemsize if self.stored or word == torch.float4_e2m1fn_x2 else 1

    def stand_in(self, *tensors: Tensor) -> Any:
        shape = list(tensors[0].shape)
        if (count := self.elements_in(self.dtype)) > 1:
            shape[self.pack_axis] //= count
        return tensors[0].new_empty(shape, dtype=self.dtype)

    def for_batch(self, size: int) -> Call:
        zeros = self.zeros
        if zeros is not None and zeros.numel() != 1:
            zeros = zeros.expand(size, *zeros.shape)
        axis = after_batch(self.pack_axis)
        return replace(self, block=[1, *self.block], pack_axis=axis, zeros=zeros)

    def blocks_of(self, shape: Shape) -> list[tuple[int, int]]:
        """For each axis, the block's extent and the number of blocks."""
        extents = [
            b if b > 0 else torch.sym_max(n, 1) for n, b in zip(shape, self.block, strict=True)
        ]
        return [(b, (n + b - 1) // b) for n, b in zip(shape, extents, strict=True)]

    def gradients(self, grad: Tensor, saved: Saved) -> Sequence[Tensor | None]:
        self._refuse()

    def tangent(self, tangents: Sequence[Tensor], saved: Saved) -> Tensor:
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise GradientError(
            "quantize: rounding has no gradient; call it under torch.no_grad(), or in an "
            "autograd.Function that says which gradient to use"
        )


@dataclass(frozen=True)
class Quantize(_InBlocks):
    NAME, ARGUMENTS, RESULTS = "quantize", "str rule, ScalarType scale_dtype", "(Tensor, Tensor)"

    rule: Any
    scale_dtype: torch.dtype

    def run(self, *tensors: Tensor) -> Any:
        return _core.quantize(tensors[0], **vars(self))

    def stand_in(self, *tensors: Tensor) -> Any:
        counts = [count for _, count in self.blocks_of(tensors[0].shape)]
        return super().stand_in(*tensors), tensors[0].new_empty(counts, dtype=self.scale_dtype)


@dataclass(frozen=True)
class QuantizeWith(_InBlocks):
    NAME, TENSORS = "quantize_with", "Tensor source, Tensor scales"

    def run(self, *tensors: Tensor) -> Any:
        return _core.quantize(tensors[0], scales=tensors[1], **vars(self))[0]


@dataclass(frozen=True)
class Dequantize(_InBlocks):
    """Its gradients are those of the product, where that does not saturate."""

    NAME, TENSORS = "dequantize", "Tensor source, Tensor scales"

    def run(self, *tensors: Tensor) -> Any:
        return _core.dequantize(*tensors, **vars(self))

    def stand_in(self, *tensors: Tensor) -> Any:
        shape = list(tensors[0].shape)
        if (count := self.elements_in(tensors[0].dtype)) > 1:
            shape[self.pack_axis] *= count
        return tensors[0].new_empty(shape, dtype=self.dtype)

    def to_save(self, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
        return tensors

    def _owners(self, source: Tensor) -> list[Tensor]:
        """For each axis, the block of each index."""
        axes = zip(source.shape, self.blocks_of(source.shape), strict=True)
        return [torch.arange(n, device=source.device) // block for n, (block, _) in axes]

    def _spread(self, scales: Tensor, source: Tensor) -> Tensor:
        scales = scales.float()
        if self.tensor_scale is not None:
            scales = scales * self.tensor_scale.float().reshape(())
        for axis, owners in enumerate(self._owners(source)):
            scales = scales.index_select(axis, owners)
        return scales

    def _unscaled(self, source: Tensor, scales: Tensor) -> Tensor:
        """What the scales multiply."""
        ones = torch.ones_like(scales, dtype=torch.float32)
        unscaled: Tensor = replace(self, dtype=torch.float32)(source, ones)
        return unscaled

    def gradients(self, grad: Tensor, saved: Saved) -> Sequence[Tensor | None]:
        source, scales = saved.tensors
        sums = grad.float() * self._unscaled(source, scales)
        for axis, owners in enumerate(self._owners(grad)):
            shape = [*scales.shape[: axis + 1], *sums.shape[axis + 1 :]]
            sums = sums.new_zeros(shape).index_add(axis, owners, sums)
        of_source = grad.float() * self._spread(scales, source) if source.requires_grad else None
        return [of_source, sums]

    def tangent(self, tangents: Sequence[Tensor], saved: Saved) -> Tensor:
        source, scales = saved.tensors
        unscaled = self._unscaled(source, scales)
        total = unscaled * replace(self, tensor_scale=None)._spread(tangents[1], unscaled)
        if source.is_floating_point() and self.elements_in(source.dtype) == 1:
            total = total + tangents[0].float() * self._spread(scales, source)
        return total.to(self.dtype)


for _kind in Quantize, QuantizeWith, Dequantize:
    register(_kind)
