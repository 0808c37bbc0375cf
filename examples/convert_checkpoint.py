#!/usr/bin/env python3
"""Converts a safetensors checkpoint from block-scaled float8 to bfloat16, or back.

In float8, the scales of `NAME` are `NAME_scale_inv`, as in DeepSeek's and Qwen's files. Tensors are
read and converted one at a time. safetensors writes them all at once, so the result must fit in
memory. It needs safetensors, PyTorch and tqdm.
"""

from __future__ import annotations

import argparse
import re
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from tqdm import tqdm

import restride as rs

SCALES = "_scale_inv"
FLOAT8 = torch.float8_e4m3fn, torch.float8_e5m2

Tensors = dict[str, torch.Tensor]
Reader = Callable[[str], torch.Tensor]


def widened(name: str, read: Reader, names: set[str], options: argparse.Namespace) -> Tensors:
    if name.endswith(SCALES):
        if name.removesuffix(SCALES) not in names:
            raise ValueError("its weights are not in this file")
        return {}
    tensor = read(name)
    if name + SCALES not in names:
        if tensor.dtype in FLOAT8:
            raise ValueError(f"its scales, {name + SCALES}, are not in this file")
        return {name: tensor}
    q, scales = tensor.to(options.device), read(name + SCALES).to(options.device)
    return {name: rs.dequantize(q, scales, block=options.block, dtype="bfloat16").cpu()}


def narrowed(name: str, read: Reader, names: set[str], options: argparse.Namespace) -> Tensors:
    tensor = read(name)
    is_wide = tensor.is_floating_point() and tensor.itemsize > 1
    is_matrix = name.endswith(".weight") and tensor.dim() == 2
    if not (is_wide and is_matrix) or re.search(options.keep, name):
        return {name: tensor}
    q, scales = rs.quantize(tensor.to(options.device), "float8_e4m3fn", block=options.block)
    if scales.isnan().any():
        raise ValueError("it holds a NaN or an infinity")
    return {name: q.cpu(), name + SCALES: scales.cpu()}


def convert(options: argparse.Namespace) -> None:
    step = widened if options.to == "bfloat16" else narrowed
    results: Tensors = {}
    # Renaming is all or nothing.
    with tempfile.TemporaryDirectory(dir=options.output.parent) as folder:
        with safe_open(options.input, "pt") as file:
            names, metadata = set(file.keys()), file.metadata()
            for name in tqdm(sorted(names), unit="tensor"):
                try:
                    results |= step(name, file.get_tensor, names, options)
                except (ValueError, TypeError) as problem:
                    raise ValueError(f"{name}: {problem}") from problem
        draft = Path(folder) / options.output.name
        save_file(results, draft, metadata)
        draft.replace(options.output)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("to", choices=["bfloat16", "float8"])
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--block", type=int, nargs=2, default=(128, 128))
    parser.add_argument("--keep", default=r"embed|lm_head|\.gate\.", help="names to leave wide")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args(arguments)
    if options.output.resolve() == options.input.resolve():
        parser.error("the output would replace the input")
    try:
        convert(options)
    except (OSError, ValueError, SafetensorError) as problem:
        print(f"{parser.prog}: {problem}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
