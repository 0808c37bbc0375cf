"""A table of jobs that load and save a checkpoint, in TMPDIR.

The baseline of a job in the page cache is one dense copy of its bytes, from pinned memory on a GPU.
That of a job on the disk is the best of several runs of `dd`. The peer is safetensors.
"""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import torch
from results import Result, Settings
from safetensors import safe_open
from safetensors import torch as safetensors
from timing import Call, in_turns, wall_seconds
from torch import Tensor

import restride as rs
import restride.torch

Tensors = Mapping[str, Tensor]
Cut = Callable[[str, Sequence[int]], tuple[slice, ...]]


def decoder(layers: int, experts: int, device: torch.device) -> dict[str, Tensor]:
    """About 120 MB a layer, however many experts share that."""
    shapes = {"embedding": (32003, 2048)}
    for layer in range(layers):
        shapes |= {
            f"{layer}.norm": (2048,),
            f"{layer}.qkv": (3072, 2048),
            f"{layer}.down": (2048, 2048),
        }
        for expert in range(experts):
            wide = 8192 // experts
            shapes |= {
                f"{layer}.{expert}.up": (2 * wide, 2048),
                f"{layer}.{expert}.down": (2048, wide),
            }
    return {
        name: torch.randn(shape, dtype=torch.bfloat16, device=device)
        for name, shape in shapes.items()
    }


