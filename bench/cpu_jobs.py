"""Jobs of ordinary sizes on the CPU, most of which fit its caches.

Here the baseline is the usual call of NumPy, OpenCV, transformers or torchvision.
"""

from __future__ import annotations

import importlib
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from results import Result, Settings
from timing import Call, noise, wall_seconds

import restride as rs
import restride.torch

RANDOM = np.random.default_rng(5)
SAMPLES = 40
IDLE_SECONDS = 0.03  # After this, the other library's threads have stopped spinning.


class Job(NamedTuple):
    ours: Call
    theirs: Call
    tolerance: float = 0


def levels(dtype: str, *shape: int) -> Any:
    """Well above 0, so that they can divide."""
    return noise(*shape).clamp_(16, 235).numpy().astype(dtype)


def cv2() -> Any:
    return importlib.import_module("cv2")


def cast(source: str, result: str) -> Job:
    x = levels(source, 900_001)
    return Job(lambda: rs.copy(x, dtype=result), lambda: x.astype(result))


def on_image(height: int, width: int, ours: Any, theirs: Any, tolerance: float = 0) -> Job:
    image, opencv = levels("uint8", height, width, 3), cv2()
    return Job(lambda: ours(image), lambda: theirs(opencv, image), tolerance)


def shrink(height: int, width: int) -> Job:
    return on_image(
        1080,
        1920,
        lambda x: rs.resize(x, (height, width), antialias=False),
        lambda cv, x: cv.resize(x, (width, height)),
        tolerance=1,
    )


def transpose(dtype: str, *shape: int) -> Job:
    x, theirs = levels(dtype, *shape), cv2().transpose
    return Job(lambda: rs.copy(x.T), lambda: theirs(x))


def join(count: int) -> Job:
    parts = [levels("float32", rows, 24) for rows in RANDOM.integers(1, 30, count)]
    return Job(lambda: rs.concatenate(parts), lambda: np.concatenate(parts))


def flat_field() -> Job:
    x, dark, flat = (levels(dtype, 600, 801) for dtype in ("uint16", "float32", "float32"))
    return Job(
        lambda: rs.copy(x, dtype="float32", mean=dark, std=flat), lambda: (x - dark) / flat, 1e-5
    )


def ghost_cells() -> Job:
    grid = levels("float64", 66, 66, 66)
    inside = grid[1:-1, 1:-1, 1:-1]
    return Job(
        lambda: rs.pad(inside, grid, before=(1, 1, 1), mode="wrap"),
        lambda: np.pad(inside, 1, "wrap"),
    )


def noise_images() -> list[Image.Image]:
    return [Image.fromarray(levels("uint8", *RANDOM.integers(300, 900, 2), 3)) for _ in range(16)]


def processor(kind: str, **settings: Any) -> Job:
    theirs = getattr(importlib.import_module("transformers"), f"{kind}ImageProcessorPil")(
        **settings
    )
    ours = restride.torch.image_processor(settings | {"image_processor_type": kind})
    images = noise_images()
    return Job(lambda: ours(images), lambda: theirs(images, return_tensors="pt").pixel_values, 1e-6)


def timm_resnet() -> Job:
    torch = importlib.import_module("torch")
    how = dict(input_size=(3, 224, 224), interpolation="bicubic", crop_pct=0.95)
    how |= dict(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
    theirs = importlib.import_module("timm.data").create_transform(**how)
    ours, images = restride.torch.image_processor(how), noise_images()
    return Job(lambda: ours(images), lambda: torch.stack([*map(theirs, images)]), 1e-6)


def training_crops() -> Job:
    images = noise_images()
    crops = [(*RANDOM.integers(0, 90, 2).tolist(), x.width - 7, x.height - 31) for x in images]
    mirrors = RANDOM.random(len(images)) < 0.5

    def theirs() -> object:
        resized = (
            np.asarray(x.crop(crop).resize((224, 224), Image.Resampling.BILINEAR))
            for x, crop in zip(images, crops, strict=True)
        )
        return np.stack(
            [x[:, ::-1] if flip else x for x, flip in zip(resized, mirrors, strict=True)]
        )

    return Job(lambda: rs.resize(images, (224, 224), crops=crops, mirrors=mirrors), theirs)


ORDINARY: dict[str, Callable[[], Job]] = {
    "uint8_to_float32": lambda: cast("uint8", "float32"),
    "int64_to_float32": lambda: cast("int64", "float32"),
    "float32_to_complex64": lambda: cast("float32", "complex64"),
    "split_colours": lambda: on_image(
        720, 1280, lambda x: rs.copy(x.transpose(2, 0, 1)), lambda cv, x: cv.split(x)
    ),
    "mirror": lambda: on_image(
        480, 640, lambda x: rs.copy(x[:, ::-1]), lambda cv, x: cv.flip(x, 1)
    ),
    "border": lambda: on_image(
        720,
        1280,
        lambda x: rs.pad(x, shape=(730, 1290, 3), before=(5, 5, 0)),
        lambda cv, x: cv.copyMakeBorder(x, 5, 5, 5, 5, cv.BORDER_CONSTANT),
    ),
    "halve": lambda: shrink(540, 960),
    "shrink": lambda: shrink(384, 672),
    "transpose_bytes": lambda: transpose("uint8", 1080, 1920),
    "transpose_floats": lambda: transpose("float32", 480, 640),
    "join_50": lambda: join(50),
    "join_3000": lambda: join(3000),
    "flat_field": flat_field,
    "ghost_cells": ghost_cells,
}
PROCESSORS: dict[str, Callable[[], Job]] = {
    "vit": lambda: processor("ViT"),
    "dinov2": lambda: processor("Bit", size={"shortest_edge": 256}),
    "clip": lambda: processor("CLIP"),
    "timm_resnet": timm_resnet,
    "training_crops": training_crops,
}
TABLES = {"cpu_jobs": ORDINARY, "processors": PROCESSORS}


def measure(table: dict[str, Callable[[], Job]], settings: Settings) -> Iterator[Result]:
    def seconds(run: Call) -> float:
        time.sleep(IDLE_SECONDS)
        return wall_seconds(run, SAMPLES)

    for name in filter(settings.wants, table):
        ours, theirs, tolerance = table[name]()
        is_right = np.allclose(np.asarray(ours()), np.asarray(theirs()), 0, tolerance)
        yield Result(name, seconds(theirs), {"restride": seconds(ours)}, is_right)
