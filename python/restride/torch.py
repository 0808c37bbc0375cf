"""restride inside PyTorch's compilers, and in place of its copies and safetensors' functions.

Importing this registers the operators `torch.ops.restride.*`, and lets `torch.compile` and
`torch.export` trace restride's plain functions.
"""

import torch as _torch

from . import _core
from ._torch import functions as _functions  # noqa: F401
from ._torch.accelerate import Acceleration, accelerate
from ._torch.files import load_file, save_file
from ._torch.processors import ImageProcessor, image_processor

__all__ = [
    "Acceleration",
    "ImageProcessor",
    "accelerate",
    "image_processor",
    "load_file",
    "save_file",
]

Acceleration.__module__ = ImageProcessor.__module__ = __name__

# Given a tracer's tensors, each of these calls its operator.
for _name in _core.TRACEABLE:
    _torch.compiler.allow_in_graph(getattr(_core, _name))
