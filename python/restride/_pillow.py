"""A Pillow image's own pixels, which `numpy.asarray` would copy twice."""

from __future__ import annotations

import contextlib
import ctypes
import sys
from typing import Any

import numpy as np

# The bytes of a pixel in Pillow's memory, and its channels.
LAYOUTS = {"L": (1, 1), "RGB": (4, 3), "RGBA": (4, 4)}


class _ArrowArray(ctypes.Structure):
    """The start of the struct in Arrow's C data interface."""


_ArrowArray._fields_ = [
    *((name, ctypes.c_int64) for name in ("length", "nulls", "offset", "n_buffers", "n_children")),
    ("buffers", ctypes.POINTER(ctypes.c_void_p)),
    ("children", ctypes.POINTER(ctypes.POINTER(_ArrowArray))),
]
_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_ArrowArray), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Exported:
    def __init__(self, image: Any) -> None:
        _, self.capsule = image.__arrow_c_array__()
        array = _open_capsule(self.capsule, b"arrow_array").contents
        values = array.children[0].contents if array.n_children else array
        step, channels = LAYOUTS[image.mode]
        rank = 2 if channels == 1 else 3
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "data": (values.buffers[1], True),
            "shape": (image.height, image.width, channels)[:rank],
            "strides": (image.width * step, step, 1)[:rank],
        }


def _require_plain_channels(image: Any, is_nearest: bool, subject: str) -> None:
    """Refuses a Pillow image unless Pillow would resize each of its channels as it stands."""
    if is_nearest:
        return
    if image.mode in ("P", "PA"):
        raise TypeError(
            f"{subject}holds indices of a palette, which cannot be blended; pass filter='nearest' "
            "to keep labels, or image.convert('RGB') for colours"
        )
    if image.mode == "LAB":
        raise TypeError(f"{subject}has signed channels; pass image.convert('RGB')")
    if image.mode in ("RGBA", "LA") and image.getchannel("A").getextrema()[0] < 255:
        raise TypeError(
            f"{subject}is partly transparent, and Pillow would weigh its colours by their alpha; "
            f"pass image.convert({image.mode[:-1] + 'a'!r}) for that, or "
            f"image.convert({image.mode[:-1]!r}) to drop the alpha"
        )


def pixels_of(image: Any, is_nearest: bool, must_be_dense: bool, subject: str) -> Any:
    _require_plain_channels(image, is_nearest, subject)
    image.load()
    # Pillow cannot export memory that it has borrowed, and leaves out the padding of aligned rows.
    is_plain = not image.readonly and image.width * image.height and _rows_are_dense()
    if (
        is_plain
        and not must_be_dense
        and image.mode in LAYOUTS
        and hasattr(image, "__arrow_c_array__")
    ):
        with contextlib.suppress(ValueError):  # A large image lies in several blocks.
            return np.asarray(_Exported(image))
    return image


def _rows_are_dense() -> bool:
    return bool(sys.modules["PIL.Image"].core.get_alignment() == 1)
