"""On a GPU a call acts as if it had finished when it returns, and joins any capture."""

import mmap
import time
import weakref

import numpy as np
import pytest
from support import library, needs_cuda, run_python

import restride as rs

torch = library("torch")
pytestmark = needs_cuda

SIZE = 1 << 16


def make_busy():
    torch.cuda._sleep(200_000_000)


def full(value, **options):
    return torch.full((SIZE,), float(value), **({"device": "cuda"} | options))


@pytest.fixture(params=["loading", "loaded"], autouse=True)
def _twice():
    """Loading a kernel waits for the device, which hides a race the first time."""
    yield
    torch.cuda.synchronize()


PINNED_READERS = {
    "copy": lambda x, **options: rs.copy(x, full(0), **options),
    "plan": lambda x, **options: rs.CopyPlan(x, full(0))(x, full(0), **options),
    "pad": lambda x, **options: rs.pad(x, full(0), **options),
    "array": lambda x, **options: rs.array(x, device="cuda:0", **options),
    "stream": lambda x, **options: rs.copy(x, full(0), stream=torch.cuda.Stream(), **options),
    "stats": lambda x, **options: rs.stats(x, device="cuda:0", **options),
}


@pytest.mark.parametrize("read", PINNED_READERS.values(), ids=PINNED_READERS)
def test_a_pinned_source_has_been_read(read):
    source = full(1, device="cpu", pin_memory=True)
    make_busy()
    result = read(source)
    source.fill_(2)
    assert (result if isinstance(result, rs.Statistics) else rs.stats(result)).max == 1


def test_non_blocking_gives_up_the_waits():
    pinned, on_gpu, indices = full(1, device="cpu", pin_memory=True), full(0), full(0).long()
    back = full(0, device="cpu", pin_memory=True)
    for is_timed in False, True:
        make_busy()
        rs.copy(pinned, on_gpu, non_blocking=True)
        rs.copy(rs.gather(on_gpu, indices, non_blocking=True), back, non_blocking=True)
        assert not (is_timed and torch.cuda.current_stream().query())
        torch.cuda.synchronize()
    assert (back == 1).all()


def test_a_list_on_the_gpu_follows_pytorch():
    source = torch.arange(12.0, device="cuda").reshape(4, 3)
    assert torch.equal(rs.gather(source, torch.tensor([0, -1], device="cuda")), source[[0, -1]])
    with pytest.raises(IndexError):
        rs.gather(source, torch.tensor([0, 4], device="cuda"))


@pytest.mark.parametrize("how", ["device", "stream"])
def test_the_current_stream_waits_for_work_on_another(how):
    ones = full(1)
    torch.cuda.synchronize()
    make_busy()
    options = {"device": "cuda:0"} if how == "device" else {"stream": torch.cuda.default_stream()}
    with torch.cuda.stream(torch.cuda.Stream()):
        result = rs.stats(ones, **options)
        ones.zero_()
    assert result.mean == 1


def own(tensor):
    array = rs.array(tensor)
    return array, torch.from_dlpack(array)


def cupys(tensor):
    return library("cupy").from_dlpack(tensor), tensor


def torchs(tensor):
    return tensor, tensor


@pytest.mark.parametrize("kinds", [(torchs, cupys), (cupys, cupys), (own, own), (own, torchs)])
def test_work_on_any_arrays_is_captured(kinds):
    (source, as_source), (out, as_out) = kinds[0](full(1)), kinds[1](full(0))
    plan, graph = rs.CopyPlan(source, out, scale=2), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        plan(source, out)
        rs.fill(rs.view(out)[:1], 7)
        with pytest.raises(rs.UnsupportedError):
            rs.zeros(3, device="cuda:0")
    assert not as_out.any()
    as_source.fill_(3)
    graph.replay()
    assert as_out[0] == 7 and (as_out[1:] == 6).all()


def test_tensors_join_a_capture_by_cupy():
    cupy = library("cupy")
    source, out = full(1), full(0)
    torch.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        rs.copy(source, out, scale=2)
        graph = stream.end_capture()
    assert not out.any()
    graph.launch(stream)
    stream.synchronize()
    assert (out == 2).all()


@pytest.mark.parametrize("is_forked", [False, True])
def test_a_named_stream_follows_the_capture(is_forked):
    source, out, side = full(1), full(0), torch.cuda.Stream()
    plan, graph = rs.CopyPlan(source, out, scale=2), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        if is_forked:
            side.wait_stream(torch.cuda.current_stream())
        make_busy()
        source.add_(1)
        plan(source, out, stream=side)
        out.add_(1)
    graph.replay()
    assert (out == 5).all()


