"""Four bits through Python. tests/ops/four_bits_test.cpp has the random layouts."""

import pickle

import ml_dtypes
import numpy as np
import pytest
from support import assert_same_bits, random_bits

import restride as rs

X = np.random.default_rng(0).standard_normal((37, 96)).astype("f4")


def nibbles(words, axis=-1):
    words = np.ascontiguousarray(np.moveaxis(words, axis, -1)).view("u1")
    return np.moveaxis(np.stack([words & 15, words >> 4], -1).reshape(len(words), -1), -1, axis)


@pytest.mark.parametrize("name", ["float4_e2m1fn", ml_dtypes.float4_e2m1fn])
def test_floats_are_those_of_ml_dtypes(device, name):
    q, scales = rs.quantize(rs.array(X, device=device), name, block=(1, 32))
    spread = scales.numpy().repeat(32, 1)
    assert_same_bits(scales.numpy(), abs(X).reshape(37, 3, 32).max(-1) / 6)
    expected = (X / spread).astype(ml_dtypes.float4_e2m1fn)
    assert_same_bits(nibbles(q.numpy()), expected.view("u1"))
    back = rs.dequantize(q, scales, block=(1, 32), stored=name)
    assert_same_bits(back.numpy(), expected.astype("f4") * spread)


def test_words_along_the_first_axis_with_zeros(device):
    words, zeros = random_bits((6, 37), "int32"), random_bits((3, 37), "uint8") % 16
    scales = (1 + abs(X.T[:3])).astype("f2")
    how = dict(block=(16, 1), stored="uint4", zeros=zeros, pack_axis=0)
    y = rs.view(rs.dequantize(words, scales, **how, device=device))
    expected = (nibbles(words, 0) - zeros.repeat(16, 0).astype("f4")) * scales.repeat(16, 0)
    assert_same_bits(y.numpy(), expected)
    assert_same_bits(rs.view(rs.quantize(y, "int32", scales=scales, **how)[0]).numpy(), words)


def test_plans_read_their_tensor_scale_at_each_run(device):
    x, whole = rs.array(X, device=device), rs.array(np.float32([0.01]), device=device)
    how = dict(block=(1, 16), stored="float4_e2m1fn")
    q, scales = rs.quantize(x, "uint8", scale_dtype="float8_e4m3fn", tensor_scale=0.03, **how)
    plan = rs.QuantizePlan(x, scales, q, tensor_scale=whole, **how)
    rs.fill(whole, np.float32(0.03))
    assert_same_bits(plan(x, None, rs.empty(q.shape, "uint8", device))[0].numpy(), q.numpy())
    back = pickle.loads(pickle.dumps(rs.DequantizePlan(q, scales, x, tensor_scale=0.03, **how)))
    for given in None, 5:
        expected = rs.dequantize(q, scales, tensor_scale=given or 0.03, **how)
        assert_same_bits(back(q, scales, tensor_scale=given).numpy(), expected.numpy())


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        (dict(source=X[:, :95]), ValueError, "no whole number of words"),
        (dict(block=(1, 3)), ValueError, "splits words"),
        (dict(zeros=np.zeros((37, 2))), ValueError, r"zeros have shape \(37, 2\)"),
        (dict(zeros=[1, 2]), TypeError, "not a list"),
        (dict(scales=np.ones((37, 4), "f4")), ValueError, "scales have shape"),
        (dict(tensor_scale=np.ones(2)), ValueError, "one element"),
        (dict(tensor_scale=0), ValueError, "positive"),
        (dict(rule="ocp"), ValueError, "not for integers"),
        (dict(stored="uint4"), TypeError, "stored is uint4, but the type is int4"),
        (dict(stored="int3"), ValueError, "stored must be"),
        (dict(dtype="float4_e2m1fn", zeros=1), ValueError, "zeros need"),
        (dict(pack_axis=2), IndexError, "pack_axis"),
    ],
)
def test_refusals_write_nothing(keywords, error, words):
    out = np.full((37, 48), 7, "u1")
    with pytest.raises(error, match=words):
        rs.quantize(**dict(source=X, dtype="int4", block=(1, 32), out=out) | keywords)
    assert (out == 7).all()


def test_an_array_with_one_element_in_each_byte_is_not_taken_for_pairs():
    with pytest.raises(TypeError, match="words of an integer type"):
        rs.dequantize(X.astype(ml_dtypes.int4), X[:, :1], block=(1, -1), stored="int4")


@pytest.mark.parametrize("digits", [5, 6, 7, 8])
@pytest.mark.parametrize("step", [2.0**-131, 2.0**-133, 2.0**-7])
def test_products_round_to_bfloat16_whatever_digits_the_scales_have(device, digits, step):
    scales = np.float32(np.arange(1, 2**digits) * step).reshape(-1, 1)
    words = random_bits((len(scales), 203), "uint8")
    how = dict(block=(1, -1), stored="float4_e2m1fn", dtype="bfloat16")
    y = rs.dequantize(rs.array(words, device=device), rs.array(scales, device=device), **how)
    products = nibbles(words).view(ml_dtypes.float4_e2m1fn).astype("f4") * scales
    assert_same_bits(y.numpy(), products.astype(ml_dtypes.bfloat16))
