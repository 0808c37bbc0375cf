"""Arrays that restride can read only after NumPy has converted them."""

from __future__ import annotations

import contextlib
import sys
from typing import Any


def _converted(array: Any) -> Any:
    import numpy as np

    xarray = sys.modules.get("xarray")
    if xarray is not None and isinstance(array, (xarray.DataArray, xarray.Variable)):
        return array.data  # It may be on a GPU.
    if not hasattr(array, "__array__") and not hasattr(array, "__array_interface__"):
        try:
            memoryview(array)
        except (TypeError, ValueError, BufferError):
            return None
    # A masked array stays one, and so is refused.
    plain = np.asanyarray(array)
    if plain.dtype.kind in "iufc" and not plain.dtype.isnative:
        return plain.astype(plain.dtype.newbyteorder("="))
    return None if plain is array or isinstance(array, np.generic) else plain


def _is_same_memory(first: Any, second: Any) -> bool:
    import numpy as np

    if not isinstance(first, np.ndarray):
        return first is second
    return first.size == 0 or first.ctypes.data == second.ctypes.data


def _shows_own_memory(array: Any) -> bool:
    """Only a conversion that copies nothing gives the same memory twice."""
    import numpy as np

    if not getattr(getattr(array, "dtype", None), "isnative", True):
        return False
    # One element of an array that is read from a file tells as much as all of it.
    with contextlib.suppress(Exception):
        corner = (slice(1),) * len(array.shape)
        first, second = array[corner], array[corner]
        if isinstance(first, np.ndarray) and not _is_same_memory(first, second):
            return False
    plain = _converted(array)
    return plain is None or _is_same_memory(plain, _converted(array))


def as_plain_array(array: Any, must_be_own_memory: bool, subject: str) -> Any:
    """An array of a library that restride knows, or None if there is nothing to convert."""
    if must_be_own_memory and not _shows_own_memory(array):
        is_swapped = not getattr(getattr(array, "dtype", None), "isnative", True)
        raise TypeError(
            f"{subject}is {'in foreign byte order' if is_swapped else f'a {type(array).__name__}'}"
            ", so restride would reach only a copy of its elements; use a native NumPy array"
        )
    return _converted(array)
