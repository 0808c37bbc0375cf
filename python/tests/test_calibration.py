"""Scales, biases, means and deviations that broadcast."""

import pickle

import h5py
import numpy as np
import pytest
from support import assert_same_bits, counting, random_bits

import restride as rs

FRAMES = random_bits((3, 37, 53), "uint16")
DARK = random_bits((37, 53), "uint8", 1).astype("f4")
FLAT = 2 ** (random_bits((37, 53), "uint8", 2) % 5).astype("f4")
CORRECTED = (FRAMES - DARK) / FLAT
BY = dict(dtype="float32", mean=DARK, std=FLAT)


def test_the_arrays_may_be_on_the_device_or_the_host(device):
    frames, flat = rs.array(FRAMES, device=device), rs.array(FLAT, device=device)
    assert_same_bits(rs.copy(frames, **BY | dict(std=flat)).numpy(), CORRECTED)
    assert_same_bits(rs.view(rs.copy(FRAMES, **BY, device=device)).numpy(), CORRECTED)


def test_they_broadcast_to_the_result_of_each_operation(device):
    x = rs.array(FRAMES, device=device)
    for result in (
        rs.rearrange(x.reshape(3, -1), "n (h w) -> n h w", h=37, **BY),
        rs.rearrange(x[:, :, :, None], "n h w c -> n h (w c)", **BY),
        rs.stack([x[0], x[1], x[2]], **BY),
        rs.concatenate([x[:, :5], x[:, 5:]], 1, **BY),
        rs.roll(rs.roll(x, 5), -5, **BY),
    ):
        assert_same_bits(result.numpy(), CORRECTED)


def test_a_plan_reads_them_at_each_run(device):
    frames, dark = rs.array(FRAMES, device=device), rs.array(DARK, device=device)
    plan = rs.CopyPlan(frames, dtype="float32", mean=dark, scale=2)
    assert_same_bits(plan(frames).numpy(), 2 * FRAMES.astype("f4") - DARK)
    rs.fill(dark, 3)
    del dark
    assert_same_bits(plan(frames).numpy(), 2 * FRAMES.astype("f4") - 3)
    assert_same_bits(pickle.loads(pickle.dumps(rs.CopyPlan(FRAMES, **BY)))(FRAMES), CORRECTED)


def test_a_data_set_is_corrected_in_blocks(tmp_path):
    with h5py.File(tmp_path / "scan.h5", "w") as file:
        stored = file.create_dataset("frames", data=FRAMES, chunks=(1, 8, 16))
        assert_same_bits(np.asarray(rs.copy(stored, **BY, memory="8K")), CORRECTED)


@pytest.mark.parametrize("axis", [0, -2])
def test_long_arrays_by_channel_give_the_bits_of_lists(axis):
    x, mean, std = counting(5003, 3), counting(5003) / 7, counting(5003) / 3 + 1
    listed = rs.copy(x, mean=mean.tolist(), std=std.tolist(), bias=0.1, channel_axis=axis)
    assert_same_bits(rs.copy(x, mean=mean, std=std, bias=0.1, channel_axis=axis), listed)
    std[4001] = 0
    with pytest.raises(ValueError, match="0 or NaN"):
        rs.copy(x, std=std, channel_axis=axis)


def test_refusals_write_nothing():
    out = np.full(FRAMES.shape, 7, "f4")
    for keywords, error, words in (
        (dict(mean=DARK.T), ValueError, r"mean has shape \(53, 37\), which does not broadcast"),
        (dict(mean=DARK, std=[1, 2, 3]), ValueError, "std is a list"),
        (dict(mean=DARK, std=0), ValueError, "0 or NaN"),
        (dict(scale=DARK * 1j), TypeError, "real numbers"),
        (dict(bias=out[0]), ValueError, "overlaps"),
    ):
        with pytest.raises(error, match=words):
            rs.copy(FRAMES, out, **keywords)
    assert (out == 7).all()
