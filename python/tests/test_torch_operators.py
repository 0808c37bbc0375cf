"""The plain functions under autograd, torch.func, torch.compile and torch.export."""

from pathlib import Path

import pytest
from support import library, needs_cuda, run_python

import restride as rs

torch = library("torch")
library("restride.torch")
functional = torch.nn.functional

GAINS = [0.5, 2.0, -1.0]
CAST = {"scale": GAINS, "bias": 3.0, "channel_axis": 1}


def cast(x):
    return x * x.new_tensor(GAINS).view(3, *[1] * (x.dim() - 2)) + 3


def padded(x, **options):
    shape = (x.shape[0], 3, x.shape[2] + 3)
    return rs.pad(x, shape=shape, before=(0, 0, 2), **options, **CAST)


# Each takes a source of shape (batch, 3, 4).
CASES = {
    "copy": (lambda x: rs.copy(x.flip(0).mT.mT, **CAST), lambda x: cast(x.flip(0))),
    "rearrange": (
        lambda x: rs.rearrange(x, "b c (h p) -> (b p) c h", p=2, **CAST),
        lambda x: cast(x.unflatten(2, (2, 2)).permute(0, 3, 1, 2).flatten(0, 1)),
    ),
    "concatenate": (
        lambda x: rs.concatenate([x, x[..., :1].sin()], -1, **CAST),
        lambda x: cast(torch.cat([x, x[..., :1].sin()], -1)),
    ),
    "stack": (
        lambda x: rs.stack([x, x * x], 2, **CAST),
        lambda x: cast(torch.stack([x, x * x], 2)),
    ),
    "roll": (
        lambda x: rs.roll(x, (1, -1), (1, 2), **CAST),
        lambda x: cast(x.roll((1, -1), (1, 2))),
    ),
    "roll_flat": (lambda x: rs.roll(x, 5, **CAST), lambda x: cast(x.roll(5))),
    "gather": (lambda x: rs.gather(x, [2, -3, 2], 1, **CAST), lambda x: cast(x[:, [2, 0, 2]])),
    "constant": (lambda x: padded(x, value=7), lambda x: functional.pad(cast(x), (2, 1), value=7)),
    "edge": (
        lambda x: padded(x, mode="edge"),
        lambda x: functional.pad(cast(x), (2, 1), "replicate"),
    ),
    "reflect": (
        lambda x: padded(x, mode="reflect"),
        lambda x: functional.pad(cast(x), (2, 1), "reflect"),
    ),
    "wrap": (
        lambda x: padded(x, mode="wrap"),
        lambda x: functional.pad(cast(x), (2, 1), "circular"),
    ),
}
every_case = pytest.mark.parametrize(("ours", "theirs"), CASES.values(), ids=CASES)


@pytest.fixture(params=["cpu", pytest.param("cuda:0", marks=needs_cuda)])
def where(request):
    return request.param


def source(where, *shape, dtype=torch.float64):
    values = torch.randn(shape[::-1], dtype=dtype, generator=torch.Generator().manual_seed(0))
    return values.to(where).permute(*range(len(shape))[::-1]).requires_grad_()


def all_of_them(x):
    return [ours(x) for ours, _ in CASES.values()]


def assert_all_right(results, x):
    torch.testing.assert_close(list(results), [theirs(x) for _, theirs in CASES.values()])


@every_case
def test_gradients_of_both_modes_and_of_second_order(where, ours, theirs):
    x = source(where, 2, 3, 4)
    torch.testing.assert_close(ours(x), theirs(x))
    checks = dict(check_batched_grad=False, nondet_tol=1e-12, fast_mode=True)
    assert torch.autograd.gradcheck(ours, x, check_forward_ad=True, **checks)
    assert torch.autograd.gradgradcheck(
        lambda x: ours(x) ** 2, x, check_fwd_over_rev=True, **checks
    )


@every_case
def test_function_transforms(where, ours, theirs):
    func, batch = torch.func, source(where, 2, 3, 5, 4).detach()

    def transformed(f):
        x = batch[:, :, 0]
        per_sample = func.vmap(func.grad(lambda x: f(x).square().sum()), in_dims=2)
        return (
            func.vmap(f, in_dims=2)(batch),
            per_sample(batch),
            func.jacfwd(f)(x),
            func.jacrev(f)(x),
        )

    torch.testing.assert_close(transformed(ours), transformed(theirs))


def test_each_member_of_a_batch_may_have_its_own_indices(where):
    x, indices = source(where, 2, 5), torch.tensor([[4, 0], [1, -1]], device=where)
    assert torch.equal(torch.vmap(rs.gather)(x, indices), torch.stack([x[0, [4, 0]], x[1, [1, 4]]]))


