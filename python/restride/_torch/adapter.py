"""What the extension module needs to know of PyTorch. It is imported once PyTorch has been."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from .. import _core
from .._errors import GradientError
from .._libraries import Kind, Library, Shape, leaves_of, library_of, nested_ones

UNSEEN = "which cannot follow this use; use a function that returns a new tensor"


class Outline(NamedTuple):
    """A tensor without its memory. Strides and the offset are in bytes."""

    shape: list[int]
    strides: list[int]
    storage: int  # A number that its aliases share, or 0 if they are not known.
    offset: int
    gpu: int  # -1 for none.


def _dtype_of(number: Any) -> Any:
    """The widest type of a number's, a symbol's or a tensor's kind."""
    is_tensor = isinstance(number, torch.Tensor)
    if number.is_complex() if is_tensor else isinstance(number, complex):
        return torch.complex128
    is_whole = (
        not number.is_floating_point() if is_tensor else isinstance(number, (int, torch.SymInt))
    )
    return torch.int64 if is_whole else torch.float64


class Torch(Library):
    kind = Kind.TORCH

    def __init__(self) -> None:
        self.mark_written = self._version_marker()
        self.current_stream = torch.cuda.current_stream
        # While these say no, nothing records the operations on tensors.
        self.is_grad_enabled = torch.is_grad_enabled
        self.forward_ad = torch.autograd.forward_ad
        core = torch._C
        self.mode_tests = (
            core._len_torch_dispatch_stack,
            core._is_torch_function_mode_enabled,
            core._is_tracing,
            core._are_functorch_transforms_active,
        )
        self.plain_types = torch.Tensor, torch.nn.Parameter
        self.symbol_type = torch.SymInt

    def allocators(self) -> tuple[Any, ...]:
        """The type that they make, one for the CPU, one for CUDA, and what names its device."""
        core = torch._C
        guards, current = core._dynamo.guards, getattr(core, "_cuda_getDevice", None)
        return torch.Tensor, guards._empty_strided_cpu, guards._empty_strided_cuda, current

    def _has_tangent(self, tensor: Any) -> bool:
        is_forward = self.forward_ad._current_level >= 0 and torch._C._is_fwd_grad_enabled()
        return is_forward and self.forward_ad.unpack_dual(tensor).tangent is not None

    def is_differentiated(self, tensor: Any) -> bool:
        return bool(tensor.requires_grad and self.is_grad_enabled()) or self._has_tangent(tensor)

    def is_traced(self) -> bool:
        core = torch._C
        keys = core._TorchDispatchModeKey
        return bool(
            core._is_tracing()
            or any(core._get_dispatch_mode(key) for key in (keys.PROXY, keys.FAKE, keys.FUNCTIONAL))
            or torch._ops._len_torch_dispatch_stack_pre_dispatch()
        )

    def _is_stand_in(self, tensor: Any) -> bool:
        """Whether it is a tracer's or a transform's, and holds no memory of its own."""
        subclasses = torch._subclasses
        return bool(
            isinstance(
                tensor, (subclasses.FakeTensor, subclasses.functional_tensor.FunctionalTensor)
            )
            or tensor.is_meta
            or torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        )

    def _is_recorded(self, tensor: Any) -> bool:
        """Whether its values, if it has any, may be others when the operations on it run."""
        is_transformed = torch._C._are_functorch_transforms_active()
        return bool(is_transformed or self.is_traced() or self._is_stand_in(tensor))

    def is_eager(self, tensors: tuple[Any, ...]) -> bool:
        """Whether they are real, and nothing but reverse mode may follow them."""
        for tensor in tensors:
            if type(tensor) not in self.plain_types or tensor.is_meta:
                return False
        for test in self.mode_tests:
            if test():
                return False
        return bool(self.forward_ad._current_level < 0)

    def type_under_autocast(self, tensors: tuple[Any, ...]) -> Any:
        """What `torch.cat` would give, or None if autocast is off."""
        if not torch.is_autocast_enabled(tensors[0].device.type):
            return None
        return functools.reduce(torch.promote_types, (tensor.dtype for tensor in tensors))

    def is_followed(self, arrays: tuple[Any, ...], out: Any) -> bool:
        tensors = [array for array in (*arrays, out) if isinstance(array, torch.Tensor)]
        return any(self.is_differentiated(each) or self._is_recorded(each) for each in tensors)

    def hint_of(self, number: Any) -> int:
        """One that depends on data has none, and gives 1."""
        hint = number.node.hint if isinstance(number, torch.SymInt) else number
        return 1 if hint is None else int(hint)

    def has_every_hint(self, arguments: Any) -> bool:
        return all(
            size.node.hint is not None
            for leaf in leaves_of(arguments)
            for size in (leaf.shape if isinstance(leaf, torch.Tensor) else [leaf])
            if isinstance(size, torch.SymInt)
        )

    def outline(self, tensor: Any, subject: str) -> Outline:
        if not self._is_stand_in(tensor):
            library_of(type(tensor))  # It refuses a class that defines its own operations.
        if tensor.layout != torch.strided or tensor.is_nested:
            raise TypeError(f"{subject}is not a strided array in memory")
        is_wrapped = torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        size = tensor.element_size()
        return Outline(
            [self.hint_of(extent) for extent in tensor.shape],
            [self.hint_of(stride) * size for stride in tensor.stride()],
            0 if is_wrapped else tensor.untyped_storage()._cdata,
            self.hint_of(tensor.storage_offset()) * size,
            tensor.device.index if tensor.is_cuda else -1,
        )

    def listed(self, tensor: Any) -> Any:
        """`tolist` would hide from a tracer that the values were read."""
        if not self._is_recorded(tensor):
            return tensor.tolist()
        return [self.listed(part) for part in tensor.unbind()] if tensor.dim() else tensor.item()

    def has_captured_numbers(self, given: Any) -> bool:
        has_any = any(isinstance(leaf, torch.Tensor) and leaf.is_cuda for leaf in leaves_of(given))
        return has_any and bool(torch.cuda.is_current_stream_capturing())

    def has_late_numbers(self, given: Any, is_in_compiled_graph: bool) -> bool:
        def is_late(leaf: Any) -> bool:
            if not isinstance(leaf, torch.Tensor):
                return isinstance(leaf, (torch.SymFloat, torch.SymInt))
            return self._is_recorded(leaf) or (is_in_compiled_graph and leaf.is_cuda)

        return any(map(is_late, leaves_of(given))) or self.has_captured_numbers(given)

    def ones_like(self, given: Any) -> Any:
        if isinstance(given, (list, tuple)):
            return [self.ones_like(item) for item in given]
        if isinstance(given, torch.Tensor):
            return nested_ones(tuple(map(self.hint_of, given.shape)), given.is_complex())
        return 1 if isinstance(given, (torch.SymFloat, torch.SymInt)) else given

    def as_array(self, given: Any, device: Any = None) -> Any:
        """Numbers, symbols and tensors in nested sequences, as one tensor that a tracer follows."""
        if getattr(given, "ndim", 0) and not isinstance(given, torch.Tensor):
            given = torch.as_tensor(_core.copy(given))
        if isinstance(given, torch.Tensor):
            # A download that does not wait would be read too soon.
            return given if device is None else given.to(device, non_blocking=given.is_cpu)
        leaves = list(leaves_of(given))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        device = device or next((each.device for each in tensors if each.is_cuda), "cpu")
        dtypes = {_dtype_of(leaf) for leaf in leaves}
        dtype = next(
            each for each in (torch.complex128, torch.float64, torch.int64) if each in dtypes
        )

        def build(part: Any) -> Any:
            if isinstance(part, (list, tuple)):
                return torch.stack([build(item) for item in part])
            if isinstance(part, torch.Tensor):
                return self.as_array(part, device).to(dtype)
            # A product is what keeps a symbol a symbol: `torch.tensor` would fix its value.
            return torch.ones((), dtype=dtype, device=device) * part

        return build(given)

    def refuse_if_differentiated(self, tensor: Any, subject: str) -> None:
        if self._has_tangent(tensor):
            raise GradientError(f"{subject}has a tangent for forward-mode autograd, {UNSEEN}")
        if self.is_differentiated(tensor):
            raise GradientError(
                f"{subject}requires a gradient from autograd, {UNSEEN}, or call restride under "
                "torch.no_grad() if no gradient is wanted"
            )

    def refuse_if_traced(self, operation: str) -> None:
        if self.is_traced():
            raise ValueError(f"{operation}: tensors are used under a tracer, {UNSEEN}")

    def _version_marker(self) -> Callable[[tuple[Any, ...]], None]:
        """What lies behind `increment_version`, which is quicker, where it takes a tuple."""
        try:
            quick: Callable[[tuple[Any, ...]], None] = torch._C._increment_version
            quick(())
        except (AttributeError, TypeError):
            return lambda tensors: torch.autograd.graph.increment_version(*tensors)
        return quick

    def empty_on(self, device: str, like: Any, shape: Shape, dtype: Any) -> Any:
        return None if device.startswith("opencl") else self.empty(like, shape, dtype, device)

    def empty(self, like: Any, shape: Shape, dtype: Any, device: str | None = None) -> Any:
        if isinstance(dtype, str):
            if dtype.startswith("opaque"):
                raise TypeError(f"copy: PyTorch has no type {dtype}; give `out`")
            dtype = getattr(torch, dtype)
        try:
            return like.new_empty(shape, dtype=dtype, device=device)
        except RuntimeError as problem:
            if "out of memory" in str(problem) or "can't allocate memory" in str(problem):
                raise MemoryError(f"copy: {problem}") from problem
            raise

    def can_record_streams(self) -> bool:
        """The other allocators cannot be told of every tensor."""
        return bool(torch.cuda.get_allocator_backend() == "native")

    def current_handle(self, index: int) -> int:
        if not torch.cuda.is_initialized():
            return 0
        return int(torch._C._cuda_getCurrentRawStream(index))

    def capsule(self, tensor: Any) -> Any:
        """For releases that lack DLPack's C exchange interface."""
        return torch.utils.dlpack.to_dlpack(tensor)
