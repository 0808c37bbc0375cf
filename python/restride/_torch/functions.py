"""The plain functions, for tensors that autograd, a transform or a tracer is following.

The extension module calls these. It has parsed the arguments and checked them against the tensors,
so nothing here is refused that a plain call would take. Any extent may be a symbol.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._errors import GradientError
from .blocks import Dequantize, Quantize, QuantizeWith
from .calls import TORCH
from .frames import resize
from .operators import Concatenate, Copy, Gather, Pack, Pad, Roll, Unpack
from .writes import CopyPages, Scatter

Cast = dict[str, Any]  # The fields of an `Operator`.
Parts = Sequence[Sequence[int]]

_PLAIN: Cast = dict(dtype=None, scale=[], bias=[], channel_axis=None, rounding="nearest")


def _copy(cast: Cast, source: Tensor) -> Tensor:
    return Copy(**cast)(source)


def _concatenate(cast: Cast, sources: Sequence[Tensor], axis: int) -> Tensor:
    return Concatenate(**cast, axis=axis)(*sources)


def _stack(cast: Cast, sources: Sequence[Tensor], axis: int) -> Tensor:
    return _concatenate(cast, [source.unsqueeze(axis) for source in sources], axis)


def _varies(cast: Cast) -> bool:
    """Whether a scale or the like may differ between the elements."""
    return cast["channel_axis"] is not None or any(
        isinstance(value, Tensor) and value.dim() > 0 for value in cast.values()
    )


def _then_cast(cast: Cast, move: Callable[[Cast], Tensor]) -> Tensor:
    """For a move whose axes are not the result's."""
    return _copy(cast, move(_PLAIN)) if _varies(cast) else move(cast)


def _roll(cast: Cast, source: Tensor, shifts: list[int], axes: Sequence[int]) -> Tensor:
    if not axes:
        flat: dict[str, Any] = dict(shifts=[sum(shifts)], axes=[0])
        return _then_cast(
            cast, lambda now: Roll(**now, **flat)(source.reshape(-1)).view(source.shape)
        )
    if len(shifts) == 1:
        shifts = shifts * len(axes)
    return Roll(**cast, shifts=shifts, axes=[*axes] * len(shifts) if len(axes) == 1 else [*axes])(
        source
    )


def _pad(
    cast: Cast,
    source: Tensor,
    shape: list[int],
    before: list[int],
    mode: str,
    numbers: list[Any],
    late: Any,
) -> Tensor:
    # An exported list has one type.
    kind = next((each for each in (complex, float) if each in map(type, numbers)), int)
    if kind is int and not all(-(2**63) <= number < 2**64 for number in numbers):
        kind = float
    return Pad(
        **cast,
        shape=shape,
        before=before or [0] * source.dim(),
        mode=mode,
        value=[*map(kind, numbers)] or None,
        value_values=None if late is None else TORCH.as_array(late, source.device),
    )(source)


def _as_index_tensor(indices: Any, beside: Tensor) -> Tensor:
    if not isinstance(indices, Tensor):
        listed = indices if isinstance(indices, list) else indices.tolist()
        return torch.tensor(listed, dtype=torch.int64, device="cpu")
    # A CUDA graph would keep what the host had read when it was captured.
    return TORCH.as_array(indices, beside.device) if TORCH.is_traced() else indices


def _gather(
    cast: Cast, source: Tensor, indices: Any, axis: int, ignored: int | None, non_blocking: bool
) -> Tensor:
    is_eager = not TORCH.is_traced()
    how = Gather(
        **cast,
        axis=axis,
        non_blocking=non_blocking or not is_eager,
        ignore_index=ignored,
        is_eager=is_eager,
    )
    return how(source, _as_index_tensor(indices, source))


def _scatter(cast: Cast, source: Tensor, out: Tensor, indices: Any, *how: Any) -> None:
    scatter = Scatter(**cast, **_listed_fields(*how))
    scatter(source, _as_index_tensor(indices, out), out)


