"""An address is used only while it holds the array's own values."""

import ctypes

import numpy as np
import pytest
from support import counting

import restride as rs

WRITERS = {
    "fill": lambda out: rs.fill(out, 0),
    "copy": lambda out: rs.copy(np.zeros(out.shape, out.dtype), out),
    "view": lambda out: rs.fill(rs.view(out)[::2], 0),
    "pad": lambda out: rs.pad(np.zeros(1, out.dtype), out),
    "roll": lambda out: rs.roll(np.zeros(out.shape, out.dtype), 1, out=out),
    "stack": lambda out: rs.stack(list(np.zeros((len(out), 1), out.dtype)), out=out[:, None]),
    "scatter": lambda out: rs.scatter(np.zeros(1, out.dtype), [0], out=out),
    "batch": lambda out: rs.copy_batch([(np.zeros(out.shape, out.dtype), out)]),
}
FIELDS = [("a", "u1"), ("b", "u1"), ("c", "i4")]


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("align", [False, True])
def test_fields_that_a_view_hides_are_not_overwritten(writer, align):
    records = np.zeros(4, np.dtype(FIELDS, align=align))
    records["b"] = 7
    with pytest.raises(ValueError, match="only some fields"):
        WRITERS[writer](records[["a", "c"]])
    assert (records["b"] == 7).all()


def test_padding_is_not_taken_for_hidden_fields():
    padded = np.dtype(FIELDS, align=True)
    spaced = np.dtype({"names": ["a"], "formats": ["u1"], "offsets": [2], "itemsize": 8})
    nested = np.ones(4, [("inner", padded), ("other", "u1")])
    for out in np.ones(4, padded)[1:], np.ones(4, spaced), nested["inner"]:
        assert not rs.fill(out, 0)["a"].any()
    assert not rs.fill(np.frombuffer(bytearray(b"1" * 16), padded), 0)["c"].any()
    with pytest.raises(ValueError, match="only some fields"):
        rs.fill(np.frombuffer(bytearray(16), spaced), 0)
    assert rs.copy(nested[["other"]])["other"].all()


def test_views_and_plans_notice_that_an_array_was_resized():
    source, out = counting(1000).copy(), np.zeros(1000, "float32")
    view, plan = rs.view(source), rs.BatchPlan([(source, out)])
    source.resize(10, refcheck=False)
    for use in lambda: rs.stats(view), lambda: rs.copy(view[::-1]), view.numpy, plan:
        with pytest.raises(ValueError, match="cut short"):
            use()
    assert not out.any()


@pytest.mark.parametrize("options", [{"scale": 1 / 255}, {"bias": 0.5}, {"bias": 2}])
def test_a_scale_of_integers_needs_a_type(options):
    source = np.uint8([0, 100, 200])
    for call in (
        lambda: rs.copy(source, **options),
        lambda: rs.CopyPlan(source, **options),
        lambda: rs.gather(source, [1], **options),
        lambda: rs.pad(source, shape=5, **options),
    ):
        with pytest.raises(TypeError, match="dtype='float32'"):
            call()
    assert rs.copy(source, dtype="uint8", scale=1 / 100).tolist() == [0, 1, 2]
    assert rs.copy(source, np.empty_like(source), scale=1 / 100).tolist() == [0, 1, 2]


def test_an_array_with_the_c_exchange_interface_may_be_read_only():
    values = counting(3)
    values.flags.writeable = False
    shape = (ctypes.c_int64 * 1)(3)

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_uint64))
    def describe(_, tensor):
        # A DLTensor's words: data, the CPU, rank 1 and float32, shape, strides and offset.
        words = values.ctypes.data, 1, 0x0001_2002_0000_0001, ctypes.addressof(shape), 0, 0
        for i, word in enumerate(words):
            tensor[i] = word
        return 0

    table = (ctypes.c_uint64 * 7)(
        3 << 32 | 1, 0, 0, 0, 0, ctypes.cast(describe, ctypes.c_void_p).value
    )
    make_capsule = ctypes.PYFUNCTYPE(
        ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
    )(("PyCapsule_New", ctypes.pythonapi))
    name = b"dlpack_exchange_api"

    class Exchanged:
        __dlpack_c_exchange_api__ = make_capsule(table, name, None)
        __dlpack__ = values.__dlpack__
        __dlpack_device__ = values.__dlpack_device__

    with pytest.raises(ValueError, match="read-only"):
        rs.fill(Exchanged(), 9)
    assert rs.copy(Exchanged()).tolist() == [0, 1, 2]


def test_a_negative_index_counts_from_the_end_of_a_gather_only(device):
    source = rs.array(counting(4, 3), device=device)
    for indices in [0, -1], rs.array(np.int8([0, -1]), device=device):
        assert rs.gather(source, indices).tolist() == [[0, 1, 2], [9, 10, 11]]
        with pytest.raises(rs.RangeError):
            rs.scatter(source[:2], indices, out=rs.zeros((4, 3), device=device))


def test_a_bad_index_on_a_gpu_raises_at_once_unless_non_blocking(device):
    if device == "cpu":
        pytest.skip("every list on the CPU is checked first")
    source, out = (rs.array(counting(n, 2) + 1, device=device) for n in (4, 3))
    indices = rs.array([3, 4, -5], device=device)
    with pytest.raises(rs.RangeError):
        rs.gather(source, indices, out=out, bias=100)
    assert out.tolist() == [[107, 108], [0, 0], [0, 0]]
    rs.scatter(out, indices, out=source, non_blocking=True)
    with pytest.raises(rs.RangeError):
        rs.Stream.default(device).synchronize()
    assert source.tolist() == [[1, 2], [3, 4], [5, 6], [107, 108]]
