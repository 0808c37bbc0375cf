"""Each operation with a side on the host and one on a GPU, against the same call on the CPU."""

import concurrent.futures
import itertools

import numpy as np
import pytest
from support import library, needs_cuda, random_bits, run_python, skip_without

import restride as rs

SEEDS = range(24)
SIDES = [
    pytest.param(gpu, host, is_up, id=f"{gpu}-{host}-{'up' if is_up else 'down'}")
    for gpu, host in [("opencl:0", "cpu"), ("cuda:0", "cpu"), ("cuda:0", "pinned")]
    for is_up in (True, False)
]
each_way = pytest.mark.parametrize(("gpu", "host", "is_up"), SIDES)


def require(gpu):
    if gpu not in map(str, rs.devices()):
        skip_without(gpu)


@pytest.fixture(params=["cuda:0", "opencl:0"])
def gpu_device(request):
    require(request.param)
    return request.param


class Scene:
    """Makes arrays with random layouts inside larger ones. A seed gives the same ones anywhere."""

    def __init__(self, seed, source_place, out_place):
        self.random = np.random.default_rng(seed)
        self.is_large = seed % 6 == 5
        self.places = {"source": source_place, "out": out_place}
        self.wholes = []

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def shape(self):
        if self.is_large:
            return [self.pick(5, 37), self.pick(131, 70), self.pick(257, 96)]
        return [self.pick(1, 3, 19, 64) for _ in range(self.pick(1, 2, 3))]

    def arrays(self, side, shape, dtype, count=1):
        order = self.pick(range(len(shape)), self.random.permutation(len(shape)))
        steps = [self.pick(1, 1, 1, 1, -1, 2) for _ in shape]
        margins = [self.pick(0, 0, 1) for _ in shape]
        stored = [shape[axis] * abs(steps[axis]) + margins[axis] for axis in order]
        made = []
        for _ in range(count):
            values = self.random.integers(0, 250, [3, *stored]).astype(dtype)
            whole = self.place(values, self.places[side])
            self.wholes.append(whole)
            inside = whole[1].transpose(*map(int, np.argsort(order)))
            inside = inside[tuple(slice(margin, None) for margin in margins)]
            made.append(inside[tuple(slice(None, None, step) for step in steps)])
        return made

    def array(self, side, shape, dtype):
        return self.arrays(side, shape, dtype)[0]

    @staticmethod
    def place(values, where):
        if where == "pinned":
            return library("torch").from_numpy(values).pin_memory().numpy()
        return values if where == "cpu" else rs.copy(values, device=where)

    def cast(self, shape):
        """A source's type, a result's, and options."""
        axis = int(self.random.integers(len(shape)))
        scaled = dict(scale=self.random.integers(1, 9, shape[axis]).tolist(), channel_axis=axis)
        return self.pick(
            ("uint8", "uint8", {}),
            ("float32", "float32", {}),
            ("float32", "float16", {}),
            ("uint8", "float32", dict(scale=0.5, bias=3)),
            ("int16", "float32", scaled),
        )

    def indices(self, extent, count, ignores):
        listed = self.random.permutation(extent)[:count]
        if ignores:
            listed[self.random.random(len(listed)) < 0.3] = -7
        gpu = next((place for place in self.places.values() if ":" in place), "cpu")
        return self.place(listed.astype(self.pick("int32", "int64")), self.pick("cpu", gpu))


def copies(scene):
    shape = scene.shape()
    source_type, out_type, options = scene.cast(shape)
    rs.copy(
        scene.array("source", shape, source_type), scene.array("out", shape, out_type), **options
    )


def batches(scene):
    pairs = []
    for _ in range(scene.pick(1, 3, 9)):
        shape = scene.shape()
        source_type, out_type, _ = scene.cast(shape)
        count = 1 if scene.is_large else scene.pick(1, 4)
        sources = scene.arrays(
            scene.pick("source", "source", "source", "out"), shape, source_type, count
        )
        outs = scene.arrays(scene.pick("out", "out", "out", "source"), shape, out_type, count)
        pairs += zip(sources, outs, strict=True)
    options = scene.pick({}, dict(scale=2))
    rs.BatchPlan(pairs, **options)() if scene.pick(False, True) else rs.copy_batch(pairs, **options)


def joins(scene):
    shape, count = scene.shape(), scene.pick(1, 2, 5)
    axis, stacks = int(scene.random.integers(len(shape))), scene.pick(False, True)
    whole = [
        *shape[:axis],
        *([count, shape[axis]] if stacks else [count * shape[axis]]),
        *shape[axis + 1 :],
    ]
    source_type, out_type, options = scene.cast(whole)
    parts = [scene.array("source", shape, source_type) for _ in range(count)]
    (rs.stack if stacks else rs.concatenate)(
        parts, axis, out=scene.array("out", whole, out_type), **options
    )


