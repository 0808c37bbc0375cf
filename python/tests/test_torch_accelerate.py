"""Under `accelerate`, PyTorch behaves as it does without."""

import concurrent.futures

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import library, needs_cuda, run_python

import restride as rs

torch = library("torch")
accelerate = library("restride.torch").accelerate

DEVICES = pytest.mark.parametrize("where", ["cpu", pytest.param("cuda:0", marks=needs_cuda)])
TYPES = [torch.uint8, torch.bool, torch.float16, torch.bfloat16, torch.float32, torch.complex64]


def random(where, shape, dtype=torch.float32):
    values = torch.randn(shape, generator=torch.Generator().manual_seed(len(shape))) * 50
    return (values > 0 if dtype == torch.bool else values.abs().to(dtype)).to(where)


def outcome(call):
    try:
        result = call()
    except (RuntimeError, ValueError, IndexError) as problem:
        return type(problem), str(problem)
    return (
        result.dtype,
        result.shape,
        result.stride(),
        result._version,
        getattr(result, "names", None),
        result.tolist(),
    )


def taken_alike(call):
    """How many calls restride took, once it is known that the outcome is PyTorch's."""
    expected = outcome(call)
    with accelerate() as acceleration:
        assert outcome(call) == expected  # A small call of a new shape is left to PyTorch.
        before = acceleration.calls
        assert outcome(call) == expected
        return acceleration.calls - before


@st.composite
def tensors(draw, where, shape, dtype):
    order = draw(st.permutations(range(len(shape))) | st.just([0, *range(2, len(shape)), 1]))
    order = [axis for axis in order if axis < len(shape)]
    step = draw(st.sampled_from([1, 1, 2]))
    stored = random(where, [*(shape[axis] for axis in order), step], dtype)[..., 0]
    return stored.permute([order.index(axis) for axis in range(len(shape))])


@DEVICES
@given(data=st.data(), shape=st.lists(st.integers(0, 4), min_size=1, max_size=5))
def test_random_joins_and_rolls(where, data, shape):
    dtype = data.draw(st.sampled_from(TYPES))
    parts = data.draw(st.lists(tensors(where, shape, dtype), min_size=1, max_size=3))
    axis = data.draw(st.integers(-len(shape), len(shape)))
    taken_alike(lambda: torch.cat(parts, axis))
    taken_alike(lambda: torch.stack(parts, axis))
    taken_alike(lambda: parts[0].roll((1, -2), (axis, 0)))
    taken_alike(lambda: parts[0].roll(3))


@DEVICES
def test_strided_copies_joins_and_rolls_are_taken(where):
    x = random(where, (4, 24, 20, 20))
    last = x.contiguous(memory_format=torch.channels_last)
    for call in (
        lambda: x.mT.contiguous(),
        lambda: x.transpose(0, 1).reshape(-1),
        lambda: torch.empty_like(last, dtype=torch.bfloat16).copy_(x),
        lambda: torch.cat([x, last], 1),
        lambda: torch.cat([last, last], 1),
        lambda: x.roll(1, 2),
    ):
        assert taken_alike(call) == 1


