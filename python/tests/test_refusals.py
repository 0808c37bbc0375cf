import ml_dtypes
import numpy as np
import pytest
from support import counting

import restride as rs


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        (counting(3, 2), {}, ValueError, r"\(3, 2\)"),
        (counting(3), {}, ValueError, "shape"),
        (counting(2, 3, dtype=object), {}, TypeError, "Python objects"),
        (np.zeros((2, 3), "f4,O"), {}, TypeError, "Python objects"),
        (counting(2, 3, dtype="complex64"), {}, TypeError, "complex"),
        (np.ma.masked_less(counting(2, 3), 2), {}, TypeError, "mask"),
        ([[1, 2, 3], [4, 5, 6]], {}, TypeError, "of type list"),
        (None, {}, TypeError, "NoneType"),
        (counting(2, 3), {"dtype": "int8"}, TypeError, "out is float32"),
        (counting(2, 3), {"dtype": "float31"}, TypeError, "float31"),
        (counting(2, 3), {"scale": "2"}, TypeError, "scale"),
        (counting(2, 3), {"scale": [np.complex64(1j)]}, TypeError, "real number"),
        (counting(2, 3), {"bias": np.clongdouble(1j)}, TypeError, "real number"),
        (counting(2, 3), {"bias": 1, "channel_axis": True}, TypeError, "not bool"),
        (counting(2, 3), {"scale": []}, ValueError, "scale is empty"),
        (counting(2, 3), {"scale": [1, 2]}, ValueError, "channel_axis"),
        (counting(2, 3), {"bias": [1, 2], "channel_axis": 1}, ValueError, "bias"),
        (counting(2, 3), {"bias": 1, "channel_axis": 2**32}, rs.RangeError, "channel_axis"),
        (counting(2, 3), {"rounding": "up"}, ValueError, "'up'"),
        (counting(2, 3), {"stream": "fast"}, TypeError, "stream"),
        (counting(2, 3), {"stream": 1}, ValueError, "stream"),
    ],
)
def test_a_refused_copy_writes_nothing(source, options, error, message):
    out = np.full((2, 3), -1, "float32")
    with pytest.raises(error, match=message):
        rs.copy(source, out, **options)
    assert (out == -1).all()


@pytest.mark.parametrize("wrap", [lambda x: x, rs.view, memoryview])
def test_a_read_only_out_is_refused(wrap):
    out = np.zeros(3, "float32")
    out.flags.writeable = False
    with pytest.raises(ValueError, match="copy: out is read-only"):
        rs.copy(counting(3), wrap(out))
    assert not out.any()


def test_opaque_types_of_one_size_are_not_confused():
    with pytest.raises(TypeError, match="no conversion"):
        rs.copy(np.ones(3, "datetime64[s]"), np.zeros(3, "datetime64[ms]"))
    with pytest.raises(TypeError, match="no conversion"):
        rs.copy(np.ones(3, "datetime64[s]"), dtype=np.dtype("datetime64[ms]"))


@pytest.mark.parametrize(
    ("index", "error"),
    [
        (2, IndexError),
        (-3, IndexError),
        ((0, 0, 0), IndexError),
        ((..., ...), IndexError),
        ([0, 1], TypeError),
        (True, TypeError),
        (slice(None, None, 0), ValueError),
    ],
)
def test_bad_indices_are_refused(index, error):
    with pytest.raises(error):
        rs.view(counting(2, 3))[index]


def test_a_missing_device_lists_those_present():
    with pytest.raises(rs.DeviceError, match="cpu"):
        rs.array(counting(3), device="cuda:99")


def test_an_array_that_does_not_fit_is_a_memory_error():
    with pytest.raises(MemoryError):
        rs.empty(2**60, "uint8")


@pytest.mark.parametrize("name", ["i8", "u8", "f16"])
def test_a_type_name_that_numpy_reads_differently_is_refused(name):
    with pytest.raises(TypeError, match="ambiguous"):
        rs.copy(counting(3), dtype=name)


def test_any_other_type_name_that_numpy_knows_means_the_same():
    for letter in "biufc":
        for name in (f"{order}{letter}{2**n}" for order in ("", "<") for n in range(8)):
            try:
                ours, numpys = rs.empty(0, name).dtype, np.dtype(name).name
            except TypeError:
                continue
            assert ours == numpys, name


@pytest.mark.parametrize("truth", [True, np.True_, np.array(True)])
def test_a_bool_is_no_index_and_no_axis(truth):
    source = counting(2, 2)
    with pytest.raises(TypeError, match="integer"):
        rs.gather(source, [truth, 0])
    with pytest.raises(TypeError, match="integer"):
        rs.stats(source, axis=truth)
    with pytest.raises(TypeError, match="integer"):
        rs.view(source).transpose(truth, 0)


@pytest.mark.parametrize("axes", [(0, 0), (1, -1)])
def test_an_axis_is_flipped_at_most_once(axes):
    with pytest.raises(ValueError, match="repeated"):
        rs.view(counting(2, 3)).flip(axes)


def test_a_wide_value_is_kept_whole_or_refused():
    assert rs.fill(np.zeros(1, "complex64"), np.clongdouble(1 + 2j))[0] == 1 + 2j
    assert np.isnan(rs.fill(np.zeros(1), np.longdouble("nan"))[0])
    with pytest.raises(TypeError, match="complex"):
        rs.fill(np.zeros(1), np.clongdouble(1 + 2j))
    wide = np.longdouble(1) + np.finfo(np.longdouble).eps
    with pytest.raises(TypeError, match="would round"):
        rs.fill(np.zeros(1), wide)
    with pytest.raises(TypeError, match="would round"):
        rs.stats(counting(2), no_data=wide)


@pytest.mark.parametrize(
    ("kind", "other"),
    [
        (ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e5m2fnuz),
        (np.dtype("M8[ns]"), np.dtype("M8[s]")),
    ],
)
def test_an_array_keeps_a_type_that_is_not_a_number(kind, other):
    source = np.arange(3).astype(kind)
    assert rs.zeros(3, kind).numpy().dtype == kind
    assert rs.array(source, kind).numpy().dtype == kind
    with pytest.raises(TypeError, match="no conversion"):
        rs.array(source, other)
    with pytest.raises(TypeError, match="no conversion"):
        rs.copy(source, rs.empty(3, other))
    assert rs.copy(rs.view(source).reinterpret(other)).dtype == other


@pytest.mark.parametrize(
    "scalar", [np.datetime64(1, "s"), np.timedelta64(1, "s"), np.bytes_(b"ab")]
)
def test_a_scalar_that_is_no_number_is_not_read_as_bytes(scalar):
    with pytest.raises(TypeError, match="is a scalar"):
        rs.copy(scalar)
    assert rs.copy(np.asarray(scalar)) == scalar
