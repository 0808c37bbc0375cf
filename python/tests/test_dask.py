import numpy as np
import pytest
from support import assert_same_bits, assert_statistics, library

distributed = library("distributed")
da = library("dask.array")
rsd = library("restride.dask")

VALUES = np.random.default_rng(0).integers(0, 1000, (20, 5, 6)).astype("uint16")
CHUNKED = da.from_array(VALUES, chunks=(2, (2, 3), (5, 1)))


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with (
        distributed.LocalCluster(
            host="127.0.0.1",
            n_workers=2,
            threads_per_worker=1,
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
        ) as workers,
        distributed.Client(workers),
    ):
        yield


@pytest.mark.parametrize("axis", [None, 0, (0, -1), 1, ()])
def test_statistics_of_all_chunks_are_merged(axis):
    assert_statistics(rsd.stats(CHUNKED, axis).compute(), VALUES, axis)


def test_statistics_keep_their_axes_when_asked():
    result = rsd.stats(CHUNKED, (0, 2), keepdims=True).compute()
    np.testing.assert_allclose(result.mean, VALUES.mean((0, 2), keepdims=True), strict=True)


def test_transposed_chunks_are_dense():
    result = rsd.transpose(CHUNKED, (2, 0, 1))
    assert result.chunks == CHUNKED.transpose(2, 0, 1).chunks
    assert result.blocks[0, 0, 1].compute().flags.c_contiguous
    assert_same_bits(result.compute(), VALUES.transpose(2, 0, 1))


def test_each_chunk_gets_its_own_channels():
    scale = np.arange(1.0, 7.0)
    result = rsd.transpose(CHUNKED, (2, 0, 1), dtype="float32", scale=scale, bias=1, channel_axis=0)
    assert result.dtype == "float32"
    assert_same_bits(result.compute(), (VALUES * scale + 1).transpose(2, 0, 1).astype("float32"))


def test_bad_arguments_are_refused_before_any_task_runs():
    with pytest.raises(ValueError):
        rsd.stats(CHUNKED, 3)
    with pytest.raises(ValueError):
        rsd.transpose(CHUNKED, (0, 0, 1))
    with pytest.raises(ValueError):
        rsd.transpose(CHUNKED, dtype="float32", scale=[1, 2], channel_axis=0)
    with pytest.raises(TypeError):
        rsd.stats(VALUES)


def test_transpose_takes_what_copy_takes():
    x = np.arange(7 * 5 * 3).astype(">u2").reshape(7, 5, 3)
    how = dict(dtype="float32", mean=[1, 2, 3], std=[2, 4, 8], channel_axis=0, device="cpu")
    turned = rsd.transpose(da.from_array(x, (3, 2, 2)), (2, 0, 1), **how).compute()
    np.testing.assert_array_equal(turned, ((x - [1, 2, 3]) / [2, 4, 8]).transpose(2, 0, 1))
