"""How quantised checkpoints name their arrays, for convert_checkpoint.py.

A reader turns a checkpoint's arrays into wide ones, and a writer turns one wide matrix into the
arrays that stand for it. Both give `Deferred` arrays, so only one matrix is in memory at a time.
"""

from __future__ import annotations

import functools
import math
import re
from array import array as floats
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import restride as rs

Config = Mapping[str, Any]
FLOAT8 = "float8_e4m3fn", "float8_e5m2"
FLOAT4 = "float4_e2m1fn"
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


def widen_float4(q: rs.View, scales: rs.View, whole: Callable[[], float], device: str) -> rs.View:
    """MXFP4 or NVFP4. gpt-oss gives each block an axis of its own."""
    q = q.reinterpret("uint8").reshape(*scales.shape[:-1], -1)
    block = 16 if scales.dtype == FLOAT8[0] else 32
    return rs.view(
        rs.dequantize(
            q,
            as_scales(scales),
            block=(1,) * (q.ndim - 1) + (block,),
            stored=FLOAT4,
            tensor_scale=whole(),
            dtype="bfloat16",
            device=device,
        )
    )


def _only_number(array: rs.View | None, is_inverse: bool) -> float:
    if array is None:
        return 1
    (number,) = rs.copy(array.reshape(-1)).tolist()
    return float(1 / number if is_inverse and number else number)


def read_float4(stored: Mapping[str, rs.View], device: str) -> Arrays:
    """As compressed-tensors, Model Optimizer or gpt-oss names them."""
    wide: Arrays = dict(stored)
    for name, q in stored.items():
        base = re.sub(r"(_packed|[._]blocks)$", "", name)
        scales = name[:-6] + "scales" if name.endswith("blocks") else f"{base}_scale"
        if q.itemsize != 1 or q.dtype in FLOAT8 or scales not in stored:
            continue
        inverse, direct = f"{base}_global_scale", f"{base}_scale_2"
        whole = functools.partial(
            _only_number, stored.get(inverse, stored.get(direct)), inverse in stored
        )
        make = functools.partial(widen_float4, q, stored[scales], whole, device)
        outer = stored[scales].shape[:-1]
        shape = (*outer, 2 * math.prod(q.shape[len(outer) :]))
        for used in name, scales, inverse, direct:
            wide.pop(used, None)
        wide[base] = Deferred(base, shape, "bfloat16", make)
        if name.endswith("_blocks"):  # transformers holds such experts transposed.
            wide[base] = _transposed(Deferred(base, shape, "bfloat16", make))
    return wide


def _transposed(array: Deferred) -> Deferred:
    *outer, rows, columns = array.shape
    order = *range(len(outer)), -1, -2
    shape = (*outer, columns, rows)
    return Deferred(array.name, shape, array.dtype, lambda: array.make().permute(order))


def _nibbles(words: rs.View, axis: int) -> rs.View:
    one = rs.array(floats("f", [1])).reshape(1, 1)
    return rs.view(rs.dequantize(words, one, block=(-1, -1), stored="uint4", pack_axis=axis))


def _in_awq_order(columns: rs.View) -> rs.View:
    """Of each eight columns, AWQ stores the even ones first."""
    return rs.view(rs.rearrange(columns, "k (n odd i) -> k (n i odd)", odd=2, i=4))


