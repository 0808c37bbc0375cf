from collections.abc import Callable, Iterable, Sequence
from types import EllipsisType
from typing import Any, Literal, SupportsIndex, TypeAlias, TypeVar, overload

_Out = TypeVar("_Out")
_Dims: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Index: TypeAlias = SupportsIndex | slice | EllipsisType | None
_Filter: TypeAlias = Literal["nearest", "bilinear", "bicubic", "lanczos"]
_Fit: TypeAlias = Literal["stretch", "crop", "pad", "crop_floor", "pad_top_left"]
_Rule: TypeAlias = Literal["absmax", "power_of_two", "ocp", "even"]
_Rounding: TypeAlias = Literal["nearest", "zero"]

__version__: str
TRACEABLE: tuple[str, ...]

class Event:
    def ready(self) -> bool: ...
    def synchronize(self) -> None: ...
    def seconds_since(self, start: Event) -> float: ...

class Stream:
    def __init__(self, device: Any) -> None: ...
    @staticmethod
    def default(device: Any) -> Stream: ...
    @property
    def device(self) -> str: ...
    def synchronize(self) -> None: ...
    def record(self) -> Event: ...
    def wait(self, event: Event) -> None: ...
    def __cuda_stream__(self) -> tuple[int, int]: ...

class View:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def device(self) -> str: ...
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def itemsize(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def readonly(self) -> bool: ...
    @property
    def is_dense(self) -> bool: ...
    @property
    def T(self) -> View: ...
    @property
    def _address(self) -> int: ...
    @property
    def _has_own_memory(self) -> bool: ...
    @property
    def _stream_handle(self) -> int: ...
    @property
    def _opaque_type(self) -> Any: ...
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...
    def __len__(self) -> int: ...
    def __getitem__(self, key: _Index | tuple[_Index, ...]) -> View: ...
    def transpose(self, *axes: _Dims) -> View: ...
    def permute(self, *axes: _Dims) -> View: ...
    def flip(self, axis: _Dims | None = None) -> View: ...
    def reshape(self, *shape: _Dims) -> View: ...
    def broadcast_to(self, shape: _Dims) -> View: ...
    def reinterpret(self, dtype: Any) -> View: ...
    def components(self, dtype: Any) -> View: ...
    def numpy(self) -> Any: ...
    def tolist(self) -> Any: ...
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...

class Array(View): ...

class OpenedFile:
    def __init__(
        self, path: bytes, shape: _Dims | None, dtype: Any, offset: int, is_big_endian: bool
    ) -> None: ...
    @property
    def has_names(self) -> bool: ...
    def names(self) -> list[str]: ...
    def metadata(self) -> dict[str, str]: ...
    def notes(self) -> list[str]: ...
    def view(self, name: str) -> View: ...

def save_arrays(
    entries: list[tuple[Any, Any, Any]],
    path: bytes,
    format: str | None,
    metadata: dict[str, str],
    shard_bytes: int | None,
    flush: bool,
    memory: int | str | None,
) -> list[str]: ...
def view(source: Any) -> View: ...
def allocate(
    shape: _Dims, dtype: Any, stream: Stream, pitched: bool, zeroed: bool, opaque_type: Any = None
) -> Array: ...
@overload
def copy(
    source: Any,
    out: None = None,
    *,
    dtype: Any = None,
    device: Any = None,
    scale: Any = None,
    bias: Any = None,
    mean: Any = None,
    std: Any = None,
    channel_axis: int | None = None,
    rounding: _Rounding = "nearest",
    stream: Any = None,
    non_blocking: bool = False,
    memory: int | str | None = None,
) -> Any: ...
@overload
def copy(
    source: Any,
    out: _Out,
    *,
    dtype: Any = None,
    device: Any = None,
    scale: Any = None,
    bias: Any = None,
    mean: Any = None,
    std: Any = None,
    channel_axis: int | None = None,
    rounding: _Rounding = "nearest",
    stream: Any = None,
    non_blocking: bool = False,
    memory: int | str | None = None,
) -> _Out: ...
def rearrange(
    source: Any,
    pattern: str,
    *,
    out: Any = None,
    dtype: Any = None,
    device: Any = None,
    scale: Any = None,
    bias: Any = None,
    mean: Any = None,
    std: Any = None,
    channel_axis: int | str | None = None,
    rounding: _Rounding = "nearest",
    stream: Any = None,
    non_blocking: bool = False,
    **lengths: SupportsIndex,
) -> Any: ...
def call_in_compiled_graph(
    function: Callable[..., _Out], /, *arguments: Any, **keywords: Any
) -> _Out: ...
def scratch_of(dtype: str, shape: _Dims, strides: _Dims, device: str) -> View: ...

class CopyPlan:
    def __init__(
        self,
        source: Any,
        out: Any = None,
        *,
        dtype: Any = None,
        scale: Any = None,
        bias: Any = None,
        mean: Any = None,
        std: Any = None,
        channel_axis: int | None = None,
        rounding: _Rounding = "nearest",
        effort: Literal["estimate", "measure"] = "estimate",
    ) -> None: ...
    def __call__(
        self, source: Any, out: Any = None, *, stream: Any = None, non_blocking: bool = False
    ) -> Any: ...
    @property
    def device(self) -> str: ...
    def describe(self) -> str: ...

def quantize(
    source: Any,
    dtype: Any = None,
    *,
    block: _Dims,
    rule: _Rule = "absmax",
    scale_dtype: Any = None,
    scales: Any = None,
    stored: Any = None,
    pack_axis: int = -1,
    zeros: Any = None,
    tensor_scale: Any = None,
    out: Any = None,
    scales_out: Any = None,
    device: Any = None,
    stream: Any = None,
    non_blocking: bool = False,
) -> tuple[Any, Any]: ...
def dequantize(
    source: Any,
    scales: Any,
    *,
    block: _Dims,
    stored: Any = None,
    pack_axis: int = -1,
    zeros: Any = None,
    tensor_scale: Any = None,
    dtype: Any = None,
    out: Any = None,
    device: Any = None,
    stream: Any = None,
    non_blocking: bool = False,
) -> Any: ...

class QuantizePlan:
    def __init__(
        self,
        source: Any,
        scales: Any,
        out: Any,
        *,
        block: _Dims,
        rule: _Rule | Literal["given"] = "absmax",
        stored: Any = None,
        pack_axis: int = -1,
        zeros: Any = None,
        tensor_scale: Any = None,
    ) -> None: ...
    def __call__(
        self,
        source: Any,
        scales: Any = None,
        out: Any = None,
        *,
        zeros: Any = None,
        tensor_scale: Any = None,
        stream: Any = None,
        non_blocking: bool = False,
    ) -> tuple[Any, Any]: ...
    @property
    def device(self) -> str: ...
    def describe(self) -> str: ...

class DequantizePlan:
    def __init__(
        self,
        source: Any,
        scales: Any,
        out: Any,
        *,
        block: _Dims,
        stored: Any = None,
        pack_axis: int = -1,
        zeros: Any = None,
        tensor_scale: Any = None,
    ) -> None: ...
    def __call__(
        self,
        source: Any,
        scales: Any,
        out: Any = None,
        *,
        zeros: Any = None,
        tensor_scale: Any = None,
        stream: Any = None,
        non_blocking: bool = False,
    ) -> Any: ...
    @property
    def device(self) -> str: ...
    def describe(self) -> str: ...

def unpack(
    source: Any,
    format: str,
    *,
    out: Any = None,
    dtype: Any = None,
    device: Any = None,
    scale: Any = None,
    bias: Any = None,
    mean: Any = None,
    std: Any = None,
    channel_axis: int | None = None,
    rounding: _Rounding = "nearest",
    stream: Any = None,
    non_blocking: bool = False,
) -> Any: ...
def pack(
    source: Any,
    format: str,
    *,
    out: Any = None,
    dtype: Any = None,
    device: Any = None,
    scale: Any = None,
    bias: Any = None,
    mean: Any = None,
    std: Any = None,
    channel_axis: int | None = None,
    rounding: _Rounding = "nearest",
    stream: Any = None,
    non_blocking: bool = False,
) -> Any: ...
def samples_in(bytes: int, format: str) -> int: ...

class UnpackPlan:
    def __init__(
        self,
        source: Any,
        format: str,
        *,
        out: Any = None,
        dtype: Any = None,
        scale: Any = None,
        bias: Any = None,
        mean: Any = None,
        std: Any = None,
        channel_axis: int | None = None,
        rounding: _Rounding = "nearest",
    ) -> None: ...
    def __call__(
        self, source: Any, out: Any = None, *, stream: Any = None, non_blocking: bool = False
    ) -> Any: ...
    @property
    def device(self) -> str: ...
    def describe(self) -> str: ...

class PackPlan:
    def __init__(
        self,
        source: Any,
        format: str,
        *,
        out: Any = None,
        dtype: Any = None,
        scale: Any = None,
        bias: Any = None,
        mean: Any = None,
        std: Any = None,
        channel_axis: int | None = None,
        rounding: _Rounding = "nearest",
    ) -> None: ...
    def __call__(
        self, source: Any, out: Any = None, *, stream: Any = None, non_blocking: bool = False
    ) -> Any: ...
    @property
    def device(self) -> str: ...
    def describe(self) -> str: ...

def copy_batch(
    pairs: Iterable[tuple[Any, Any]],
    *,
    scale: Any = None,
    bias: Any = None,
    mean: Any = None,
    std: Any = None,
    channel_axis: int | None = None,
    rounding: _Rounding = "nearest",
    stream: Any = None,
    non_blocking: bool = False,
) -> None: ...

class PagePlan:
    def __init__(
        self,
        sources: Any,
        outs: Any,
        axis: int = 0,
        *,
        ignore_index: int | None = None,
        assume_unique: bool = False,
        scale: Any = None,
        bias: Any = None,
        mean: Any = None,
        std: Any = None,
        channel_axis: int | None = None,
        rounding: _Rounding = "nearest",
    ) -> None: ...
    def __call__(
        self, source_pages: Any, out_pages: Any, *, stream: Any = None, non_blocking: bool = False
    ) -> None: ...
    @property
    def device(self) -> str: ...

class BatchPlan:
    def __init__(
        self,
        pairs: Iterable[tuple[Any, Any]],
        *,
        scale: Any = None,
        bias: Any = None,
        mean: Any = None,
        std: Any = None,
        channel_axis: int | None = None,
        rounding: _Rounding = "nearest",
    ) -> None: ...
    def __call__(self, *, stream: Any = None, non_blocking: bool = False) -> None: ...
    @property
    def device(self) -> str: ...
    def describe(self) -> str: ...

def gather(
    source: Any,
    indices: Any,
    axis: int = 0,
    *,
    ignore_index: int | None = None,
    out: Any = None,
    dtype: Any = None,
    device: Any = None,
    scale: Any = None,
    bias: Any = None,
    mean: Any = None,
    std: Any = None,
    channel_axis: int | None = None,
    rounding: _Rounding = "nearest",
    stream: Any = None,
    non_blocking: bool = False,
) -> Any: ...
def scatter(
    source: Any,
    indices: Any,
    axis: int = 0,
    *,
    out: _Out,
    ignore_index: int | None = None,
    assume_unique: bool = False,
    scale: Any = None,
    bias: Any = None,
    mean: Any = None,
    std: Any = None,
    channel_axis: int | None = None,
    rounding: _Rounding = "nearest",
    stream: Any = None,
    non_blocking: bool = False,
) -> _Out: ...
def copy_pages(
    sources: Any,
    source_pages: Any,
    outs: _Out,
    out_pages: Any,
    axis: int = 0,
    *,
    ignore_index: int | None = None,
    assume_unique: bool = False,
    scale: Any = None,
    bias: Any = None,
    mean: Any = None,
    std: Any = None,
    channel_axis: int | None = None,
    rounding: _Rounding = "nearest",
    stream: Any = None,
    non_blocking: bool = False,
) -> _Out: ...
def fill(out: _Out, value: Any, *, stream: Any = None, non_blocking: bool = False) -> _Out: ...
def concatenate(
    arrays: Iterable[Any],
    axis: int = 0,
    *,
    out: Any = None,
    dtype: Any = None,
    device: Any = None,
    scale: Any = None,
    bias: Any = None,
    mean: Any = None,
    std: Any = None,
    channel_axis: int | None = None,
    rounding: _Rounding = "nearest",
    stream: Any = None,
    non_blocking: bool = False,
) -> Any: ...
def stack(
    arrays: Iterable[Any],
    axis: int = 0,
    *,
    out: Any = None,
    dtype: Any = None,
    device: Any = None,
    scale: Any = None,
    bias: Any = None,
    mean: Any = None,
    std: Any = None,
    channel_axis: int | None = None,
    rounding: _Rounding = "nearest",
    stream: Any = None,
    non_blocking: bool = False,
) -> Any: ...
def roll(
    source: Any,
    shift: _Dims,
    axis: _Dims | None = None,
    *,
    out: Any = None,
    dtype: Any = None,
    device: Any = None,
    scale: Any = None,
    bias: Any = None,
    mean: Any = None,
    std: Any = None,
    channel_axis: int | None = None,
    rounding: _Rounding = "nearest",
    stream: Any = None,
    non_blocking: bool = False,
) -> Any: ...
def pad(
    source: Any,
    out: Any = None,
    *,
    shape: _Dims | None = None,
    before: _Dims | None = None,
    mode: Literal["constant", "edge", "reflect", "wrap"] = "constant",
    value: Any = None,
    dtype: Any = None,
    device: Any = None,
    scale: Any = None,
    bias: Any = None,
    mean: Any = None,
    std: Any = None,
    channel_axis: int | None = None,
    rounding: _Rounding = "nearest",
    stream: Any = None,
    non_blocking: bool = False,
) -> Any: ...
def resize(
    source: Any,
    size: _Dims,
    *,
    filter: _Filter = "bilinear",
    antialias: bool = True,
    fit: _Fit = "stretch",
    shorter_side: int | None = None,
    fill: Any = None,
    boxes: Any = None,
    crops: Any = None,
    mirrors: Any = None,
    layout: Literal["hwc", "chw"] = "hwc",
    out: Any = None,
    dtype: Any = None,
    device: Any = None,
    scale: Any = None,
    bias: Any = None,
    mean: Any = None,
    std: Any = None,
    channel_axis: int | None = None,
    rounding: _Rounding = "nearest",
    stream: Any = None,
    non_blocking: bool = False,
) -> Any: ...
def check_yuv(frame: Any) -> None: ...
def place(source: _Dims, size: _Dims, fit: str, shorter_side: int | None) -> tuple[Any, ...]: ...

class ResizePlan:
    def __init__(
        self,
        source: Any,
        size: _Dims,
        *,
        filter: _Filter = "bilinear",
        antialias: bool = True,
        fit: _Fit = "stretch",
        shorter_side: int | None = None,
        fill: Any = None,
        boxes: Any = None,
        crops: Any = None,
        mirrors: Any = None,
        layout: Literal["hwc", "chw"] = "hwc",
        out: Any = None,
        dtype: Any = None,
        scale: Any = None,
        bias: Any = None,
        mean: Any = None,
        std: Any = None,
        channel_axis: int | None = None,
        rounding: _Rounding = "nearest",
    ) -> None: ...
    def __call__(
        self, source: Any, out: Any = None, *, stream: Any = None, non_blocking: bool = False
    ) -> Any: ...
    @property
    def device(self) -> str: ...
    def describe(self) -> str: ...

class Summary:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def ddof(self) -> int: ...
    @property
    def count(self) -> bytes: ...
    @property
    def mean(self) -> bytes: ...
    @property
    def var(self) -> bytes: ...
    @property
    def std(self) -> bytes: ...
    @property
    def min(self) -> bytes: ...
    @property
    def max(self) -> bytes: ...
    def merge(self, other: Summary) -> Summary: ...
    def state(self) -> bytes: ...
    @staticmethod
    def from_state(state: bytes) -> Summary: ...

class PendingSummary:
    @property
    def shape(self) -> tuple[int, ...]: ...
    def get(self) -> Summary: ...

def queue_stats(
    source: Any,
    axis: _Dims | None,
    ddof: int,
    skip_nan: bool,
    no_data: float | None,
    keepdims: bool,
    device: Any,
    stream: Any,
    non_blocking: bool,
    memory: int | str | None,
) -> Summary | PendingSummary: ...
def bin(
    source: Any,
    bins: _Dims,
    how: Literal["mean", "sum", "min", "max"] = "mean",
    *,
    out: Any = None,
    dtype: Any = None,
    device: Any = None,
    stream: Any = None,
    non_blocking: bool = False,
    memory: int | str | None = None,
) -> Any: ...

class StatsPlan:
    def __init__(
        self,
        source: Any,
        axis: _Dims | None = None,
        *,
        ddof: int = 0,
        skip_nan: bool = False,
        no_data: float | None = None,
        keepdims: bool = False,
    ) -> None: ...
    def __call__(
        self,
        source: Any,
        *,
        count: Any = None,
        mean: Any = None,
        var: Any = None,
        std: Any = None,
        min: Any = None,
        max: Any = None,
        stream: Any = None,
        non_blocking: bool = False,
    ) -> None: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def device(self) -> str: ...
    def describe(self) -> str: ...

def describe_devices() -> list[tuple[str, str, str, int, int, int, int, bool, bool, str]]: ...

NUMBERS: tuple[str, ...]
NUMPY_LACKS: tuple[str, ...]

def poll_retained(may_stop: bool) -> bool: ...
def cpu_threads() -> int: ...
def set_cpu_threads(count: int) -> None: ...
def run_probe(
    device: Any,
    tests: Sequence[str],
    widths: Sequence[int],
    size_bytes: int | None,
    iterations: int | None,
    baseline: str | None,
    progress: Callable[[int, int, str], object] | None,
) -> str: ...
def probe_json(report: str) -> str: ...
def probe_table(report: str) -> str: ...
def probe_html(report: str) -> str: ...
def replace_torch_kernels(has_cuda: bool) -> None: ...
def restore_torch_kernels() -> None: ...
def replaced_torch_calls() -> int: ...
