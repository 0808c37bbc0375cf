"""What makes a PyTorch operator of a copy that maps its elements, scales them and casts them."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor

Shape = Sequence[int]

_LIBRARY = torch.library.Library("restride", "DEF")


def after_batch(axis: int) -> int:
    """The same axis, once a batch's has been put first."""
    return axis + 1 if axis >= 0 else axis


@dataclasses.dataclass(frozen=True)
class Operator(abc.ABC):
    """One call, without its tensors. A subclass adds its own arguments as fields."""

    NAME: ClassVar[str]
    TENSORS: ClassVar[str] = "Tensor source"
    ARGUMENTS: ClassVar[str] = ""

    dtype: torch.dtype | None
    scale: Sequence[float]
    bias: Sequence[float]
    channel_axis: int | None
    rounding: str

    @abc.abstractmethod
    def run(self, *tensors: Tensor) -> Any: ...

    def result_shape(self, *tensors: Tensor) -> Shape:
        return tensors[0].shape

    @abc.abstractmethod
    def gradients(self, grad: Tensor, saved: Saved) -> Sequence[Tensor | None]: ...

    def without_constants(self) -> Operator:
        """The linear part, which tangents go through."""
        return dataclasses.replace(self, bias=[])

    def for_batch(self, size: int) -> Operator:
        axis = self.channel_axis
        return dataclasses.replace(self, channel_axis=None if axis is None else after_batch(axis))

    def batched(self, size: int, axes: Sequence[int | None], *tensors: Tensor) -> Tensor:
        """The result for a whole batch, whose axis comes first."""
        whole = [
            x.expand(size, *x.shape) if axis is None else x.movedim(axis, 0)
            for x, axis in zip(tensors, axes, strict=True)
        ]
        return self.for_batch(size)(*whole)

    def options(self) -> dict[str, Any]:
        """As the plain functions take them."""
        return dict(
            dtype=self.dtype,
            scale=self.scale or None,
            bias=self.bias or None,
            channel_axis=self.channel_axis,
            rounding=self.rounding,
        )

    def __call__(self, *tensors: Tensor) -> Tensor:
        # torch.func sees a gradient's formula only from outside the dispatcher.
        if torch._C._are_functorch_transforms_active():
            return _differentiated(self, *tensors)
        return self.dispatch(*tensors)

    def dispatch(self, *tensors: Tensor) -> Tensor:
        given = [list(tensors)] if "[]" in self.TENSORS else tensors
        result: Tensor = getattr(torch.ops.restride, self.NAME).default(
            *given, *vars(self).values()
        )
        return result


@dataclasses.dataclass
class Saved:
    """All that a gradient needs of the inputs."""

    shapes: list[Shape]
    dtype: torch.dtype
    indices: Sequence[Tensor] = ()


class _Differentiated(torch.autograd.Function):
    @staticmethod
    def forward(call: Operator, *tensors: Tensor) -> Tensor:
        with torch._C._AutoDispatchBelowAutograd():
            return call.dispatch(*tensors)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.call, *tensors = inputs
        ctx.inputs = Saved([x.shape for x in tensors], tensors[0].dtype)
        ctx.has_tangent = output.is_floating_point() or output.is_complex()
        indices = [] if "[]" in ctx.call.TENSORS else tensors[1:]
        ctx.save_for_backward(*indices)
        ctx.save_for_forward(*indices)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        saved = dataclasses.replace(ctx.inputs, indices=ctx.saved_tensors)
        return None, *ctx.call.gradients(grads[0], saved)

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor | None:
        indices = ctx.saved_tensors
        sources = tangents[1 : len(tangents) - len(indices)]
        return ctx.call.without_constants()(*sources, *indices) if ctx.has_tangent else None

    @staticmethod
    def vmap(info: Any, axes: Any, call: Operator, *tensors: Tensor) -> tuple[Tensor, int]:
        return call.batched(info.batch_size, axes[1:], *tensors), 0


def _differentiated(call: Operator, *tensors: Tensor) -> Tensor:
    result: Tensor = _Differentiated.apply(call, *tensors)
    return result


def register(kind: type[Operator]) -> None:
    count = kind.TENSORS.count("Tensor")

    def split(arguments: Sequence[Any]) -> tuple[Operator, Sequence[Any]]:
        return kind(*arguments[count:]), arguments[0] if "[]" in kind.TENSORS else arguments[:count]

    def run(*arguments: Any) -> Any:
        call, tensors = split(arguments)
        return call.run(*tensors)

    def run_fake(*arguments: Any) -> Tensor:
        call, tensors = split(arguments)
        result: Tensor = tensors[0].new_empty(call.result_shape(*tensors), dtype=call.dtype)
        return result

    def run_under_autograd(*arguments: Any) -> Tensor:
        call, tensors = split(arguments)
        needs_gradient = torch.is_grad_enabled() and any(x.requires_grad for x in tensors)
        if needs_gradient or torch.autograd.forward_ad._current_level >= 0:
            return _differentiated(call, *tensors)
        return _Differentiated.forward(call, *tensors)

    def run_batched(info: Any, axes: Sequence[Any], *arguments: Any) -> tuple[Tensor, int]:
        call, tensors = split(arguments)
        return call.batched(
            info.batch_size, axes[0] if "[]" in kind.TENSORS else axes[:count], *tensors
        ), 0

    cast = "ScalarType? dtype, float[] scale, float[] bias, int? channel_axis, str rounding"
    parameters = ", ".join(filter(None, [kind.TENSORS, cast, kind.ARGUMENTS]))
    _LIBRARY.define(f"{kind.NAME}({parameters}) -> Tensor", tags=[torch.Tag.pt2_compliant_tag])
    _LIBRARY.impl(kind.NAME, run, "CompositeExplicitAutograd")
    _LIBRARY.impl(kind.NAME, run_under_autograd, "Autograd")
    torch.library.register_fake(f"restride::{kind.NAME}", run_fake, lib=_LIBRARY)
    torch.library.register_vmap(f"restride::{kind.NAME}", run_batched, lib=_LIBRARY)
