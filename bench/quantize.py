"""The jobs of `quantize` and `dequantize`, which are read from tables."""

from __future__ import annotations

import csv
import functools
from pathlib import Path

import torch
from everyday_jobs import Job
from torch import Tensor

import restride as rs


def numbers(text: str) -> list[int]:
    return [int(number) for number in text.split(",")]


def in_blocks(x: Tensor, block: list[int]) -> Tensor:
    """With two axes for each of its own: which block, and where in it."""
    margins = [-n % b for n, b in zip(x.shape, block, strict=True)]
    if any(margins):
        x = torch.nn.functional.pad(x, [side for m in reversed(margins) for side in (0, m)])
    return x.reshape([part for n, b in zip(x.shape, block, strict=True) for part in (n // b, b)])


def make_job(row: dict[str, str]) -> Job:
    stored = (torch.randn(numbers(row["shape"])) * 20).to(getattr(torch, row["dtype"]))
    x = stored if row["axes"] == "-" else stored.permute(numbers(row["axes"]))
    block = [n if b < 0 else b for n, b in zip(x.shape, numbers(row["block"]), strict=True)]
    out = torch.empty(x.shape, dtype=getattr(torch, row["to"]))
    scales = torch.rand([-(-n // b) for n, b in zip(x.shape, block, strict=True)])
    narrows = row["operation"] == "quantize"
    is_float = out.is_floating_point()
    # A tensor, since PyTorch divides by a number through its reciprocal.
    highest = torch.tensor(torch.finfo(out.dtype).max if is_float else 127.0)

    def by_torch() -> None:
        blocks = in_blocks(x.float(), block)
        each = scales.view([part for count in scales.shape for part in (count, 1)])
        if narrows:
            each.copy_(blocks.abs().amax(list(range(1, blocks.dim(), 2)), keepdim=True) / highest)
        blocks = blocks / each if narrows else blocks * each
        whole = blocks.reshape([count * b for count, b in zip(scales.shape, block, strict=True)])
        result = whole[tuple(slice(n) for n in x.shape)]
        out.copy_(result if is_float else result.round())

    def by_restride() -> object:
        if narrows:
            return rs.quantize(x, block=block, out=out, scales_out=scales)
        return rs.dequantize(x, scales, block=block, out=out)

    return Job(x.nbytes + out.nbytes + scales.nbytes, out.view(torch.uint8), by_torch, by_restride)


def read_table(name: str) -> dict[str, functools.partial[Job]]:
    with Path(__file__).with_name(f"{name}.tsv").open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        return {row["name"]: functools.partial(make_job, row) for row in rows}


TABLES = {name: read_table(name) for name in ("quantize", "quantize_others")}
