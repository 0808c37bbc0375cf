"""What the extension module needs to know of each array library.

A library is imported only once one of its arrays has been seen.
"""

from __future__ import annotations

import enum
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from ._dtypes import hides_fields, name_of, to_numpy_type

Shape = tuple[int, ...]

LEGACY_STREAM = 1
PER_THREAD_STREAM = 2
LOWEST_ADDRESS = 1 << 16
DLPACK_VERSION = (1, 3)
DLPACK_CUDA_TYPES = (2, 13)


class Kind(enum.IntEnum):
    """The numbers are those of `library_kind` in operand.hpp."""

    NUMPY = 1
    TORCH = 2
    CUPY = 3
    JAX = 4
    OTHER = 5


class Description(NamedTuple):
    address: int
    dtype: str
    shape: Shape
    strides: Shape | None
    read_only: bool
    device: str | None  # None is whichever CUDA device holds the address.
    stream: int | None = None
    hides_fields: bool = False


def leaves_of(given: Any) -> Iterator[Any]:
    if isinstance(given, (list, tuple)):
        for item in given:
            yield from leaves_of(item)
    else:
        yield given


def nested_ones(shape: Shape, is_complex: bool) -> Any:
    if not shape:
        return 1j if is_complex else 1
    return [nested_ones(shape[1:], is_complex)] * shape[0]


class Library:
    """Any library that has no class of its own below.

    Each `subject` starts an error's message: "copy: out ".
    """

    kind = Kind.OTHER

    def describe(self, array: Any, subject: str) -> Description:
        interface = getattr(array, "__cuda_array_interface__", None)
        if interface is None:
            return self._describe_on_host(array, subject)
        if interface.get("mask") is not None:
            raise TypeError(f"{subject}has a mask, which restride would ignore")
        if interface.get("stream") == 0:
            raise ValueError(f"{subject}names stream 0, which __cuda_array_interface__ forbids")
        address, read_only = interface["data"]
        dtype = name_of(interface["typestr"], subject)
        strides, stream = interface.get("strides"), interface.get("stream")
        return Description(
            address or 0, dtype, interface["shape"], strides, bool(read_only), None, stream
        )

    @staticmethod
    def _describe_on_host(array: Any, subject: str) -> Description:
        try:
            buffer = memoryview(array)
        except (TypeError, ValueError, BufferError):
            raise TypeError(
                f"{subject}is of type {type(array).__name__}, which has neither DLPack, a buffer, "
                "__cuda_array_interface__ nor __array__"
            ) from None
        raise TypeError(
            f"{subject}is a buffer of format {buffer.format!r}, not of native numbers; "
            "pass it through numpy.asarray"
        )

    def empty(self, like: Any, shape: Shape, dtype: Any) -> Any:
        """A dense array on the device of `like`, or None to have restride allocate it."""
        return None

    def empty_on(self, device: str, like: Any, shape: Shape, dtype: Any) -> Any:
        """The same on another device, or None for an `Array`."""
        return None

    def adopt(self, like: Any, array: Any) -> Any:
        """The library's array for one that restride has allocated and written."""
        if hasattr(like, "__array_namespace__"):
            return like.__array_namespace__().from_dlpack(array)
        return array


class NumPy(Library):
    kind = Kind.NUMPY

    def __init__(self) -> None:
        self._numpy = sys.modules["numpy"]

    def describe(self, array: Any, subject: str) -> Description:
        dtype = name_of(array.dtype, subject)
        if isinstance(array, self._numpy.generic):
            raise TypeError(f"{subject}is a scalar of {array.dtype}; pass it through numpy.asarray")
        address, read_only = array.__array_interface__["data"]
        hidden = array.dtype.names is not None and hides_fields(array)
        return Description(
            address, dtype, array.shape, array.strides, read_only, "cpu", None, hidden
        )

    def empty(self, like: Any, shape: Shape, dtype: Any) -> Any:
        return self._numpy.empty(shape, to_numpy_type(dtype))