def test_casts_have_the_gradient_of_to(where):
    for old, new in (torch.float32, torch.bfloat16), (torch.float32, torch.complex64):
        x = source(where, 3, 4, dtype=old)
        grad = source(where, 3, 4, dtype=new).detach()
        ours, theirs = (torch.autograd.grad(y, x, grad) for y in (rs.copy(x, dtype=new), x.to(new)))
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
    z = source(where, 3, 4, dtype=torch.complex128)
    assert torch.autograd.gradcheck(lambda z: rs.copy(z.T, scale=2, bias=1), z)
    assert not rs.copy(x, dtype="int32").requires_grad


OPTIONS = torch.float32, GAINS, [1.0], 1, "nearest"
OPERATORS = {
    "copy": lambda x: (x, *OPTIONS),
    "concatenate": lambda x: ([x, x[:1].detach()], *OPTIONS, 0),
    "roll": lambda x: (x, *OPTIONS, [1, 2], [0, -1]),
    "pad": lambda x: (x, *OPTIONS, [4, 3, 9], [1, 0, 3], "reflect", None),
    "gather": lambda x: (x, torch.tensor([1, -1, 0], device=x.device), *OPTIONS, 1, False),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_opcheck(where, name):
    operator = getattr(torch.ops.restride, name).default
    results = torch.library.opcheck(operator, OPERATORS[name](source(where, 2, 3, 4)))
    assert set(results.values()) == {"SUCCESS"}


def test_one_compiled_graph_serves_any_batch_and_has_gradients(where):
    compiled = torch.compile(all_of_them, fullgraph=True, dynamic=True, backend="aot_eager")
    for batch in 2, 5:
        x = source(where, batch, 3, 4)
        with torch.compiler.set_stance("default" if batch == 2 else "fail_on_recompile"):
            results = compiled(x)
        assert_all_right(results, x)
        expected = [theirs(x) for _, theirs in CASES.values()]
        grads = [
            torch.autograd.grad(sum(y.square().sum() for y in ys), x) for ys in (results, expected)
        ]
        torch.testing.assert_close(*grads)


def test_inductor_takes_the_operators_and_an_out(where):
    def f(x, out):
        rs.copy(x.mT, out)
        return all_of_them(x)

    x, out = source(where, 2, 3, 4).detach(), torch.zeros(2, 4, 3, device=where)
    compiled = torch.compile(f, fullgraph=True, mode=None if where == "cpu" else "reduce-overhead")
    for _ in range(3):
        assert_all_right(compiled(x, out), x)
    assert torch.equal(out, x.mT.float())


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_is_saved_and_runs_on_another_batch(where, strict, tmp_path):
    class Model(torch.nn.Module):
        def forward(self, x):
            return all_of_them(x)

    x, other = (source(where, batch, 3, 4).detach().contiguous() for batch in (2, 5))
    batch = {0: torch.export.Dim.DYNAMIC}
    torch.export.save(
        torch.export.export(Model(), (x,), dynamic_shapes=[batch], strict=strict),
        tmp_path / "a.pt2",
    )
    assert_all_right(torch.export.load(tmp_path / "a.pt2").module()(other), other)


def test_other_tracers_record_the_operators():
    from torch.fx.experimental.proxy_tensor import make_fx

    x = source("cpu", 2, 3, 4).detach()
    for trace in make_fx(all_of_them), make_fx(all_of_them, tracing_mode="fake"):
        assert_all_right(trace(x)(x + 1), x + 1)
    assert rs.stack([x.to("meta")] * 5, dtype="float16").shape == (5, 2, 3, 4)


def test_what_autograd_could_not_follow_is_refused():
    x, out = source("cpu", 3), torch.zeros(3)
    for call in (
        lambda: rs.copy(x, out),
        lambda: rs.roll(out, 1, out=x),
        lambda: rs.copy(out, scale=x, channel_axis=0),
        lambda: rs.pad(x, shape=4, value=x[0]),
    ):
        with pytest.raises(RuntimeError, match="gradient"):
            call()
    with pytest.raises(TypeError, match="ndarray"):
        rs.concatenate([x, out.double().numpy()])
    assert not out.any()


def test_the_example_learns():
    example = Path(__file__).parents[2] / "examples/train_with_torch.py"
    printed = run_python(f"import runpy; runpy.run_path({str(example)!r}, run_name='__main__')")
    assert float(printed.split()[-1]) > 0.95


def test_joins_of_several_types_follow_autocast():
    a, b = torch.randn(3, 2).bfloat16().requires_grad_(), torch.randn(3, 5, requires_grad=True)
    with pytest.raises(TypeError, match="name the result's type"):
        rs.concatenate([a, b], 1)
    with torch.autocast("cpu"):
        ours, theirs = rs.concatenate([a, b], 1), torch.cat([a, b], 1)
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
    weights = torch.randn(3, 7)
    grads = [torch.autograd.grad(each, (a, b), weights) for each in (ours, theirs)]
    torch.testing.assert_close(*grads, rtol=0, atol=0)
    assert torch.equal(
        torch.autograd.grad(rs.rearrange([b, b], "n h w -> h (w n)").sum(), b)[0], b * 0 + 2
    )
