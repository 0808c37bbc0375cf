"""Joins, rolls and pads, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from support import TYPES, assert_same_bits, counting, library, random_bits

import restride as rs

shapes = npst.array_shapes(max_dims=4, max_side=7)
dtypes = st.sampled_from([*TYPES, "V3"])


def strided(data, shape, dtype, device):
    """The same random elements twice: for NumPy, and on `device` with random strides."""
    order = data.draw(st.permutations(range(len(shape))))
    steps = [data.draw(st.sampled_from([1, 1, 2, -1])) for _ in shape]
    stored = [shape[axis] * abs(steps[axis]) for axis in order]
    whole = random_bits(stored, dtype, data.draw(st.integers(0, 99)))
    back, index = np.argsort(order).tolist(), tuple(slice(None, None, step) for step in steps)
    return whole.transpose(back)[index], rs.array(whole, device=device).transpose(back)[index]


@given(data=st.data(), shape=shapes, dtype=dtypes, stacks=st.booleans())
def test_joins_agree_with_numpy(device, data, shape, dtype, stacks):
    axis = data.draw(st.integers(-len(shape) - stacks, len(shape) - 1 + stacks))
    pairs = []
    for extent in data.draw(st.lists(st.integers(0, 5), min_size=1, max_size=5)):
        own = list(shape)
        if not stacks:
            own[axis] = extent
        pairs.append(strided(data, own, dtype, device))
    theirs, ours = zip(*pairs, strict=True)
    name = "stack" if stacks else "concatenate"
    assert_same_bits(getattr(rs, name)(ours, axis).numpy(), getattr(np, name)(theirs, axis))


@given(data=st.data(), shape=shapes, dtype=dtypes)
def test_roll_agrees_with_numpy(device, data, shape, dtype):
    theirs, ours = strided(data, shape, dtype, device)
    one_axis = st.integers(-len(shape), len(shape) - 1)
    axis = data.draw(st.none() | one_axis | st.tuples(one_axis, one_axis))
    one_shift = st.integers(-30, 30)
    shift = data.draw(one_shift | st.tuples(one_shift, one_shift))
    assert_same_bits(rs.roll(ours, shift, axis).numpy(), np.roll(theirs, shift, axis))


def padded_one_axis_at_a_time(x, margins, mode):
    """NumPy chooses the elements. Its own `pad` would not keep every type's bits."""
    for axis, margin in enumerate(margins):
        x = x.take(np.pad(np.arange(x.shape[axis]), margin, mode), axis)
    return x


@given(data=st.data(), shape=shapes, dtype=dtypes)
def test_pad_agrees_with_numpy(device, data, shape, dtype):
    theirs, ours = strided(data, shape, dtype, device)
    mode = data.draw(st.sampled_from(["constant", "edge", "reflect", "wrap"]))
    margins = [data.draw(st.tuples(st.integers(0, 9), st.integers(0, 9))) for _ in shape]
    before = [margin[0] for margin in margins]
    outer = [extent + sum(margin) for extent, margin in zip(shape, margins, strict=True)]
    if mode == "constant":
        expected = np.zeros(outer, theirs.dtype)
        expected[tuple(slice(at, at + n) for at, n in zip(before, shape, strict=True))] = theirs
    else:
        expected = padded_one_axis_at_a_time(theirs, margins, mode)
    assert_same_bits(rs.pad(ours, shape=outer, before=before, mode=mode).numpy(), expected)


def test_each_casts_and_scales_on_the_way():
    x = counting(2, 3, dtype="uint8")
    options = {"dtype": "float32", "scale": [1, 2, 4], "channel_axis": 1}
    scaled = x * np.float32([1, 2, 4])
    assert_same_bits(rs.concatenate([x, x[::-1]], **options), np.vstack([scaled, scaled[::-1]]))
    assert_same_bits(rs.stack(x, **options), scaled)
    assert_same_bits(rs.roll(x, 1, 1, **options), np.roll(x, 1, 1) * np.float32([1, 2, 4]))
    # A pad's scales are the source's, and move with its elements.
    result = rs.pad(x, shape=(2, 5), before=(0, 1), mode="reflect", **options)
    assert_same_bits(result, np.pad(scaled, ((0, 0), (1, 1)), "reflect"))


