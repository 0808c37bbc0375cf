"""safetensors' own two functions, at the speed of the slowest link."""

from __future__ import annotations

import os
from collections.abc import Mapping

import torch

from .. import _files
from .._core import View, copy_batch


def _type_of(name: str, view: View) -> torch.dtype:
    stored = view._opaque_type or view.dtype
    found = getattr(torch, stored, None)
    if not isinstance(found, torch.dtype):
        raise TypeError(f"load_file: {name!r} is {stored}, which PyTorch lacks")
    return found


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
    tensors = {
        name: torch.empty(view.shape, dtype=_type_of(name, view), device=where)
        for name, view in views.items()
    }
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
