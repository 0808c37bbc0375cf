"""The calls of `resize` that the image processors of transformers and timm stand for."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import torch

from .. import _core

FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}  # By Pillow's numbers.

# What each class of transformers takes for a setting that the file leaves out.
_PLAIN: dict[str, Any] = {
    "do_resize": True,
    "do_center_crop": False,
    "do_rescale": True,
    "do_normalize": True,
    "rescale_factor": 1 / 255,
    "image_mean": [0.5] * 3,
    "image_std": [0.5] * 3,
    "resample": 3,
    "size": 224,
    "crop_size": 224,
    "default_to_square": True,
}
_CLIP = _PLAIN | {
    "do_center_crop": True,
    "image_mean": [0.48145466, 0.4578275, 0.40821073],
    "image_std": [0.26862954, 0.26130258, 0.27577711],
    "default_to_square": False,
}
DEFAULTS: dict[str, dict[str, Any]] = {
    "vit": _PLAIN | {"resample": 2},
    "deit": _PLAIN | {"size": 256, "do_center_crop": True},
    "siglip": _PLAIN | {"size": [224, 224], "default_to_square": False},
    "convnext": _PLAIN | {"size": 384, "crop_pct": 0.875, "default_to_square": False},
    "bit": _CLIP,
    "clip": _CLIP,
}
HARMLESS = "do_convert_rgb", "data_format", "processor_class", "return_tensors"
NAMES_OF_THE_CLASS = "image_processor_type", "feature_extractor_type", "model_type"


def _refuse(what: str) -> NoReturn:
    raise ValueError(f"image_processor: restride cannot match {what}")


def _as_rgb(image: Any) -> Any:
    if not hasattr(image, "getbands"):
        if not hasattr(image, "shape"):
            raise TypeError(
                "image_processor: it takes a Pillow image, an array, or a list of those, "
                f"but was given a {type(image).__name__}"
            )
        if tuple(image.shape[2:]) != (3,):
            raise ValueError(f"image_processor: an image has shape {image.shape}, not (H, W, 3)")
        return image
    if image.has_transparency_data and image.convert("RGBA").getextrema()[3][0] < 255:
        raise ValueError(
            "image_processor: an image is partly transparent, which each release of transformers "
            "treats in its own way; paste it on a background, or pass image.convert('RGB')"
        )
    return image if image.mode == "RGB" else image.convert("RGB")


@dataclass(frozen=True)
class ImageProcessor:
    """`resize(images, size, **resizing, **scaling)`, and perhaps a crop of the result's centre."""

    size: tuple[int, int]
    resizing: dict[str, Any]
    scaling: dict[str, Any]
    crop: tuple[int, int] | None = None

    def __call__(
        self, images: Any, *, dtype: Any = torch.float32, device: Any = None
    ) -> torch.Tensor:
        """Gives (N, 3, H, W) for one image or a list: Pillow's, or uint8 arrays of (H, W, 3).

        By default the result is on the first image's device.
        """
        listed = [*map(_as_rgb, images if isinstance(images, (list, tuple)) else [images])]
        if device is None and listed and isinstance(listed[0], torch.Tensor):
            device = listed[0].device
        out = torch.empty((len(listed), 3, *self.size), dtype=dtype, device=device)
        _core.resize(listed, self.size, out=out, layout="chw", **self.resizing, **self.scaling)
        if self.crop is None:
            return out
        top, left = ((whole - part) // 2 for whole, part in zip(self.size, self.crop, strict=True))
        return out[..., top : top + self.crop[0], left : left + self.crop[1]].contiguous()


def _sides(name: str, size: Any, is_square: bool) -> tuple[int, int] | int:
    """A height and a width, or a shorter side."""
    if isinstance(size, int):
        return (size, size) if is_square else size
    if not isinstance(size, Mapping):
        height, width = size
        return height, width
    given = {key for key, value in size.items() if value is not None}
    if given == {"shortest_edge"}:
        return int(size["shortest_edge"])
    if given != {"height", "width"}:
        _refuse(f"{name} {dict(size)}")
    return size["height"], size["width"]


def _of_transformers(given: Mapping[str, Any]) -> ImageProcessor:
    named = next((given[key] for key in NAMES_OF_THE_CLASS if given.get(key)), "no name")
    kind = re.sub(r"(ImageProcessor|FeatureExtractor)\w*", "", named).lower()
    if kind not in DEFAULTS:
        _refuse(f"the processor with {named}; it knows those of {', '.join(DEFAULTS)}")
    for key, value in given.items():
        if value and key not in (*DEFAULTS[kind], *HARMLESS, *NAMES_OF_THE_CLASS) and key[0] != "_":
            _refuse(f"{key} = {value}")
    # A step that is null is off, and any other null setting has its default.
    how: dict[str, Any] = DEFAULTS[kind] | {
        key: value for key, value in given.items() if value is not None or key.startswith("do_")
    }
    if not how["do_resize"] or how["resample"] not in FILTERS:
        _refuse(f"do_resize = {how['do_resize']} with resample = {how['resample']}")
    resizing = {"filter": FILTERS[how["resample"]]}
    scaling = {"scale": how["rescale_factor"]} if how["do_rescale"] else {}
    if how["do_normalize"]:
        for key in "image_mean", "image_std":
            if isinstance(how[key], (list, tuple)) and len(how[key]) != 3:
                _refuse(f"{key} = {how[key]}, which has no value for each of three colours")
        scaling |= {"mean": how["image_mean"], "std": how["image_std"]}
    size = _sides("size", how["size"], how["default_to_square"])
    crop = _sides("crop_size", how["crop_size"], True) if how["do_center_crop"] else None
    if kind == "convnext":
        if not isinstance(size, int) or crop:
            _refuse("a ConvNeXt with a crop_size, or with no shortest_edge")
        size, crop = (
            ((size, size), None) if size >= 384 else (int(size / how["crop_pct"]), (size, size))
        )
    if isinstance(size, int):
        if not isinstance(crop, tuple) or max(crop) > size:
            _refuse("a shortest_edge without a crop that fits it")
        return ImageProcessor(crop, resizing | {"fit": "crop_floor", "shorter_side": size}, scaling)
    if isinstance(crop, int) or (crop and (crop[0] > size[0] or crop[1] > size[1])):
        _refuse(f"a crop to {crop} of an image of {size}")
    return ImageProcessor(size, resizing, scaling, crop)


def _of_timm(how: Mapping[str, Any]) -> ImageProcessor:
    channels, height, width = how["input_size"]
    mode, name = how.get("crop_mode") or "center", how["interpolation"]
    if channels != 3 or height != width or mode != "center" or name not in FILTERS.values():
        _refuse(f"input_size {how['input_size']} with crop_mode {mode} and interpolation {name}")
    side = int(height / (how.get("crop_pct") or 0.875))
    if side < height:
        _refuse(f"crop_pct {how['crop_pct']}")
    resizing = {"filter": name, "fit": "crop", "shorter_side": side}
    scaling = {"scale": 1 / 255, "mean": how["mean"], "std": how["std"]}
    return ImageProcessor((height, width), resizing, scaling)


def _read_settings(path: Path) -> dict[str, Any]:
    def read(file: Path) -> Any:
        return json.loads(file.read_text("utf-8-sig"))

    model = (path if path.is_dir() else path.parent) / "config.json"
    own = path / "preprocessor_config.json" if path.is_dir() else path
    if path.is_dir() and not own.exists() and model.exists() and "pretrained_cfg" in read(model):
        own = model
    settings: dict[str, Any] = read(own)
    # An older file leaves its class to the model's own config.
    if model.exists() and not any(map(settings.get, NAMES_OF_THE_CLASS)):
        settings["model_type"] = read(model).get("model_type")
    return settings


def image_processor(config: str | os.PathLike[str] | Mapping[str, Any]) -> ImageProcessor:
    """Makes a model's inputs as its own Pillow processor does, in one pass.

    `config` is the model's folder, its `preprocessor_config.json`, or the settings in that. For a
    model of timm, the file is `config.json`. Settings that cannot be matched raise `ValueError`.
    """
    settings = config if isinstance(config, Mapping) else _read_settings(Path(config))
    if "pretrained_cfg" in settings or "input_size" in settings:
        return _of_timm(settings.get("pretrained_cfg", settings))
    return _of_transformers(settings)