def one_rank(name: str, shape: Sequence[int]) -> tuple[slice, ...]:
    axis = int(name.endswith("down"))
    return (slice(None),) * axis + (slice(3 * shape[axis] // 8, 4 * shape[axis] // 8),)


def are_equal(actual: Tensors, expected: Tensors) -> bool:
    return actual.keys() == expected.keys() and all(
        torch.equal(actual[name].to(each.device), each) for name, each in expected.items()
    )


def read_back(paths: Sequence[str | Path], device: str = "cpu") -> Tensors:
    """safetensors only maps a file, until its tensors are copied."""
    loaded = {k: v for path in paths for k, v in safetensors.load_file(path, device).items()}
    return {name: each.clone() if each.is_cpu else each for name, each in loaded.items()}


def drop_from_cache(paths: Sequence[str]) -> None:
    for path in paths:
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def best_dd(operands: Sequence[Sequence[str]], direct: str, before: Call) -> float:
    """One process for each file: in turn or side by side, and through the page cache or past it."""

    def run(flags: list[str], at_once: int) -> None:
        for first in range(0, len(operands), at_once):
            commands = [["dd", "bs=4M", "status=none", *each, *flags] for each in operands]
            for process in [subprocess.Popen(each) for each in commands[first : first + at_once]]:
                assert process.wait() == 0

    ways = [(flags, at_once) for flags in ([], [direct]) for at_once in {1, len(operands)}]
    return min(wall_seconds(functools.partial(run, *way), 1, before) for way in ways)


class Checkpoint:
    def __init__(self, folder: Path, experts: int, settings: Settings) -> None:
        self.settings, self.device = settings, settings.torch_device
        self.tensors = decoder(32 if self.device.type == "cuda" else 8, experts, self.device)
        self.bytes = sum(each.nbytes for each in self.tensors.values())
        self.folder, self.scratch = folder / "model", folder / "scratch"
        self.shards = rs.save(self.tensors, self.folder, shard_bytes=self.bytes * 3 // 11)
        source = torch.ones(1 << 28, dtype=torch.uint8, pin_memory=self.device.type == "cuda")
        out = torch.ones_like(source, device=self.device)
        self.seconds_a_byte = wall_seconds(lambda: rs.copy(source, out)) / source.nbytes

    def timed(self, ours: Call, theirs: Call, before: Call = lambda: None) -> dict[str, float]:
        calls = {"restride": ours} | ({"safetensors": theirs} if self.settings.peers else {})
        samples = in_turns(calls, lambda call: wall_seconds(call, 1, before), turns=3)
        return {library: min(times) for library, times in samples.items()}

    def load(self, name: str, is_cold: bool = False) -> Result:
        ours = functools.partial(restride.torch.load_file, self.folder, self.device)
        before = functools.partial(drop_from_cache, self.shards if is_cold else [])
        baseline = self.bytes * self.seconds_a_byte
        if is_cold:
            reads = [[f"if={shard}", "of=/dev/null"] for shard in self.shards]
            baseline = best_dd(reads, "iflag=direct", before)
        times = self.timed(ours, lambda: read_back(self.shards, str(self.device)), before)
        return Result(name, baseline, times, are_equal(ours(), self.tensors))

    def into_parameters(
        self,
        name: str,
        cut: Cut = lambda *_: (),
        turns: bool = False,
        dtype: torch.dtype = torch.bfloat16,
    ) -> Result:
        keys = {key: cut(key, each.shape) for key, each in self.tensors.items()}
        expected = {key: each[keys[key]].to(dtype) for key, each in self.tensors.items()}
        outs = {
            key: each.new_zeros(each.shape[::-1]).t() if turns else each.new_zeros(each.shape)
            for key, each in expected.items()
        }

        def ours() -> None:
            rs.copy_batch(
                (view[keys[key]], outs[key]) for key, view in rs.open(self.folder).items()
            )

        def theirs() -> None:
            for shard in self.shards:
                with safe_open(shard, "pt") as file:
                    for key in file.offset_keys():
                        outs[key].copy_(file.get_slice(key)[keys[key] or ...])

        ours()
        is_right = are_equal(outs, expected)
        baseline = 2 * sum(each.numel() for each in outs.values()) * self.seconds_a_byte
        return Result(name, baseline, self.timed(ours, theirs), is_right)

    def quantized(self, name: str) -> Result:
        def quantize(arrays: Mapping[str, Tensor | rs.View]) -> dict[str, Tensor]:
            matrices = {key: each for key, each in arrays.items() if each.ndim == 2}
            outs = {
                key: torch.empty(each.shape, dtype=torch.float8_e4m3fn, device=self.device)
                for key, each in matrices.items()
            }
            for key, each in matrices.items():
                rs.quantize(each, block=(128, 128), out=outs[key])
            return {key: each.view(torch.uint8) for key, each in outs.items()}

        times = {"restride": wall_seconds(lambda: quantize(rs.open(self.folder)))}
        is_right = are_equal(quantize(rs.open(self.folder)), quantize(self.tensors))
        return Result(name, self.bytes * self.seconds_a_byte, times, is_right)

    def save(self, name: str, shards: int = 1, flush: bool = False) -> Result:
        def empty_scratch() -> None:
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir()

        path = self.scratch / "saved.safetensors"
        shard_bytes = None if shards == 1 else self.bytes // shards
        ours = functools.partial(rs.save, self.tensors, path, shard_bytes=shard_bytes, flush=flush)

        def theirs() -> None:
            safetensors.save_file(self.tensors, path)
            if flush:
                os.sync()

        baseline = self.bytes * self.seconds_a_byte
        if flush:
            blocks = f"count={self.bytes >> 22}"
            writes = [["if=/dev/zero", f"of={path}", blocks, "conv=fsync"]]
            baseline = best_dd(writes, "oflag=direct", empty_scratch)
        times = self.timed(ours, theirs, empty_scratch)
        empty_scratch()
        is_right = are_equal(read_back(ours()), self.tensors)
        empty_scratch()
        return Result(name, baseline, times, is_right)


Job = Callable[[Checkpoint, str], Result]
DENSE: dict[str, Job] = {
    "load": Checkpoint.load,
    "into_parameters": Checkpoint.into_parameters,
    "one_rank": functools.partial(Checkpoint.into_parameters, cut=one_rank),
    "transposed": functools.partial(Checkpoint.into_parameters, turns=True),
    "to_float16": functools.partial(Checkpoint.into_parameters, dtype=torch.float16),
    "quantized": Checkpoint.quantized,
    "save": Checkpoint.save,
    "save_16_shards": functools.partial(Checkpoint.save, shards=16),
    "disk_load": functools.partial(Checkpoint.load, is_cold=True),
    "disk_save": functools.partial(Checkpoint.save, flush=True),
}
EXPERTS = {f"experts_{name}": DENSE[name] for name in ("load", "one_rank")}


def measure(settings: Settings) -> Iterator[Result]:
    for experts, jobs in (1, DENSE), (32, EXPERTS):
        if wanted := [name for name in jobs if settings.wants(name)]:
            with tempfile.TemporaryDirectory() as folder:
                checkpoint = Checkpoint(Path(folder), experts, settings)
                yield from (jobs[name](checkpoint, name) for name in wanted)
