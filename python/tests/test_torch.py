import pytest
from support import TYPES, assert_statistics, library, needs_cuda

import restride as rs

torch = library("torch")

LONG_KERNEL_CYCLES = 200_000_000


@pytest.fixture(params=["cpu", pytest.param("cuda:0", marks=needs_cuda)])
def where(request):
    return request.param


def counting(*shape, device="cuda:0"):
    return torch.arange(torch.Size(shape).numel(), device=device).float().reshape(shape)


@pytest.mark.parametrize("dtype", [*TYPES, "float8_e4m3fn", "float8_e4m3fnuz"])
def test_a_tensor_in_gives_a_tensor_out(where, dtype):
    source = counting(3, 5, 7, device="cpu").to(getattr(torch, dtype)).to(where).permute(2, 0, 1)
    result = rs.copy(source)
    assert (result.dtype, result.device) == (source.dtype, source.device) and result.is_contiguous()
    assert torch.equal(result.view(torch.uint8), source.contiguous().view(torch.uint8))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_casts_to_floats_are_those_of_torch(where, dtype):
    source = torch.randn(70, 90, device=where)
    assert torch.equal(rs.copy(rs.view(source)[::-1].T, dtype=dtype), source.flip(0).T.to(dtype))


def test_a_reinterpreted_view_gives_its_own_type(where):
    source = counting(3, 5, device=where)
    assert torch.equal(rs.copy(rs.view(source).reinterpret("int16").T), source.view(torch.int16).T)


def test_empty_and_scalar_tensors_are_copied(where):
    assert rs.copy(torch.empty(0, 3, device=where).T).shape == (3, 0)
    assert rs.copy(torch.tensor(2.5, device=where)).item() == 2.5


def test_statistics_of_a_tensor(where):
    source = torch.randn(8, 3, 50, device=where)
    assert_statistics(rs.stats(source, (0, 2)), source.cpu(), (0, 2))


def test_tensors_that_are_more_than_their_memory_are_refused(where):
    out = torch.zeros(3, device=where)
    numbers = torch.ones(3, dtype=torch.complex64, device=where)
    with pytest.raises(ValueError, match="gradient"):
        rs.copy(torch.ones(3, device=where, requires_grad=True), out)
    with pytest.raises(ValueError, match="gradient"):
        rs.copy(out, torch.ones(3, device=where, requires_grad=True))
    for lazy in numbers.conj(), numbers.conj().imag:
        with pytest.raises(ValueError, match="lazily"):
            rs.copy(lazy)
    with pytest.raises(TypeError):
        rs.copy(torch.ones(3).to_sparse(), out)
    assert not out.any()


def test_autograd_learns_that_a_saved_tensor_was_overwritten():
    saved = torch.ones(3)
    loss = (torch.ones(3, requires_grad=True) * saved).sum()
    rs.copy(torch.zeros(3), saved)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()
    with torch.inference_mode():
        assert rs.copy(torch.ones(3), torch.zeros(3)).all()


@needs_cuda
@pytest.mark.parametrize("is_current", [True, False])
def test_work_follows_a_long_kernel_on_a_side_stream(is_current):
    values, source = counting(300, 500), torch.zeros(300, 500, device="cuda")
    rs.copy(values.T), rs.stats(values).max  # Loading a kernel waits for the device.
    side, other = torch.cuda.Stream(), None if is_current else torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(LONG_KERNEL_CYCLES)
        source.copy_(values)
        result = rs.copy(source.T, stream=other)
        statistics = rs.stats(source, stream=other)
        assert not side.query()
        if other is not None:
            side.wait_stream(other)
        assert torch.equal(result, values.T)
    assert statistics.max == values.numel() - 1


@needs_cuda
@pytest.mark.parametrize("is_current", [True, False])
def test_a_dropped_source_outlives_the_work(is_current):
    source, out = counting(300, 500), torch.zeros(500, 300, device="cuda")
    address, side = source.data_ptr(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(LONG_KERNEL_CYCLES)
        if is_current:
            rs.copy(source.T, out)
    if not is_current:
        rs.copy(source.T, out, stream=side)
    del source
    later = [torch.full((300, 500), -1.0, device="cuda") for _ in range(8)]
    assert side.query() or address not in [tensor.data_ptr() for tensor in later]
    torch.cuda.synchronize()
    assert torch.equal(out, counting(300, 500).T)


@needs_cuda
def test_new_memory_at_an_old_address_outlives_the_work_too():
    out, side, addresses = torch.zeros(500, 300, device="cuda"), torch.cuda.Stream(), []
    for first in range(4):
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
        source = torch.full((300, 500), float(first), device="cuda")
        addresses.append(source.data_ptr())
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            rs.copy(source.T, out)
            torch.cuda._sleep(LONG_KERNEL_CYCLES)
            rs.copy(source.T, out)
        del source
        later = [torch.full((300, 500), -1.0, device="cuda") for _ in range(8)]
        torch.cuda.synchronize()
        del later
        assert (out == first).all()
    assert len(set(addresses)) < len(addresses)


@needs_cuda
def test_plans_are_captured_in_a_graph():
    source = torch.zeros(300, 500, device="cuda")
    out, mean = torch.zeros(500, 300, device="cuda"), torch.zeros((), device="cuda").double()
    plan, reduce = rs.CopyPlan(source.T, out, scale=2), rs.StatsPlan(source)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        plan(source.T, out)
        new = plan(source.T)
        reduce(source, mean=mean)
    del plan, reduce
    source.copy_(counting(300, 500))
    graph.replay()
    assert torch.equal(out, 2 * source.T) and torch.equal(new, out)
    assert mean.item() == pytest.approx((source.numel() - 1) / 2)


@needs_cuda
def test_a_batch_is_captured_in_a_graph():
    sources = [torch.zeros(rows, 70, device="cuda") for rows in (3, 50, 200)]
    outs = [torch.zeros_like(source.T, memory_format=torch.contiguous_format) for source in sources]
    plan = rs.BatchPlan([(source.T, out) for source, out in zip(sources, outs, strict=True)])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        plan()
    for source in sources:
        source.normal_()
    graph.replay()
    assert all(torch.equal(source.T, out) for source, out in zip(sources, outs, strict=True))


def test_gather_and_pad_are_those_of_torch(where):
    source, indices = counting(9, 70, device=where), torch.tensor([8, 0, 8], device=where)
    assert torch.equal(rs.gather(source.T, indices, 1), source.T.index_select(1, indices))
    padded = rs.pad(source, shape=(10, 75), before=(1, 2), value=-1)
    assert torch.equal(padded, torch.nn.functional.pad(source, (2, 3, 1, 0), value=-1))


@needs_cuda
@pytest.mark.parametrize("pinned", [False, True])
def test_a_download_can_be_read_on_the_next_line(pinned):
    source, out = counting(300, 500), torch.zeros(500, 300, pin_memory=pinned)
    rs.copy(torch.zeros_like(source).T, out)
    torch.cuda._sleep(LONG_KERNEL_CYCLES)
    assert torch.equal(rs.copy(source.T, out), counting(300, 500, device="cpu").T)
    assert torch.equal(rs.copy(out.T, torch.zeros_like(source)), source)


@needs_cuda
def test_our_arrays_make_their_consumer_wait():
    values, ours = counting(300, 500), rs.zeros((500, 300), device="cuda:0")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(LONG_KERNEL_CYCLES)
        rs.copy(values.T, ours)
    with torch.cuda.stream(torch.cuda.Stream()):
        assert torch.equal(torch.from_dlpack(ours), values.T)
