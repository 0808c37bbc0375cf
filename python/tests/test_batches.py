import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from support import TYPES, assert_same_bits, counting, random_bits

import restride as rs

shapes = npst.array_shapes(max_dims=4, max_side=6)


def test_a_batch_copies_every_pair(device):
    sources = [counting(3, 5), counting(7), counting(2, 3, 4)]
    outs = [rs.zeros(source.T.shape, device=device) for source in sources]
    rs.copy_batch((rs.array(a, device=device).T, b) for a, b in zip(sources, outs, strict=True))
    for source, out in zip(sources, outs, strict=True):
        assert_same_bits(out.numpy(), source.T)
    rs.copy_batch([])


def test_a_batch_plan_keeps_its_arrays_and_reads_them_afresh():
    changing, outs = counting(4), np.zeros((2, 4))
    plan = rs.BatchPlan([(changing, outs[0]), (counting(4)[::-1], outs[1])], scale=2)
    assert not outs.any() and plan.device == "cpu"
    changing += 1
    plan()
    assert outs.tolist() == [[2, 4, 6, 8], [6, 4, 2, 0]]


def test_one_bad_pair_stops_the_whole_batch():
    out = np.zeros(3)
    for bad, error in [
        ((counting(3), b"abc"), ValueError),
        ((counting(3), out), ValueError),
        ((counting(2), np.zeros(3)), ValueError),
        (counting(2), TypeError),
    ]:
        with pytest.raises(error):
            rs.copy_batch([(counting(3), out), bad])
    assert not out.any()


@given(st.data(), shapes, st.sampled_from(TYPES), st.sampled_from([list, np.uint8]))
def test_gather_and_scatter_agree_with_numpy(data, shape, dtype, wrap):
    source = random_bits(shape, dtype).T
    axis = data.draw(st.integers(-source.ndim, source.ndim - 1))
    indices = data.draw(st.lists(st.integers(0, source.shape[axis] - 1), unique=True))
    taken = rs.gather(source, wrap(indices), axis)
    assert_same_bits(taken, source.take(indices, axis))

    out = random_bits(source.shape, dtype, seed=1)
    expected = out.copy()
    np.moveaxis(expected, axis, 0)[indices] = np.moveaxis(taken, axis, 0)
    assert_same_bits(rs.scatter(taken, wrap(indices), axis, out=out), expected)


def test_indices_may_be_on_the_device(device):
    source, indices = counting(5, 7), rs.array([4, 0, 4], device=device)
    assert_same_bits(rs.gather(rs.array(source, device=device), indices).numpy(), source[[4, 0, 4]])


def test_bad_indices_write_nothing():
    out = np.zeros(3)
    with pytest.raises(IndexError):
        rs.gather(counting(5), [1, 2, 5], out=out)
    with pytest.raises(IndexError):
        rs.gather(counting(5), [1, 2, 3], 1, out=out)
    with pytest.raises(TypeError):
        rs.gather(counting(5), [1, 2, 3], 0, out)
    with pytest.raises(ValueError):
        rs.scatter(counting(2) + 1, [1, 1], out=out)
    with pytest.raises(TypeError):
        rs.gather(counting(5), [1.0, 2, 3], out=out)
    assert not out.any()


@pytest.mark.parametrize(
    ("dtype", "value", "expected"),
    [
        ("uint8", 255.0, 255),
        ("float16", np.float32(0.1), 0.0999755859375),
        ("uint64", 2**64 - 1, 2**64 - 1),
        ("int64", -(2**62) - 1, -(2**62) - 1),
        ("complex64", 1 - 2j, 1 - 2j),
        ("bool", True, True),
        ("S2", b"ab", b"ab"),
    ],
)
def test_fill_casts_as_copy_does(dtype, value, expected):
    out = np.zeros(4, dtype)
    untouched = out[0].item()
    rs.fill(out[::2], value)
    assert out.tolist() == [expected, untouched] * 2
