#!/usr/bin/env python3
"""Letterboxes an NV12 frame for a detector, and maps the detector's boxes back to the frame.

The frame is made of a photograph, and the "detector" finds the two parts of most contrast. The
saved picture shows the detector's input, the frame with its boxes, and the crops of those.
"""

from __future__ import annotations

import argparse
import sys
from typing import Any

import numpy as np
from photographs import open_upright_rgb
from PIL import Image, ImageDraw

import restride as rs

SIDE, CELL, CROP = 640, 80, 160
FILL = 114
Box = tuple[float, ...]


def decode(photo: Image.Image, device: str) -> rs.Yuv:
    """Stands in for a video decoder. Pillow's YCbCr is full-range BT.601."""
    ycbcr = photo.convert("YCbCr")
    y, uv = np.asarray(ycbcr)[..., 0], np.asarray(ycbcr.reduce(2))[..., 1:]
    planes = rs.array(y, device=device), rs.array(uv, device=device)
    return rs.yuv(*planes, matrix="bt601", range="full")


def detect(planes: Any, place: rs.Placement) -> list[Box]:
    """Stands in for a model. Its boxes are in the letterbox's pixels."""
    (top, left), (height, width) = place.offset, place.size
    side = min(CELL, height, width)
    cells = [
        (x, y, x + side, y + side)
        for y in range(top, top + height - side + 1, side)
        for x in range(left, left + width - side + 1, side)
    ]
    cells.sort(key=lambda box: planes[:, box[1] : box[3], box[0] : box[2]].std(dtype="float32"))
    return [*cells[-2:]]


def with_boxes(picture: Image.Image, boxes: list[Box]) -> Image.Image:
    for box in boxes:
        ImageDraw.Draw(picture).rectangle(box, outline="lime", width=2)
    return picture


def to_picture(pixels: Any, scale: float = 1) -> Image.Image:
    return Image.fromarray(rs.copy(pixels, np.empty(pixels.shape, np.uint8), scale=scale))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photograph")
    parser.add_argument("result", help="the picture to save")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    photo = open_upright_rgb(arguments.photograph)
    frame = decode(photo, arguments.device)

    letterbox = rs.ResizePlan(
        frame,
        (SIDE, SIDE),
        antialias=False,
        fit="pad",
        fill=FILL,
        layout="chw",
        dtype="float16",
        scale=1 / 255,
    )
    planes = letterbox(frame)  # Once for each frame.
    place = rs.placement((photo.height, photo.width), (SIDE, SIDE), fit="pad")
    found = detect(np.asarray(rs.copy(planes, device="cpu")), place)
    boxes = place.to_source(found)
    crops = rs.resize(frame, (CROP, CROP), filter="bicubic", boxes=boxes)  # For a second model.
    for box in boxes:
        print("Found", box.round(1).tolist())

    sheet = Image.new("RGB", (SIDE + max(photo.width, 2 * CROP), max(SIDE, photo.height + CROP)))
    sheet.paste(with_boxes(to_picture(planes.transpose(1, 2, 0), 255), found))
    sheet.paste(with_boxes(photo, boxes.tolist()), (SIDE, 0))
    for index in range(len(boxes)):
        sheet.paste(to_picture(crops[index]), (SIDE + index * CROP, photo.height))
    sheet.save(arguments.result)
    print(f"Saved {arguments.result}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
