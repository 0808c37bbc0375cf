import functools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from support import assert_statistics, counting

import restride as rs


def noise(*shape, dtype="float32"):
    return np.random.default_rng(0).uniform(0, 100, shape).astype(dtype)


@given(st.data(), npst.array_shapes(min_dims=0, max_dims=4), st.sampled_from(["u1", "f4", "f8"]))
def test_statistics_agree_with_numpy(data, shape, dtype):
    source = noise(*shape, dtype=dtype).T
    axis = data.draw(st.none() | npst.valid_tuple_axes(len(shape)))
    assert_statistics(rs.stats(source, axis), source, axis)


def test_statistics_merge_and_pickle(device):
    source = noise(70, 3, 8)
    on_device = rs.array(source, device=device)
    parts = [rs.stats(on_device[i : i + 1], (0, 2), ddof=1) for i in range(70)]
    total = functools.reduce(rs.Statistics.merge, parts[:-1])
    total = pickle.loads(pickle.dumps(total)).merge(parts[-1])
    assert_statistics(total, source, (0, 2), ddof=1)
    assert b"_statistics" not in pickle.dumps(total)


def test_a_host_source_is_uploaded(device):
    source = noise(1, 3, 8)
    assert_statistics(rs.stats(source, (0, 2), device=device), source, (0, 2))


def test_nan_and_no_data_are_skipped_on_request():
    source = np.array([1, np.nan, 3, -9])
    assert np.isnan(rs.stats(source).mean)
    assert rs.stats(source, skip_nan=True, no_data=-9).mean == 2
    largest = np.array([2**64 - 1, 2**64 - 2], "uint64")
    assert rs.stats(largest, no_data=largest[0]).count == 1


def test_bad_statistics_are_refused():
    source = counting(2, 3)
    with pytest.raises(rs.RangeError):
        rs.stats(source, 2)
    with pytest.raises(TypeError):
        rs.stats(source.astype(complex))
    with pytest.raises(ValueError, match="shapes"):
        rs.stats(source, 0).merge(rs.stats(source, 1))
    with pytest.raises(ValueError, match="ddof"):
        rs.stats(source).merge(rs.stats(source, ddof=1))


def test_a_plan_writes_into_arrays(device):
    source = noise(1, 3, 8)
    on_device = rs.array(source, device=device)
    plan = rs.StatsPlan(on_device, (0, 2))
    count, largest = rs.zeros(plan.shape, "int64", device), rs.zeros(plan.shape, "float64", device)
    plan(on_device, count=count, max=largest)
    assert (count.tolist(), largest.tolist()) == ([8] * 3, source.max((0, 2)).tolist())


def test_statistics_have_no_public_constructor():
    with pytest.raises(TypeError, match=r"restride\.stats"):
        rs.Statistics()
