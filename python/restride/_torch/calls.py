"""What makes a PyTorch operator: its schema, its stand-in for tracers, gradients and batches."""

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


@dataclasses.dataclass
class Saved:
    """All that a gradient needs of the inputs."""

    shapes: list[Shape]
    dtype: torch.dtype
    tensors: Sequence[Tensor] = ()


@dataclasses.dataclass(frozen=True)
class Call(abc.ABC):
    """One call, without its tensors. A subclass has its other arguments as fields."""

    NAME: ClassVar[str]
    TENSORS: ClassVar[str] = "Tensor source"
    OPTIONS: ClassVar[str] = ""
    ARGUMENTS: ClassVar[str] = ""
    RESULTS: ClassVar[str] = "Tensor"

    @abc.abstractmethod
    def run(self, *tensors: Tensor) -> Any: ...

    @abc.abstractmethod
    def stand_in(self, *tensors: Tensor) -> Any:
        """Results with no values."""

    def to_save(self, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
        return ()

    @abc.abstractmethod
    def gradients(self, grad: Tensor, saved: Saved) -> Sequence[Tensor | None]: ...

    @abc.abstractmethod
    def tangent(self, tangents: Sequence[Tensor], saved: Saved) -> Tensor: ...

    @abc.abstractmethod
    def for_batch(self, size: int) -> Call: ...

    def batched(self, size: int, axes: Sequence[int | None], *tensors: Tensor) -> Any:
        """The results for a whole batch, whose axis comes first."""
        whole = [
            x.expand(size, *x.shape) if axis is None else x.movedim(axis, 0)
            for x, axis in zip(tensors, axes, strict=True)
        ]
        return self.for_batch(size)(*whole)

    def __call__(self, *tensors: Tensor) -> Any:
        # torch.func sees a gradient's formula only from outside the dispatcher.
        if torch._C._are_functorch_transforms_active():
            return _Differentiated.apply(self, *tensors)
        return self.dispatch(*tensors)

    def dispatch(self, *tensors: Tensor) -> Any:
        given = [list(tensors)] if "[]" in self.TENSORS else tensors
        return getattr(torch.ops.restride, self.NAME).default(*given, *vars(self).values())


class _Differentiated(torch.autograd.Function):
    @staticmethod
    def forward(call: Call, *tensors: Tensor) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return call.dispatch(*tensors)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.call, *tensors = inputs
        ctx.inputs = Saved([x.shape for x in tensors], tensors[0].dtype)
        last = output if isinstance(output, Tensor) else output[-1]
        ctx.has_tangent = last.is_floating_point() or last.is_complex()
        ctx.save_for_backward(*ctx.call.to_save(tensors))
        ctx.save_for_forward(*ctx.call.to_save(tensors))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        saved = dataclasses.replace(ctx.inputs, tensors=ctx.saved_tensors)
        return None, *ctx.call.gradients(grads[0], saved)

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor | None:
        saved = dataclasses.replace(ctx.inputs, tensors=ctx.saved_tensors)
        return ctx.call.tangent(tangents[1:], saved) if ctx.has_tangent else None

    @staticmethod
    def vmap(info: Any, axes: Any, call: Call, *tensors: Tensor) -> tuple[Any, int]:
        return call.batched(info.batch_size, axes[1:], *tensors), 0


def register(kind: type[Call]) -> None:
    count = kind.TENSORS.count("Tensor")

    def split(arguments: Sequence[Any]) -> tuple[Call, Sequence[Any]]:
        return kind(*arguments[count:]), arguments[0] if "[]" in kind.TENSORS else arguments[:count]

    def run(*arguments: Any) -> Any:
        call, tensors = split(arguments)
        return call.run(*tensors)

    def run_fake(*arguments: Any) -> Any:
        call, tensors = split(arguments)
        return call.stand_in(*tensors)

    def run_under_autograd(*arguments: Any) -> Any:
        call, tensors = split(arguments)
        needs_gradient = torch.is_grad_enabled() and any(x.requires_grad for x in tensors)
        if needs_gradient or torch.autograd.forward_ad._current_level >= 0:
            return _Differentiated.apply(call, *tensors)
        return _Differentiated.forward(call, *tensors)

    def run_batched(info: Any, axes: Sequence[Any], *arguments: Any) -> tuple[Tensor, int]:
        call, tensors = split(arguments)
        return call.batched(
            info.batch_size, axes[0] if "[]" in kind.TENSORS else axes[:count], *tensors
        ), 0

    parameters = ", ".join(filter(None, [kind.TENSORS, kind.OPTIONS, kind.ARGUMENTS]))
    _LIBRARY.define(
        f"{kind.NAME}({parameters}) -> {kind.RESULTS}", tags=[torch.Tag.pt2_compliant_tag]
    )
    _LIBRARY.impl(kind.NAME, run, "CompositeExplicitAutograd")
    _LIBRARY.impl(kind.NAME, run_under_autograd, "Autograd")
    torch.library.register_fake(f"restride::{kind.NAME}", run_fake, lib=_LIBRARY)
    torch.library.register_vmap(f"restride::{kind.NAME}", run_batched, lib=_LIBRARY)