@DEVICES
def test_the_rest_is_left_to_pytorch(where):
    x, z = random(where, (100, 100)), random(where, (100, 100), torch.complex64)
    bools = torch.full((200, 200), 255, dtype=torch.uint8, device=where).view(torch.bool)
    for call in (
        lambda: x.clone(),
        lambda: torch.empty_like(x, dtype=torch.int32).copy_(x.T),
        lambda: torch.empty_like(x).copy_(torch._neg_view(x).T),
        lambda: torch.empty_like(z).copy_(z.conj().T),
        lambda: torch.empty_like(x).copy_(torch._efficientzerotensor(x.shape, device=where).T),
        lambda: bools.T.contiguous().view(torch.uint8),
        lambda: torch.empty_like(x).copy_(x[0]),
        lambda: torch.empty_like(x).copy_(x[:3].T),
        lambda: torch.empty_like(x).copy_(torch.tensor(2.0, device=where)),
        lambda: torch.empty(100, 1, device=where).expand(100, 100).copy_(x),
        lambda: (lambda y: y.copy_(y.T))(x.clone()),
        lambda: torch.cat([x, z]),
        lambda: torch.cat([x, x[:, :2]]),
        lambda: torch.cat([x, x.new_empty(0)]),
        lambda: torch.cat([x, x], -(2**63)),
        lambda: torch.cat([*x[:, None]] * 3),
        lambda: x.roll((1, 2), 0),
        lambda: x.half() + 1.5,
    ):
        assert taken_alike(call) == 0, call.__code__.co_firstlineno
    # Between devices PyTorch makes a dense copy on one of them first, which restride may take.
    for on_host in torch.tensor(2.0), x.cpu().T:
        taken_alike(lambda source=on_host: torch.empty_like(x).copy_(source))


@DEVICES
def test_a_model_trains_alike_in_any_thread(where):
    def gradient():
        x = random(where, (16, 32, 32)).requires_grad_()
        y = torch.cat([x.roll(3, 1), x.mT.contiguous()], 2).permute(2, 0, 1).reshape(64, -1)
        return torch.autograd.grad(y.square().sum(), x)[0]

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        assert taken_alike(lambda: pool.submit(gradient).result()) >= 3


@needs_cuda
def test_side_streams_and_graphs():
    x, graph = random("cuda:0", (300, 200)), torch.cuda.CUDAGraph()
    with accelerate() as acceleration, torch.cuda.graph(graph):
        for _ in range(2):
            before = acceleration.calls
            y = torch.cat([x.T.contiguous(), x.roll(1, 0).T])
        assert acceleration.calls == before + 3
    x += 1
    graph.replay()
    assert torch.equal(y, torch.cat([x.T, x.roll(1, 0).T]))


def test_it_lasts_until_the_last_is_undone():
    x = random("cpu", (300, 300))
    outer = accelerate()

    def is_on():
        before = outer.calls
        x.T.contiguous()
        return outer.calls > before

    with accelerate():
        assert is_on()
    assert is_on()
    outer.undo()
    outer.undo()
    assert not is_on()


def test_it_says_nothing_and_may_be_left_on():
    program = """
        import os, sys, torch, restride.torch
        os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
        restride.torch.accelerate()
        print(torch.cat([torch.ones(1)] * 2).tolist())
    """
    assert run_python(program) == "[1.0, 1.0]"


def test_an_old_release_is_refused(monkeypatch):
    monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion("2.9.1"))
    with pytest.raises(rs.UnsupportedError, match=r"2\.10 or later, not 2\.9\.1"):
        accelerate()


@pytest.mark.skipif(not hasattr(torch.Tensor, "refine_names"), reason="PyTorch has dropped names")
@pytest.mark.filterwarnings("ignore:Named tensors")
def test_names_are_left_to_pytorch():
    named = random("cpu", (300, 300)).refine_names("a", "b")
    assert taken_alike(lambda: torch.empty(300, 300).copy_(named.t())) == 0
    assert taken_alike(lambda: torch.cat([named, named])) == 0


@pytest.mark.skipif(not hasattr(torch, "bcomplex32"), reason="this PyTorch has no bcomplex32")
@pytest.mark.filterwarnings("ignore:.*experimental")
def test_an_unknown_type_is_left_to_pytorch():
    z = random("cpu", (300, 300, 2), torch.bfloat16).view(torch.bcomplex32)[..., 0]
    assert taken_alike(lambda: torch.empty_like(z).copy_(z.conj().T).view(torch.int32)) == 0


def test_a_small_join_of_a_new_shape_is_left_to_pytorch():
    with accelerate() as acceleration:
        before = acceleration.calls
        for length in range(900, 920):
            torch.cat([torch.ones(length, 3), torch.ones(1, 3)])
        assert acceleration.calls == before


