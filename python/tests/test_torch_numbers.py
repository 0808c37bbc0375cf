"""A gradient or a tracer changes neither what arguments mean, nor when their values are read."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import library, needs_cuda, run_python

import restride as rs

torch = library("torch")
library("restride.torch")

DEVICES = pytest.mark.parametrize("where", ["cpu", pytest.param("cuda:0", marks=needs_cuda)])

ODD = [
    0,
    1,
    -1,
    2,
    7,
    True,
    1.5,
    None,
    "1",
    [],
    [1],
    [0, 1],
    [2, 7],
    [True, False],
    [[1]],
    [0.5],
    2**70,
    np.int64(1),
    np.array([1, 0]),
    np.array([True, False]),
]
CALLS = [
    lambda x, v: rs.gather(x, v),
    lambda x, v: rs.gather(x, [1], axis=v),
    lambda x, v: rs.gather(x, [1], ignore_index=v),
    lambda x, v: rs.rearrange(x, "h (a b) -> a h b", a=v),
    lambda x, v: rs.rearrange(x, "h w -> w h", scale=[1, 2], channel_axis=v),
    lambda x, v: rs.roll(x, v),
    lambda x, v: rs.roll(x, v, (0, 1)),
    lambda x, v: rs.roll(x, 1, v),
    lambda x, v: rs.pad(x, shape=v),
    lambda x, v: rs.pad(x, shape=(4, 9), before=v),
    lambda x, v: rs.pad(x, shape=(4, 9), value=v),
    lambda x, v: rs.pad(x, shape=(4, 9), mode=v),
    lambda x, v: rs.stack([x, x], axis=v),
    lambda x, v: rs.concatenate([x, x], axis=v),
    lambda x, v: rs.copy(x, scale=v),
    lambda x, v: rs.copy(x, std=v, channel_axis=0),
    lambda x, v: rs.copy(x, rounding=v),
    lambda x, v: rs.copy(x, dtype=v),
    lambda x, v: rs.copy(x, device=v),
    lambda x, v: rs.quantize(x, "int8", block=v)[0],
    lambda x, v: rs.quantize(x, "int8", block=(1, 2), rule=v)[0],
]


def outcome(call, *arguments):
    try:
        result = call(*arguments)
    except (TypeError, ValueError, IndexError, OverflowError, rs.Error) as problem:
        return type(problem), str(problem).partition("Invoked with")[0]
    return result.dtype, result.tolist()


@pytest.mark.parametrize("call", CALLS, ids=lambda call: str(call.__code__.co_firstlineno))
def test_a_gradient_or_a_tracer_gives_the_same_result_or_refusal(call):
    from torch.fx.experimental.proxy_tensor import make_fx

    x = torch.arange(12.0).reshape(2, 6)
    for value in ODD:
        expected = outcome(call, x, value)
        assert outcome(call, x.clone().requires_grad_(), value) == expected, value
        traced = make_fx((lambda v: lambda x: call(x, v))(value), tracing_mode="fake")
        if "out of range" not in str(expected[1]):  # A list's values are checked at each run.
            assert outcome(lambda traced=traced: traced(x)(x)) == expected, value


def test_a_device_with_a_gradient():
    x = torch.ones(3, requires_grad=True)
    if str(rs.copy(x.detach(), device="auto").device).startswith("opencl"):
        with pytest.raises(TypeError, match="opencl"):
            rs.copy(x, device="auto")
    else:
        assert rs.copy(x, device="auto").device == rs.copy(x.detach(), device="auto").device


@DEVICES
@pytest.mark.parametrize("fullgraph", [False, True])
def test_a_compiled_scale_follows_its_argument(where, fullgraph):
    torch.compiler.reset()
    compiled = torch.compile(lambda x, s: rs.copy(x * s, scale=s + 1), fullgraph=fullgraph)
    x = torch.ones(3, device=where)
    for s in range(1, 13):
        with torch.compiler.set_stance("default" if s <= 2 else "fail_on_recompile"):
            assert compiled(x, float(s)).tolist() == [s * (s + 1)] * 3


class Normaliser(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.tensor([1.0, 2.0, 4.0]))
        self.register_buffer("margin", torch.tensor(9.0))

    def forward(self, x):
        how = dict(mean=self.mean, std=2, channel_axis=1)
        photo = x.to(torch.uint8)[None]
        return (
            rs.copy(x, **how),
            rs.pad(x, shape=(7, 3), value=self.margin, **how),
            rs.roll(x, 1, 0, scale=self.margin),
            rs.resize(photo, (2, 5), mean=self.mean, dtype="float32"),
        )


def compiled_by(way, module, x):
    torch.compiler.reset()
    if way == "export":
        return torch.export.export(module, (x,)).module()
    return torch.compile(module, fullgraph=True, mode=way)


@DEVICES
@pytest.mark.parametrize("way", ["default", "reduce-overhead", "export"])
def test_a_buffer_is_read_at_each_run(where, way):
    x, plain = torch.arange(15.0, device=where).reshape(5, 3), Normaliser().to(where)
    traced = compiled_by(way, Normaliser().to(where), x)
    for _ in range(4):
        for module in plain, traced:
            module.mean += 1
            module.margin -= 1
        for actual, expected in zip(traced(x), plain(x), strict=True):
            assert torch.equal(actual, expected)


@given(scale=st.floats(-9, 9, width=32))
def test_a_tensor_scale_is_an_input_of_a_trace(scale):
    from torch.fx.experimental.proxy_tensor import make_fx

    traced = make_fx(lambda x, s: rs.copy(x, scale=s))(torch.ones(2), torch.tensor(2.0))
    assert traced(torch.ones(2), torch.tensor(scale)).tolist() == [scale] * 2


@pytest.mark.parametrize(
    "call", [lambda x, s: rs.copy(x, scale=s), lambda x, s: rs.pad(x, shape=3, value=s)]
)
def test_the_tangent_of_a_constant_is_never_lost(call):
    with pytest.raises(rs.GradientError):
        torch.func.jvp(
            lambda s: call(torch.tensor([3.0]), s), (torch.tensor(2.0),), (torch.tensor(1.0),)
        )


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn"])
@pytest.mark.parametrize(
    "spread",
    [
        lambda x, **how: rs.pad(x, shape=515, mode="edge", **how),
        lambda x, **how: rs.pad(x, shape=515, mode="wrap", **how),
        lambda x, **how: rs.gather(x, [0] * 515, **how),
    ],
)
def test_gradients_are_summed_in_the_sources_type(spread, dtype):
    x = torch.ones(1, requires_grad=True)
    spread(x, dtype=dtype).float().sum().backward()
    assert x.grad.item() == 515


@pytest.mark.parametrize(
    "call",
    [
        lambda x: rs.copy(x.T, scale=2),
        lambda x: rs.roll(x, 1, 0),
        lambda x: rs.gather(x, [1, 0]),
        lambda x: rs.stack([x, x]),
        lambda x: rs.quantize(x, "int8", block=(1, 3))[0],
    ],
)
def test_functionalize(call):
    x = torch.arange(6.0).reshape(2, 3)
    assert torch.equal(torch.func.functionalize(call)(x), call(x))


@needs_cuda
@pytest.mark.parametrize(
    ("call", "bad"), [("rs.gather(x, i)", "[0, 9]"), ("rs.scatter(x[:2], i, out=y)", "[1, 1]")]
)
def test_a_bad_index_in_a_replayed_graph_is_an_assertion(call, bad):
    printed = run_python(f"""
        import torch, restride as rs
        x, y = torch.ones(2, 4, 8, device="cuda")
        i, graph = torch.tensor([0, 1], device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            {call}
        graph.replay()
        torch.cuda.synchronize()
        i.copy_(torch.tensor({bad}))
        try:
            graph.replay()
            torch.cuda.synchronize()
        except RuntimeError as problem:
            print(problem, flush=True)
        import os; os._exit(0)
    """)
    assert "device-side assert" in printed


class Cache(torch.nn.Module):
    def forward(self, fresh, slots, cache, other):
        rs.scatter(fresh + 1, slots, out=cache, ignore_index=-1, scale=2)
        rs.copy_pages(cache, slots[:1], cache, [0])
        rs.copy_pages(
            [cache[:, 0], cache[:, 1]], [0, 4], [other[0], other[1]], slots[::2], scale=fresh[0, 0]
        )
        return cache.sum() + other.sum()


@DEVICES
@pytest.mark.parametrize("way", ["default", "export"])
def test_scatters_and_pages_trace(where, way):
    def inputs():
        fresh, slots = torch.arange(2.0, 8.0).reshape(3, 2), torch.tensor([4, -1, 2])
        return [x.to(where) for x in (fresh, slots, torch.zeros(5, 2), torch.zeros(2, 6))]

    torch.compiler.reset()
    if way == "export":
        traced = torch.export.export(Cache(), tuple(inputs())).run_decompositions().module()
    else:
        traced = torch.compile(Cache(), fullgraph=True)
    *_, cache, other = arguments = inputs()
    assert traced(*arguments) == 114
    assert cache.tolist() == [[6, 8], [0, 0], [14, 16], [0, 0], [6, 8]]
    assert other.tolist() == [[0, 0, 12, 0, 12, 0], [0, 0, 16, 0, 16, 0]]
