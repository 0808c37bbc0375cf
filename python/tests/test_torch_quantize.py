"""Block scales in PyTorch: its tracers, and its products of float8 matrices."""

from pathlib import Path

import pytest
from support import library, needs_cuda

import restride as rs

torch = library("torch")
library("restride.torch")

E4M3, E8M0 = torch.float8_e4m3fn, torch.float8_e8m0fnu


@pytest.fixture(params=["cpu", pytest.param("cuda:0", marks=needs_cuda)])
def where(request):
    return request.param


def numbers(where, *shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(where)


def round_trips(x):
    q, scales = rs.quantize(x.T, E4M3, block=(-1, 4), rule="power_of_two", scale_dtype=E8M0)
    bytes_, steps = rs.quantize(x, "int8", block=(2, 3))
    again, _ = rs.quantize(x * 2, "int8", block=(2, 3), scales=steps)
    return rs.dequantize(q, scales, block=(-1, 4), dtype="bfloat16"), bytes_, steps, again


def assert_equal(actual, expected):
    torch.testing.assert_close(list(actual), list(expected), rtol=0, atol=0)


def test_compilers_and_vmap_give_the_eager_results(where):
    class Model(torch.nn.Module):
        def forward(self, x):
            return round_trips(x)

    x, other = numbers(where, 6, 10), numbers(where, 9, 10)
    compiled = torch.compile(round_trips, fullgraph=True, dynamic=True, backend="aot_eager")
    exported = torch.export.export(Model(), (x,)).module()
    for traced, given in (compiled, x), (compiled, other), (exported, x + 1):
        assert_equal(traced(given), round_trips(given))
    each = zip(round_trips(x), round_trips(-3 * x), strict=True)
    assert_equal(torch.vmap(round_trips, 1)(torch.stack([x, -3 * x], 1)), map(torch.stack, each))


def test_a_compiled_call_writes_both_outs(where):
    x = numbers(where, 4, 8)
    expected = rs.quantize(x, "int8", block=(1, 4))
    outs = [torch.zeros_like(each) for each in expected]
    write = lambda x, q, s: rs.quantize(x, block=(1, 4), out=q, scales_out=s)  # noqa: E731
    torch.compile(write, fullgraph=True, backend="aot_eager")(x, *outs)
    assert_equal(outs, expected)


def test_opcheck(where):
    x, ops = numbers(where, 5, 8), torch.ops.restride
    q, scales = rs.quantize(x, "int8", block=(2, 4))
    for operator, arguments in (
        (ops.quantize, (x, torch.int8, [2, 4], "absmax", torch.float32)),
        (ops.quantize_with, (x, scales, torch.int8, [2, 4])),
        (ops.dequantize, (q, scales.clone().requires_grad_(), torch.float32, [2, 4])),
    ):
        assert set(torch.library.opcheck(operator.default, arguments).values()) == {"SUCCESS"}


def test_scales_have_the_gradient_of_the_product_and_rounding_has_none(where):
    x = numbers(where, 5, 8)
    q, scales = rs.quantize(x, E4M3, block=(2, -1))

    def ours(scales):
        return rs.dequantize(q, scales, block=(2, -1)).sin()

    def theirs(scales):
        return (q.float() * scales.repeat_interleave(2, 0)[:5]).sin()

    for jacobian in torch.func.jacrev, torch.func.jacfwd:
        torch.testing.assert_close(jacobian(ours)(scales), jacobian(theirs)(scales))
    y = rs.dequantize(*rs.quantize(x.requires_grad_(), E4M3, block=(2, -1)), block=(2, -1))
    with pytest.raises(rs.GradientError, match="rounding has no gradient"):
        y.sum().backward()


def needs_hopper():
    if torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("the layouts of scales are Hopper's")


def assert_is_the_dequantised_product(product, a, of_a, w, of_w):
    a, w = (
        rs.dequantize(*rs.quantize(x, E4M3, block=block), block=block).double()
        for x, block in [(a, of_a), (w, of_w)]
    )
    assert (product.double() - a @ w.T).norm() < 0.005 * (a @ w.T).norm()


@needs_cuda
@pytest.mark.parametrize("block", [(-1, -1), (1, -1)])
def test_scaled_mm_takes_plain_scales(block):
    needs_hopper()
    a, w = numbers("cuda", 260, 784), numbers("cuda", 400, 784)
    (qa, sa), (qw, sw) = rs.quantize(a, E4M3, block=block), rs.quantize(w, E4M3, block=block)
    product = torch._scaled_mm(qa, qw.T, sa, sw.T, out_dtype=torch.bfloat16)
    assert_is_the_dequantised_product(product, a, block, w, block)


@needs_cuda
@pytest.mark.parametrize("depth", [512, 768, 896, 11008])
def test_the_recipe_for_block_scaled_products(depth):
    needs_hopper()
    page = (Path(__file__).parents[2] / "docs/quantize.md").read_text()
    (recipe,) = [code for code in page.split("```") if "ScalingType" in code]
    a, w = numbers("cuda", 260, depth), numbers("cuda", 640, depth)
    w = w * torch.logspace(0, 2, 640, device="cuda")[:, None]  # So that a wrong scale shows.
    names = dict(a=a, w=w, rs=rs, torch=torch)
    exec(recipe.removeprefix("python"), names)
    assert_is_the_dequantised_product(names["product"], a, (1, 128), w, (128, 128))


def test_the_recipe_for_cublas_mx_scales(where):
    rows, columns = 200, 6
    x = numbers(where, rows, columns * 32) * torch.arange(1, rows + 1, device=where)[:, None]
    _, scales = rs.quantize(x, E4M3, block=(1, 32), rule="power_of_two", scale_dtype=E8M0)
    padded = rs.pad(scales.view(torch.uint8), shape=(256, 8))
    blocked = rs.rearrange(padded, "(r a b) (c d) -> (r c b a d)", a=4, b=32, d=4)
    row, column = torch.arange(rows)[:, None], torch.arange(columns)
    tile = row // 128 * 2 + column // 4
    places = tile * 512 + row % 32 * 16 + row % 128 // 32 * 4 + column % 4
    assert torch.equal(blocked[places], scales.view(torch.uint8))
    assert blocked.count_nonzero() == rows * columns

    whole = x[:128, :128].reshape(1, 4, 32, 1, 4 * 32)
    direct = torch.empty(1, 1, 32, 4, 4, dtype=E8M0, device=where)
    rs.quantize(
        whole,
        E4M3,
        block=(1, 1, 1, 1, 32),
        rule="power_of_two",
        scales_out=direct.permute(0, 3, 2, 1, 4),
    )
    assert torch.equal(direct.view(torch.uint8).flatten(), blocked[:512])