@DEVICES
def test_running_out_of_memory_is_pytorchs_error(where, capfd):
    huge = torch.ones(1, device=where).expand(1 << 50)
    with accelerate(), pytest.raises(RuntimeError, match=r"allocate"):
        torch.cat([huge, huge])
    assert capfd.readouterr().err == ""


def test_compiling_inside_and_then_outside():
    program = """
        import torch, restride.torch
        class Model(torch.nn.Module):
            def forward(self, x):
                return torch.cat([torch.empty_like(x).copy_(x.T), x.roll(1, 0)])
        x = torch.ones(4, 4)
        def run():
            torch.compiler.reset()
            torch.export.export(Model(), (x,)).run_decompositions()
            return torch.compile(Model(), backend="aot_eager")(x).sum().item()
        with restride.torch.accelerate():
            run()
        print(run())
    """
    assert run_python(program) == "32.0"


@pytest.mark.skipif(rs.cpu_threads() < 2, reason="there is one core")
@pytest.mark.parametrize(
    ("setting", "call", "is_shared"),
    [
        ({}, "torch.set_num_threads(1)", False),
        ({"OMP_NUM_THREADS": "1"}, "", False),
        ({"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2", "OMP_PROC_BIND": "true"}, "", True),
    ],
)
def test_it_has_as_many_threads_as_pytorch(setting, call, is_shared):
    program = f"""
        import time, torch, restride.torch
        {call}
        x, y = torch.ones(2, 3000, 3000)
        with restride.torch.accelerate() as acceleration:
            own, everyones = time.thread_time(), time.process_time()
            for _ in range(30):
                y.copy_(x.T)
            assert acceleration.calls == 30
            print((time.thread_time() - own) / (time.process_time() - everyones))
    """
    assert (float(run_python(program, **setting)) < 0.85) == is_shared


@needs_cuda
@pytest.mark.parametrize("is_up", [True, False])
@pytest.mark.parametrize("non_blocking", [False, True])
def test_copies_of_pageable_memory_are_taken(is_up, non_blocking):
    here, there = ("cpu", "cuda:0") if is_up else ("cuda:0", "cpu")
    source = random(here, (1031, 613))
    source[0, :3] = torch.tensor([float("inf"), 1e-40, 7e4])
    calls = [
        lambda: source.to(there, non_blocking=False),
        lambda: source.T.to(there, torch.bfloat16),
        lambda: torch.zeros(613, 1031, device=there).copy_(source.T, non_blocking),
        lambda: torch.zeros(1031, 1300, dtype=torch.half, device=there)[:, 5:618].copy_(source),
    ]
    expected = [call() for call in calls]
    with accelerate() as acceleration:
        before = acceleration.calls
        results = [call() for call in calls]
        assert acceleration.calls - before == 3 + (torch.get_num_threads() > 1)
    for result, wanted in zip(results, expected, strict=True):
        assert (result.stride(), result._version) == (wanted.stride(), wanted._version)
        assert torch.equal(result, wanted)


@needs_cuda
def test_pinned_memory_and_mistakes_are_left_to_pytorch():
    pinned, out = random("cpu", (1031, 613)).pin_memory(), torch.zeros(1031, 613, device="cuda")
    assert taken_alike(lambda: pinned.cuda(non_blocking=True)[:9]) == 0
    assert taken_alike(lambda: out[:1].expand(1031, 613).copy_(pinned.clone())) == 0


@needs_cuda
def test_a_transfer_follows_the_work_of_its_stream():
    with accelerate(), torch.cuda.stream(torch.cuda.Stream()):
        on_gpu = torch.zeros(3_000_001, device="cuda")
        torch.cuda._sleep(50_000_000)
        on_gpu += 1
        assert on_gpu.cpu().eq(1).all()
        torch.cuda._sleep(50_000_000)
        on_gpu += 1
        on_gpu.copy_(torch.full([3_000_001], 7.0))
        with torch.cuda.stream(torch.cuda.Stream()):  # A blocking copy has finished.
            assert on_gpu.eq(7).all()