def rolls(scene):
    shape = scene.shape()
    source_type, out_type, options = scene.cast(shape)
    source, out = scene.array("source", shape, source_type), scene.array("out", shape, out_type)
    rs.roll(source, scene.pick(1, -5, 40), scene.pick(None, 0, -1), out=out, **options)


def pads(scene):
    shape = scene.shape()
    source_type, out_type, options = scene.cast(shape)
    before = [scene.pick(0, 1, 4) for _ in shape]
    out = scene.array(
        "out", [n + b + scene.pick(0, 3) for n, b in zip(shape, before, strict=True)], out_type
    )
    how = scene.pick(dict(value=7), dict(mode="edge"), dict(mode="wrap"))
    rs.pad(scene.array("source", shape, source_type), out=out, before=before, **how, **options)


def listed(scene, kind):
    shape = scene.shape()
    axis, ignores = int(scene.random.integers(len(shape))), scene.pick(False, True)
    count = scene.pick(1, shape[axis], (shape[axis] + 1) // 2)
    short = [*shape[:axis], count, *shape[axis + 1 :]]
    source_type, out_type, options = scene.cast(short if kind == "gather" else shape)
    options |= dict(ignore_index=-7) if ignores else {}
    arrays = scene.pick(1, 3) if kind == "pages" else 1
    sources = scene.arrays("source", short if kind == "scatter" else shape, source_type, arrays)
    outs = scene.arrays("out", short if kind == "gather" else shape, out_type, arrays)
    first, second = (scene.indices(shape[axis], count, ignores) for _ in range(2))
    if kind == "pages":
        rs.copy_pages(sources, first, outs, second, axis, **options)
    else:
        getattr(rs, kind)(sources[0], first, axis, out=outs[0], **options)


def gathers(scene):
    listed(scene, "gather")


def scatters(scene):
    listed(scene, "scatter")


def pages(scene):
    listed(scene, "pages")


def blocks(scene):
    shape = scene.shape()
    block = [scene.pick(1, 16) for _ in shape]
    counts = [-(-n // b) for n, b in zip(shape, block, strict=True)]
    scales = scene.array(scene.pick("source", "out"), counts, "float32")
    if scene.pick(False, True):
        source, out = scene.array("source", shape, "int8"), scene.array("out", shape, "float32")
        rs.dequantize(source, scales, block=block, out=out)
    else:
        source, out = scene.array("source", shape, "float32"), scene.array("out", shape, "int8")
        rs.quantize(source, block=block, out=out, **{scene.pick("scales", "scales_out"): scales})


def resizes(scene):
    def image():
        height, width = scene.pick(18, 300), scene.pick(46, 410)
        if scene.pick(False, False, True):
            y, uv = (height, width), (height // 2, width // 2, 2)
            planes = scene.array("source", y, "uint8"), scene.array("source", uv, "uint8")
            return rs.yuv(*planes, matrix="bt709", range="limited")
        return scene.array("source", (height, width, 3), "uint8")

    images = [image() for _ in range(scene.pick(1, 4))]
    out = scene.array("out", (len(images), 23, 31, 3), "float32")
    rs.resize(images, (23, 31), out=out, scale=[1, 2, 3])


@each_way
@pytest.mark.parametrize(
    "job", [copies, batches, joins, rolls, pads, gathers, scatters, pages, blocks, resizes]
)
def test_an_operation_gives_what_the_cpu_does(job, gpu, host, is_up):
    require(gpu)
    for seed in SEEDS:
        expected, actual = (
            Scene(seed, "cpu", "cpu"),
            Scene(seed, *((host, gpu) if is_up else (gpu, host))),
        )
        job(expected)
        job(actual)
        for wanted, whole in zip(expected.wholes, actual.wholes, strict=True):
            found = whole if isinstance(whole, np.ndarray) else whole.numpy()
            assert found.tobytes() == wanted.tobytes(), f"seed {seed}"


def test_results_are_made_on_the_device_that_is_named(gpu_device):
    weights = np.random.default_rng(0).normal(size=(300, 257)).astype("float32")
    expected = rs.quantize(weights, "int8", block=(128, 128))
    actual = rs.quantize(weights, "int8", block=(128, 128), device=gpu_device)
    for found, wanted in zip(actual, expected, strict=True):
        assert str(found.device) == gpu_device
        assert np.array_equal(found.numpy(), wanted)
    widened = rs.dequantize(*expected, block=(128, 128), device=gpu_device)
    assert np.array_equal(widened.numpy(), rs.dequantize(*expected, block=(128, 128)))
    spread = np.broadcast_to(weights[0], (7, 257))
    assert np.array_equal(rs.stack([spread] * 2, device=gpu_device).numpy(), np.stack([spread] * 2))
    assert np.array_equal(rs.gather(spread.T, [5, 1], device=gpu_device).numpy(), spread.T[[5, 1]])
    assert np.array_equal(rs.gather(spread, [5, 1], device=gpu_device).numpy(), spread[[5, 1]])
    assert np.array_equal(rs.stats(weights.T, axis=0, device=gpu_device).max, weights.max(1))


@each_way
def test_long_lists_and_every_alignment_of_the_host(gpu, host, is_up):
    require(gpu)
    rows = np.random.default_rng(0).permutation(5003)
    values = random_bits([5003, 80], "uint8")
    for shift in range(0, 17, 2):
        whole = Scene.place(np.zeros(values.size + 17, "uint8"), host)
        on_host = whole[shift : shift + values.size].reshape(values.shape)
        on_gpu = rs.copy(values * (not is_up), device=gpu)
        on_host[:] = values * is_up
        source, out = (on_host, on_gpu) if is_up else (on_gpu, on_host)
        rs.copy_pages(source, rows, out, rows[::-1])
        rs.copy_batch([(source[:3], out[:3]), (source[3:4], out[3:4])])
        expected = np.empty_like(values)
        expected[rows[::-1]] = values[rows]
        expected[:4] = values[:4]
        assert np.array_equal(rs.copy(out, np.empty_like(values)), expected)


def test_a_bad_index_writes_nothing_on_the_host(gpu_device):
    out = np.zeros((5, 100), "float32")
    source = rs.copy(np.ones((2, 100), "float32"), device=gpu_device)
    for indices, error in ([1, 5], IndexError), ([1, 1], ValueError):
        with pytest.raises(error):
            rs.scatter(source, rs.copy(np.array(indices), device=gpu_device), out=out)
    assert not out.any()


def test_thousands_of_arrays_go_up_and_come_back(gpu_device):
    sizes = [1 + i * 7919 % 9001 for i in range(2000)] + [23_000_017]
    whole, ends = random_bits([sum(sizes)], "uint8"), np.cumsum([0, *sizes]).tolist()
    on_gpu, back = rs.empty(len(whole), "uint8", gpu_device), np.zeros_like(whole)
    parts = [slice(*part) for part in itertools.pairwise(ends)]
    rs.copy_batch([(whole[part], on_gpu[part]) for part in parts])
    rs.copy_batch([(on_gpu[part], back[part]) for part in reversed(parts)])
    assert np.array_equal(back, whole)


def test_many_threads_cross_at_once(gpu_device):
    def there_and_back(seed):
        values = random_bits([1 + seed * 700_001], "uint8", seed)
        wanted = values.copy()
        on_gpu = rs.copy(values, device=gpu_device)
        values[:] = 0  # The source has been read when the call returns.
        return np.array_equal(on_gpu.numpy(), wanted)

    with concurrent.futures.ThreadPoolExecutor(20) as pool:
        assert all(pool.map(there_and_back, range(40)))


def test_ctrl_c_leaves_the_pipeline_usable_and_no_thread_busy(gpu_device):
    program = f"""
        import signal, time, numpy as np, restride as rs
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        out = rs.empty((1 << 14, 1 << 15), "uint8", {gpu_device!r})
        slow = np.lib.stride_tricks.sliding_window_view(np.arange(1e6), 1 << 15)[: 1 << 14]
        rs.copy(slow[:9], out[:9], scale=2)
        for _ in range(20):  # More than there are pinned buffers.
            signal.setitimer(signal.ITIMER_REAL, 0.002)
            try:
                while True:
                    rs.copy(slow, out, scale=2)
            except KeyboardInterrupt:
                pass
        values = np.arange(3_000_001)
        print(np.array_equal(rs.copy(values, device={gpu_device!r}).numpy(), values))
        time.sleep(0.2)
        start = time.process_time()
        time.sleep(0.3)
        print(time.process_time() - start < 0.1)
    """
    assert run_python(program) == "True\nTrue"


@needs_cuda
def test_work_on_pinned_memory_is_captured_and_on_pageable_refused():
    torch = library("torch")
    table = torch.zeros(900, 300).pin_memory()
    pool, narrow = (
        torch.zeros(900, 300).pin_memory(),
        torch.zeros(900, 300, dtype=torch.int8).cuda(),
    )
    rows, out = torch.randperm(900, device="cuda")[:70], torch.zeros(70, 300, device="cuda")
    scales, halves = torch.zeros(900, 1).cuda(), torch.zeros(2, 300).cuda()

    def step():
        rs.gather(table, rows, out=out)
        rs.copy_pages(out, torch.arange(70, device="cuda"), pool, rows)
        rs.quantize(table, block=(1, -1), out=narrow, scales_out=scales)
        rs.copy_batch([(table[3], halves[0]), (table[8], halves[1])])

    step()
    graph, pageable = torch.cuda.CUDAGraph(), table.clone()
    with torch.cuda.graph(graph):
        step()
        with pytest.raises(rs.UnsupportedError, match="pageable host memory"):
            rs.gather(pageable, rows, out=out)
    table.normal_()
    graph.replay()
    torch.cuda.synchronize()
    assert torch.equal(pool[rows.cpu()], table[rows.cpu()])
    assert torch.equal(narrow.cpu(), rs.quantize(table, "int8", block=(1, -1))[0])
    assert torch.equal(halves.cpu(), table[[3, 8]])
