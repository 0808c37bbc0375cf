"""The float8 types, against ml_dtypes."""

import pickle

import numpy as np
import pytest
from support import (
    FLOAT8,
    REALS,
    assert_same_bits,
    assert_statistics,
    library,
    numpy_type,
    to_integers,
)

import restride as rs

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def every_value(name):
    size = numpy_type(name).itemsize
    return np.arange(256**size).astype(f"u{size}").view(numpy_type(name))


def expected_cast(values, name):
    exact = values.astype(np.float32)
    if name.startswith(("int", "uint")):
        return to_integers(exact, name, "nearest")
    return (np.clip(exact, -448, 448) if name == "float8_e4m3fn" else exact).astype(
        numpy_type(name)
    )


def check_cast(device, source, name):
    actual = rs.copy(rs.array(source, device=device), dtype=name).numpy()
    expected = expected_cast(source, name)
    if name == "float8_e8m0fnu":  # ml_dtypes 0.5 rounds these up, although they are below the tie.
        exact = source.astype(np.float32)
        expected[(exact > 2.0**-127) & (exact < 1.5 * 2.0**-127)] = 2.0**-127
    is_nan = expected != expected
    np.testing.assert_array_equal(actual != actual, is_nan)
    assert_same_bits(actual[~is_nan], expected[~is_nan])


@pytest.mark.parametrize("source", FLOAT8)
def test_every_value_casts_to_every_type(device, source):
    for name in *REALS, *FLOAT8, "complex64":
        check_cast(device, every_value(source), name)


@pytest.mark.parametrize("source", ["float16", "bfloat16"])
def test_every_half_precision_value_casts_to_float8(device, source):
    for name in FLOAT8:
        check_cast(device, every_value(source), name)


@pytest.mark.parametrize("name", FLOAT8)
def test_statistics(device, name):
    values = np.random.default_rng(0).choice(every_value(name), (300, 70))
    values[~np.isfinite(values)] = 2
    on_device = rs.array(values, device=device)
    for axis in None, 0, 1:
        actual = rs.stats(on_device, axis)
        np.testing.assert_array_equal(actual.max, values.astype(float).max(axis))
        np.testing.assert_allclose(actual.std, values.astype(float).std(axis), rtol=1e-5)
    few = rs.array(np.array([0.5, 2, 2, 4, np.nan], numpy_type(name)), device=device)
    assert_statistics(rs.stats(few, skip_nan=True, no_data=2), [0.5, 4])
    assert np.isnan(rs.stats(few).mean)


def test_a_marker_beyond_the_type_leaves_nothing_out():
    values = np.array([448, 256], numpy_type("float8_e4m3fn"))
    counts = [rs.stats(values, no_data=marker).count for marker in (448, 256, 1000, np.inf)]
    assert counts == [1, 1, 2, 2]


@pytest.mark.parametrize("name", FLOAT8)
def test_arrays_go_to_other_libraries_and_back(name):
    torch, jax = library("torch"), library("jax")
    values = np.array([[0.5, 2], [4, 64]], numpy_type(name))
    own = rs.array(values)
    assert (own.dtype, own.tolist()) == (name, values.astype(float).tolist())
    assert_same_bits(pickle.loads(pickle.dumps(own)).numpy(), values)
    for other in torch.from_dlpack(own), jax.dlpack.from_dlpack(own):
        assert str(other.dtype).endswith(name)
        assert rs.copy(rs.view(other).T, dtype="float32").tolist() == [[0.5, 4], [2, 64]]
        assert rs.copy(other).dtype == other.dtype
    with pytest.raises(BufferError):
        memoryview(own)
