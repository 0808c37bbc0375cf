"""Sends PyTorch's own transfers, strided copies, joins and rolls through restride."""

from __future__ import annotations

import functools
import threading
import warnings

import torch

from .. import _core
from .._errors import UnsupportedError

OLDEST_RELEASE = "2.10"  # The first whose stable C interface passes lists.

_lock = threading.Lock()
_active: set[Acceleration] = set()


@functools.cache
def _spend_override_warning() -> None:
    """PyTorch warns once of a replaced kernel, and only its own calls let Python catch that."""
    library = torch.library.Library("restride", "FRAGMENT")
    library.define("_replaced() -> ()")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(2):
            library.impl("_replaced", lambda: None, "CPU", allow_override=True)
    library._destroy()


def _forget_kernels() -> None:
    """Compiling makes PyTorch remember where an operator's kernel is, and that is now gone."""
    for operator in torch.ops.aten.copy_, torch.ops.aten.cat, torch.ops.aten.roll:
        operator.default._dispatch_cache.clear()


class Acceleration:
    """What `accelerate` returns."""

    def undo(self) -> None:
        """PyTorch gets its own kernels back once every acceleration is undone.

        No other thread may be inside PyTorch meanwhile.
        """
        with _lock:
            _active.discard(self)
            if not _active:
                _core.restore_torch_kernels()
                _forget_kernels()

    @property
    def calls(self) -> int:
        """How many of PyTorch's calls restride has taken in this process."""
        return _core.replaced_torch_calls()

    def __enter__(self) -> Acceleration:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()


def accelerate() -> Acceleration:
    """From now on, restride makes PyTorch's transfers, strided copies, joins and rolls.

    That holds in every thread. Results, strides, errors and version counters stay PyTorch's. As a
    context manager, it ends with its block. Call it while no other thread is inside PyTorch.

    Raises:
        UnsupportedError: This release of PyTorch lacks what restride needs.
    """
    if torch.__version__ < OLDEST_RELEASE:
        raise UnsupportedError(
            f"accelerate: it needs PyTorch {OLDEST_RELEASE} or later, not {torch.__version__}"
        )
    acceleration = Acceleration()
    with _lock:
        if not _active:
            _spend_override_warning()
            _core.replace_torch_kernels(torch.version.cuda is not None)
            _forget_kernels()
        _active.add(acceleration)
    return acceleration