def _copy_pages(cast: Cast, arrays: Sequence[Tensor], read: Any, written: Any, *how: Any) -> None:
    sources, outs = [*arrays[: len(arrays) // 2]], [*arrays[len(arrays) // 2 :]]
    is_one_pool = all(a is b for a, b in zip(sources, outs, strict=True))
    on_gpu = outs[0] if outs[0].is_cuda else sources[0]
    read, written = _as_index_tensor(read, on_gpu), _as_index_tensor(written, on_gpu)
    CopyPages(**cast, **_listed_fields(*how))([] if is_one_pool else sources, read, outs, written)


def _listed_fields(*how: Any) -> dict[str, Any]:
    names = "axis", "ignore_index", "assume_unique", "non_blocking", "is_traced"
    return dict(zip(names, (*how, TORCH.is_traced()), strict=True))


def _rearrange(
    cast: Cast, source: Tensor, left: Parts, right: Parts, lengths: list[Any], named: int | None
) -> Tensor:
    extents = list(lengths)
    for axis, own in enumerate(left):
        known = math.prod(lengths[part] for part in own if lengths[part] is not None)
        for part in own:
            if lengths[part] is None:
                extents[part] = source.shape[axis] // known
    order = [part for own in left for part in own]
    split = source.reshape([extents[part] for part in order])
    arranged = split.permute([order.index(part) for part in range(len(order))])
    shape = [math.prod(extents[part] for part in own) for own in right]

    if (axis := cast["channel_axis"]) is not None and len(right[axis]) == 1:
        (named,) = right[axis]
    if named is None:
        return _then_cast(cast, lambda now: _copy(now, arranged).view(shape))
    return _copy(cast | dict(channel_axis=named), arranged).view(shape)


def _format_fields(given: dict[str, Any], beside: Tensor) -> dict[str, Any]:
    arrays = [name for name in ("zeros", "tensor_scale") if name in given]
    return given | {name: TORCH.as_array(given[name], beside.device) for name in arrays}


def _dequantize(
    cast: Cast, arrays: tuple[Tensor, Tensor], block: list[int], stored: dict[str, Any]
) -> Tensor:
    return Dequantize(cast["dtype"], block, **_format_fields(stored, arrays[0]))(*arrays)


def _quantize(
    cast: Cast,
    arrays: tuple[Tensor, ...],
    block: list[int],
    rule: str,
    scale_dtype: Any,
    are_given: bool,
    stored: dict[str, Any],
) -> tuple[Tensor, Tensor]:
    """After the source come any given scales, or `scales_out`."""
    source, *scales = arrays
    fields = _format_fields(stored, source)
    if are_given:
        return QuantizeWith(cast["dtype"], block, **fields)(*arrays), scales[0]
    for out in scales:
        scale_dtype = _type_of_out("quantize", out, [source])
    scale_dtype = _as_dtype(scale_dtype or "float32")
    narrow, computed = Quantize(cast["dtype"], block, rule, scale_dtype, **fields)(source)
    return narrow, _write(computed, scales[0]) if scales else computed


def _as_dtype(parsed: Any) -> Any:
    return getattr(torch, parsed) if isinstance(parsed, str) else parsed


def _type_of_out(name: str, out: Tensor, sources: Sequence[Tensor]) -> torch.dtype:
    if any(map(TORCH.is_differentiated, [*sources, out])):
        raise GradientError(
            f"{name}: out= does not support automatic differentiation, but a tensor requires a "
            "gradient or has a tangent; leave out= away, or call it under torch.no_grad()"
        )
    return out.dtype


def _write(result: Tensor, out: Tensor) -> Tensor:
    """The `out` of `resize` may have an axis for its one channel, or lack it."""
    return Tensor.copy_(out, result if result.dim() == out.dim() else result.reshape(out.shape))


_FUNCTIONS: dict[str, Callable[..., Any]] = dict(
    copy=_copy,
    rearrange=_rearrange,
    concatenate=_concatenate,
    stack=_stack,
    roll=_roll,
    pad=_pad,
    gather=_gather,
    quantize=_quantize,
    dequantize=_dequantize,
    resize=resize,
    unpack=lambda cast, source, name: Unpack(**cast, format=name)(source),
    pack=lambda cast, source, name: Pack(**cast, format=name)(source),
)


def call(
    name: str, arrays: Any, own: tuple[Any, ...], out: Any, device: str | None, cast: Cast
) -> Any:
    sources = list(arrays) if isinstance(arrays, tuple) else [arrays]
    refusal = f"{name}: autograd or a tracer is following a tensor, and cannot follow"
    for array in *sources, *([] if out is None else [out]):
        if not isinstance(array, Tensor):
            raise TypeError(f"{refusal} the {type(array).__name__} beside it")
    if device is not None and device.startswith("opencl"):
        raise TypeError(f"{refusal} it to {device}")
    cast.update(dtype=_as_dtype(cast["dtype"]), scale=cast["scale"] or [], bias=cast["bias"] or [])
    for field in cast:
        if field.endswith("_values"):
            cast[field] = TORCH.as_array(cast[field], sources[0].device)
    if name in ("scatter", "copy_pages"):
        constants = [value for value in cast.values() if isinstance(value, Tensor)]
        for tensor in *sources, *([] if out is None else [out]), *constants:
            TORCH.refuse_if_differentiated(tensor, f"{name}: a tensor ")
        _copy_pages(cast, arrays, *own) if out is None else _scatter(cast, arrays, out, *own)
        return out
    if out is not None:
        cast["dtype"] = _type_of_out(name, out, sources)
        own = ([*out.shape], *own[1:]) if name == "pad" else own
    result = _FUNCTIONS[name](cast, arrays, *own)
    if out is None and device is not None:
        return (
            tuple(part.to(device) for part in result)
            if isinstance(result, tuple)
            else result.to(device)
        )
    if out is None:
        return result
    if isinstance(result, tuple):
        return _write(result[0], out), *result[1:]
    return _write(result, out)
