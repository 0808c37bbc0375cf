"""Times `resize` from frames to normalised planes, and on the CPU Pillow and torchvision too.

The plain copy's traffic is the result and the source's rows that count. Every image is checked.
"""

from __future__ import annotations

import csv
import functools
import math
import statistics
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from results import Result, Settings
from timing import POISON, host_seconds, noise, plain_seconds, seconds
from torch import Tensor

import restride as rs

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
FILL = 114
RAGGED_IMAGES, RAGGED_ROUNDS = 256, 15


@dataclass(frozen=True)
class Case:
    name: str
    count: int
    source_size: tuple[int, int]
    is_nv12: bool
    size: tuple[int, int]
    fit: Any
    filter: Any
    antialias: bool
    dtype: torch.dtype

    @property
    def how(self) -> dict[str, Any]:
        fill = FILL if self.fit == "pad" else None
        return dict(filter=self.filter, antialias=self.antialias, fit=self.fit, fill=fill)

    @property
    def cast(self) -> dict[str, Any]:
        return dict(scale=1 / 255, mean=MEAN, std=STD) if self.dtype.is_floating_point else {}

    @property
    def place(self) -> rs.Placement:
        return rs.placement(self.source_size, self.size, fit=self.fit)

    @property
    def traffic(self) -> int:
        height, width = self.source_size
        rows = height if self.antialias else min(height, 2 * self.place.size[0])
        columns = min(width, round(self.size[1] / self.place.scale[1]))
        lines = rows + min(rows, height // 2) if self.is_nv12 else 3 * rows
        result = 3 * self.size[0] * self.size[1] * self.dtype.itemsize
        return self.count * (lines * columns + result)


def read_cases(path: Path) -> list[Case]:
    def case(row: dict[str, str]) -> Case:
        height, width = map(int, row["size"].split(","))
        source = int(row["count"]), (int(row["height"]), int(row["width"])), row["format"] == "nv12"
        how = row["fit"], row["filter"], row["antialias"] == "yes", getattr(torch, row["to"])
        return Case(row["name"], *source, (height, width), *how)

    with path.open(newline="", encoding="utf-8") as file:
        return [case(row) for row in csv.DictReader(file, delimiter="\t")]


def new_source(case: Case, device: torch.device) -> Any:
    """NV12 comes as a decoder gives it: a list of frames, each with its chroma below its luma."""
    height, width = case.source_size
    if not case.is_nv12:
        return noise(case.count, height, width, 3, device=device)
    return [
        rs.yuv(x[:height], x[height:].view(height // 2, -1, 2), matrix="bt709", range="limited")
        for x in noise(case.count, height * 3 // 2, width, device=device)
    ]


def differs(a: Tensor, b: Tensor, tolerance: float) -> bool:
    return bool((a.float() - b.to(a.device).float()).abs().max() > tolerance)


def colours_of(frame: rs.Yuv) -> Tensor:
    """By the exact formula, for limited BT.709."""
    luma, chroma = frame.planes
    y = (luma.float() - 16) / 219
    u, v = ((chroma.float() - 128) / 224).repeat_interleave(2, 0).repeat_interleave(2, 1).unbind(2)
    red, blue = y + 2 * (1 - 0.2126) * v, y + 2 * (1 - 0.0722) * u
    green = (y - 0.2126 * red - 0.0722 * blue) / (1 - 0.2126 - 0.0722)
    return (255 * torch.stack([red, green, blue], 2)).clamp(0, 255)


def fitted(case: Case, resized: Tensor) -> Tensor:
    """Crops or pads planes."""
    (top, left), (height, width) = case.place.offset, case.place.size
    margins = left, case.size[1] - width - left, top, case.size[0] - height - top
    return torch.nn.functional.pad(resized, margins, value=FILL) if any(margins) else resized


def by_pillow(image: Image.Image, size: tuple[int, int], filter: str) -> Image.Image:
    """Rows first, whichever order this version of Pillow would choose."""
    how = Image.Resampling[filter.upper()]
    return image.resize((size[1], image.height), how).resize(size[::-1], how)


def is_right(case: Case, image: Any, levels: Tensor) -> bool:
    if case.is_nv12:
        exact, image = colours_of(image), rs.resize(image, case.source_size)
        if differs(image, exact, 1):
            return False
    if case.antialias or case.filter == "nearest":
        resized = by_pillow(Image.fromarray(image.cpu().numpy()), case.place.size, case.filter)
        return not differs(
            levels, fitted(case, torch.tensor(np.array(resized)).permute(2, 0, 1)), 0
        )
    planes = image.permute(2, 0, 1)[None].float()
    smooth = torch.nn.functional.interpolate(planes, case.place.size, mode=case.filter)[0]
    return not differs(levels, fitted(case, smooth.round()), 1)


def checked_call(case: Case, source: Any, device: torch.device) -> Callable[[], object] | None:
    """None if its result is wrong."""
    out = torch.full((case.count, 3, *case.size), POISON, dtype=case.dtype, device=device)

    def run() -> object:
        return rs.resize(source, case.size, **case.how, layout="chw", out=out, **case.cast)

    run()
    levels = rs.resize(source, case.size, **case.how, layout="chw")
    cast = rs.copy(levels, dtype=case.dtype, channel_axis=1, **case.cast)
    are_right = all(is_right(case, *pair) for pair in zip(source, levels, strict=True))
    return run if are_right and torch.equal(out, cast) else None


def peer_calls(case: Case, source: Tensor) -> list[Callable[[], object]]:
    """Pillow's images, and then uint8 tensors, through torchvision on as many threads as ours."""
    from torchvision.transforms.v2 import InterpolationMode, functional

    out = torch.empty(case.count, 3, *case.size, dtype=case.dtype)
    filter = InterpolationMode(case.filter)
    pool = ThreadPoolExecutor(rs.cpu_threads(), initializer=torch.set_num_threads, initargs=[1])

    def transform(image: Any, planes: Tensor) -> None:
        is_pillow = isinstance(image, Image.Image)
        image = functional.resize(image, case.place.size, filter, None, case.antialias or is_pillow)
        image = fitted(case, functional.pil_to_tensor(image) if is_pillow else image)
        if case.cast:
            image = functional.normalize(functional.to_dtype(image, scale=True), MEAN, STD, True)
        planes.copy_(image)

    images = [Image.fromarray(image.numpy()) for image in source]
    return [
        lambda: list(pool.map(transform, images, out)),
        lambda: list(pool.map(transform, source.permute(0, 3, 1, 2), out)),
    ]


def time_ragged(device: torch.device) -> tuple[float, bool]:
    """The median time from the call to its result, each time on sizes never seen before."""
    random = np.random.default_rng(0)
    out = torch.empty(RAGGED_IMAGES, 3, 224, 224, dtype=torch.float16, device=device)
    cast: dict[str, Any] = dict(scale=1 / 255, mean=MEAN, std=STD)
    times = []
    for _ in range(RAGGED_ROUNDS):
        sizes = random.choice(100 * 100, RAGGED_IMAGES, replace=False).tolist()
        images = [noise(325 + size // 100, 450 + size % 100, 3, device=device) for size in sizes]
        run = functools.partial(rs.resize, images, (224, 224), layout="chw", out=out, **cast)
        times.append(host_seconds(run))
    resized = [by_pillow(Image.fromarray(x.cpu().numpy()), (224, 224), "bilinear") for x in images]
    levels = torch.tensor(np.array(resized)).permute(0, 3, 1, 2)
    expected = rs.copy(levels, dtype=out.dtype, channel_axis=1, **cast)
    return statistics.median(times), torch.equal(out.cpu(), expected)


def measure(settings: Settings) -> Iterator[Result]:
    device = settings.torch_device
    for case in read_cases(Path(__file__).with_suffix(".tsv")):
        if not settings.wants(case.name):
            continue
        source = new_source(case, device)
        run = checked_call(case, source, device)
        times = {"restride": seconds(run, device) if run else math.nan}
        if settings.peers and device.type == "cpu" and not case.is_nv12:
            peers = zip(["pillow", "torchvision"], peer_calls(case, source), strict=True)
            times |= {name: seconds(peer, device) for name, peer in peers}
        yield Result(case.name, plain_seconds(case.traffic, device), times, run is not None)
    if settings.wants("ragged_224"):
        ours, is_same = time_ragged(device)
        plain = plain_seconds(RAGGED_IMAGES * 3 * (375 * 500 + 2 * 224 * 224), device)
        yield Result("ragged_224", plain, {"restride": ours}, is_same)
