import numpy as np
import pytest
from support import (
    TYPES,
    assert_same_bits,
    assert_statistics,
    counting,
    library,
    needs_cuda,
    random_bits,
)

import restride as rs

cupy = library("cupy")
pytestmark = needs_cuda


def queue_long_kernel():
    code = "for (auto start = clock64(); clock64() - start < 200000000;) {}"
    cupy.RawKernel(f'extern "C" __global__ void spin() {{ {code} }}', "spin")((1,), (1,), ())


class Interface:
    """An array that speaks only `__cuda_array_interface__`."""

    def __init__(self, inner, **changes):
        self.inner = inner
        self.__cuda_array_interface__ = {**inner.__cuda_array_interface__, **changes}


@pytest.mark.parametrize("dtype", TYPES)
def test_a_cupy_array_in_gives_one_out(dtype):
    values = random_bits((30, 50), dtype)
    result = rs.copy(cupy.asarray(values)[::-1].T)
    assert type(result) is cupy.ndarray and result.flags.c_contiguous
    assert_same_bits(result.get(), values[::-1].T)


@pytest.mark.parametrize("wrap", [lambda x: x, Interface])
def test_work_follows_a_long_kernel_on_a_side_stream(wrap):
    values = counting(300, 500)
    ready, source, out = cupy.asarray(values), cupy.zeros_like(values), cupy.zeros((500, 300), "f4")
    rs.copy(ready.T), rs.stats(ready).max  # Loading a kernel waits for the device.
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as side:
        queue_long_kernel()
        source.data.copy_from_device_async(ready.data, ready.nbytes)
        rs.copy(wrap(source.T), wrap(out))
        statistics = rs.stats(wrap(source))
        assert not side.done
        assert_same_bits(out.get(), values.T)
    del side
    assert_statistics(statistics, values)


def test_a_dropped_source_outlives_the_work():
    values = counting(300, 500)
    source = cupy.asarray(values)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as side:
        queue_long_kernel()
        result = rs.copy(source.T)
    del source
    later = [cupy.zeros_like(values) for _ in range(8)]
    side.synchronize()
    assert_same_bits(result.get(), values.T)
    assert not later[0].any()


@pytest.mark.parametrize("adopt", [cupy.from_dlpack, lambda x: cupy.asarray(Interface(x))])
def test_our_arrays_are_shared(adopt):
    ours = rs.array(counting(30, 50), device="cuda:0")
    theirs = adopt(ours.T)
    theirs += 1
    assert_same_bits(ours.numpy(), counting(30, 50) + 1)


def test_a_bad_interface_is_refused():
    out = cupy.zeros(3, "float32")
    with pytest.raises(ValueError, match="read-only"):
        rs.copy(counting(3), Interface(out, data=(out.data.ptr, True)))
    with pytest.raises(TypeError, match="mask"):
        rs.copy(Interface(out, mask=out))
    with pytest.raises(ValueError, match="stream 0"):
        rs.copy(Interface(out, stream=0))
    with pytest.raises(rs.DeviceError, match="host memory"):
        rs.copy(Interface(out, data=(np.zeros(3).ctypes.data, False)))
    assert not out.any()
