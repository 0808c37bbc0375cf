"""Any array layout to any layout at memcpy speed, for NumPy, PyTorch, CuPy and JAX.

`chw = restride.copy(hwc.permute(2, 0, 1), dtype="float16", scale=1 / 255)`
"""

import copyreg as _copyreg

from ._arrays import array, empty, zeros
from ._core import (
    Array,
    BatchPlan,
    CopyPlan,
    DequantizePlan,
    Event,
    PackPlan,
    PagePlan,
    QuantizePlan,
    ResizePlan,
    StatsPlan,
    Stream,
    UnpackPlan,
    View,
    __version__,
    concatenate,
    copy,
    copy_batch,
    copy_pages,
    cpu_threads,
    dequantize,
    fill,
    gather,
    pack,
    pad,
    quantize,
    rearrange,
    resize,
    roll,
    scatter,
    set_cpu_threads,
    stack,
    unpack,
    view,
)
from ._core import bin as bin
from ._devices import Device, ProbeReport, devices, probe
from ._errors import DeviceError, Error, FileError, GradientError, RangeError, UnsupportedError
from ._files import ArrayFile, save
from ._files import open as open
from ._frames import Placement, Yuv, placement, yuv
from ._statistics import Statistics, stats

# `bin` and `open` are left out, so that `from restride import *` does not hide Python's own.
__all__ = [
    "Array",
    "ArrayFile",
    "BatchPlan",
    "CopyPlan",
    "DequantizePlan",
    "Device",
    "DeviceError",
    "Error",
    "Event",
    "FileError",
    "GradientError",
    "PackPlan",
    "PagePlan",
    "Placement",
    "ProbeReport",
    "QuantizePlan",
    "RangeError",
    "ResizePlan",
    "Statistics",
    "StatsPlan",
    "Stream",
    "UnpackPlan",
    "UnsupportedError",
    "View",
    "Yuv",
    "__version__",
    "array",
    "concatenate",
    "copy",
    "copy_batch",
    "copy_pages",
    "cpu_threads",
    "dequantize",
    "devices",
    "empty",
    "fill",
    "gather",
    "pack",
    "pad",
    "placement",
    "probe",
    "quantize",
    "rearrange",
    "resize",
    "roll",
    "save",
    "scatter",
    "set_cpu_threads",
    "stack",
    "stats",
    "unpack",
    "view",
    "yuv",
    "zeros",
]

# Pickles and tracebacks then use the public names, so that the private modules can change.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
array.__module__ = __name__

# So that compiled functions can be sent to other processes, as `pool.map(view, arrays)` does.
_copyreg.pickle(type(view), lambda function: function.__name__)
