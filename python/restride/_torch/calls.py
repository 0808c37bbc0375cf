"""What makes a PyTorch operator: its schema, its stand-in for tracers, gradients and batches."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from .adapter import Torch

Shape = Sequence[int]

TORCH = Torch()
_LIBRARY = torch.library.Library("restride", "DEF")


def after_batch(axis: int) -> int:
    """The same axis, once a batch's has been put first."""
    return axis + 1 if axis >= 0 else axis


@dataclasses.dataclass
class Saved:
    """All that a gradient needs of the inputs."""

    shapes: list[Shape]
    dtypes: list[torch.dtype]
    tensors: Sequence[Tensor] = ()

    @staticmethod
    def of(inputs: Sequence[Tensor]) -> Saved:
        return Saved([x.shape for x in inputs], [x.dtype for x in inputs])

    @property
    def dtype(self) -> torch.dtype:
        return self.dtypes[0]


@dataclasses.dataclass(frozen=True)
class Call(abc.ABC):
    """One call, without the tensors that it copies. Its fields are the schema's other arguments.

    Users store exported programs, so a schema only grows: by `ADDED` arguments that have defaults.
    """

    NAME: ClassVar[str]
    TENSORS: ClassVar[str] = "Tensor source"
    OPTIONS: ClassVar[str] = ""
    ARGUMENTS: ClassVar[str] = ""
    ADDED: ClassVar[str] = ""
    RESULTS: ClassVar[str] = "Tensor"
    TAGS: ClassVar[tuple[Any, ...]] = ()

    # Set by `register`.
    operator: ClassVar[Any]
    field_names: ClassVar[list[str]]
    is_functional: ClassVar[bool] = False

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

    def constants(self) -> dict[str, Tensor]:
        """The fields that are tensors, such as a scale. They have no gradient."""
        fields = vars(self).items()
        return {name: x for name, x in fields if x is not None and isinstance(x, Tensor)}

    def batched(self, size: int, axes: Sequence[int | None], *tensors: Tensor) -> Any:
        """The results for a whole batch, whose axis comes first."""
        whole = [
            x.expand(size, *x.shape) if axis is None else x.movedim(axis, 0)
            for x, axis in zip(tensors, axes, strict=True)
        ]
        return self.for_batch(size)(*whole)

    def one_by_one(
        self,
        size: int,
        axes: Sequence[int | None],
        tensors: Sequence[Tensor],
        field_axes: Mapping[str, int] | None = None,
    ) -> Any:
        """The same, by a call for each member. `field_axes` are those of batched constants."""

        def member(i: int) -> Any:
            own = {
                name: getattr(self, name).select(axis, i)
                for name, axis in (field_axes or {}).items()
            }
            parts = [
                x if axis is None else x.select(axis, i)
                for x, axis in zip(tensors, axes, strict=True)
            ]
            return dataclasses.replace(self, **own)(*parts)

        members = [member(i) for i in range(size)]
        if isinstance(members[0], Tensor):
            return torch.stack(members)
        return tuple(map(torch.stack, zip(*members, strict=True)))

    def __call__(self, *tensors: Tensor) -> Any:
        """The dispatcher would cost more than a small copy, and only a tracer needs it."""
        if self.is_functional and TORCH.is_eager(tensors) and not self.constants():
            needs_gradient = torch.is_grad_enabled() and any(x.requires_grad for x in tensors)
            return _Eager.apply(self, None, *tensors) if needs_gradient else self.run(*tensors)
        return self.dispatch(*tensors)

    def dispatch(self, *tensors: Tensor) -> Any:
        given = [list(tensors)] if "[]" in self.TENSORS else tensors
        return self.operator(*given, *(getattr(self, name) for name in self.field_names))


def _below_autograd(call: Call, tensors: Sequence[Tensor]) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return call.dispatch(*tensors)


