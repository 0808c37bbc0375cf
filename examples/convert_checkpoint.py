#!/usr/bin/env python3
"""Converts a model between bfloat16, float8, MXFP4 and NVFP4, one matrix at a time.

The input is a model's folder, whose config.json gives its format. The output is a new folder that
transformers loads. It also reads GPTQ's and AWQ's int4. A lone safetensors file gives a lone file.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from checkpoint_formats import Arrays, ConversionError, Float4Writer, Float8Writer, read

import restride as rs

IN_A_LAYER = re.compile(r"\.\d+\..*\.weight$")
# Embeddings, heads and routers lose too much. transformers cannot load GPT-2's Conv1D quantised.
KEPT_WIDE = r"emb|wte|wpe|head|router|(\.|expert_)(gate|wg)\.|attention_bias|\.c_(attn|fc|proj)\."
OTHER_WEIGHTS = "*.safetensors", "*.index.json", "*.bin", "*.pt", "*.pth", "*.h5", "*.msgpack"
FLOAT4_BLOCKS = {"mxfp4": (1, 32), "nvfp4": (1, 16)}
WIDE = "float16", "bfloat16", "float32", "float64"


def fits(shape: Sequence[int], block: Sequence[int]) -> bool:
    """On a CPU, transformers takes all of a matrix's blocks to be the same size."""
    return all(extent % each == 0 for extent, each in zip(shape, block, strict=True))


def quantized(wide: Arrays, options: argparse.Namespace) -> tuple[Arrays, dict[str, Any]]:
    is_model = options.input.is_dir()
    chosen = {
        name: array.shape
        for name, array in wide.items()
        if len(array.shape) == 2 and array.dtype in WIDE
        if (
            IN_A_LAYER.search(name)
            if is_model
            else name.endswith(".weight") and name != "output.weight"
        )
        if not re.search(options.keep, name)
    }
    blocks = [tuple(options.block)] if options.block else [(128, 128), (64, 64), (32, 32)]
    if options.to in FLOAT4_BLOCKS:
        blocks = [FLOAT4_BLOCKS[options.to]]
    block = blocks[0]
    if is_model or options.to in FLOAT4_BLOCKS:
        block = max(blocks, key=lambda each: sum(fits(shape, each) for shape in chosen.values()))
        chosen = {name: shape for name, shape in chosen.items() if fits(shape, block)}
    if not chosen:
        raise ConversionError(f"no matrix can be quantised in blocks of {block}")
    writer = (Float4Writer if options.to in FLOAT4_BLOCKS else Float8Writer)(block, options.device)
    results: Arrays = {}
    left_wide = {"lm_head"}  # It is absent from the file where it shares the embedding.
    for name, array in wide.items():
        results |= writer.write(name, array) if name in chosen else {name: array}
        if len(array.shape) >= 2:
            print("quantised" if name in chosen else "left wide", name)
        if len(array.shape) >= 2 and name not in chosen:
            left_wide.add(name.rpartition(".")[0] or name)
    # A module with a matrix of its own may also hold modules that were quantised.
    holders = {name[:at] for name in chosen for at, letter in enumerate(name) if letter == "."}
    return results, {"quantization_config": writer.config(sorted(left_wide - holders))}


def convert_file(options: argparse.Namespace) -> None:
    stored = rs.open(options.input)
    has_float4 = any(name.endswith(("_packed", "_scale_2", "blocks")) for name in stored)
    config = {"quant_method": "mxfp4" if has_float4 else "fp8", "weight_block_size": options.block}
    arrays = read(stored, config, options.device)
    if options.to != "bfloat16":
        arrays, _ = quantized(arrays, options)
    rs.save(arrays, options.output, metadata=stored.metadata, format="safetensors")


def convert_model(options: argparse.Namespace) -> None:
    if options.output.exists() and any(options.output.iterdir()):
        raise ConversionError(f"{options.output} is not empty")
    config = json.loads((options.input / "config.json").read_text("utf-8-sig"))
    stored = rs.open(options.input)
    quantization = config.pop("quantization_config", None)
    quantization = config.get("text_config", {}).pop("quantization_config", None) or quantization
    if not quantization and (beside := options.input / "hf_quant_config.json").exists():
        quantization = json.loads(beside.read_text("utf-8-sig")).get("quantization")
    arrays = read(stored, quantization or {}, options.device)
    types = {}
    if options.to != "bfloat16":
        arrays, settings = quantized(arrays, options)
        config |= settings
    else:
        if not quantization:
            types = {name: "bfloat16" for name, array in arrays.items() if array.dtype in WIDE}
        config |= {key: "bfloat16" for key in ("dtype", "torch_dtype") if key in config}
    # Renaming the folder is all or nothing.
    with tempfile.TemporaryDirectory(dir=options.output.resolve().parent) as scratch:
        draft = Path(scratch, "model")
        rs.save(
            arrays, draft, dtype=types, metadata=stored.metadata, shard_bytes=options.shard_bytes
        )
        for other in options.input.iterdir():
            if other.is_file() and not any(map(other.match, (*OTHER_WEIGHTS, "*quant*.json"))):
                shutil.copyfile(other, draft / other.name)
        (draft / "config.json").write_text(json.dumps(config, indent=2) + "\n")
        draft.rename(options.output.resolve())


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("to", choices=["bfloat16", "float8", *FLOAT4_BLOCKS])
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument(
        "--block",
        type=int,
        nargs=2,
        help="of float8; by default the largest of 128, 64 and 32 that fits",
    )
    parser.add_argument("--keep", default=KEPT_WIDE, help="a pattern for the names to leave wide")
    parser.add_argument("--shard-bytes", type=int, default=5 * 10**9)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args(arguments)
    if options.output.resolve() == options.input.resolve():
        parser.error("the output would replace the input")
    if min(options.block or [1]) < 1:
        parser.error("a block's extents must be positive")
    try:
        (convert_model if options.input.is_dir() else convert_file)(options)
    except (OSError, ValueError, ConversionError, rs.Error) as problem:
        print(f"{parser.prog}: {problem}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
