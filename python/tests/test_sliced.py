"""Arrays that can only be sliced: HDF5's, Zarr's and a user's own."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_bits, assert_statistics, counting, library

import restride as rs

VOLUME = counting(37, 53, 29, dtype="int32")


class Recorded:
    """It notes how many elements each call reads or writes."""

    def __init__(self, values, chunks=None):
        self.values, self.chunks, self.shape, self.dtype = (
            values,
            chunks,
            values.shape,
            values.dtype,
        )
        self.visits = np.zeros(values.shape, int)
        self.sizes = []

    def __getitem__(self, key):
        self.visits[key] += 1
        self.sizes.append(self.values[key].size)
        return self.values[key].copy()

    def __setitem__(self, key, block):
        assert self[key].shape == block.shape
        self.values[key] = block


@st.composite
def cuts(draw):
    """A shape, and a function that cuts a view or a NumPy array of it alike."""
    shape = tuple(draw(st.lists(st.integers(1, 12), min_size=1, max_size=4)))
    merged = draw(st.sampled_from([shape, (int(np.prod(shape)),), shape[::-1]]))
    key = tuple(draw(st.slices(n) | st.integers(0, n - 1)) for n in merged)
    order = draw(st.permutations(range(sum(isinstance(each, slice) for each in key))))
    return shape, lambda x: x.reshape(merged)[(*key, ...)].transpose(order)


@given(cuts(), st.sampled_from(["1K", "4K", None]))
def test_any_view_is_read_and_written_as_numpys(device, cut, memory):
    shape, part = cut
    x = counting(*shape, dtype="int32")
    source = Recorded(x)
    view = part(rs.view(source))
    assert not source.sizes
    read = rs.copy(view, rs.empty(view.shape, "float64", device=device), memory=memory)
    assert_same_bits(read.numpy(), part(x).astype("float64"))

    written, expected = Recorded(np.full(shape, -7, "int32")), np.full(shape, -7, "int32")
    rs.copy(read, out=part(rs.view(written)), memory=memory)
    part(expected)[...] = part(x)
    assert_same_bits(written.values, expected)


def test_blocks_follow_the_chunks_and_fit_the_memory():
    source = Recorded(VOLUME, (5, 7, 29))
    out = Recorded(np.zeros((53, 37, 29), "float32"), (7, 10, 29))
    assert rs.copy(rs.view(source).transpose(1, 0, 2), out=out, memory="32K") is out
    assert_same_bits(out.values, VOLUME.transpose(1, 0, 2).astype("float32"))
    for side in source, out:
        assert max(side.sizes) * 8 <= 32 << 10 and (side.visits == 1).all()
    assert len(out.sizes) <= 8 * 4


def test_only_what_a_view_covers_is_read():
    source = Recorded(VOLUME)
    assert_same_bits(rs.view(source)[3, ::5, :4].numpy(), VOLUME[3, ::5, :4])
    assert sum(source.sizes) == 11 * 4


@pytest.mark.parametrize("axis", [None, 0, (0, 2), -1])
def test_statistics_go_through_it_in_blocks(device, axis):
    source = Recorded(VOLUME, (5, 7, 29))
    assert_statistics(rs.stats(source, axis, device=device, memory="32K"), VOLUME, axis)
    assert max(source.sizes) * 4 <= 32 << 10 and (source.visits == 1).all()


def test_scales_follow_their_channels_across_blocks():
    scales = np.arange(53.0)
    scaled = rs.copy(Recorded(VOLUME), dtype="float64", scale=scales, channel_axis=1, memory="2K")
    assert_same_bits(scaled, VOLUME * scales[:, None])


def test_hdf5_goes_to_zarr_and_to_a_file(tmp_path):
    h5py, zarr = library("h5py"), library("zarr")
    with h5py.File(tmp_path / "scan.h5", "w") as file:
        scan = file.create_dataset("scan", data=VOLUME.astype(">i4"), chunks=(1, 53, 29))
        turned = zarr.create_array(
            tmp_path / "z", shape=(53, 37, 29), dtype="f4", chunks=(8, 37, 29)
        )
        rs.rearrange(scan, "a y x -> y a x", out=turned)
        rs.save({"scan": scan, "turned": turned}, tmp_path / "both.npz")
        rs.copy(rs.view(turned)[::-1].transpose(1, 0, 2), out=scan, memory="64K")
        np.testing.assert_array_equal(scan[...], VOLUME[:, ::-1])
    assert_same_bits(np.load(tmp_path / "both.npz")["scan"], VOLUME)
    assert_same_bits(np.load(tmp_path / "both.npz")["turned"], VOLUME.swapaxes(0, 1).astype("f4"))


def test_a_copy_onto_its_own_source_is_right_or_refused():
    x = counting(41, 41)
    square = Recorded(x.copy())
    with pytest.raises(ValueError, match="overlaps"):
        rs.copy(rs.view(square).T, out=square, memory="4K")
    rs.copy(square, out=square, scale=2, memory="4K")
    rs.copy(rs.view(square).T, out=square)
    assert_same_bits(square.values, 2 * x.T)


def test_other_operations_read_it_whole_and_refuse_to_write_it():
    source = Recorded(VOLUME)
    assert_same_bits(rs.gather(rs.view(source).T, [3, 1]), VOLUME.T[[3, 1]])
    with pytest.raises(TypeError, match="use copy"):
        rs.fill(rs.view(source), 0)


def test_an_error_of_the_array_reaches_the_caller(tmp_path):
    class Failing(Recorded):
        def __getitem__(self, key):
            raise KeyError("a chunk is missing")

    class Lying(Recorded):
        def __getitem__(self, key):
            return self.values[:1]

    with pytest.raises(KeyError, match="chunk"):
        rs.save(Failing(VOLUME), tmp_path / "x.npy")
    with pytest.raises(TypeError, match="should be"):
        rs.copy(Lying(VOLUME))
    assert not list(tmp_path.iterdir())
