"""The operations besides `copy` on arrays of 0.2 to 30 MB, as a model's layers have them.

Each call has arrays of its own, which are not in the cache, and follows a kernel of PyTorch's. The
baseline is an elementwise kernel with as much traffic, timed in the same way.
"""

from __future__ import annotations

import functools
import math
import random
from collections.abc import Callable, Iterator

import everyday_jobs as jobs
import quantize
import torch
from everyday_jobs import Job, new
from results import Result, Settings
from timing import in_program_seconds
from torch import Tensor, bfloat16, float16, float32, int16, uint8

import restride as rs

SEED = 1
DRAWS = 2
BYTES_PAST_THE_CACHE = 150_000_000
MOST_CALLS = 64


def scaled(operation: str, rows: int, columns: int, block: str) -> Job:
    types = ["bfloat16", "float8_e4m3fn"][:: 1 if operation == "quantize" else -1]
    row = dict(operation=operation, shape=f"{rows},{columns}", axes="-", block=block)
    return quantize.make_job(row | dict(dtype=types[0], to=types[1]))


def moments(x: Tensor, *axes: int) -> Job:
    plan = rs.StatsPlan(x, axes)
    out = torch.empty(2, *plan.shape)
    variance, mean = out
    return Job(
        x.nbytes + out.nbytes,
        out,
        lambda: torch.stack(torch.var_mean(x.float(), axes, correction=0), out=out),
        lambda: plan(x, var=variance, mean=mean),
        tolerance=1e-4,
    )


def resized(frames: Tensor, side: int) -> Job:
    out = torch.empty(len(frames), 3, side, side, dtype=float16)

    def theirs() -> None:
        planes = frames.permute(0, 3, 1, 2) / 255
        out.copy_(torch.nn.functional.interpolate(planes, side, mode="bilinear", antialias=True))

    def ours() -> object:
        return rs.resize(frames, (side, side), out=out, layout="chw", scale=1 / 255)

    return Job(frames.nbytes + out.nbytes, out, theirs, ours, tolerance=0.01)


# Each takes a count of rows, and a width that is a multiple of 8.
KINDS: dict[str, tuple[range, Callable[[int, int], Job]]] = {
    "join_channels": (
        range(24, 200, 8),
        lambda n, w: jobs.join([new(float16, n, part) for part in (w // 2, w // 4, w // 4)], 1),
    ),
    "join_40": (
        range(64, 1000, 8),
        lambda n, w: jobs.join([new(float32, n // 40 + i % 3, w) for i in range(40)], 0),
    ),
    "roll": (range(96, 800, 8), lambda n, w: jobs.roll(new(float16, n, w), (5, w // 2), (0, 1))),
    "pad_planes": (
        range(16, 120, 8),
        lambda n, w: jobs.pad(new(float16, n // w + 1, w, w), 1, 1, 1, 1),
    ),
    "pad_reflect": (
        range(120, 320, 8),
        lambda n, w: jobs.pad(new(float32, n // w + 1, w, w), 2, 2, 2, 2, mode="reflect"),
    ),
    "gather_rows": (range(8, 4000, 8), lambda n, w: jobs.gather(new(bfloat16, 2 * n, w), n, 0)),
    "gather_columns": (range(24, 400, 8), lambda n, w: jobs.gather(new(int16, n, w + 1), w, 1)),
    "quantize_groups": (range(1024, 8193, 128), lambda n, w: scaled("quantize", n, w, "1,128")),
    "quantize_rows": (range(1024, 8193, 128), lambda n, w: scaled("quantize", n, w, "1,-1")),
    "quantize_whole": (range(1024, 8193, 128), lambda n, w: scaled("quantize", n, w, "-1,-1")),
    "dequantize": (range(1024, 8193, 128), lambda n, w: scaled("dequantize", n, w, "128,128")),
    "moments_of_rows": (range(1024, 8193, 128), lambda n, w: moments(new(bfloat16, n, w), 1)),
    "moments_of_columns": (range(8, 400, 8), lambda n, w: moments(new(float32, n, w), 0)),
    "resize": (
        range(480, 1281, 8),
        lambda n, w: resized(new(uint8, n // w + 1, w * 3 // 4, w, 3), 224),
    ),
    "scatter_rows": (range(8, 4000, 8), lambda n, w: jobs.scatter(new(bfloat16, n, w), 2 * n, 0)),
}


def measure_one(name: str, make: Callable[[], Job], settings: Settings) -> Result:
    with settings.torch_device:
        each = [make()]
        traffic = each[0].traffic
        each += [make() for _ in range(min(BYTES_PAST_THE_CACHE // traffic, MOST_CALLS))]
        plain = torch.zeros(len(each), 2, traffic // 128 * 16)
    times = {"restride": in_program_seconds([job.restride for job in each])}
    for peer in settings.peers:
        times[peer] = in_program_seconds(jobs.as_peer(peer, each))
    baseline = in_program_seconds([functools.partial(torch.neg, a, out=b) for a, b in plain])
    return Result(name, baseline, times, each[-1].is_right())


def measure(settings: Settings) -> Iterator[Result]:
    draw = random.Random(SEED)
    for kind, (widths, make) in KINDS.items():
        for _ in range(DRAWS):
            width = draw.choice(widths)
            rows = math.ceil(10 ** draw.uniform(5, 6.8) / width)
            if settings.wants(name := f"{kind}_{rows}x{width}"):
                yield measure_one(name, functools.partial(make, rows, width), settings)