def widen_int4(parts: Mapping[str, rs.View], config: Config, device: str) -> rs.View:
    """GPTQ's or AWQ's, as a matrix of inputs by outputs."""
    q, scales = parts["qweight"], parts["scales"]
    is_awq = config["quant_method"] == "awq"
    rows = q.shape[0] * (1 if is_awq else 8)
    group = rows if config["group_size"] == -1 else config["group_size"]
    zeros = _nibbles(parts["qzeros"], 1)
    how: dict[str, Any] = dict(stored="uint4", dtype="bfloat16", device=device)
    if is_awq:
        scales = rs.rearrange(scales, "k (n i odd) -> k (n odd i)", odd=2, i=4)
        return _in_awq_order(rs.dequantize(q, scales, block=(group, 1), zeros=zeros, **how))
    if config.get("checkpoint_format", "gptq") == "gptq":
        # Each zero is stored less one, modulo 16.
        following = rs.array(floats("f", [*range(1, 16), 0]))
        indices = rs.copy(zeros.reshape(-1), dtype="int32")
        zeros = rs.gather(following, indices).reshape(zeros.shape)
    if "g_idx" in parts:
        groups = rs.copy(parts["g_idx"]).tolist()
        if groups != [row // group for row in range(rows)]:
            scales, zeros, group = rs.gather(scales, groups), rs.gather(zeros, groups), 1
    return rs.view(rs.dequantize(q, scales, block=(group, 1), zeros=zeros, pack_axis=0, **how))


def read_int4(stored: Mapping[str, rs.View], config: Config, device: str) -> Arrays:
    wide: Arrays = dict(stored)
    for layer in [name.removesuffix("qweight") for name in stored if name.endswith(".qweight")]:
        names = [end for end in ("qweight", "qzeros", "scales", "g_idx") if layer + end in stored]
        parts = {end: stored[layer + end] for end in names}
        if not {"qzeros", "scales"} <= parts.keys():
            raise ConversionError(f"{layer}qweight lacks its qzeros or its scales")
        for end in names:
            del wide[layer + end]
        rows, columns = parts["qweight"].shape
        shape = (rows, 8 * columns) if config["quant_method"] == "awq" else (8 * rows, columns)
        make = functools.partial(widen_int4, parts, config, device)
        wide[f"{layer}weight"] = _transposed(Deferred(f"{layer}weight", shape, "bfloat16", make))
    return wide


def _is_plain_int4(config: Config) -> bool:
    layouts = config.get("checkpoint_format", "gptq"), str(config.get("version", "gemm")).lower()
    is_known = dict(gptq=layouts[0] in ("gptq", "gptq_v2"), awq=layouts[1] == "gemm")
    has_one_width = config.get("bits") == 4 and "group_size" in config and not config.get("dynamic")
    return has_one_width and is_known.get(config.get("quant_method", ""), False)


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
    elif method == "mxfp4" or kind == ("float", 4) or config.get("quant_algo") == "NVFP4":
        wide = read_float4(stored, device)
    elif _is_plain_int4(config):
        wide = read_int4(stored, config, device)
    else:
        raise ConversionError(
            f"the source's format, {method} {config.get('format', '')}".strip() + ", is unknown"
        )
    for name, array in wide.items():
        has_scales = f"{name}_scale" in wide or f"{name}_scale_inv" in wide
        is_packed = name.endswith((".qweight", "_packed", "_blocks", ".blocks"))
        if has_scales or is_packed or array.dtype.startswith(("float8", "opaque")):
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
    block: Sequence[int]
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


@dataclass(frozen=True)
class Float4Writer:
    """MXFP4 in blocks of 32, or NVFP4 in blocks of 16, as compressed-tensors stores them."""

    block: Sequence[int]
    device: str

    @property
    def is_mx(self) -> bool:
        return self.block[1] == 32

    def config(self, left_wide: list[str]) -> Config:
        layout = "mxfp4-pack-quantized" if self.is_mx else "nvfp4-pack-quantized"
        weights = {
            "type": "float",
            "num_bits": 4,
            "symmetric": True,
            "strategy": "group" if self.is_mx else "tensor_group",
            "group_size": self.block[1],
            "scale_dtype": "torch.uint8" if self.is_mx else "torch.float8_e4m3fn",
        }
        group = {"targets": ["Linear"], "weights": weights, "format": layout}
        return {
            "quant_method": "compressed-tensors",
            "format": layout,
            "quantization_status": "compressed",
            "config_groups": {"group_0": group},
            "ignore": left_wide,
        }

    def write(self, name: str, wide: rs.View | Deferred) -> Arrays:
        @functools.cache
        def tensor_scale() -> float:
            """With it, the largest number is 6 times the largest scale, 448."""
            found = rs.stats(elements_of(wide))
            largest = max(abs(float(found.min)), abs(float(found.max)))
            return largest / (6 * 448) if 0 < largest < math.inf else 1

        def quantize() -> tuple[rs.View, rs.View]:
            how: dict[str, Any] = (
                dict(rule="even", scale_dtype="float8_e8m0fnu")
                if self.is_mx
                else dict(scale_dtype=FLOAT8[0], tensor_scale=tensor_scale())
            )
            return rs.quantize(
                elements_of(wide), FLOAT4, block=self.block, device=self.device, **how
            )

        kept = "uint8" if self.is_mx else FLOAT8[0]
        counts, pairs = block_counts(wide.shape, self.block), block_counts(wide.shape, (1, 2))
        arrays: Arrays = {
            f"{name}_packed": Deferred(name, pairs, "uint8", lambda: quantize()[0]),
            f"{name}_scale": Deferred(
                name, counts, kept, lambda: _finite(quantize()[1]).reinterpret(kept)
            ),
        }
        if not self.is_mx:
            arrays[f"{name}_global_scale"] = Deferred(
                name, (1,), "float32", lambda: rs.array(floats("f", [1 / tensor_scale()]))
            )
        return arrays
