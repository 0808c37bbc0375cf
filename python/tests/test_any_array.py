"""Arrays that only NumPy can read, and the keywords that `copy`'s relatives share."""

import pickle

import numpy as np
import pytest
from support import assert_same_bits, counting, library

import restride as rs

IMAGE = counting(4, 5, 3, dtype="uint8")


def test_a_pillow_image_is_a_source_but_no_destination():
    image = library("PIL.Image").fromarray(IMAGE)
    assert_same_bits(rs.rearrange(image, "h w c -> c h w"), IMAGE.transpose(2, 0, 1))
    assert_same_bits(rs.copy(rs.view(image)[::-1]), IMAGE[::-1])
    for write in lambda: rs.fill(image, 0), lambda: rs.fill(rs.view(image), 0):
        with pytest.raises((TypeError, ValueError), match=r"copy of its elements|read-only"):
            write()


def test_a_data_set_is_read_and_written_but_never_through_a_copy(tmp_path):
    with library("h5py").File(tmp_path / "a.h5", "w") as file:
        stored = file.create_dataset("x", data=IMAGE.astype(">i2"))
        assert_same_bits(rs.copy(stored), IMAGE.astype("i2"))
        assert rs.stats(stored).max == IMAGE.max()
        rs.copy(IMAGE[::-1], stored)
        np.testing.assert_array_equal(stored[:], IMAGE[::-1])
        for call in lambda: rs.fill(stored, 0), lambda: rs.BatchPlan([(stored, IMAGE.copy())]):
            with pytest.raises(TypeError, match="only a copy"):
                call()


def test_a_data_array_is_read_and_written_in_place():
    labelled = library("xarray").DataArray(np.zeros((3, 5, 4), np.uint8), dims=("c", "x", "y"))
    assert rs.copy(IMAGE, labelled.T) is not None
    assert_same_bits(rs.copy(labelled), IMAGE.T)


def test_big_endian_numbers_are_read_but_not_written_or_viewed():
    swapped = counting(3, 4).astype(">f4")
    assert_same_bits(rs.copy(swapped.T), counting(3, 4).T)
    assert_same_bits(rs.array(swapped).numpy(), counting(3, 4))
    for call in lambda: rs.fill(swapped, 1), lambda: rs.view(swapped):
        with pytest.raises(TypeError, match="foreign byte order"):
            call()


def test_a_mask_behind_an_array_method_is_not_dropped():
    class Variable:
        def __array__(self, dtype=None, copy=None):
            return np.ma.masked_equal(IMAGE, 0)

    with pytest.raises(TypeError, match="mask"):
        rs.copy(Variable())


RELATIVES = {
    "copy": (rs.copy, lambda x: x),
    "rearrange": (
        lambda x, **k: rs.rearrange(x, "h w c -> w h c", **k),
        lambda x: x.swapaxes(0, 1),
    ),
    "concatenate": (lambda x, **k: rs.concatenate([x, x], **k), lambda x: np.vstack([x, x])),
    "stack": (lambda x, **k: rs.stack([x], **k), lambda x: x[None]),
    "roll": (lambda x, **k: rs.roll(x, 1, 0, **k), lambda x: np.roll(x, 1, 0)),
    "gather": (lambda x, **k: rs.gather(x, [2, 0], **k), lambda x: x[[2, 0]]),
    "pad": (
        lambda x, **k: rs.pad(x, shape=(5, 5, 3), mode="edge", **k),
        lambda x: np.vstack([x, x[-1:]]),
    ),
}


@pytest.mark.parametrize(("ours", "theirs"), RELATIVES.values(), ids=RELATIVES)
def test_mean_std_and_device(device, ours, theirs):
    mean, std = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
    options = dict(dtype="float32", scale=1 / 255, mean=mean, std=std, channel_axis=-1)
    result = ours(IMAGE, device=device, **options)
    assert result.device == device
    expected = theirs((IMAGE / 255 - mean) / std)
    np.testing.assert_allclose(rs.view(result).numpy(), expected, rtol=3e-7)
    assert_same_bits(np.asarray(ours(rs.array(IMAGE, device=device), device="cpu")), theirs(IMAGE))


def test_a_mean_or_std_that_does_not_suit_is_refused():
    for options, words in ({"std": 0}, "0 or NaN"), ({"mean": [1, 2], "std": [1, 2, 3]}, "differ"):
        with pytest.raises(ValueError, match=words):
            rs.copy(IMAGE, dtype="float32", channel_axis=-1, **options)
    with pytest.raises(TypeError, match="Name the result's type"):
        rs.copy(IMAGE, std=2)


def test_permute_is_transpose():
    assert_same_bits(rs.view(IMAGE).permute(2, 0, 1).numpy(), IMAGE.transpose(2, 0, 1))


def test_statistics_keep_their_axes(device):
    result = rs.stats(rs.array(IMAGE, device=device), (0, -1), keepdims=True)
    for kept in result, pickle.loads(pickle.dumps(result)):
        np.testing.assert_allclose(kept.mean, IMAGE.mean((0, -1), keepdims=True), strict=True)
    assert rs.StatsPlan(IMAGE, keepdims=True).shape == (1, 1, 1)


def test_plans_pickle(device):
    source = rs.array(IMAGE, device=device)[::-1].transpose(2, 0, 1)
    plans = (
        rs.CopyPlan(source, dtype="float32", std=[1, 2, 4], channel_axis=0),
        rs.StatsPlan(source, 1),
    )
    copy, stats = pickle.loads(pickle.dumps(plans))
    expected = IMAGE[::-1].transpose(2, 0, 1) / np.float32([1, 2, 4])[:, None, None]
    assert_same_bits(copy(source).numpy(), expected)
    with pytest.raises(ValueError, match="the plan is for"):
        copy(source.flip(1))
    largest = rs.empty(stats.shape, "float64", device)
    stats(source, max=largest)
    assert largest.tolist() == IMAGE.max(0).T.tolist()
    with pytest.raises(TypeError, match="own arrays"):
        pickle.dumps(rs.BatchPlan([]))
