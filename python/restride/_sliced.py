"""Arrays that have a shape, a type and slicing, but no memory of their own."""

from __future__ import annotations

from typing import Any

from ._core import View
from ._dtypes import to_numpy_type

Key = tuple[slice, ...]

# With any of these, an array has memory, or slices by labels.
OTHER_WAYS_IN = (
    "__array_interface__",
    "__cuda_array_interface__",
    "__dlpack__",
    "__buffer__",
    "iloc",
    "isel",
)
# nibabel and netCDF4 scale what they read, and their `dtype` is that of the stored numbers.
SIGNS_OF_SCALING = "slope", "scale_factor", "add_offset", "_Unsigned"


class Sliced:
    def __init__(self, array: Any) -> None:
        import numpy as np

        self.array = array
        self.like = np.empty(0)
        self.shape = tuple(array.shape)
        self.is_writable = (
            hasattr(type(array), "__setitem__") and getattr(array, "read_only", False) is not True
        )
        self.dtype = array.dtype
        if any(hasattr(array, sign) for sign in SIGNS_OF_SCALING):
            self.dtype = self.read((slice(0, 1),) * len(self.shape)).dtype
        if isinstance(self.dtype, np.dtype) and self.dtype.kind in "iufc":
            self.dtype = self.dtype.newbyteorder("=")

    @property
    def chunks(self) -> tuple[int, ...]:
        """A shard is what Zarr writes as a whole, and Dask lists the length of every chunk."""
        given = getattr(self.array, "shards", None) or getattr(self.array, "chunks", None)
        if not isinstance(given, (tuple, list)) or len(given) != len(self.shape):
            return ()
        return tuple(max(1, *each) if isinstance(each, tuple) else max(1, each) for each in given)

    def read(self, key: Key) -> Any:
        import numpy as np

        block = self.array[key]
        if np.ma.is_masked(block):
            raise TypeError("read: restride would ignore the mask of some of the array's elements")
        return block if isinstance(block, View) else np.asarray(block)

    def empty(self, shape: tuple[int, ...]) -> Any:
        import numpy as np

        return np.empty(shape, to_numpy_type(self.dtype))

    def write(self, key: Key, block: Any) -> None:
        self.array[key] = block

    def is_same_as(self, other: Sliced) -> bool:
        """h5py and Zarr make a new object each time that one array is opened."""
        first, second = self.array, other.array
        return first is second or any(
            hasattr(first, name) and getattr(first, name) == getattr(second, name, None)
            for name in ("id", "store_path")
        )


def sliced_of(array: Any) -> Sliced | None:
    kind = type(array)
    if not (hasattr(kind, "__getitem__") and hasattr(array, "shape") and hasattr(array, "dtype")):
        return None
    if any(hasattr(kind, name) for name in OTHER_WAYS_IN):
        return None
    return Sliced(array)