@pytest.mark.parametrize("kind", [list, tuple, np.array])
def test_a_constant_margin_may_have_a_value_for_each_channel(device, kind):
    image = counting(2, 4, 3, dtype="uint8")
    source, colour = rs.array(image, device=device), [114, 120, 130]
    result = rs.pad(source, shape=(4, 4, 3), before=(1, 0, 0), value=kind(colour), channel_axis=-1)
    bar = np.full((1, 4, 3), colour, np.uint8)
    assert_same_bits(result.numpy(), np.concatenate([bar, image, bar]))


def test_results_are_of_the_first_inputs_library():
    torch = library("torch")
    x = torch.arange(6.0).reshape(2, 3)
    assert torch.equal(rs.concatenate([x, x.numpy()], 1), torch.cat([x, x], 1))
    assert torch.equal(rs.stack(iter([x.T, x.T]), -1), torch.stack([x.T, x.T], -1))
    assert torch.equal(rs.roll(x, -1), x.roll(-1))


ROW = counting(1, 3)
REFUSALS = {
    "shape": (ValueError, "input 1 has shape", lambda out: rs.concatenate([ROW, ROW.T], out=out)),
    "type": (TypeError, "input 1 is int32", lambda out: rs.stack([ROW, ROW.view("i4")])),
    "records": (
        TypeError,
        "input 1",
        lambda _: rs.stack([np.zeros(2, "i1,i2"), np.zeros(2, "i2,i1")]),
    ),
    "array": (TypeError, "input 1", lambda out: rs.concatenate([ROW, None], out=out)),
    "sequence": (TypeError, "sequence of arrays", lambda out: rs.concatenate(3, out=out)),
    "empty": (ValueError, "empty", lambda out: rs.concatenate([], out=out)),
    "axis": (rs.RangeError, "axis 2", lambda out: rs.concatenate([ROW, ROW], 2, out=out)),
    "overlap": (ValueError, "input 1.*overlaps", lambda out: rs.stack([ROW[0], out[0]], out=out)),
    "roll": (ValueError, "overlaps", lambda out: rs.roll(out, 1, 0, out=out)),
    "mode": (ValueError, "'reflect' or 'wrap'", lambda out: rs.pad(ROW, out, mode="mirror")),
    "value": (ValueError, "constant", lambda out: rs.pad(ROW, out, mode="edge", value=1)),
    "values": (ValueError, "2 values", lambda out: rs.pad(ROW, out, value=[1, 2], channel_axis=1)),
    "size": (ValueError, "does not fit", lambda out: rs.pad(counting(3, 3), out)),
}


@pytest.mark.parametrize(("error", "words", "call"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_names_its_cause_and_writes_nothing(error, words, call):
    out = counting(2, 3) + 10
    with pytest.raises(error, match=words):
        call(out)
    assert_same_bits(out, counting(2, 3) + 10)


def test_inputs_of_several_types_are_each_cast(device):
    parts = [
        np.arange(6 * n).reshape(6, n).astype(t)
        for n, t in ((2, "u1"), (1, "u1"), (0, "f8"), (4, "f2"))
    ]
    there = [rs.array(part, device=device) for part in parts]
    scale = np.arange(1, 8)
    for how in dict(scale=scale.tolist(), channel_axis=1), dict(scale=scale):
        result = rs.concatenate(there, 1, dtype="float32", **how).numpy()
        np.testing.assert_array_equal(result, np.concatenate(parts, 1) * scale)
    out = np.full((2, 3), 7.0)
    with pytest.raises(TypeError, match="complex"):
        rs.stack([np.ones(3), np.ones(3) * 1j], out=out)
    assert (out == 7).all()
