"""How each GPU library would do one copy of a table, and a reference to check them with."""

from __future__ import annotations

import os
import types
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import torch
from workloads import CopyCase, scale_and_bias

import restride as rs

Tensor = torch.Tensor


@dataclass(frozen=True)
class Job:
    """`launch` queues the copy on the default stream, and returns its result."""

    launch: Callable[[], Any]
    wait: Callable[[Any], object] | None = None  # For a library that has streams of its own.


Library = Callable[[CopyCase, Tensor, Tensor], Job]


def coefficients(case: CopyCase, shape: Sequence[int]) -> tuple[Tensor, ...]:
    """Scale and bias, shaped to broadcast over the result, or nothing."""
    if case.affine_axis is None:
        return ()
    along = [1] * len(shape)
    along[case.affine_axis] = shape[case.affine_axis]
    both = scale_and_bias(shape[case.affine_axis])
    return tuple(torch.tensor(values, device="cuda").reshape(along) for values in both)


def torch_viewer(case: CopyCase) -> Callable[[Tensor], Tensor]:
    """PyTorch has no negative strides, so a reversed axis costs it a `flip`."""
    forwards: list[slice | int] = []
    flips: list[int] = []
    for index, extent in zip(case.slices, case.shape, strict=False):
        if isinstance(index, slice) and (index.step or 1) < 0:
            flips.append(sum(isinstance(earlier, slice) for earlier in forwards))
            steps = range(extent)[index][::-1]
            index = slice(steps.start, steps.stop, steps.step)
        forwards.append(index)
    slices, axes = tuple(forwards), case.axes
    return lambda x: (x[slices].flip(flips) if flips else x[slices]).permute(axes)


def reference(case: CopyCase, source: Tensor) -> Tensor:
    # PyTorch flips few unsigned types.
    signed = getattr(torch, case.dtype.removeprefix("u"))
    values = torch_viewer(case)(source.view(signed)).contiguous().view(source.dtype)
    to = getattr(torch, case.to)
    if case.affine_axis is not None:
        scale, bias = coefficients(case, values.shape)
        values = (values if values.is_complex() else values.float()) * scale + bias
        if not (to.is_floating_point or to.is_complex or to == torch.bool):
            values = values.round().clamp(torch.iinfo(to).min, torch.iinfo(to).max)
    return values.to(to)


def with_restride(case: CopyCase, source: Tensor, out: Tensor) -> Job:
    view: Any = rs.view(source)[case.slices].transpose(case.axes)
    if not case.slices:
        view = source.permute(case.axes)
    if case.affine_axis is None:
        return Job(lambda: rs.copy(view, out))
    scale, bias = scale_and_bias(out.shape[case.affine_axis])
    return Job(lambda: rs.copy(view, out, scale=scale, bias=bias, channel_axis=case.affine_axis))


def torch_copier(case: CopyCase, out: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
    view, affine = torch_viewer(case), coefficients(case, out.shape)

    def copy(source: Tensor, out: Tensor) -> Tensor:
        values = view(source)
        return out.copy_(torch.addcmul(affine[1], values, affine[0]) if affine else values)

    return copy


def with_torch(case: CopyCase, source: Tensor, out: Tensor) -> Job:
    if not case.slices and case.affine_axis is None:
        view = source.permute(case.axes)
        return Job(lambda: out.copy_(view))
    copy = torch_copier(case, out)
    return Job(lambda: copy(source, out))


def with_torch_compile(case: CopyCase, source: Tensor, out: Tensor) -> Job:
    copy = torch_copier(case, out)
    # Compiled code is cached with its code object, and after a few shapes PyTorch gives up on one.
    code = copy.__code__.replace(co_name=f"copy_{case.name}")
    fresh = types.FunctionType(code, copy.__globals__, closure=copy.__closure__)
    compiled = torch.compile(fresh, dynamic=False, fullgraph=True)
    return Job(lambda: compiled(source, out))


def with_cupy(case: CopyCase, source: Tensor, out: Tensor) -> Job:
    import cupy

    view, result = cupy.from_dlpack(source)[case.slices].transpose(case.axes), cupy.from_dlpack(out)
    affine = [cupy.from_dlpack(values) for values in coefficients(case, out.shape)]

    def launch() -> Tensor:
        cupy.copyto(result, view * affine[0] + affine[1] if affine else view, casting="unsafe")
        return out

    return Job(launch)


class Jax:
    """It allocates its result. Every case is compiled before any is timed."""

    def __init__(self, cases: Sequence[CopyCase]) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        import jax

        jax.config.update("jax_enable_x64", True)
        jax.devices("gpu")
        self._jax = jax
        # One at a time, because XLA times candidates as it compiles. A future keeps any failure.
        with ThreadPoolExecutor(1) as pool:
            self._compiled = {id(case): pool.submit(self._compile, case) for case in cases}

    def _compile(self, case: CopyCase) -> Any:
        jnp = self._jax.numpy

        def copy(source: Any) -> Any:
            values = source[case.slices].transpose(case.axes)
            if case.affine_axis is not None:
                along = [1] * values.ndim
                along[case.affine_axis] = values.shape[case.affine_axis]
                both = scale_and_bias(values.shape[case.affine_axis])
                scale, bias = (jnp.array(numbers, "float32").reshape(along) for numbers in both)
                values = values * scale + bias
            return values.astype(case.to)

        source = self._jax.ShapeDtypeStruct(case.shape, jnp.dtype(case.dtype))
        return self._jax.jit(copy).lower(source).compile()

    def __call__(self, case: CopyCase, source: Tensor, out: Tensor) -> Job:
        compiled, array = self._compiled[id(case)].result(), self._jax.dlpack.from_dlpack(source)
        return Job(lambda: compiled(array), self._jax.block_until_ready)


LIBRARIES: dict[str, Callable[[Sequence[CopyCase]], Library]] = {
    "restride": lambda _: with_restride,
    "torch": lambda _: with_torch,
    "torch.compile": lambda _: with_torch_compile,
    "cupy": lambda _: with_cupy,
    "jax": Jax,
}
