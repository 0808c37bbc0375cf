#!/usr/bin/env python3
"""Times pads, joins, rolls, gathers, repeats and destinations with gaps, beside PyTorch.

A ratio is the time of a plain copy with as much traffic over the job's, so 1.0 is memcpy speed.
restride's results are checked against PyTorch's, in an output that was poisoned first.
"""

from __future__ import annotations

import argparse
import re
import statistics
import sys
import time
from collections.abc import Callable, Mapping

import torch
from everyday_jobs import TABLES, Job, new

import restride as rs

ROUNDS = 5
QUEUED_CALLS = 8
SPIN_CLOCKS = 3_000_000
POISON = 121


def gpu_round(run: Callable[[], object]) -> float:
    """The calls queue up behind a spin, which keeps the host's time out."""
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    torch.cuda._sleep(SPIN_CLOCKS)
    start.record()
    for _ in range(QUEUED_CALLS):
        run()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3 / QUEUED_CALLS


def cpu_round(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def seconds(run: Callable[[], object], device: torch.device) -> float:
    run()
    if device.type == "cuda":
        return statistics.median(gpu_round(run) for _ in range(ROUNDS))
    return min(cpu_round(run) for _ in range(ROUNDS))


def plain_seconds(traffic: int, device: torch.device) -> float:
    with device:
        source, out = new(torch.uint8, traffic // 2), new(torch.uint8, traffic // 2)
    copies = lambda: out.copy_(source), lambda: rs.copy(source, out)
    return min(seconds(copy, device) for copy in copies)


def is_right(job: Job) -> bool:
    job.out.fill_(POISON)
    job.torch()
    expected = job.out.clone()
    job.out.fill_(POISON)
    job.restride()
    return torch.equal(job.out, expected)


def call_of(library: str, job: Job) -> Callable[[], object]:
    if library != "torch.compile":
        return job.restride if library == "restride" else job.torch
    torch.compiler.reset()
    return torch.compile(job.torch, dynamic=False)


def print_row(name: str, cells: list[str]) -> None:
    print(f"{name:26}" + "".join(f"{cell:>15}" for cell in cells), flush=True)


def main(tables: Mapping[str, Mapping[str, Callable[[], Job]]], description: str) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("device", choices=["cuda", "cpu"])
    parser.add_argument("--table", choices=tables, action="append", help="the default is all")
    parser.add_argument("--filter", default="", help="a regular expression for the jobs' names")
    parser.add_argument("--peer", choices=["torch", "torch.compile"], action="append", default=[])
    arguments = parser.parse_args()
    device = torch.device(arguments.device)
    torch.manual_seed(0)
    libraries = ["restride", *arguments.peer]
    wrong = []
    for table in arguments.table or tables:
        rows = []
        print_row(table, libraries)
        for name, make in tables[table].items():
            if not re.search(arguments.filter, name):
                continue
            with device:  # Left on, this would slow every call on a tensor.
                job = make()
            if not is_right(job):
                wrong.append(name)
            plain = plain_seconds(job.traffic, device)
            rows.append([plain / seconds(call_of(library, job), device) for library in libraries])
            print_row(name, [f"{ratio:.3f}" for ratio in rows[-1]])
        for name, summary in ("geomean", statistics.geometric_mean), ("worst", min):
            print_row(name, [f"{summary(column):.3f}" for column in zip(*rows, strict=True)])
    if wrong:
        print("wrong results:", *wrong, file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(TABLES, __doc__))
