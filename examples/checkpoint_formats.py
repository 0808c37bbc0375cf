"""How quantised checkpoints name their arrays, for convert_checkpoint.py.

A reader turns a checkpoint's arrays into wide ones, and a writer turns one wide matrix into the
arrays that stand for it. Both give `Deferred` arrays, so only one matrix is in memory at a time.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import restride as rs

Config = Mapping[str, Any]
FLOAT8 = "float8_e4m3fn", "float8_e5m2"
ACTIVATION_SCALES = re.compile(r"[._](input|activation|[kvq]|kv)_(global_)?scale(_ub)?$")


@dataclass(frozen=True, eq=False)
class Deferred:
    """`rs.save` takes any object with a shape, a type and slicing."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    make: Callable[[], rs.View]

    def __getitem__(self, key: tuple[slice, ...]) -> rs.View:
        return elements_of(self)[key]


Arrays = dict[str, rs.View | Deferred]


class ConversionError(Exception):
    pass


@functools.lru_cache(maxsize=1)
def _made(array: Deferred) -> rs.View:
    try:
        made = array.make()
    except (ValueError, TypeError) as problem:
        raise ConversionError(f"{array.name}: {problem}") from problem
    return made if made.device == "cpu" else rs.copy(made, device="cpu")


def elements_of(array: rs.View | Deferred) -> rs.View:
    return _made(array) if isinstance(array, Deferred) else array


def block_counts(shape: Sequence[int], block: Sequence[int]) -> tuple[int, ...]:
    return tuple(-(-extent // each) for extent, each in zip(shape, block, strict=True))


def as_scales(stored: rs.View) -> rs.View:
    """Many files hold e8m0 as plain bytes."""
    return stored.reinterpret("float8_e8m0fnu") if stored.dtype == "uint8" else stored


def widen_float8(q: rs.View, scales: rs.View, block: Sequence[int], device: str) -> rs.View:
    """The scales are those of blocks, or else there is one for each row, expert or tensor."""
    block = (1,) * (q.ndim - 2) + tuple(block)
    counts = scales.shape + (1,) * (q.ndim - scales.ndim)
    is_whole_rows = counts[-1] == 1 and all(
        count in (1, extent) for count, extent in zip(counts, q.shape, strict=True)
    )
    if is_whole_rows and counts != block_counts(q.shape, block):
        block = tuple(-1 if count == 1 else 1 for count in counts)
    scales = as_scales(scales).reshape(counts)
    return rs.dequantize(q, scales, block=block, dtype="bfloat16", device=device)


def read_float8(stored: Mapping[str, rs.View], block: Sequence[int], device: str) -> Arrays:
    wide: Arrays = dict(stored)
    for name, q in stored.items():
        if q.dtype not in FLOAT8:
            continue
        known = f"{name}_scale_inv", f"{name}_scale", f"{name.removesuffix('.weight')}.scale"
        scales = next((each for each in known if each in stored), None)
        if scales is None or q.ndim < 2:
            raise ConversionError(f"{name} is {q.dtype}, but has no scales such as {known[0]}")
        make = functools.partial(widen_float8, q, stored[scales], block, device)
        wide[name] = Deferred(name, q.shape, "bfloat16", make)
        del wide[scales]
    return wide


def _only_scheme(config: Config) -> Config:
    """compressed-tensors gives each group of layers its own."""
    schemes = [group.get("weights") or {} for group in config.get("config_groups", {}).values()]
    return schemes[0] if schemes and all(each == schemes[0] for each in schemes) else {}


def read(stored: Mapping[str, rs.View], config: Config, device: str) -> Arrays:
    """`config` is the source's `quantization_config`, which is empty if it is not quantised."""
    method, scheme = config.get("quant_method"), _only_scheme(config)
    kind = scheme.get("type"), scheme.get("num_bits")
    if not config:
        wide: Arrays = dict(stored)
    elif method in ("fp8", "fbgemm_fp8") or kind == ("float", 8):
        grouped = (1, scheme["group_size"]) if scheme.get("group_size") else (128, 128)
        block = config.get("weight_block_size") or scheme.get("block_structure") or grouped
        wide = read_float8(stored, block, device)
    else:
        raise ConversionError(
            f"the source's format, {method} {config.get('format', '')}".strip() + ", is unknown"
        )
    for name, array in wide.items():
        has_scales = f"{name}_scale" in wide or f"{name}_scale_inv" in wide
        if has_scales or array.dtype.startswith(("float8", "opaque")):
            raise ConversionError(f"{name} is quantised in a way that the config does not describe")
    return {
        name: array
        for name, array in wide.items()
        if not (config and ACTIVATION_SCALES.search(name))
    }


def _finite(scales: rs.View) -> rs.View:
    if rs.stats(scales, skip_nan=True).count != scales.size:
        raise ValueError("it holds a NaN or an infinity")
    return scales


@dataclass(frozen=True)
class Float8Writer:
    block: tuple[int, int]
    device: str

    def config(self, left_wide: list[str]) -> Config:
        return {
            "quant_method": "fp8",
            "fmt": "e4m3",
            "activation_scheme": "dynamic",
            "weight_block_size": list(self.block),
            "modules_to_not_convert": left_wide,
        }

    def write(self, name: str, wide: rs.View | Deferred) -> Arrays:
        def quantize() -> tuple[rs.View, rs.View]:
            return rs.quantize(elements_of(wide), FLOAT8[0], block=self.block, device=self.device)

        counts = block_counts(wide.shape, self.block)
        return {
            name: Deferred(name, wide.shape, FLOAT8[0], lambda: quantize()[0]),
            f"{name}_scale_inv": Deferred(name, counts, "float32", lambda: _finite(quantize()[1])),
        }
