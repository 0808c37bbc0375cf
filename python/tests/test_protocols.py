import array
import gc
import hashlib
import pickle
import weakref

import numpy as np
import pytest
from support import TYPES, assert_same_bits, counting, random_bits

import restride as rs


class Versioned:
    """An array that speaks only DLPack."""

    def __init__(self, inner):
        self.inner = inner

    def __dlpack_device__(self):
        return self.inner.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.inner.__dlpack__(**options)


class Legacy(Versioned):
    def __dlpack__(self, stream=None):
        return self.inner.__dlpack__(stream=stream)


@pytest.mark.parametrize("protocol", [Versioned, Legacy, memoryview])
@pytest.mark.parametrize("dtype", sorted(set(TYPES) - {"bfloat16"}))
def test_negative_strides_go_in_and_out_with_no_copy(protocol, dtype):
    source = random_bits((2, 3), dtype)[:, ::-1]
    view = rs.view(protocol(source))
    back = (
        np.asarray(memoryview(view)) if protocol is memoryview else np.from_dlpack(protocol(view))
    )
    assert np.shares_memory(back, source)
    assert_same_bits(back, source)


def test_bfloat16_goes_through_dlpack():
    source = random_bits((4, 5), "bfloat16")
    assert_same_bits(rs.copy(Versioned(rs.view(source).T)).numpy(), source.T)
    assert_same_bits(np.asarray(rs.view(source)), source)


def test_read_only_is_kept_by_every_protocol():
    view = rs.view(b"abc")
    assert memoryview(view).readonly and rs.view(Versioned(view)).readonly
    assert not np.from_dlpack(view).flags.writeable and not view.numpy().flags.writeable
    with pytest.raises(BufferError):
        view.__dlpack__()


def test_dlpack_copies_when_asked():
    source = counting(3, 4)
    result = np.from_dlpack(rs.view(source).T, copy=True)
    assert not np.shares_memory(result, source)
    assert_same_bits(result, source.T)


def test_dlpack_downloads_when_asked(device):
    on_device = rs.array(counting(3, 4), device=device)
    assert_same_bits(np.from_dlpack(on_device, device="cpu"), counting(3, 4))


def test_a_capsule_is_consumed_once():
    capsule = counting(3).__dlpack__()
    assert rs.view(capsule).tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="consumed"):
        rs.view(capsule)


def test_plain_buffers_are_read_and_written():
    out = bytearray(3)
    rs.copy(array.array("d", [1, 2, 300]), out)
    assert out == b"\x01\x02\xff"
    assert hashlib.sha256(rs.view(out)).digest() == hashlib.sha256(out).digest()
    with pytest.raises(BufferError, match="contiguous"):
        hashlib.sha256(rs.view(out)[::-1])


def test_a_library_of_the_array_api_gets_its_own_array_back():
    class Standard(Versioned):
        def __array_namespace__(self):
            return np

    assert_same_bits(rs.copy(Standard(counting(2, 3).T)), counting(2, 3).T)


@pytest.mark.parametrize(
    "export",
    [lambda v: v[1:], np.from_dlpack, memoryview, rs.View.numpy, rs.View.__dlpack__],
)
@pytest.mark.parametrize("protocol", [lambda x: x, Versioned, Legacy])
def test_memory_lives_exactly_as_long_as_its_last_user(protocol, export):
    source = np.ones(5)
    alive = weakref.ref(source)
    user = export(rs.view(protocol(source)))
    del source
    assert alive() is not None
    del user
    if alive() is not None:
        gc.collect()
    assert alive() is None


def test_arrays_pickle(device):
    restored = pickle.loads(pickle.dumps(rs.array(counting(3, 4), device=device)))
    assert restored.device == device
    assert_same_bits(restored.numpy(), counting(3, 4))


def test_host_arrays_have_no_cuda_array_interface():
    assert not hasattr(rs.zeros(3), "__cuda_array_interface__")
