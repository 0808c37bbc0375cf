"""The plain functions, for tensors that autograd, a transform or a tracer is following.

The extension module calls these, having read the options. Any extent may be a symbol.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._errors import GradientError, RangeError
from .._libraries import library_of
from .blocks import Dequantize, Quantize, QuantizeWith
from .frames import resize as _resize  # noqa: F401
from .operators import Concatenate, Copy, Gather, Pad, Roll

Cast = tuple[torch.dtype | None, list[float], list[float], int | None, str]

_PLAIN: Cast = None, [], [], None, "nearest"
_TORCH: Any = library_of(Tensor)


def _listed(values: Any) -> list[Any]:
    if hasattr(values, "tolist"):
        values = values.tolist()
    return list(values) if isinstance(values, (list, tuple, range)) else [values]


def _integers(values: Any) -> list[Any]:
    return [x if isinstance(x, torch.SymInt) else operator.index(x) for x in _listed(values)]


def _check_axis(name: str, axis: int, rank: int) -> None:
    if not -rank <= axis < rank:
        raise RangeError(f"{name}: axis {axis} is out of range for rank {rank}")


def _copy(cast: Cast, source: Tensor) -> Tensor:
    return Copy(*cast)(source)


def _concatenate(cast: Cast, sources: Sequence[Tensor], axis: int) -> Tensor:
    _check_axis("concatenate", axis, sources[0].dim())
    return Concatenate(*cast, axis)(*sources)


def _stack(cast: Cast, sources: Sequence[Tensor], axis: int) -> Tensor:
    _check_axis("stack", axis, sources[0].dim() + 1)
    return Concatenate(*cast, axis)(*(source.unsqueeze(axis) for source in sources))


def _then_cast(cast: Cast, move: Callable[[Cast], Tensor]) -> Tensor:
    """For a move whose axes are not the result's."""
    return move(cast) if cast[3] is None else _copy(cast, move(_PLAIN))


def _roll(cast: Cast, source: Tensor, shift: Any, axis: Any) -> Tensor:
    shifts = _integers(shift)
    if axis is None:
        flat = source.reshape(-1)
        return _then_cast(cast, lambda now: Roll(*now, [sum(shifts)], [0])(flat).view(source.shape))
    axes = _integers(axis)
    for each in axes:
        _check_axis("roll", each, source.dim())
    if len(shifts) == 1:
        shifts *= len(axes)
    elif len(axes) == 1:
        axes *= len(shifts)
    return Roll(*cast, shifts, axes)(source)


def _pad(cast: Cast, source: Tensor, shape: Any, before: Any, mode: str, value: Any) -> Tensor:
    for each in value if isinstance(value, (list, tuple)) else [value]:
        if isinstance(each, Tensor):
            _TORCH.refuse_if_differentiated(each, "pad: value ")
    first = [0] * source.dim() if before is None else _integers(before)
    values = None if value is None else [_listed(each)[0] for each in _listed(value)]
    if values and {type(each) for each in values} == {int, float}:
        values = [float(each) for each in values]  # An exported list has one type.
    return Pad(*cast, _integers(shape), first, mode, values)(source)


def _gather(cast: Cast, arrays: tuple[Tensor, Any], axis: int, non_blocking: bool) -> Tensor:
    source, indices = arrays
    _check_axis("gather", axis, source.dim())
    if not isinstance(indices, Tensor):
        indices = source.new_tensor(_integers(indices), dtype=torch.int64, device="cpu")
    return Gather(*cast, axis, non_blocking or _TORCH.is_traced())(source, indices)


