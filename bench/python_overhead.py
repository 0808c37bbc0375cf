#!/usr/bin/env python3
"""The host's time for `import restride`, and for one small copy between PyTorch's CUDA tensors."""

from __future__ import annotations

import functools
import statistics
import subprocess
import sys
from collections.abc import Callable

import torch
from timing import in_turns, queueing_seconds

import restride as rs

CALLS = 100
BATCHES = 101
TIMED_IMPORT = "from time import perf_counter as now; t = now(); import restride; print(now() - t)"


def microseconds(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    samples = in_turns(calls, lambda call: queueing_seconds(call, CALLS), BATCHES)
    return {name: statistics.median(times) * 1e6 for name, times in samples.items()}


def first_call_microseconds(copy: Callable[[torch.Tensor, torch.Tensor], object]) -> float:
    """The median over transposes of 80 KB to 8 MB, each of a shape that is new to the process."""
    samples = []
    for i in range(BATCHES):
        rows, columns = 100 + 9 * i, 100 + 8 * i
        source = torch.rand(rows, columns, device="cuda").T
        out = torch.empty(columns, rows, device="cuda")
        samples.append(queueing_seconds(functools.partial(copy, source, out)))
    return statistics.median(samples) * 1e6


def main() -> None:
    imports = [
        float(subprocess.check_output([sys.executable, "-c", TIMED_IMPORT])) for _ in range(5)
    ]
    print(f"import restride: {statistics.median(imports) * 1e3:.0f} ms")

    source, out = torch.rand(64, 96, device="cuda").T, torch.empty(96, 64, device="cuda")
    plan = rs.CopyPlan(source, out)
    calls: dict[str, Callable[[], object]] = {
        "rs.copy(source, out)": lambda: rs.copy(source, out),
        "plan(source, out)": lambda: plan(source, out),
        "out.copy_(source)": lambda: out.copy_(source),
        "rs.copy(source)": lambda: rs.copy(source),
        "source.contiguous()": lambda: source.contiguous(),
    }
    print(f"{'microseconds':<24}{'default stream':>16}{'side stream':>16}")
    on_default = microseconds(calls)
    with torch.cuda.stream(torch.cuda.Stream()):
        on_side = microseconds(calls)
    for name in calls:
        print(f"{name:<24}{on_default[name]:>16.1f}{on_side[name]:>16.1f}")
    ours = first_call_microseconds(rs.copy)
    theirs = first_call_microseconds(lambda source, out: out.copy_(source))
    print(f"first call on a new shape: rs.copy {ours:.1f}, out.copy_ {theirs:.1f}")


if __name__ == "__main__":
    main()
