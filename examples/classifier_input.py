#!/usr/bin/env python3
"""Turns a photograph into an ImageNet classifier's input in one pass, and saves what it sees.

The pixels are those of torchvision's Resize(256) and CenterCrop(224) on a Pillow image.
"""

from __future__ import annotations

import argparse
import sys

import numpy as np
from photographs import open_upright_rgb
from PIL import Image

import restride as rs

SIDE, SHORTER_SIDE = 224, 256
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def by_pillow(photo: Image.Image) -> Image.Image:
    place = rs.placement(photo.size[::-1], (SIDE, SIDE), fit="crop", shorter_side=SHORTER_SIDE)
    top, left = (-offset for offset in place.offset)
    resized = photo.resize(place.size[::-1], Image.Resampling.BILINEAR)
    return resized.crop((left, top, left + SIDE, top + SIDE))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photograph")
    parser.add_argument("result", help="the picture to save")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    photo = open_upright_rgb(arguments.photograph)

    # The list may hold any number of photographs, of any sizes.
    photos = [rs.array(np.asarray(photo), device=arguments.device)]
    batch = rs.resize(
        photos,
        (SIDE, SIDE),
        filter="bilinear",
        fit="crop",
        shorter_side=SHORTER_SIDE,
        layout="chw",
        dtype="float16",
        scale=1 / 255,
        mean=MEAN,
        std=STD,
    )
    print(f"{batch.dtype} {batch.shape} on {batch.device}")

    seen = np.empty((SIDE, SIDE, 3), np.uint8)
    scale, bias = np.multiply(STD, 255), np.multiply(MEAN, 255)
    rs.copy(batch[0].transpose(1, 2, 0), seen, scale=scale, bias=bias, channel_axis=2)
    Image.fromarray(seen).save(arguments.result)
    different = np.count_nonzero(seen != np.asarray(by_pillow(photo)))
    print(f"Saved {arguments.result}. {different} values differ from Pillow's.")
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
