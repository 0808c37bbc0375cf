"""restride on each chunk of a Dask array. It needs the extra: pip install 'restride[dask]'."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

try:
    import dask.array as da
    from dask.delayed import delayed
except ImportError as missing:
    raise ImportError("restride.dask needs Dask. Run: pip install 'restride[dask]'") from missing
import numpy as np

from . import _statistics
from ._core import copy, view
from ._statistics import Statistics

__all__ = ["stats", "transpose"]

_MERGED_AT_ONCE = 8


def _require_dask_array(operation: str, array: Any) -> None:
    if not isinstance(array, da.Array):
        raise TypeError(f"{operation}: the source must be a Dask array, not {type(array).__name__}")


def _chunk_stats(chunk: Any, **options: Any) -> Statistics:
    result = _statistics.stats(chunk, **options)
    result._summary()  # Waits, so that the task's time and memory are what the scheduler sees.
    return result


def _merge(*parts: Statistics) -> Statistics:
    return functools.reduce(Statistics.merge, parts)


def _merge_tree(parts: list[Any]) -> Any:
    while len(parts) > 1:
        starts = range(0, len(parts), _MERGED_AT_ONCE)
        parts = [delayed(_merge, pure=True)(*parts[i : i + _MERGED_AT_ONCE]) for i in starts]
    return parts[0]


def stats(
    source: da.Array,
    axis: int | Sequence[int] | None = None,
    *,
    ddof: int = 0,
    skip_nan: bool = False,
    no_data: float | None = None,
    keepdims: bool = False,
    device: str | None = None,
) -> Any:
    """`restride.stats` of a Dask array, as a `Delayed` whose `compute()` gives the `Statistics`.

    Each chunk is read once where it lies, or on its worker's `device`. Only sums travel. It raises
    at once as `restride.stats` does, and `TypeError` for any other array.
    """
    _require_dask_array("stats", source)
    options: dict[str, Any] = dict(axis=axis, ddof=ddof, skip_nan=skip_nan, no_data=no_data)
    # Bad arguments are refused now, and not later on a worker.
    _statistics.stats(np.zeros((1,) * source.ndim, source.dtype), **options)
    listed = range(source.ndim) if axis is None else np.atleast_1d(axis).tolist()
    reduced = sorted(int(i) % source.ndim for i in listed)
    if keepdims:
        # A new axis goes before each reduced one, and is kept.
        source = source[
            tuple(k for i in range(source.ndim) for k in [None] * (i in reduced) + [slice(None)])
        ]
        options["axis"] = reduced = [i + 1 + before for before, i in enumerate(reduced)]
    kept = [i for i in range(source.ndim) if i not in reduced]

    grid = tuple(source.numblocks[i] for i in kept)
    chunks = source.to_delayed().transpose(kept + reduced).reshape(int(np.prod(grid)), -1)
    read = delayed(_chunk_stats, pure=True)
    blocks = [_merge_tree([read(c, device=device, **options) for c in row]) for row in chunks]
    return (
        blocks[0]
        if len(blocks) == 1
        else delayed(_statistics.side_by_side, pure=True)(grid, *blocks)
    )


_VALUES = "scale", "bias", "mean", "std"


def _relay(
    chunk: Any, *values: Any, axes: tuple[int, ...], to: Any, options: dict[str, Any]
) -> Any:
    # A chunk with no channels has no values either.
    given = {name: each for name, each in zip(_VALUES, values, strict=True) if np.size(each) > 0}
    return copy(chunk.transpose(axes), dtype=to, **given, **options)


def transpose(
    source: da.Array,
    axes: Sequence[int] | None = None,
    *,
    dtype: Any = None,
    device: Any = None,
    scale: Any = None,
    bias: Any = None,
    mean: Any = None,
    std: Any = None,
    channel_axis: int | None = None,
    rounding: str = "nearest",
) -> da.Array:
    """`source.transpose(axes)`, with every chunk dense. Other arguments and errors are `copy`'s."""
    _require_dask_array("transpose", source)
    rank = source.ndim
    order = tuple(reversed(range(rank))) if axes is None else tuple(map(operator.index, axes))
    view(np.zeros((1,) * rank)).transpose(order)  # It refuses bad axes.
    order = tuple(i % rank for i in order)

    # Bad arguments are refused now, and not later on a worker.
    options: dict[str, Any] = {"channel_axis": channel_axis, "rounding": rounding}
    given = dict(zip(_VALUES, (scale, bias, mean, std), strict=True))
    shape, along = [1] * rank, None
    by_channel = any(np.size(values) > 1 for values in given.values())
    if by_channel and channel_axis is not None and -rank <= channel_axis < rank:
        along = order[channel_axis]
        if np.isnan(source.shape[along]):
            raise ValueError("transpose: the chunks of channel_axis have unknown sizes")
        shape[channel_axis] = source.shape[along]
    sample = np.broadcast_to(np.zeros((), source.dtype), shape)
    result_type = copy(sample, dtype=dtype, **given, **options).dtype

    inputs: list[Any] = [source, tuple(range(rank))]
    for values in given.values():
        if np.size(values) > 1:
            inputs += [da.from_array(np.asarray(values, float), (source.chunks[along],)), (along,)]
        else:
            inputs += [values, None]
    result: da.Array = da.blockwise(
        _relay,
        order,
        *inputs,
        token="restride-transpose",
        align_arrays=False,
        meta=da.utils.meta_from_array(source, dtype=result_type),
        axes=order,
        to=result_type,
        options=options | {"device": device},
    )
    return result