class _Differentiated(torch.autograd.function._SingleLevelFunction):
    """It sits in the dispatcher, as PyTorch's own formulas do, so each transform calls it."""

    @staticmethod
    def forward(call: Call, modes: tuple[bool, bool], *tensors: Tensor) -> Any:
        if not torch._C._are_functorch_transforms_active():
            return _below_autograd(call, tensors)
        # The transforms that are further out need the modes that a function's `forward` turns off.
        with torch.set_grad_enabled(modes[0]), forward_ad._set_fwd_grad_enabled(modes[1]):
            return _below_autograd(call, tensors)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.call, _, *tensors = inputs
        ctx.inputs = Saved.of(tensors)
        last = output if isinstance(output, Tensor) else output[-1]
        ctx.has_tangent = last.is_floating_point() or last.is_complex()
        needed = [*ctx.call.constants().values(), *ctx.call.to_save(tensors)]
        ctx.save_for_backward(*needed)
        ctx.save_for_forward(*needed)

    @staticmethod
    def _restore(ctx: Any) -> tuple[Call, Saved]:
        names, tensors = ctx.call.constants(), ctx.saved_tensors
        call = dataclasses.replace(ctx.call, **dict(zip(names, tensors, strict=False)))
        return call, dataclasses.replace(ctx.inputs, tensors=tensors[len(names) :])

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        call, saved = _Differentiated._restore(ctx)
        return None, None, *call.gradients(grads[0], saved)

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor | None:
        call, saved = _Differentiated._restore(ctx)
        return call.tangent(tangents[2:], saved) if ctx.has_tangent else None


class _Eager(torch.autograd.function._SingleLevelFunction):
    """The same for a call with no constants, which only reverse mode follows."""

    @staticmethod
    def forward(ctx: Any, call: Call, _: None, *tensors: Tensor) -> Any:
        ctx.call, ctx.inputs = call, Saved.of(tensors)
        ctx.save_for_backward(*call.to_save(tensors))
        return call.run(*tensors)

    backward = staticmethod(_Differentiated.backward)


def define(kind: type[Call], run: Callable[..., Any], run_fake: Callable[..., Any]) -> None:
    parameters = ", ".join(filter(None, [kind.TENSORS, kind.OPTIONS, kind.ARGUMENTS, kind.ADDED]))
    tags = [torch.Tag.pt2_compliant_tag, *kind.TAGS]
    _LIBRARY.define(f"{kind.NAME}({parameters}) -> {kind.RESULTS}", tags=tags)
    kind.operator = getattr(torch.ops.restride, kind.NAME).default
    fields = kind.operator._schema.arguments[kind.TENSORS.count("Tensor") :]
    kind.field_names = [argument.name for argument in fields]
    _LIBRARY.impl(kind.NAME, run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"restride::{kind.NAME}", run_fake, lib=_LIBRARY)


def register(kind: type[Call]) -> None:
    count = kind.TENSORS.count("Tensor")

    def tensors_in(arguments: Sequence[Any]) -> Sequence[Any]:
        return arguments[0] if "[]" in kind.TENSORS else arguments[:count]

    def fields_in(arguments: Sequence[Any]) -> dict[str, Any]:
        """The dispatcher drops the last ones where they have their defaults."""
        return dict(zip(kind.field_names, arguments[count:], strict=False))

    def run(*arguments: Any) -> Any:
        return kind(**fields_in(arguments)).run(*tensors_in(arguments))

    def run_fake(*arguments: Any) -> Any:
        return kind(**fields_in(arguments)).stand_in(*tensors_in(arguments))

    def run_under_autograd(*arguments: Any) -> Any:
        call, tensors = kind(**fields_in(arguments)), tensors_in(arguments)
        for name, constant in call.constants().items():
            TORCH.refuse_if_differentiated(
                constant, f"{kind.NAME}: {name.removesuffix('_values')} "
            )
        if not any(map(TORCH.is_differentiated, tensors)):
            return _below_autograd(call, tensors)
        modes = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
        with enable_single_level_autograd_function():
            return _Differentiated.apply(call, modes, *tensors)

    def run_batched(info: Any, axes: Sequence[Any], *arguments: Any) -> tuple[Tensor, int]:
        call, tensors = kind(**fields_in(arguments)), tensors_in(arguments)
        own = {name: axis for name, axis in fields_in(axes).items() if isinstance(axis, int)}
        if own:
            return call.one_by_one(info.batch_size, tensors_in(axes), tensors, own), 0
        return call.batched(info.batch_size, tensors_in(axes), *tensors), 0

    define(kind, run, run_fake)
    kind.is_functional = True
    _LIBRARY.impl(kind.NAME, run_under_autograd, "Autograd")
    torch.library.register_vmap(f"restride::{kind.NAME}", run_batched, lib=_LIBRARY)