def test_dlpack_orders_an_array_whose_other_interface_names_no_stream():
    tensor = full(0)

    interface = {**tensor.__cuda_array_interface__, "version": 2, "stream": None}

    class Both:
        __cuda_array_interface__ = interface
        __dlpack__ = tensor.__dlpack__
        __dlpack_device__ = tensor.__dlpack_device__

    view = rs.view(Both())
    for value, source in enumerate([Both(), view], 1):
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            make_busy()
            tensor.fill_(value)
            result = rs.copy(source)
            tensor.fill_(-1)
        assert (result.numpy() == value).all()


def test_a_regrown_storage_outlives_the_work():
    source, out, side = full(1), full(0), torch.cuda.Stream()
    for value in range(3):
        source.untyped_storage().resize_(4 * SIZE)
        source.fill_(value)
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            make_busy()
            rs.copy(source, out)
        source.untyped_storage().resize_(0)
        later = [full(-1) for _ in range(4)]
        torch.cuda.synchronize()
        del later
        assert (out == value).all()


def test_an_exported_array_outlives_its_consumers_work():
    home = rs.Stream("cuda:0")
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.from_dlpack(rs.fill(rs.empty(SIZE, stream=home), 1))
        make_busy()
        result = tensor * 1
        del tensor
        later = [rs.fill(rs.empty(SIZE, stream=home), -1) for _ in range(4)]
        assert (result == 1).all() and later


def test_an_exported_array_may_be_dropped_in_a_capture():
    tensor, out, graph = own(full(1))[1], full(0), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        del tensor
        out.add_(1)
    graph.replay()
    assert (out == 1).all()


@pytest.mark.parametrize("non_blocking", [False, True])
def test_a_host_buffer_is_not_held(non_blocking):
    out = torch.zeros(SIZE, dtype=torch.uint8, device="cuda")
    with mmap.mmap(-1, SIZE) as mapped:
        mapped.write(b"\7" * SIZE)
        make_busy()
        rs.copy(mapped, out, non_blocking=non_blocking)
    assert (out == 7).all()


def test_finished_work_lets_go_of_its_arrays_with_no_further_call():
    source = full(1, device="cpu", pin_memory=True).numpy()
    watcher, out = weakref.ref(source), rs.empty(SIZE, device="cuda:0")
    make_busy()
    rs.copy(source, out, non_blocking=True)
    del source
    deadline = time.monotonic() + 60
    while watcher() is not None and time.monotonic() < deadline:
        time.sleep(0.01)
    assert watcher() is None


def test_a_wait_lets_go_of_a_pinned_buffer():
    source = full(1, device="cpu", pin_memory=True).numpy()
    watcher, out = weakref.ref(source), rs.empty(SIZE, device="cuda:0")
    make_busy()
    rs.copy(source, out, non_blocking=True)
    del source
    time.sleep(0.01)
    assert isinstance(watcher(), np.ndarray)
    rs.Stream.default("cuda:0").synchronize()
    assert watcher() is None


@pytest.mark.parametrize("_twice", ["loaded"], indirect=True)
def test_a_borrowed_stream_may_be_destroyed_before_the_tensors():
    library("cupy")
    program = """
        import cupy, torch, restride as rs
        source, out = torch.ones(300, 500, device="cuda"), torch.zeros(500, 300, device="cuda")
        torch.cuda.synchronize()
        handle = cupy.cuda.runtime.streamCreateWithFlags(1)
        with torch.cuda.stream(torch.cuda.ExternalStream(handle)):
            rs.copy(source.T, out)
            results = [rs.stats(out)]
        results.append(rs.stats(source, stream=handle))
        cupy.cuda.runtime.streamDestroy(handle)
        print(*(result.mean for result in results))
        del source, out
        torch.cuda.empty_cache()
    """
    assert run_python(program) == "1.0 1.0"


@pytest.mark.parametrize("_twice", ["loaded"], indirect=True)
def test_a_capture_may_allocate_from_cudas_own_pool():
    program = """
        import torch, restride as rs
        source, out = torch.ones(300, 500, device="cuda"), torch.zeros(500, 300, device="cuda")
        plan, graph = rs.CopyPlan(source.T, out), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            plan((source * 2).T, out)
            out += rs.copy(rs.copy(source.T))
        source.fill_(2)
        graph.replay()
        print(out.unique().tolist())
    """
    assert run_python(program, PYTORCH_CUDA_ALLOC_CONF="backend:cudaMallocAsync") == "[6.0]"
