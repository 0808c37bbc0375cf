"""Bins and ghost cells, and what the command does with volumes and packed files."""

import os
import subprocess

import h5py
import numpy as np
import pytest
from support import assert_same_bits, counting, numpy_type, random_bits
from test_pack import samples_of

import restride as rs

VOLUME = random_bits((9, 38, 71), "uint16")


def by_numpy(volume, bins, how):
    def reduced(values, operation):
        for axis, extent in enumerate(bins):
            values = operation.reduceat(values, np.arange(0, values.shape[axis], extent), axis)
        return values

    if how == "mean":
        return by_numpy(volume, bins, "sum") / reduced(np.ones(volume.shape), np.add)
    wide = volume.astype("i8") if how == "sum" else volume
    return reduced(wide, dict(sum=np.add, min=np.minimum, max=np.maximum)[how])


@pytest.mark.parametrize("how", ["mean", "sum", "min", "max"])
def test_bins_have_their_usual_types_and_cross_the_bus(device, how):
    expected = by_numpy(VOLUME, (2, 2, 4), how)
    result = rs.view(rs.bin(VOLUME, (2, 2, 4), how, device=device)).numpy()
    assert_same_bits(result, expected.astype("f4") if how == "mean" else expected)


def test_a_mean_of_huge_numbers_does_not_overflow(device):
    x = rs.array(np.array([[1.5e308, 1.5e308, 1, 2, np.inf, 1]]), device=device)
    assert rs.bin(x, (1, 2)).tolist() == [[1.5e308, 1.5, np.inf]]


def test_a_data_set_is_binned_in_parts(tmp_path):
    with h5py.File(tmp_path / "scan.h5", "w") as file:
        stored = file.create_dataset("scan", data=VOLUME, chunks=(2, 16, 16))
        small = file.create_dataset("small", (3, 19, 15), "f8")
        rs.bin(stored, (3, 2, 5), out=small, memory="4K")
        assert_same_bits(small[:], by_numpy(VOLUME, (3, 2, 5), "mean"))
        with pytest.raises(ValueError, match="allow more memory"):
            rs.bin(stored, (-1, -1, 9), memory="4K")


@pytest.mark.parametrize(
    ("source", "bins", "error", "words"),
    [
        (VOLUME, (2, 2), ValueError, "each of the 3 axes"),
        (VOLUME, (2, 0, 2), ValueError, "positive"),
        (VOLUME, (2, 2, 2), ValueError, r"makes shape \(5, 19, 36\)"),
        (VOLUME.astype("i8"), (9, 38, 71), TypeError, "would round"),
        (VOLUME * 1j, (9, 38, 71), TypeError, "real numbers"),
    ],
)
def test_refused_bins_write_nothing(source, bins, error, words):
    out = np.full((1, 1, 1), 7)
    with pytest.raises(error, match=words):
        rs.bin(source, bins, "max", out=out)
    assert out.item() == 7


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_a_plan_writes_statistics_in_any_floating_type(device, dtype):
    x = rs.array(VOLUME // 64, device=device)
    mean, low = (rs.zeros((38,), each, device) for each in (dtype, "float64"))
    rs.StatsPlan(x, (0, 2))(x, mean=mean, min=low)
    assert_same_bits(mean.numpy(), (VOLUME // 64).mean((0, 2)).astype(numpy_type(dtype)))
    assert low.tolist() == (VOLUME // 64).min((0, 2)).tolist()


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
def test_ghost_cells_are_filled_in_place(device, mode):
    random = np.random.default_rng(0)
    for rank in [1, 2, 3] * 8 + [6]:
        inner = counting(*random.integers(1, 6 if rank < 6 else 3, rank)) + 1
        margins = random.integers(0, 8 if rank < 6 else 3, (rank, 2)).tolist()
        expected = np.pad(inner, margins, mode)
        block = rs.array(np.full(np.add(expected.shape, 2), -1, "f4"), device=device)
        grid = block[(slice(1, -1),) * rank]
        inside = grid[
            tuple(slice(a, a + n) for (a, _), n in zip(margins, inner.shape, strict=True))
        ]
        rs.pad(rs.copy(inner, inside), grid, before=[a for a, _ in margins], mode=mode)
        assert_same_bits(block.numpy(), np.pad(expected, 1, constant_values=-1))


def test_only_a_source_in_its_own_place_may_overlap():
    grid = counting(4, 3)
    rs.pad(grid[1:3, :2], grid, before=(1, 0), value=[7, 8, 9], channel_axis=1)
    assert grid.tolist() == [[7, 8, 9], [3, 4, 9], [6, 7, 9], [7, 8, 9]]
    for keywords in dict(before=(0, 0)), dict(before=(1, 0), scale=2):
        with pytest.raises(ValueError, match="overlaps"):
            rs.pad(grid[1:3], grid, **keywords)


@pytest.fixture
def command(tmp_path, monkeypatch):
    if "RESTRIDE_TEST_BUILD" not in os.environ:
        pytest.skip("RESTRIDE_TEST_BUILD names no build with the command")
    monkeypatch.chdir(tmp_path)

    def run(line, fails=False):
        program = f"{os.environ['RESTRIDE_TEST_BUILD']}/bin/restride"
        ended = subprocess.run([program, *line.split()], capture_output=True, text=True)
        assert ended.returncode in ((1, 2) if fails else (0,)), ended.stderr
        return ended.stderr if fails else ended.stdout

    return run


def test_the_command_bins_and_saves_statistics(command):
    np.save("scan.npy", VOLUME)
    command("convert scan.npy small.npy --bin 2,3,2 --permute 2,0,1 --scale 4 --memory 8K")
    assert_same_bits(
        np.load("small.npy"),
        (4 * by_numpy(VOLUME, (2, 3, 2), "mean")).astype("f4").transpose(2, 0, 1),
    )
    command("convert scan.npy peaks.npy --bin 9,1,1 --bin-by max")
    assert_same_bits(np.load("peaks.npy"), VOLUME.max(0, keepdims=True))
    command("stats scan.npy --axis 0 --output found.npz --memory 32K")
    found = np.load("found.npz")
    assert_same_bits(found["count"], np.full((38, 71), 9))
    for name in "mean", "var", "std", "min", "max":
        np.testing.assert_allclose(found[name], getattr(VOLUME, name)(0), 1e-12)
    assert "would replace" in command("stats found.npz --member min --output found.npz", fails=True)
    assert "does not end in .npz" in command("stats scan.npy --output found.npy", fails=True)


@pytest.mark.parametrize("name", ["int24", "raw10", "mono12p", "bits"])
def test_the_command_reads_and_writes_packed_files(command, name):
    packed = random_bits((53, 15 * 9), "uint8")
    samples = samples_of(packed, name)
    packed.tofile("take.raw")
    source = f"take.raw --shape -1,{samples.shape[1]} --dtype {name} --memory 2K"
    command(f"convert {source} cut.npy --slice 1:,3:-1:2 --permute 1,0")
    assert_same_bits(np.load("cut.npy"), samples[1:, 3:-1:2].T)
    assert str(samples[2, 5]) in command(f"show {source} --slice 2,5")
    assert f'"max": [{samples.max()}.0]' in command(f"stats {source} --json")
    np.save("halves.npy", samples.T / 2)
    command(f"convert halves.npy again.raw --permute 1,0 --scale 2 --to {name} --memory 2K")
    assert_same_bits(np.fromfile("again.raw", "u1"), packed.ravel())
    if name != "int24":
        assert "whole number" in command(f"convert halves.npy odd.raw --to {name}", fails=True)
        assert not os.path.exists("odd.raw")
