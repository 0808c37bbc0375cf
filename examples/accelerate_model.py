#!/usr/bin/env python3
"""Times vision models with and without `restride.torch.accelerate()`, and compares their outputs.

It needs torchvision, and timm for a model that torchvision lacks. The weights are random.
"""

from __future__ import annotations

import argparse
import contextlib
import statistics
import sys
import time
from collections.abc import Callable

import torch
import torchvision
from torch import Tensor, nn

import restride.torch

ROUND_SECONDS = 0.05


def create(name: str) -> nn.Module:
    if name in torchvision.models.list_models():
        return torchvision.models.get_model(name)
    import timm

    return timm.create_model(name)


def seconds(step: Callable[[], Tensor], device: torch.device, count: int) -> float:
    finish = torch.cuda.synchronize if device.type == "cuda" else lambda: None
    finish()
    start = time.perf_counter()
    for _ in range(count):
        step()
    finish()
    return (time.perf_counter() - start) / count


def compare(model: nn.Module, images: Tensor, trains: bool, rounds: int) -> bool:
    def step() -> Tensor:
        with torch.set_grad_enabled(trains):
            scores: Tensor = model(images)
        if trains:
            model.zero_grad()
            scores.float().square().mean().backward()
        return scores

    ways = contextlib.nullcontext, restride.torch.accelerate
    results = []
    for way in ways:
        with way():
            torch.manual_seed(0)
            results.append(step())
    count = max(round(ROUND_SECONDS / seconds(step, images.device, 1)), 1)
    # The two take turns, so that a change in the machine's speed touches both.
    times: list[list[float]] = [[], []]
    for _ in range(rounds):
        for way, its_times in zip(ways, times, strict=True):
            with way():
                its_times.append(seconds(step, images.device, count))
    gain = statistics.median(plain / ours for plain, ours in zip(*times, strict=True))
    plain, ours = (1e3 * statistics.median(its_times) for its_times in times)
    is_same = torch.equal(*results)
    verdict = "identical" if is_same else "DIFFERENT"
    print(f"batch {len(images):3}: {plain:7.2f} ms, then {ours:7.2f} ms: {gain:.2f}x, {verdict}")
    return is_same


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["swin_t"])
    parser.add_argument("--batch", type=int, nargs="+", default=[32])
    parser.add_argument("--train", action="store_true", help="time the backward pass too")
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    dtype = torch.float16 if device.type == "cuda" else torch.float32
    are_same = []
    for name in arguments.models:
        print(name)
        model = create(name).to(device, dtype).train(arguments.train)
        for batch in arguments.batch:
            images = torch.randn(batch, 3, 224, 224, device=device, dtype=dtype)
            are_same.append(compare(model, images, arguments.train, arguments.rounds))
    return 0 if all(are_same) else 1


if __name__ == "__main__":
    sys.exit(main())
