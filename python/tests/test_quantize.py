"""Block scales, against the rules written again in NumPy."""

import math
import pickle

import numpy as np
import pytest
from support import assert_same_bits, numpy_type

import restride as rs

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

HIGHEST = {"float8_e4m3fn": 448, "float8_e5m2": 57344, "int8": 127}
WIDE = ["bfloat16", "float16", "float32", "float64"]
TINY = np.float32(2.0**-126)


def extents_of(shape, block):
    return [n if b == -1 else b for n, b in zip(shape, block, strict=True)]


def spread(scales, shape, block):
    owners = [np.arange(n) // b for n, b in zip(shape, extents_of(shape, block), strict=True)]
    return scales.astype(np.float32)[np.ix_(*owners)]


def expected_scales(x, name, block, rule):
    most = np.abs(x.astype(np.float32))
    for axis, extent in enumerate(extents_of(x.shape, block)):
        most = np.maximum.reduceat(most, np.arange(0, x.shape[axis], extent), axis)
    scales = np.maximum(most / np.float32(HIGHEST[name]), TINY)
    if rule == "power_of_two":
        scales = np.exp2(np.ceil(np.log2(scales.astype(np.float64)))).astype(np.float32)
    return np.where(np.isfinite(most), scales, np.float32("nan"))


def expected_narrow(x, name, scales, block):
    each = spread(scales, x.shape, block)
    quotients = np.where(np.isnan(each), 0, x.astype(np.float32) / each)
    quotients = np.where((each == 0) & (x.astype(np.float32) == 0), x.astype(np.float32), quotients)
    quotients = np.clip(quotients, -HIGHEST[name], HIGHEST[name])
    if name == "int8":
        quotients = np.nan_to_num(np.rint(quotients))
    return quotients.astype(numpy_type(name))


def expected_wide(q, scales, block, name):
    each, values = spread(scales, q.shape, block), q.astype(np.float32)
    highest = {"float16": 65504, "bfloat16": float.fromhex("0x1.fep127")}.get(
        name, np.finfo("f4").max
    )
    products = values * each
    limited = np.where(
        np.isfinite(values) & np.isfinite(each), products.clip(-highest, highest), products
    )
    return limited.astype(numpy_type(name))


def assert_same(actual, expected):
    actual, is_nan = rs.array(actual).numpy(), expected != expected
    np.testing.assert_array_equal(actual != actual, is_nan)
    assert_same_bits(actual[~is_nan], expected[~is_nan])


def place(rng, values, device):
    """A view with random strides, in a larger array."""
    order = rng.permutation(values.ndim) if rng.random() < 0.5 else np.arange(values.ndim)
    margins = rng.integers(0, 3, values.ndim) * (rng.random() < 0.4)
    steps = [int(rng.choice([1, -1, 2], p=[0.8, 0.1, 0.1])) for _ in order]
    shape = [values.shape[i] * abs(steps[i]) + int(margins[i]) for i in order]
    whole = rs.array(np.full(shape, 4, values.dtype), device=device).transpose(*np.argsort(order))
    view = whole[tuple(slice(m, None) for m in margins)][tuple(slice(None, None, s) for s in steps)]
    rs.copy(values, view)
    return view


def awkward_numbers(rng, shape, name):
    exponent = rng.choice([0, 0, 0, -20, 12, -70, 70, -135, 125])
    values = rng.standard_normal(shape) * 2.0**exponent
    values[rng.random(shape) < 0.05] = rng.choice([0.0, -0.0])
    values[: rng.integers(0, 2) * shape[0] // 2] = 0
    for special in rng.choice([np.nan, np.inf, -np.inf], rng.integers(0, 3)):
        values.flat[rng.integers(values.size)] = special
    return values.astype(numpy_type(name))


@pytest.mark.parametrize("seed", range(4))
def test_random_blocks_and_strides(device, seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        rank = rng.integers(1, 5)
        shape = [int(n) for n in rng.choice([1, 2, 3, 7, 16, 33, 64, 130, 256, 1000], rank)]
        while math.prod(shape) > 150_000:
            shape[rng.integers(rank)] = 3
        block = [int(b) for b in rng.choice([1, 1, 1, -1, 2, 5, 16, 32, 128], rank)]
        wide, narrow = rng.choice(WIDE).item(), rng.choice(list(HIGHEST)).item()
        rule = rng.choice(["absmax", "power_of_two"]).item()
        scale_type = "float8_e8m0fnu" if rule != "absmax" and rng.random() < 0.5 else "float32"
        x = awkward_numbers(rng, shape, wide)
        scales = expected_scales(x, narrow, block, rule).astype(numpy_type(scale_type))
        q = expected_narrow(x, narrow, scales, block)
        source, out = place(rng, x, device), place(rng, np.ones_like(q), device)
        found = place(rng, np.ones_like(scales), device)
        rs.quantize(source, block=block, rule=rule, out=out, scales_out=found)
        assert_same(found, scales)
        assert_same(out, q)

        given = awkward_numbers(rng, scales.shape, rng.choice(WIDE[:3]).item())
        given = np.abs(given) if rng.random() < 0.8 else given
        rs.quantize(source, block=block, scales=place(rng, given, device), out=out)
        assert_same(out, expected_narrow(x, narrow, given, block))

        q = rng.integers(0, 256, shape, np.uint8).view(q.dtype)
        for by in scales, given:
            rs.dequantize(place(rng, q, device), place(rng, by, device), block=block, out=source)
            assert_same(source, expected_wide(q, by, block, wide))


@pytest.mark.parametrize("name", HIGHEST)
def test_quotients_beside_a_tie_are_correctly_rounded(device, name):
    """A product with the reciprocal gets about a tenth of these wrong."""
    rng = np.random.default_rng(0)
    levels = np.arange(127, dtype=np.uint8).view(numpy_type(name)).astype(np.float32)[:120]
    scales = np.exp2(rng.uniform(-62, 62, (2000, 1))).astype(np.float32)
    near = ((levels[1:] + levels[:-1]) / 2 * scales).view(np.int32)
    x = np.concatenate([near - 1, near, near + 1], 1).view(np.float32)
    given = rs.array(scales, device=device)
    q, _ = rs.quantize(rs.array(x, device=device), name, block=(1, -1), scales=given)
    assert_same(q, expected_narrow(x, name, scales, (1, -1)))


def test_defaults_and_a_transposed_way_back():
    x = np.random.default_rng(0).standard_normal((200, 300), np.float32)
    q, scales = rs.quantize(x, "float8_e4m3fn", block=(128, 128))
    assert (q.dtype.name, scales.dtype.name, scales.shape) == ("float8_e4m3fn", "float32", (2, 3))
    y = rs.dequantize(q.T, scales.T, block=(128, 128))
    assert y.dtype == np.float32 and y.flags.c_contiguous
    np.testing.assert_allclose(y, x.T, rtol=1 / 16, atol=1e-4)
    q, scales = rs.quantize(x[:0], "int8", block=(-1, 7))
    assert (q.shape, scales.shape) == ((0, 300), (0, 43))
    assert [a.item() for a in rs.quantize(np.array(-254.0), "int8", block=())] == [-127, 2]


def test_plans_run_on_new_arrays_and_pickle(device):
    x, other = np.random.default_rng(0).standard_normal((2, 40, 64), np.float32)
    first, second = (rs.array(each, device=device) for each in (x, other))
    q, scales = rs.quantize(first, "int8", block=(1, 32))
    plans = (
        rs.QuantizePlan(first, scales, q, block=(1, 32)),
        rs.QuantizePlan(first, scales, q, block=(1, 32), rule="given"),
        rs.DequantizePlan(q, scales, first, block=(1, 32)),
    )
    computing, given, back = pickle.loads(pickle.dumps(plans))
    q, scales = computing(second)
    assert_same(scales, expected_scales(other, "int8", (1, 32), "absmax"))
    assert_same(given(first, scales)[0], expected_narrow(x, "int8", scales.numpy(), (1, 32)))
    assert_same(back(q, scales), expected_wide(q.numpy(), scales.numpy(), (1, 32), "float32"))
    assert "one pass" in computing.describe() and computing.device == device
    with pytest.raises(ValueError, match="the plan is for"):
        computing(second[:8])


def test_refusals_name_their_cause_and_write_nothing():
    x, out, scales = np.ones((4, 8), "f4"), np.zeros((4, 8), "i1"), np.zeros((4, 2), "f4")
    for error, cause, changes in [
        (ValueError, "an extent for each axis", {"block": (4,)}),
        (ValueError, "must be positive", {"block": (0, 4)}),
        (ValueError, r"needs \(4, 1\)", {"block": (1, 8)}),
        (ValueError, "rule", {"rule": "mean"}),
        (TypeError, "scales must be", {"scales_out": scales.view("i4")}),
        (TypeError, "power_of_two", {"scales_out": None, "scale_dtype": "float8_e8m0fnu"}),
        (TypeError, "scale_dtype is", {"scale_dtype": "float16"}),
        (TypeError, "not uint8", {"out": out.view("u1")}),
        (TypeError, "name the result's type", {"out": None}),
        (ValueError, "overlaps", {"out": x.view("i1")[:, :8]}),
        (ValueError, "overlaps", {"scales_out": x[:, :2]}),
        (ValueError, "overlaps", {"scales_out": out.view("f4")}),
        (ValueError, "nothing to write", {"scales": scales}),
    ]:
        with pytest.raises(error, match=cause):
            rs.quantize(x, **{"block": (1, 4), "out": out, "scales_out": scales} | changes)
    with pytest.raises(TypeError, match="not float32"):
        rs.dequantize(x, scales, block=(1, 4))
    assert x.all() and not out.any() and not scales.any()


def test_a_plan_refuses_scales_on_another_device(device):
    if device == "cpu":
        pytest.skip("it needs a second device")
    with pytest.raises(rs.DeviceError, match="scales is on cpu"):
        narrow, wide = rs.zeros(4, "int8", device), rs.zeros(4, "float32", device)
        rs.DequantizePlan(narrow, np.ones(1, "f4"), wide, block=-1)
