"""safetensors' own two functions, at the speed of the slowest link."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Mapping

import torch

from .. import _files
from .._core import View, copy_batch

_POOLED_BYTES = range((1 << 20) + 1, 10 << 20)
_RESERVED_BYTES = 256 << 20


def _type_of(name: str, view: View) -> torch.dtype:
    stored = view._opaque_type or view.dtype
    found = getattr(torch, stored, None)
    if not isinstance(found, torch.dtype):
        raise TypeError(f"load_file: {name!r} is {stored}, which PyTorch lacks")
    return found


def _allocate(views: Mapping[str, View], device: torch.device) -> dict[str, torch.Tensor]:
    """PyTorch asks the driver for tensors of a few megabytes 20 MB at a time, which for a mixture
    of experts takes a sixth as long as the transfer. So its cache first gets a larger block for
    those of one shape, which a program tends to free together."""
    alike: dict[tuple[tuple[int, ...], torch.dtype], list[str]] = {}
    for name, view in views.items():
        alike.setdefault((view.shape, _type_of(name, view)), []).append(name)
    tensors: dict[str, torch.Tensor] = {}
    for (shape, dtype), names in alike.items():
        size = math.prod(shape) * dtype.itemsize
        reserves = device.type == "cuda" and size in _POOLED_BYTES
        together = _RESERVED_BYTES // size if reserves else len(names)
        for first in range(0, len(names), together):
            group = names[first : first + together]
            if reserves and len(group) > 1:
                with contextlib.suppress(torch.OutOfMemoryError):  # Smaller gaps may be left.
                    torch.empty((len(group), *shape), dtype=dtype, device=device)
            tensors |= {name: torch.empty(shape, dtype=dtype, device=device) for name in group}
    return {name: tensors[name] for name in views}


def load_file(
    filename: _files.Path, device: str | int | torch.device = "cpu", *, backend: str = "mmap"
) -> dict[str, torch.Tensor]:
    """As `safetensors.torch.load_file`, and it takes a folder of shards too.

    Each tensor has memory of its own. `backend` is accepted, but restride chooses for itself.
    """
    if backend not in ("mmap", "pread"):
        raise ValueError(f"load_file: backend is {backend!r}, and not 'mmap' or 'pread'")
    wanted = torch.device(device)
    where = wanted if wanted.type in ("cpu", "cuda") else torch.device("cpu")
    file = _files.open(filename)
    if not isinstance(file, Mapping):
        raise ValueError(f"load_file: {os.fsdecode(filename)!r} holds one array, with no name")
    views = dict(file)
    tensors = _allocate(views, where)
    copy_batch(zip(views.values(), tensors.values(), strict=True))
    return tensors if where is wanted else {name: each.to(wanted) for name, each in tensors.items()}


def save_file(
    tensors: Mapping[str, torch.Tensor],
    filename: _files.Path,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """As `safetensors.torch.save_file`. The tensors may also have any strides, and share memory."""
    if not isinstance(tensors, Mapping):
        raise ValueError(f"save_file: tensors must be a mapping, not {type(tensors).__name__}")
    _files.save(tensors, filename, metadata=metadata, format="safetensors")
