"""Entries that are ignored, repeated or out of range, wherever their list is."""

import numpy as np
import pytest
from support import assert_same_bits, counting

import restride as rs


@pytest.fixture(params=["host list", "device list"])
def listed(request, device):
    where = device if request.param == "device list" else "cpu"
    return lambda indices, dtype="int64": rs.array(np.array(indices, dtype), device=where)


def on_host(x):
    return rs.copy(x, np.empty(x.shape, str(x.dtype)))


@pytest.mark.parametrize("ignored", [-1, -100, 3, 1000])
@pytest.mark.parametrize("row", [1, 5, 515])
def test_an_ignored_entry_leads_nowhere(device, listed, ignored, row):
    indices = np.array([4, ignored, 0, ignored, 6, 1])
    kept = indices != ignored
    table, fresh = counting(7, row) + 1, -counting(6, row) - 1

    out = rs.array(fresh, device=device)
    rs.gather(
        rs.array(table, device=device), listed(indices), out=out, ignore_index=ignored, bias=1
    )
    assert_same_bits(on_host(out), np.where(kept[:, None], table[indices * kept] + 1, 0))

    out = rs.array(table, device=device)
    rs.scatter(
        rs.array(fresh, device=device), listed(indices, "int32"), out=out, ignore_index=ignored
    )
    table[indices[kept]] = fresh[kept]
    assert_same_bits(on_host(out), table)


@pytest.mark.parametrize(
    ("count", "extent"), [(2, 3), (700, 1001), (50_001, 60_000), (99, 3_000_001)]
)
def test_a_scatter_refuses_a_repeat(device, listed, count, extent):
    indices = np.random.default_rng(count).permutation(extent)[:count]
    fresh, out = (
        rs.array(counting(count), device=device),
        rs.array(np.zeros(extent, "f4"), device=device),
    )
    for _ in range(2):  # The check leaves no marks behind.
        rs.scatter(fresh, listed(indices), out=out)
    assert_same_bits(on_host(out)[indices], counting(count))
    indices[-1] = indices[0]
    with pytest.raises(ValueError, match="repeat"):
        rs.scatter(fresh, listed(indices), out=out)
    rs.scatter(fresh, listed(indices), out=out, assume_unique=True)
    assert on_host(out)[indices[0]] in (0, count - 1)


def test_a_negative_entry_is_out_of_range_in_a_scatter(device, listed):
    fresh, out = (rs.array(counting(n), device=device) for n in (2, 5))
    with pytest.raises(rs.RangeError):
        rs.scatter(fresh, listed([1, -1]), out=out)


def test_pages_go_between_lists_of_arrays(device, listed):
    layers = [counting(2, 7, 5) + 100 * k for k in range(3)]
    expected = np.full((3, 2, 9, 5), -1, np.float16)
    sources, outs = ([rs.array(x, device=device) for x in side] for side in (layers, expected))
    assert (
        rs.copy_pages(sources, listed([6, -1, 2]), outs, listed([0, 4, 8]), 1, ignore_index=-1)
        is outs
    )
    plan = rs.PagePlan(sources, outs, axis=1, scale=2)
    plan(listed([1]), [3])
    plan([3, 3], listed([5, 1], "uint8"))
    expected[:, :, [0, 8]] = np.array(layers)[:, :, [6, 2]]
    expected[:, :, [3, 5, 1]] = 2 * np.array(layers)[:, :, [1, 3, 3]]
    assert_same_bits(np.array([on_host(out) for out in outs]), expected)


def test_a_page_cannot_be_both_read_and_written(device, listed):
    pool = rs.array(counting(4, 3), device=device)
    rs.copy_pages(pool, listed([0, 0]), pool, listed([1, 3]))
    assert_same_bits(on_host(pool), counting(4, 3)[[0, 0, 2, 0]])
    with pytest.raises(ValueError, match="both read and written"):
        rs.copy_pages(pool, listed([0, 1]), pool, listed([1, 2]))
