"""Four bits, packed samples and calibration under PyTorch's tracers, and against torchao."""

import pytest
from support import library, needs_cuda

import restride as rs

torch = library("torch")
library("restride.torch")

E2M1, E4M3, E8M0 = torch.float4_e2m1fn_x2, torch.float8_e4m3fn, torch.float8_e8m0fnu


@pytest.fixture(params=["cpu", pytest.param("cuda:0", marks=needs_cuda)])
def where(request):
    return request.param


def numbers(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def assert_same_bytes(actual, expected):
    for a, b in zip(actual, expected, strict=True):
        assert torch.equal(a.contiguous().view(torch.uint8).cpu(), b.view(torch.uint8).cpu())


def weights():
    """Rows of many sizes, with a block of zeros."""
    x = numbers(67, 224) * torch.logspace(-30, 30, 67, base=2)[:, None]
    x[3, 32:64] = 0
    return x.bfloat16()


@pytest.mark.parametrize(
    ("rule", "mode"), [("ocp", "FLOOR"), ("even", "EVEN"), ("power_of_two", "RCEIL")]
)
def test_mxfp4_has_torchaos_bits(where, rule, mode):
    mx = library("torchao.prototype.mx_formats.mx_tensor")
    x = weights()
    scales, q = mx.to_mx(x, E2M1, 32, mx.ScaleCalculationMode[mode])
    ours = rs.quantize(x.to(where), E2M1, block=(1, 32), rule=rule, scale_dtype=E8M0)
    assert ours[0].dtype == E2M1
    assert_same_bytes(ours, (q, scales))
    back = rs.dequantize(*ours, block=(1, 32), dtype="bfloat16")
    assert_same_bytes([back], [mx.to_dtype(q, scales, E2M1, 32, torch.bfloat16)])


@pytest.mark.parametrize("rule", ["ocp", "even"])
def test_mxfp8_has_torchaos_bits(where, rule):
    mx = library("torchao.prototype.mx_formats.mx_tensor")
    mode = mx.ScaleCalculationMode["FLOOR" if rule == "ocp" else "EVEN"]
    ours = rs.quantize(weights().to(where), E4M3, block=(1, 32), rule=rule, scale_dtype=E8M0)
    assert_same_bytes(ours, mx.to_mx(weights(), E4M3, 32, mode)[::-1])


@pytest.mark.parametrize("has_tensor_scale", [False, True])
def test_nvfp4_has_torchaos_bits(where, has_tensor_scale):
    nvfp4 = library("torchao.prototype.mx_formats.nvfp4_tensor")
    x = weights()[20:38]
    whole = x.abs().max().float() / 2688 if has_tensor_scale else None
    ours = rs.quantize(x.to(where), E2M1, block=(1, 16), scale_dtype=E4M3, tensor_scale=whole)
    assert_same_bytes(ours, nvfp4.nvfp4_quantize(x, 16, whole)[::-1])


def jobs(x, dark):
    whole = x.abs().max() / 2688
    q, scales = rs.quantize(x, "float4_e2m1fn", block=(1, 4), scale_dtype=E4M3, tensor_scale=whole)
    back = rs.dequantize(q, scales, block=(1, 4), stored="float4_e2m1fn", tensor_scale=whole)
    how = dict(block=(8, 1), stored="uint4", pack_axis=0)
    words, steps = rs.quantize(x.T, "int32", zeros=8, **how)
    zeros = (steps > 0.2).to(torch.uint8)
    packed = rs.pack(x, "raw10", scale=100, bias=500)
    return (
        *(q, back, words, rs.dequantize(words, steps, zeros=zeros, **how), packed),
        rs.unpack(packed, "raw10", dtype="float32", mean=dark),
        rs.copy(x, mean=dark, std=3),
        rs.rearrange(x, "a (b c) -> a (c b)", c=2, scale=dark[0]),
        rs.roll(x, 3, bias=dark),
        rs.stack([x, x], scale=dark),
    )


def test_compilers_and_vmap_give_the_eager_results(where):
    class Model(torch.nn.Module):
        def forward(self, x, dark):
            return jobs(x, dark)

    first, other = ([*numbers(2, *shape).to(where)] for shape in ((6, 16), (9, 24)))
    compiled = torch.compile(jobs, fullgraph=True, dynamic=True, backend="aot_eager")
    exported = torch.export.export(Model(), tuple(first)).module()
    for traced, given in (compiled, first), (compiled, other), (exported, first[::-1]):
        assert_same_bytes(traced(*given), jobs(*given))
    x, dark = first
    each = zip(jobs(x, dark), jobs(-3 * x, dark), strict=True)
    batched = torch.vmap(jobs, (0, None))(torch.stack([x, -3 * x]), dark)
    assert_same_bytes(batched, map(torch.stack, each))


def test_gradients_reach_frames_and_scales(where):
    x, flat = numbers(3, 4, 8).to(where).requires_grad_(), numbers(4, 8)
    rs.copy(x, mean=flat.numpy(), std=flat).sum().backward()
    torch.testing.assert_close(x.grad.cpu(), (1 / flat).expand(3, 4, 8))
    with pytest.raises(rs.GradientError, match="std"):
        rs.copy(x, std=flat.clone().requires_grad_())
    q = torch.tensor([[0x21, 0xF3]], dtype=torch.uint8, device=where)
    scales = torch.ones(1, 2, device=where, requires_grad=True)
    rs.dequantize(q, scales, block=(1, 2), stored="int4", zeros=1, tensor_scale=2).sum().backward()
    assert scales.grad.tolist() == [[2, 0]]