def _rearrange(
    cast: Cast, source: Tensor, pattern: str, lengths: dict[str, Any], channel_name: str | None
) -> Tensor:
    given = {name: _integers(length)[0] for name, length in lengths.items()}
    # Each length's place among the parts is found by giving its number instead.
    numbers = {name: number for number, name in enumerate(given)}
    left, right, found, named = _core.read_pattern(pattern, source.dim(), numbers, channel_name)
    parts = [list(given.values())[number] if number >= 0 else None for number in found]
    extents: list[Any] = list(parts)
    for axis, own in enumerate(left):
        known = math.prod(extents[part] for part in own if parts[part] is not None)
        for part in own:
            if parts[part] is None:
                extents[part] = source.shape[axis] // known if known != 0 else 0
        if math.prod(extents[part] for part in own) != source.shape[axis]:
            nothing = _core.allocate(1, "uint8", _core.Stream.default("cpu"), False, False)
            _core.rearrange(nothing.broadcast_to(source.shape), pattern, **given)  # It explains.
    order = [part for own in left for part in own]
    split = source.reshape([extents[part] for part in order])
    arranged = split.permute([order.index(part) for part in range(len(order))])
    shape = [math.prod(extents[part] for part in own) for own in right]

    dtype, scale, bias, axis_of_result, rounding = cast
    if axis_of_result is not None:
        _check_axis("rearrange", axis_of_result, len(right))
        if len(right[axis_of_result]) != 1:
            return _then_cast(cast, lambda now: _copy(now, arranged).view(shape))
        (named,) = right[axis_of_result]
    return _copy((dtype, scale, bias, named, rounding), arranged).view(shape)


def _dequantize(cast: Cast, arrays: tuple[Tensor, Tensor], block: Any) -> Tensor:
    return Dequantize(cast[0], _integers(block))(*arrays)


def _quantize(
    cast: Cast, arrays: tuple[Tensor, ...], block: Any, rule: str, scale_dtype: Any, are_given: bool
) -> tuple[Tensor, Tensor]:
    """After the source come any given scales, or `scales_out`."""
    source, *scales = arrays
    if are_given:
        return QuantizeWith(cast[0], _integers(block))(*arrays), scales[0]
    scale_dtype = None if scale_dtype is None else getattr(torch, scale_dtype)
    for out in scales:
        scale_dtype = _type_for_out("quantize", out, scale_dtype, [source])
    how = Quantize(cast[0], _integers(block), rule, scale_dtype or torch.float32)
    narrow, computed = how(source)
    return narrow, _write("quantize", computed, scales[0]) if scales else computed


def _type_for_out(name: str, out: Tensor, dtype: Any, sources: Sequence[Tensor]) -> torch.dtype:
    if any(map(_TORCH.is_differentiated, [*sources, out])):
        raise GradientError(
            f"{name}: out= does not support automatic differentiation, but a tensor requires a "
            "gradient or has a tangent; leave out= away, or call it under torch.no_grad()"
        )
    if dtype not in (None, out.dtype):
        raise TypeError(f"{name}: dtype is {dtype}, but out is {out.dtype}")
    return out.dtype


def _write(name: str, result: Tensor, out: Tensor) -> Tensor:
    if result.shape != out.shape:
        raise ValueError(f"{name}: the result has shape {result.shape}, but out has {out.shape}")
    return Tensor.copy_(out, result)


def call(
    name: str,
    arrays: Any,
    own: tuple[Any, ...],
    out: Any,
    device: Any,
    non_blocking: bool,
    *,
    dtype: Any,
    scale: list[float] | None,
    bias: list[float] | None,
    channel_axis: int | None,
    rounding: str,
) -> Any:
    sources = (
        list(arrays[:1] if name == "gather" else arrays) if isinstance(arrays, tuple) else [arrays]
    )
    for array in *sources, *([] if out is None else [out]):
        if not isinstance(array, Tensor):
            raise TypeError(
                f"{name}: autograd or a tracer is following a tensor, and cannot follow the "
                f"{type(array).__name__} beside it"
            )
    dtype = getattr(torch, dtype) if isinstance(dtype, str) else dtype
    if out is not None:
        dtype = _type_for_out(name, out, dtype, sources)
        own = (out.shape, *own[1:]) if name == "pad" else own
    if name == "gather":
        own = (*own, non_blocking)
    cast = dtype, scale or [], bias or [], channel_axis, rounding
    result = globals()[f"_{name}"](cast, arrays, *own)
    if out is None:
        return result if device is None else result.to(device)
    if isinstance(result, tuple):
        return _write(name, result[0], out), *result[1:]
    return _write(name, result, out)
