import sys
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from support import INTEGERS, REALS, TYPES, assert_same_bits, counting, random_bits, to_integers

import restride as rs

shapes = npst.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=7)


@given(st.data(), shapes, st.sampled_from(TYPES))
def test_views_index_and_transpose_as_numpy_does(data, shape, dtype):
    source = random_bits(shape, dtype)
    index = data.draw(npst.basic_indices(shape, allow_newaxis=True))
    indexed = np.asarray(source[index])
    axes = data.draw(st.permutations(range(indexed.ndim)))
    expected = indexed.transpose(axes)
    for result in rs.copy(rs.view(source)[index].transpose(axes)), rs.copy(expected):
        assert type(result) is np.ndarray and result.flags.c_contiguous
        assert_same_bits(result, expected)


@given(st.data(), shapes, st.sampled_from(TYPES))
def test_only_the_elements_of_out_are_written(data, shape, dtype):
    whole = random_bits(shape, dtype, seed=1)
    index = (*(data.draw(st.slices(extent)) for extent in shape), ...)
    source = random_bits(whole[index].shape, dtype, seed=2)
    expected = whole.copy()
    expected[index] = source
    out = whole[index]
    assert rs.copy(source, out) is out
    assert_same_bits(whole, expected)


@given(st.sampled_from(REALS), st.sampled_from(INTEGERS), st.sampled_from(["nearest", "zero"]))
def test_casts_to_integers_round_and_saturate(source_type, dtype, rounding):
    source = random_bits((9, 31), source_type).T
    result = rs.copy(source, dtype=dtype, rounding=rounding)
    assert_same_bits(result, to_integers(source, dtype, rounding))


def test_ties_go_to_even_unless_truncated():
    source = np.array([0.5, 1.5, 2.7, -1, 300, np.nan])
    assert rs.copy(source, dtype=np.uint8).tolist() == [0, 2, 3, 0, 255, 0]
    assert rs.copy(source, dtype="uint8", rounding="zero").tolist() == [0, 1, 2, 0, 255, 0]


@pytest.mark.parametrize("wrap", [list, tuple, np.array])
def test_scale_and_bias_follow_the_channel_axis(wrap):
    hwc = counting(4, 5, 3, dtype="uint8")
    scale, bias = [0.5, 2, -4], [1, 0.25, 3]
    bgr = rs.view(hwc)[:, :, ::-1].transpose(2, 0, 1)
    result = rs.copy(bgr, dtype="float32", scale=wrap(scale), bias=wrap(bias), channel_axis=0)
    assert_same_bits(result, (hwc[:, :, ::-1] * scale + bias).transpose(2, 0, 1).astype("f4"))


def test_overlap_is_as_if_through_a_temporary():
    square = counting(40, 40)
    assert_same_bits(rs.copy(square.T, square), counting(40, 40).T)


@pytest.mark.parametrize("dtype", ["datetime64[ms]", "S3", "U2", "u1,>f4", np.longdouble])
def test_other_types_are_moved_as_bytes(dtype):
    source = counting(3, 4, dtype="int64").astype(dtype)
    for result in rs.copy(source.T), rs.array(source).T.numpy():
        np.testing.assert_array_equal(result, source.T, strict=True)


def test_unaligned_fields_are_read_and_written():
    records = np.zeros(50, "u1,f8")
    rs.copy(counting(50), records["f1"])
    assert_same_bits(rs.copy(records["f1"][::-1]), counting(50, dtype="f8")[::-1])
    assert not records["f0"].any()


def test_layout_methods_agree_with_numpy():
    source = counting(2, 3, 4)
    view = rs.view(source)
    pairs = [
        (view.T, source.T),
        (view.flip(), np.flip(source)),
        (view.flip((0, -1)), np.flip(source, (0, -1))),
        (view.reshape(6, -1), source.reshape(6, -1)),
        (view.broadcast_to((2, 2, 3, 4)), np.broadcast_to(source, (2, 2, 3, 4))),
        (view.reinterpret("uint16"), source.view("uint16")),
        (view.components("uint8"), source.view("uint8").reshape(2, 3, 4, 4)),
    ]
    for ours, theirs in pairs:
        assert (ours.shape, ours.dtype, ours.nbytes) == (theirs.shape, theirs.dtype, theirs.nbytes)
        assert_same_bits(rs.copy(ours), theirs)
    assert [row.tolist() for row in view] == source.tolist()
    assert str(view) == str(source)


def test_a_plan_runs_on_other_arrays_of_its_layout():
    plan = rs.CopyPlan(counting(3, 4).T, dtype="float64", scale=2)
    other = counting(3, 4) + 5
    assert_same_bits(plan(other.T), 2 * other.T.astype("f8"))
    assert_same_bits(plan(other.T, np.full((4, 3), -1.0)), 2 * other.T.astype("f8"))
    assert plan.device == "cpu" and "float64" in plan.describe()
    with pytest.raises(ValueError, match="the plan is for"):
        plan(counting(4, 3))


def test_arrays_go_to_a_device_and_back(device):
    source = counting(33, 65)
    on_device = rs.array(source, device=device, pitched=True)
    assert on_device.device == device and not on_device.is_dense
    result = rs.copy(on_device.T)
    assert type(result) is rs.Array and result.device == device and result.is_dense
    assert_same_bits(result.numpy(), source.T)
    assert not rs.zeros((5, 7), "int16", device).numpy().any()


def test_work_on_another_stream_is_ordered_with_an_array(device):
    source = counting(33, 65)
    stream = rs.Stream(device)
    out = rs.zeros(source.shape, device=device)
    rs.copy(rs.array(source, stream=stream), out, stream=stream)
    assert_same_bits(out.numpy(), source)
    done = stream.record()
    done.synchronize()
    assert done.ready()


def test_other_threads_run_during_a_copy():
    source = np.ones((2048, 2048), "float32")
    out = np.zeros_like(source)
    stop = threading.Event()

    def copy_until_stopped():
        for _ in range(1000):
            if stop.is_set():
                return
            rs.copy(source.T, out)
        out[0, 0] = -1

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The worker now loses the GIL only by giving it up.
    try:
        worker = threading.Thread(target=copy_until_stopped)
        worker.start()
        time.sleep(0)
        stop.set()
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert out[0, 0] != -1


def test_a_plan_may_be_measured(device):
    values = counting(300, 200)
    source = rs.array(values, device=device).T
    assert_same_bits(rs.CopyPlan(source, effort="measure")(source).numpy(), values.T.copy())
    with pytest.raises(ValueError, match="'estimate' or 'measure'"):
        rs.CopyPlan(source, effort="hard")
