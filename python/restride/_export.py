"""The methods of `View` that hand its elements to other libraries."""

from __future__ import annotations

from typing import Any

from ._arrays import array
from ._core import NUMPY_LACKS, View, copy
from ._dtypes import to_numpy_type


def _numpy_type(view: View) -> Any:
    import numpy as np

    known = view._opaque_type
    return known if isinstance(known, np.dtype) else to_numpy_type(view.dtype)


def _interface(view: View, typestr: str) -> dict[str, Any]:
    return {
        "version": 3,
        "shape": view.shape,
        "strides": None if view.is_dense else view.strides,
        "typestr": typestr,
        "data": (view._address, view.readonly),
    }


class _HostMemory:
    """Shows NumPy any elements as plain bytes, and keeps them alive."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.__array_interface__ = _interface(view, f"|V{view.itemsize}")


def cuda_array_interface(view: View) -> dict[str, Any]:
    # Consumers ask with hasattr, and then turn to another protocol.
    if not view.device.startswith("cuda") or view.dtype in NUMPY_LACKS:
        raise AttributeError(f"{view.dtype} on {view.device} has no __cuda_array_interface__")
    return {**_interface(view, _numpy_type(view).str), "stream": view._stream_handle}


def to_numpy(view: View) -> Any:
    import numpy as np

    dtype = _numpy_type(view)
    if view.device == "cpu" and view.size > 0 and view._has_own_memory:
        return np.asarray(_HostMemory(view)).view(dtype)
    return copy(view, np.empty(view.shape, dtype))


def as_array(view: View, dtype: Any, must_copy: bool | None) -> Any:
    import numpy as np

    if view.device != "cpu":
        raise TypeError(f"the array is on {view.device}; download it with .numpy()")
    if must_copy is False and not view._has_own_memory:
        raise ValueError("the elements are in a file, and need a copy")
    if must_copy is None or not view._has_own_memory:
        return np.asarray(to_numpy(view), dtype)
    return np.array(to_numpy(view), dtype, copy=must_copy)


def to_list(view: View) -> Any:
    return to_numpy(array(view, "float32") if view.dtype in NUMPY_LACKS else view).tolist()


def represent(view: View) -> str:
    name = type(view).__name__
    return f"restride.{name}(shape={view.shape}, dtype={view.dtype!r}, device={view.device!r})"


def reduce(view: View) -> tuple[Any, ...]:
    return array, (to_numpy(view), None, view.device)
