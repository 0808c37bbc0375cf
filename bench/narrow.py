"""Four-bit weights, packed samples, calibration and bins. The peer for four bits is torchao."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

import torch
from everyday_jobs import Job, new
from torch import Tensor, bfloat16, float32, int16, uint8

import restride as rs

E2M1 = torch.float4_e2m1fn_x2
WEIGHTS = 8190, 7168


def torchao(name: str) -> Any:
    return importlib.import_module(f"torchao.prototype.mx_formats.{name}_tensor")


def to_four_bits(block: int, is_transposed: bool = False) -> Job:
    x = torch.randn(WEIGHTS, dtype=bfloat16)
    x = x.T.contiguous().T if is_transposed else x
    out = new(uint8, len(x), x.shape[1] // 2)
    scales = new(uint8, len(x), x.shape[1] // block)
    whole = x.abs().max().float() / 2688
    mx, nvidia = torchao("mx"), torchao("nvfp4")
    how: dict[str, Any] = (
        dict(rule="ocp", scales_out=scales.view(torch.float8_e8m0fnu))
        if block == 32
        else dict(tensor_scale=whole, scales_out=scales.view(torch.float8_e4m3fn))
    )

    def theirs() -> None:
        dense = x.contiguous()
        _, q = mx.to_mx(dense, E2M1, 32) if block == 32 else nvidia.nvfp4_quantize(dense, 16, whole)
        out.copy_(q.view(uint8))

    def ours() -> object:
        return rs.quantize(x, "float4_e2m1fn", block=(1, block), out=out, **how)

    return Job(x.nbytes + out.nbytes + scales.nbytes, out, theirs, ours)


def from_mxfp4() -> Job:
    out = torch.randn(WEIGHTS, dtype=bfloat16)
    q, scales = rs.quantize(out, E2M1, block=(1, 32), rule="ocp", scale_dtype="float8_e8m0fnu")
    widen = torchao("mx").to_dtype
    return Job(
        q.nbytes + scales.nbytes + out.nbytes,
        out,
        lambda: out.copy_(widen(q.view(uint8), scales, E2M1, 32, bfloat16)),
        lambda: rs.dequantize(q, scales, block=(1, 32), out=out),
    )


def from_gptq() -> Job:
    rows, columns = 7168, 8190
    q = new(uint8, rows // 8, 4 * columns).view(torch.int32)
    scales, zeros = torch.rand(rows // 128, columns).half(), new(uint8, rows // 128, columns) % 16
    out = torch.empty(rows, columns, dtype=torch.float16)
    shifts = torch.arange(0, 32, 4, dtype=torch.int32)[:, None]

    def theirs() -> None:
        codes = (q[:, None] >> shifts & 15).view(-1, 128, columns)
        out.view_as(codes).copy_((codes - zeros[:, None]).float() * scales[:, None])

    how: dict[str, Any] = dict(block=(128, 1), stored="uint4", pack_axis=0, zeros=zeros, out=out)
    return Job(q.nbytes + out.nbytes, out, theirs, lambda: rs.dequantize(q, scales, **how))


def sound(channels: int) -> Job:
    raw = new(uint8, 30_000_000 // channels, 3 * channels)
    out = torch.empty(channels, len(raw))

    def theirs() -> None:
        low, middle, high = raw.view(-1, channels, 3).int().unbind(2)
        out.T.copy_((low << 8 | middle << 16 | high << 24) * 2.0**-31)

    def ours() -> object:
        return rs.unpack(raw, "int24", out=out.T, scale=2**-23)

    return Job(raw.nbytes + out.nbytes, out, theirs, ours)


def camera(splits_colours: bool) -> Job:
    """A Bayer mosaic has four colours."""
    raw = new(uint8, 3, 1500, 2, 2001, 3)
    out = torch.empty(3, 2, 2, 1500, 2001) if splits_colours else torch.empty(3, 1500, 2, 2001, 2)
    pairs = out.permute(0, 3, 1, 4, 2) if splits_colours else out

    def theirs() -> None:
        first, shared, last = raw.int().unbind(-1)
        pairs.copy_(torch.stack([first | (shared & 15) << 8, shared >> 4 | last << 4], -1))

    return Job(raw.nbytes + out.nbytes, out, theirs, lambda: rs.unpack(raw, "mono12p", out=pairs))


def flat_field(count: int, *size: int) -> Job:
    frames, dark = new(int16, count, *size), new(float32, *size)
    flat = 2 ** torch.randint(4, dark.shape).float()  # So that every way to divide is exact.
    out = torch.empty(frames.shape)
    return Job(
        frames.nbytes + dark.nbytes + flat.nbytes + out.nbytes,
        out,
        lambda: torch.div(frames - dark, flat, out=out),
        lambda: rs.copy(frames, out, mean=dark, std=flat),
    )


def bins(x: Tensor, *extents: int) -> Job:
    counts = [n // extent for n, extent in zip(x.shape, extents, strict=True)]
    split = x.view([part for pair in zip(counts, extents, strict=True) for part in pair])
    out = torch.empty(counts)
    return Job(
        x.nbytes + out.nbytes,
        out,
        lambda: torch.mean(split, list(range(1, split.dim(), 2)), dtype=float32, out=out),
        lambda: rs.bin(x, extents, out=out),
    )


TABLES: dict[str, dict[str, Callable[[], Job]]] = {
    "four_bits": {
        "to_mxfp4": lambda: to_four_bits(32),
        "to_mxfp4_transposed": lambda: to_four_bits(32, is_transposed=True),
        "to_nvfp4": lambda: to_four_bits(16),
        "from_mxfp4": from_mxfp4,
        "from_gptq": from_gptq,
    },
    "instruments": {
        "int24_to_2_planes": lambda: sound(2),
        "int24_to_8_planes": lambda: sound(8),
        "mono12p": lambda: camera(splits_colours=False),
        "mono12p_to_4_planes": lambda: camera(splits_colours=True),
        "flat_field_1_frame": lambda: flat_field(1, 2001, 2050),
        "flat_field_9_frames": lambda: flat_field(9, 2160, 2560),
        "flat_field_12_odd_frames": lambda: flat_field(12, 2001, 2050),
        "bin_2x2x2_i16": lambda: bins(new(int16, 402, 510, 514), 2, 2, 2),
        "bin_2x2x2_f32": lambda: bins(new(float32, 202, 510, 514), 2, 2, 2),
        "bin_4x4_rgb": lambda: bins(new(uint8, 8, 2160, 3840, 3), 1, 4, 4, 1),
    },
}
