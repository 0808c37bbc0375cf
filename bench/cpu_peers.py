#!/usr/bin/env python3
"""Times restride, NumPy, OpenCV and PyTorch side by side on a table of copies.

Needs numpy, ml_dtypes, opencv-python-headless and torch. Each library writes into an array that
already exists, on as many threads as it can use, and each result is checked. A dash means that the
library has no operation for the case.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import ml_dtypes
import numpy as np
import torch
from numpy.typing import NDArray
from timing import wall_seconds
from workloads import CopyCase, read_copy_cases, scale_and_bias

Array = NDArray[Any]
Launch = Callable[[], object]

OPENCV_TYPES = {"uint8", "int8", "uint16", "int16", "int32", "float32", "float64"}
OPENCV_MOST_CHANNELS = 16


def numpy_type(name: str) -> np.dtype[Any]:
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


def random_source(case: CopyCase) -> Array:
    """Whole numbers that every type holds, so that truncating and rounding agree."""
    numbers = np.random.default_rng(1).integers(0, 128, 1_000_003).astype(numpy_type(case.dtype))
    return np.resize(numbers, case.shape)


def coefficients(axis: int, result: Array) -> tuple[Array, Array]:
    shape = [1] * result.ndim
    shape[axis] = result.shape[axis]
    scale, bias = scale_and_bias(result.shape[axis])
    return np.array(scale, np.float32).reshape(shape), np.array(bias, np.float32).reshape(shape)


def with_numpy(case: CopyCase, source: Array, result: Array) -> Launch:
    view = source[case.slices].transpose(case.axes)
    if case.affine_axis is None:
        return lambda: np.copyto(result, view, casting="unsafe")
    scale, bias = coefficients(case.affine_axis, result)
    product = result if result.dtype == np.float32 else np.empty(result.shape, np.float32)
    return lambda: np.add(np.multiply(view, scale, out=product), bias, out=result, casting="unsafe")


def tensor_of(array: Array) -> torch.Tensor:
    if array.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def with_torch(case: CopyCase, source: Array, result: Array) -> Launch:
    # PyTorch has no negative strides, so a reversed axis costs it a copy.
    sliced = source[case.slices]
    backwards = [axis for axis, stride in enumerate(sliced.strides) if stride < 0]
    forwards, out = tensor_of(np.flip(sliced, backwards)), tensor_of(result)

    def view() -> torch.Tensor:
        return (forwards.flip(backwards) if backwards else forwards).permute(case.axes)

    if case.affine_axis is None:
        return lambda: out.copy_(view())
    scale, bias = map(tensor_of, coefficients(case.affine_axis, result))
    work = out if out.dtype == torch.float32 else torch.empty(out.shape)
    return lambda: torch.addcmul(bias, work.copy_(view()), scale, out=out)


def with_opencv(case: CopyCase, source: Array, result: Array) -> Launch | None:
    if case.slices or case.to != case.dtype or case.affine_axis is not None:
        return None
    if case.dtype not in OPENCV_TYPES:
        return None
    if case.axes == (0, 3, 1, 2) and source.shape[3] <= OPENCV_MOST_CHANNELS:
        return lambda: [cv2.split(a, list(b)) for a, b in zip(source, result, strict=True)]
    if case.axes == (0, 2, 3, 1) and source.shape[1] <= OPENCV_MOST_CHANNELS:
        return lambda: [cv2.merge(list(a), b) for a, b in zip(source, result, strict=True)]
    if case.axes != (1, 0):
        return None
    if source.shape[1] <= OPENCV_MOST_CHANNELS:
        return lambda: cv2.split(source[np.newaxis], list(result[:, np.newaxis]))
    if source.shape[0] <= OPENCV_MOST_CHANNELS:
        return lambda: cv2.merge(list(source[:, np.newaxis]), result[np.newaxis])
    return lambda: cv2.transpose(source, result)


PEERS: dict[str, Callable[[CopyCase, Array, Array], Launch | None]] = {
    "NumPy": with_numpy,
    "OpenCV": with_opencv,
    "PyTorch": with_torch,
}


def is_right(case: CopyCase, source: Array, result: Array) -> bool:
    """Checks a random sample of the elements, which keeps the check shorter than the timing."""
    rng = np.random.default_rng(2)
    sample = tuple(rng.integers(0, extent, 10_000) for extent in result.shape)
    expected = source[case.slices].transpose(case.axes)[sample]
    if case.affine_axis is None:
        return np.array_equal(result[sample], expected.astype(result.dtype))
    scale, bias = (np.broadcast_to(c, result.shape) for c in coefficients(case.affine_axis, result))
    tolerance = 1 if result.dtype.kind in "iu" else 1e-2
    exact = expected * scale[sample] + bias[sample]
    return np.allclose(result[sample].astype(np.float64), exact, rtol=1e-2, atol=tolerance)


def time_peers(case: CopyCase, repeats: int) -> dict[str, float]:
    source = random_source(case)
    result = np.empty(source[case.slices].transpose(case.axes).shape, numpy_type(case.to))
    seconds = {}
    for name, prepare in PEERS.items():
        if launch := prepare(case, source, result):
            result.view(np.uint8).fill(0xFF)  # Poisons it, and maps its pages.
            seconds[name] = wall_seconds(launch, repeats)
            if not is_right(case, source, result):
                raise SystemExit(f"cpu_peers: {name} gave a wrong result for {case.name}")
    return seconds


def time_restride(options: argparse.Namespace) -> dict[str, Any]:
    command = [options.restride, "bench", options.table, "--device", "cpu", "--json"]
    command += ["--filter", options.filter] if options.filter else []
    environment = os.environ | {"RESTRIDE_NUM_THREADS": str(options.threads)}
    finished = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=False)
    if finished.returncode != 0:
        raise SystemExit(finished.returncode)
    return {case["name"]: case for case in json.loads(finished.stdout)["cases"]}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "table", type=Path, nargs="?", default=Path(__file__).parent / "layouts.tsv"
    )
    parser.add_argument("--restride", default="restride", help="the command to time")
    parser.add_argument("--filter", default="", help="only the cases with this in their name")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=3, help="timings of each peer")
    options = parser.parse_args()
    if min(options.threads, options.repeats) < 1:
        parser.error("--threads and --repeats must be at least 1")
    return options


def main() -> None:
    options = parse_options()
    torch.set_num_threads(options.threads)
    cv2.setNumThreads(options.threads)
    try:
        cases = [case for case in read_copy_cases(options.table) if options.filter in case.name]
        if not all(isinstance(case, CopyCase) for case in cases):
            raise ValueError(f"{options.table} is a table of strides, which is for gpu_peers.py")
        ours = time_restride(options)
    except (OSError, ValueError) as problem:
        raise SystemExit(f"cpu_peers: {problem}") from None

    print(f"NumPy {np.__version__}, OpenCV {cv2.__version__}, PyTorch {torch.__version__}")
    print(f"Milliseconds on {options.threads} threads. The ratio is restride's to memcpy speed.\n")
    width = max(len(case.name) for case in cases)
    print(f"{'case':{width}}", *(f"{title:>9}" for title in ["ratio", "restride", *PEERS]))
    speedups: dict[str, dict[str, float]] = {name: {} for name in PEERS}
    for case in cases:
        own, peers = ours[case.name], time_peers(case, options.repeats)
        for name, seconds in peers.items():
            speedups[name][case.name] = seconds / own["seconds"]
        times = [own["seconds"], *(peers.get(name, math.nan) for name in PEERS)]
        cells = (f"{'-':>9}" if math.isnan(taken) else f"{taken * 1e3:9.2f}" for taken in times)
        print(f"{case.name:{width}} {own['ratio']:9.3f}", *cells, flush=True)

    ratio = statistics.geometric_mean(own["ratio"] for own in ours.values())
    print(f"\nGeometric means: {ratio:.3f} of memcpy speed")
    for name, by_case in speedups.items():
        if by_case:
            closest = min(by_case, key=by_case.__getitem__)
            print(
                f"{statistics.geometric_mean(by_case.values()):.2f} times as fast as {name} on "
                f"{len(by_case)} cases; least {by_case[closest]:.2f} ({closest})"
            )


if __name__ == "__main__":
    main()
