"""Opens a photograph as a viewer shows it."""

from __future__ import annotations

import numpy as np
from PIL import Image, ImageOps

import restride as rs


def open_upright_rgb(path: str) -> Image.Image:
    photo = ImageOps.exif_transpose(Image.open(path))
    if photo.mode.startswith("I;16"):  # Pillow's own conversion would clip these to white.
        photo = Image.fromarray(rs.copy(np.asarray(photo), dtype="uint8", scale=255 / 65535))
    elif photo.mode in ("I", "F"):
        raise SystemExit(f"{path} holds 32-bit samples, whose range is not known")
    return photo.convert("RGB")
