"""The one way that the benchmarks here take times. Each result is the seconds of one call."""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np
import torch

import restride as rs

Call = Callable[[], object]
Timed = TypeVar("Timed")

SAMPLES = 5
BATCH_SECONDS = 2e-3
MOST_QUEUED = 32
SPIN_CLOCKS = 3_000_000
CLOCKS_A_SECOND = 2e9
POISON = 121
SLOW_CALL_SECONDS = 0.25


def noise(*shape: int, device: torch.device | None = None) -> torch.Tensor:
    """Random bytes. On the CPU, PyTorch's own would take longer than all the timing."""
    out = torch.empty(shape, dtype=torch.uint8, device=device)
    if out.is_cuda:
        return out.random_()
    generator = np.random.SFC64(int(torch.randint(1 << 62, ())))
    for piece in out.view(-1).split(1 << 20):
        piece.numpy()[:] = generator.random_raw(len(piece) // 8 + 1).view(np.uint8)[: len(piece)]
    return out


def wait_for_gpu() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def host_seconds(run: Call, calls: int = 1, wait: Call = wait_for_gpu) -> float:
    """One sample by the host's clock, from an idle GPU until `wait` returns."""
    wait_for_gpu()
    start = time.perf_counter()
    for _ in range(calls):
        run()
    wait()
    return (time.perf_counter() - start) / calls


def queueing_seconds(run: Call, calls: int = 1) -> float:
    """One sample of the host's time alone."""
    return host_seconds(run, calls, lambda: None)


def wall_seconds(run: Call, samples: int = SAMPLES, before: Call = lambda: None) -> float:
    """The least, since other work on a host only ever adds time."""
    return min((before(), host_seconds(run))[1] for _ in range(samples))


def in_turns(
    calls: dict[str, Timed], sample: Callable[[Timed], float], turns: int = SAMPLES
) -> dict[str, list[float]]:
    """The calls take turns, so that a busy host or a warm allocator serves them all alike."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(turns):
        for name, call in calls.items():
            samples[name].append(sample(call))
    return samples


def gpu_seconds(run: Call, most_queued: int = MOST_QUEUED) -> float:
    """The median by the GPU's clock. The calls queue up behind a spin, which keeps the host out."""

    def sample(calls: int, spin: int = SPIN_CLOCKS) -> float:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        torch.cuda._sleep(spin)
        start.record()
        for _ in range(calls):
            run()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3 / calls

    run()
    wait_for_gpu()
    calls = min(math.ceil(BATCH_SECONDS / sample(1)), most_queued)
    spin = SPIN_CLOCKS + round(CLOCKS_A_SECOND * calls * queueing_seconds(run, calls))
    return statistics.median(sample(calls, spin) for _ in range(SAMPLES))


def seconds(run: Call, device: torch.device) -> float:
    if device.type == "cuda":
        return gpu_seconds(run)
    first = wall_seconds(run, 2)
    return first if first > SLOW_CALL_SECONDS else min(first, wall_seconds(run, SAMPLES - 1))


def in_program_seconds(calls: Sequence[Call], before_last_replay: Call = lambda: None) -> float:
    """What a call adds to a CUDA graph in which each follows a small kernel of PyTorch's."""
    source, out = torch.zeros(2, 1 << 16, device="cuda")

    def replayed(each: Sequence[Call]) -> tuple[float, torch.cuda.CUDAGraph]:
        def run_all() -> None:
            for call in each:
                torch.neg(source, out=out)
                call()

        run_all()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            run_all()
        return gpu_seconds(graph.replay, most_queued=2), graph

    total, graph = replayed(calls)
    without, _ = replayed([lambda: None] * len(calls))
    before_last_replay()
    graph.replay()
    wait_for_gpu()
    return (total - without) / len(calls)


def plain_seconds(traffic: int, device: torch.device) -> float:
    """Of the faster plain copy that reads and writes so many bytes in all."""
    source, out = noise(2, traffic // 256 * 128, device=device)
    copies = lambda: out.copy_(source), lambda: rs.copy(source, out)
    return min(seconds(copy, device) for copy in copies)


def print_row(name: str, cells: Iterable[str]) -> None:
    print(f"{name:26}" + "".join(f"{cell:>15}" for cell in cells), flush=True)
