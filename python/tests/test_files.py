"""`open` and `save`, against NumPy's and safetensors' own readers and writers."""

import errno
import json
import os
import signal
import struct
import subprocess
import sys
import threading
import time
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from support import assert_same_bits, assert_statistics, counting, random_bits, run_python

import restride as rs

INDEX = "model.safetensors.index.json"
VOLUME = counting(37, 53, 29)


def checkpoint(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(shape, begin, end, dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def write_unaligned(path, array):
    header = {"byte": entry([1], 0, 1, "U8"), "x": entry(array.shape, 1, 1 + array.nbytes)}
    text = json.dumps(header).encode()
    path.write_bytes(checkpoint(text + b" " * (-len(text) % 8), b"!" + array.tobytes()))


WRITERS = {
    "npy": lambda path, x: np.save(path.open("wb"), x),
    "fortran": lambda path, x: np.save(path.open("wb"), np.asfortranarray(x)),
    "big-endian": lambda path, x: np.save(path.open("wb"), x.astype(">f4")),
    "npz": lambda path, x: np.savez(path.open("wb"), other=x[0], x=x),
    "deflated": lambda path, x: np.savez_compressed(path.open("wb"), x=x, other=x[0]),
    "safetensors": lambda path, x: save_file({"other": x[0], "x": x}, path),
    "unaligned": write_unaligned,
}


def opened(path, kind, array):
    WRITERS[kind](path, array)
    file = rs.open(path)
    return file["x"] if isinstance(file, rs.ArrayFile) else file


@pytest.mark.parametrize("kind", WRITERS)
def test_a_files_view_is_a_source_of_every_operation(tmp_path, device, kind):
    x, view = VOLUME, opened(tmp_path / "file", kind, VOLUME)
    rows = [36, 0, 5, 5]

    def check(call, expected):
        guarded = rs.array(np.full(expected.size + 128, 77, expected.dtype), device=device)
        call(guarded[64:-64].reshape(expected.shape))
        assert_same_bits(guarded.numpy(), np.pad(expected.ravel(), 64, constant_values=77))

    check(lambda out: rs.copy(view, out), x)
    check(lambda out: rs.copy(view[::-2, 3:50].T, out, scale=2), 2.0 * x[::-2, 3:50].T)
    check(lambda out: rs.copy_batch([(view[0].T, out[0]), (view[9].T, out[1])]), x[[0, 9]].mT)
    check(lambda out: rs.rearrange(view, "a b c -> c (a b)", out=out), x.reshape(-1, 29).T)
    check(lambda out: rs.gather(view, rows, out=out), x[rows])
    check(lambda out: rs.scatter(view[:2], [1, 0], out=out), x[[1, 0]])
    check(lambda out: rs.copy_pages(view, [4, 7], out, [1, 0]), x[[7, 4]])
    check(lambda out: rs.concatenate([view, view[:, :3]], 1, out=out), np.hstack([x, x[:, :3]]))
    check(lambda out: rs.roll(view, 5, 1, out=out), np.roll(x, 5, 1))
    check(lambda out: rs.pad(view[0], out, before=(2, 2), mode="wrap"), np.pad(x[0], 2, "wrap"))
    pixels = rs.open(tmp_path / "file", shape=(9, 31, 3), dtype="uint8", offset=300)
    check(lambda out: rs.resize(pixels, (11, 13), out=out), rs.resize(pixels.numpy(), (11, 13)))
    q, scales = rs.quantize(view, "int8", block=(1, 16, 16), device=device)
    for actual, expected in zip(
        (q, scales), rs.quantize(x, "int8", block=(1, 16, 16)), strict=True
    ):
        assert_same_bits(actual.numpy(), expected)
    assert_statistics(rs.stats(view, (0, 2), device=device), x, (0, 2))


def test_long_runs_and_columns_of_a_large_file(tmp_path, device):
    x = random_bits((1201, 9973), "int32")
    np.save(tmp_path / "x.npy", x)
    view = rs.open(tmp_path / "x.npy")
    for key in np.s_[:], np.s_[3:, 1:9000], np.s_[:, 700:1213], np.s_[::-1]:
        assert_same_bits(rs.copy(view[key], device=device).numpy(), x[key])


def test_a_list_of_indices_may_be_in_a_file(tmp_path, device):
    np.save(tmp_path / "rows.npy", [3, 1, 30])
    taken = rs.gather(rs.array(VOLUME, device=device), rs.open(tmp_path / "rows.npy"))
    assert_same_bits(taken.numpy(), VOLUME[[3, 1, 30]])


@pytest.mark.parametrize("dtype", ["<i2", ">i2", np.dtype(">i2")])
def test_raw_data_has_a_shape_and_an_offset(tmp_path, dtype):
    x = counting(1001, 3, dtype="int16")
    (tmp_path / "take").write_bytes(bytes(45) + x.astype(dtype).tobytes())
    assert_same_bits(rs.open(tmp_path / "take", shape=(-1, 3), dtype=dtype, offset=45).numpy(), x)


def test_a_view_is_read_only_outlives_its_file_and_lends_only_copies(tmp_path):
    save_file({"x": VOLUME}, tmp_path / "a", {"made": "here"})
    with rs.open(tmp_path / "a") as file:
        view = file["x"]
        assert (list(file), file.metadata, "y" in file) == (["x"], {"made": "here"}, False)
    with pytest.raises(ValueError, match="read-only"):
        rs.fill(view, 0)
    copies = np.asarray(view), np.from_dlpack(view), view.numpy()
    os.truncate(tmp_path / "a", 0)
    for copy in copies:
        assert_same_bits(copy, VOLUME)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_that_has_changed_is_an_error(tmp_path, device, kind):
    view = opened(tmp_path / "file", kind, VOLUME)
    os.truncate(tmp_path / "file", 100)
    calls = [
        lambda: rs.copy(view.T, device=device),
        lambda: rs.gather(view, [1], device=device),
        lambda: rs.stats(view, device=device),
        lambda: rs.save(view, tmp_path / "out.npy"),
        view.numpy,
    ]
    for call in calls:
        with pytest.raises(rs.FileError, match="changed"):
            call()
    assert os.listdir(tmp_path) == ["file"]


@pytest.mark.parametrize("change", ["truncate", "overwrite"])
def test_a_file_that_changes_under_a_call_gives_no_signal_and_no_mixture(tmp_path, device, change):
    x = random_bits((2001, 2003), "int32")
    path = tmp_path / "x.npy"

    def overwrite():
        with path.open("r+b") as file:
            file.seek(128)
            file.write(bytes(x.nbytes))

    for attempt in range(6):
        np.save(path, x)
        view = rs.open(path)
        act = overwrite if change == "overwrite" else lambda: os.truncate(path, 5000)
        timer = threading.Timer(0.003 * attempt, act)
        timer.start()
        results = []
        with pytest.raises(rs.FileError):
            while True:
                results[:] = [rs.copy(view.T, device=device)]
        timer.join()
        for result in results:
            assert_same_bits(result.numpy(), x.T)


def test_a_file_that_is_replaced_is_still_read_as_it_was(tmp_path):
    rs.save(VOLUME, tmp_path / "x.npy")
    view = rs.open(tmp_path / "x.npy")
    rs.save(view.T, tmp_path / "x.npy")
    assert_same_bits(view.numpy(), VOLUME)
    assert_same_bits(np.load(tmp_path / "x.npy"), VOLUME.T)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"abc", "truncated"),
        (struct.pack("<Q", 2**31) + b"{", "the limit is 100000000"),
        (struct.pack("<Q", 2**63) + b"{", "the limit is 100000000"),
        (struct.pack("<Q", 99) + b"{}", "truncated"),
        (checkpoint(b'{"a":'), "not JSON"),
        (checkpoint(b'{"\xff":1}'), "UTF-8"),
        (checkpoint(b'{"a":{"x":' + b"[" * 10**6), "not JSON"),
        (checkpoint({"a": entry([2], 0, 8)}, bytes(7)), "truncated"),
        (checkpoint({"a": entry([2], 0, 8)}, bytes(9)), "too long"),
        (checkpoint({"a": entry([3], 0, 8)}, bytes(8)), "not the size"),
        (checkpoint({"a": entry([2**62, 4], 0, 0)}), "not the size"),
        (checkpoint({"a": entry([-2], 0, 8)}, bytes(8)), "no list of sizes"),
        (checkpoint({"a": entry([1], 4, 8)}, bytes(8)), "hole"),
        (checkpoint({"a": entry([2], 0, 8), "b": entry([1], 4, 8)}, bytes(8)), "overlaps"),
        (checkpoint({"a": entry([1], 0, 4, "F33")}, bytes(4)), "unknown type"),
        (checkpoint({"a": {"dtype": "F32"}}), "lacks"),
        (checkpoint({"__metadata__": {"a": 1}}), "only strings"),
        (checkpoint(b'{"__metadata__":{},"__metadata__":{}}'), "repeated"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_header_that_lies_is_refused(tmp_path, content, words):
    (tmp_path / "x.safetensors").write_bytes(content)
    with pytest.raises(rs.FileError, match=words):
        rs.open(tmp_path / "x.safetensors")


@pytest.mark.parametrize(
    ("places", "words"),
    [
        ({"x": "absent.safetensors"}, "is missing"),
        ({"x": "../outside.safetensors"}, "outside its folder"),
        ({"x": "/outside.safetensors"}, "outside its folder"),
        ({"y": "one.safetensors"}, "does not hold it"),
        ({"x": 3}, "names no file"),
        ([], "no weight_map"),
    ],
)
def test_an_index_that_lies_is_refused(tmp_path, places, words):
    (folder := tmp_path / "model").mkdir()
    for path in tmp_path / "outside.safetensors", folder / "one.safetensors":
        save_file({"x": VOLUME}, path)
    (folder / INDEX).write_text(json.dumps({"weight_map": places}))
    with pytest.raises(rs.FileError, match=words):
        rs.open(folder)


def test_a_missing_file_is_pythons_own_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        rs.open(tmp_path / "absent")


def test_a_damaged_member_of_an_archive_is_noticed(tmp_path):
    np.savez(path := tmp_path / "x.npz", x=VOLUME)
    with path.open("r+b") as file:
        file.seek(9000)
        file.write(b"!")
    with pytest.raises(rs.FileError):
        rs.open(path)["x"].numpy()


shapes = st.lists(st.integers(0, 9), max_size=4).map(tuple)
types = st.sampled_from(["bool", "uint8", "int16", "float16", "int32", "float64", "complex64"])


@given(st.dictionaries(st.text("ab.é/ ", min_size=1), st.tuples(shapes, types), max_size=5))
def test_what_is_saved_is_read_by_the_formats_own_library(tmp_path, device, wanted):
    arrays = {name: random_bits(*each, seed=len(name)) for name, each in wanted.items()}
    sources = {name: rs.array(x.T, device=device).T for name, x in arrays.items()}
    for name, load in ("x.safetensors", load_file), ("x.npz", np.load):
        assert rs.save(sources, tmp_path / name, flush=False, memory="1K") == [str(tmp_path / name)]
        for loaded in load(tmp_path / name), rs.open(tmp_path / name):
            assert set(loaded) == set(arrays)
            for key, x in arrays.items():
                assert_same_bits(np.asarray(loaded[key]), x)
    assert zipfile.ZipFile(tmp_path / "x.npz").testzip() is None


def test_a_large_array_is_saved_turned_and_cast(tmp_path, device):
    x = counting(131, 257, 311, dtype="int32")
    rs.save(rs.array(x, device=device).transpose(2, 0, 1), tmp_path / "x.npy", dtype="float64")
    assert_same_bits(np.load(tmp_path / "x.npy"), x.transpose(2, 0, 1).astype("float64"))


def layers(count, value=0):
    return {f"layer.{i}": counting(101, 103) + i + value for i in range(count)}


def test_shards_replace_a_folders_checkpoint_and_nothing_else(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    save_file(layers(1), tmp_path / "model.safetensors")
    for count, value in (7, 0), (7, 1), (3, 2):
        arrays = layers(count, value)
        paths = rs.save(arrays, tmp_path, shard_bytes=90_000, metadata={"step": str(value)})
        shards = (count + 1) // 2
        names = [f"model-{i + 1:05}-of-{shards:05}.safetensors" for i in range(shards)]
        assert paths == [str(tmp_path / name) for name in names]
        assert sorted(os.listdir(tmp_path)) == ["config.json", *names, INDEX]
        index = json.loads((tmp_path / INDEX).read_text())
        assert index["metadata"] == {"total_size": count * 101 * 103 * 4}
        for name, x in arrays.items():
            with safe_open(tmp_path / index["weight_map"][name], "np") as shard:
                assert_same_bits(shard.get_tensor(name), x)
                assert shard.metadata() == {"step": str(value), "format": "pt"}
            assert_same_bits(rs.open(tmp_path)[name].numpy(), x)


def test_a_kill_never_leaves_old_and_new_shards_under_one_index(tmp_path):
    program = f"""
import itertools, numpy as np, restride as rs
for step in itertools.count():
    arrays = {{str(i): np.full(999, step) for i in range(9)}}
    rs.save(arrays, {str(tmp_path)!r}, shard_bytes=1, flush=False)
    if step == 0:
        print(flush=True)
"""
    for attempt in range(12):
        with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as saver:
            saver.stdout.readline()
            time.sleep(0.0013 * attempt)
            saver.send_signal(signal.SIGKILL)
        arrays = [view.numpy() for view in rs.open(tmp_path).values()]
        assert len(arrays) == 9 and len(np.unique(arrays)) == 1
    paths = rs.save(layers(9), tmp_path, shard_bytes=1)
    assert sorted(map(str, tmp_path.glob("*.safetensors"))) == paths


@pytest.mark.parametrize("name", ["x.safetensors", "x.npz", "folder"])
def test_a_full_disk_loses_nothing(tmp_path, name):
    options = {"shard_bytes": 50_000} if name == "folder" else {}
    rs.save(layers(2), tmp_path / name, **options)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    program = f"""
        import resource, numpy as np, restride as rs
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        arrays = {{"a": np.ones(9), "b": np.ones(99_999)}}
        try:
            rs.save(arrays, {str(tmp_path / name)!r}, **{options})
        except OSError as problem:
            print(problem.errno)
    """
    assert run_python(program) == str(errno.EFBIG)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    ("arrays", "name", "options", "error", "words"),
    [
        (VOLUME, "x.safetensors", {}, ValueError, "needs a name"),
        (layers(2), "x.npy", {}, ValueError, "hold one array"),
        (layers(1), "folder", {}, ValueError, "shard_bytes"),
        (layers(1), "x.npz", {"metadata": {"a": "b"}}, ValueError, "no shards or metadata"),
        (layers(1), "x.safetensors", {"metadata": {"a": 1}}, TypeError, "metadata"),
        ({"__metadata__": VOLUME}, "x.safetensors", {}, ValueError, "may be named"),
        ({3: VOLUME}, "x.safetensors", {}, TypeError, "name"),
        (layers(1), "x.safetensors", {"dtype": "complex128"}, TypeError, "cannot name"),
        (layers(1), "x.npz", {"dtype": "float8_e5m2"}, TypeError, "cannot name"),
        (layers(1), "folder", {"shard_bytes": 0}, ValueError, "less than a byte"),
        ("x.npy", "y.npy", {}, TypeError, "arrays come first"),
        (VOLUME, "x.png", {}, ValueError, "png"),
        (VOLUME, "absent/x.npy", {}, FileNotFoundError, "absent"),
    ],
)
def test_a_refused_save_writes_nothing(tmp_path, arrays, name, options, error, words):
    with pytest.raises(error, match=words):
        rs.save(arrays, tmp_path / name, **options)
    assert not os.listdir(tmp_path)


def test_saving_holds_no_second_copy(tmp_path):
    program = f"""
        import resource, numpy as np, restride as rs
        x = np.ones((9001, 9001), "float32")
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        rs.save({{"x": x.T}}, {str(tmp_path / "x.safetensors")!r}, flush=False, memory="32M")
        print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024)
    """
    assert int(run_python(program)) < 64