class CuPy(Library):
    kind = Kind.CUPY

    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]
        self.current_stream = self._cupy.cuda.get_current_stream

    def current_handle(self, index: int) -> int:
        return int(self.current_stream(index).ptr)

    def has_captured_numbers(self, given: Any) -> bool:
        has_arrays = any(isinstance(leaf, self._cupy.ndarray) for leaf in leaves_of(given))
        return has_arrays and bool(self.current_stream().is_capturing())

    def has_late_numbers(self, given: Any, is_in_compiled_graph: bool) -> bool:
        return self.has_captured_numbers(given)

    def ones_like(self, given: Any) -> Any:
        if isinstance(given, (list, tuple)):
            return [self.ones_like(item) for item in given]
        is_array = isinstance(given, self._cupy.ndarray)
        return nested_ones(given.shape, given.dtype.kind == "c") if is_array else given

    def as_array(self, given: Any) -> Any:
        if isinstance(given, self._cupy.ndarray):
            return given
        return self._cupy.stack([self._cupy.full((), 1.0) * item for item in given])

    def describe(self, array: Any, subject: str) -> Description:
        data, dtype = array.data, name_of(array.dtype, subject)
        device = f"cuda:{data.device_id}"
        return Description(data.ptr, dtype, array.shape, array.strides, False, device)

    def empty(self, like: Any, shape: Shape, dtype: Any) -> Any:
        with like.device:
            return self._cupy.empty(shape, to_numpy_type(dtype))

    def empty_on(self, device: str, like: Any, shape: Shape, dtype: Any) -> Any:
        kind, _, index = device.partition(":")
        if kind != "cuda":
            return (
                sys.modules["numpy"].empty(shape, to_numpy_type(dtype)) if kind == "cpu" else None
            )
        with self._cupy.cuda.Device(int(index)):
            return self._cupy.empty(shape, to_numpy_type(dtype))


class Jax(Library):
    """JAX shows no stream, so a result is handed over through DLPack, which makes JAX wait."""

    kind = Kind.JAX

    def __init__(self) -> None:
        self._jax = sys.modules["jax"]

    def empty(self, like: Any, shape: Shape, dtype: Any) -> Any:
        wanted = to_numpy_type(dtype)
        if self._jax.dtypes.canonicalize_dtype(wanted) != wanted:
            raise TypeError(f"copy: JAX has no {wanted} unless jax_enable_x64 is set")
        (device,) = like.devices()
        if device.platform == "cpu":
            return None
        # Only JAX's own allocator knows when JAX's kernels have finished with the memory.
        try:
            return self._jax.numpy.empty(shape, wanted, device=device)
        except RuntimeError as problem:
            if "RESOURCE_EXHAUSTED" in str(problem):
                raise MemoryError(f"copy: {problem}") from problem
            raise

    def adopt(self, like: Any, array: Any) -> Any:
        (device,) = like.devices()
        return self._jax.dlpack.from_dlpack(array, device=device)


def library_of(kind: type) -> Library:
    def derives_from(module: str, *names: str) -> bool:
        bases = (getattr(sys.modules.get(module), name, None) for name in names)
        return any(isinstance(base, type) and issubclass(kind, base) for base in bases)

    if derives_from("numpy.ma", "MaskedArray"):
        raise TypeError("restride would ignore the mask of a masked array; pass its .filled()")
    if derives_from("numpy", "ndarray", "generic"):
        return NumPy()
    if derives_from("torch", "Tensor"):
        if kind.__torch_dispatch__ is not sys.modules["torch"].Tensor.__torch_dispatch__:  # type: ignore[attr-defined]
            raise TypeError(
                f"a {kind.__name__} defines its own operations, so its memory, if it has any, need "
                "not hold its values; pass restride a plain tensor"
            )
        from ._torch.adapter import Torch

        return Torch()
    if derives_from("cupy", "ndarray"):
        return CuPy()
    if derives_from("jax.core", "Tracer"):
        raise TypeError("restride needs an array's memory, so it cannot run under jax.jit")
    if derives_from("jax", "Array") or kind.__module__.startswith("jaxlib."):
        return Jax()
    return Library()


def request_capsule(array: Any) -> Any:
    on_cuda = array.__dlpack_device__()[0] in DLPACK_CUDA_TYPES
    stream = {"stream": LEGACY_STREAM} if on_cuda else {}
    try:
        return array.__dlpack__(max_version=DLPACK_VERSION, **stream)
    except TypeError:
        return array.__dlpack__(**stream)


def keeper_for(stream: Any) -> Any:
    """The stream, or None if holding it would not keep its `cudaStream_t` from being destroyed."""
    is_number = isinstance(stream, int)
    # PyTorch's number for a stream that is not from its pool is the handle itself.
    is_torchs_loan = getattr(stream, "stream_id", 0) == getattr(stream, "cuda_stream", None) != 0
    return None if is_number or is_torchs_loan or "External" in type(stream).__name__ else stream


def stream_handle(stream: Any, index: int, subject: str) -> int:
    """The `cudaStream_t` of another library's stream, which must be of device `index`."""
    own_index = getattr(stream, "device_index", getattr(stream, "device_id", None))
    if own_index not in (None, -1, index):
        raise ValueError(f"{subject}is on cuda:{own_index}, but the arrays are not")
    for name in ("cuda_stream", "ptr"):
        if hasattr(stream, name):
            return int(getattr(stream, name))
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    # But for CUDA's three default streams, a handle is an address.
    is_number = isinstance(stream, int) and not isinstance(stream, bool)
    if is_number and (0 <= stream <= PER_THREAD_STREAM or stream >= LOWEST_ADDRESS):
        return int(stream)
    raise TypeError(f"{subject}must be a stream or a CUDA stream's handle, not {stream!r}")
