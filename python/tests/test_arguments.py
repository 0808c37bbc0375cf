"""An argument means one thing, or is refused by name."""

import ml_dtypes
import numpy as np
import pytest
from support import assert_same_bits, counting, library

import restride as rs


@pytest.mark.parametrize("name", ["scale", "bias", "stream", "dtype", "mean", "out"])
def test_a_keyword_cannot_also_be_an_axis(name):
    with pytest.raises(ValueError, match=name):
        rs.rearrange(np.arange(4.0), f"(w {name}) -> {name} w", w=2, **{name: 2})


INTEGER_CALLS = {
    "copy": lambda x, **how: rs.copy(x, **how),
    "resize": lambda x, **how: rs.resize(x, (1, 1), **how),
    "roll": lambda x, **how: rs.roll(x, 1, 0, **how),
    "stack": lambda x, **how: rs.stack([x], **how)[0],
    "gather": lambda x, **how: rs.gather(x, [0], **how),
    "pad": lambda x, **how: rs.pad(x, shape=(1, 1, 3), **how),
}


@pytest.mark.parametrize("name", INTEGER_CALLS)
@pytest.mark.parametrize(("how", "expected"), [(dict(mean=104), -4), (dict(scale=3), 300)])
def test_arithmetic_on_integers_needs_a_type(name, how, expected):
    x = np.full((1, 1, 3), 100, "u1")
    with pytest.raises(TypeError, match="dtype"):
        INTEGER_CALLS[name](x, **how)
    assert INTEGER_CALLS[name](x, **how, dtype="float32").tolist() == [[[expected] * 3]]


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("uint8", -1), ("uint8", 256), ("int32", np.nan), ("int16", 0.5), ("float16", 1e6)],
)
def test_a_value_that_the_type_cannot_hold_is_refused(dtype, value):
    out = np.full(5, 7, dtype)
    with pytest.raises(ValueError, match=dtype):
        rs.pad(np.ones(3, dtype), out=out, value=value)
    with pytest.raises(ValueError, match=dtype):
        rs.fill(out, value)
    assert (out == 7).all()


def test_zeros_over_a_scale_of_zero_are_zeros(device):
    x, scales = (rs.array(np.zeros(shape, "f4"), device=device) for shape in [(1, 2), (1, 1)])
    q, _ = rs.quantize(x, "float8_e4m3fn", block=(1, 2), scales=scales)
    assert rs.copy(q, np.ones((1, 2), "f4")).tolist() == [[0, 0]]


@pytest.mark.parametrize(
    "mode",
    ["1", "L", "LA", "La", "P", "PA", "RGB", "RGBA", "RGBa", "RGBX", "CMYK", "YCbCr", "HSV", "LAB"],
)
@pytest.mark.parametrize("name", ["nearest", "bilinear", "bicubic"])
def test_a_pillow_image_gives_pillows_result_or_is_refused(mode, name):
    pillow = library("PIL.Image")
    image = pillow.frombytes(mode, (13, 11), np.random.default_rng(0).bytes(13 * 11 * 4))
    expected = np.asarray(image.resize((5, 7), pillow.Resampling[name.upper()]))
    if mode == "1" or (name != "nearest" and mode in ("LA", "P", "PA", "RGBA", "LAB")):
        with pytest.raises(TypeError, match=r"convert|bool"):
            rs.resize(image, (7, 5), filter=name)
    else:
        assert_same_bits(np.asarray(rs.resize(image, (7, 5), filter=name)), expected)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_mirrored_frame_of_odd_size_is_refused(axis):
    y, uv = counting(5, 5, dtype="uint8"), counting(3, 3, 2, dtype="uint8")
    with pytest.raises(ValueError, match="mirror"):
        rs.resize(rs.yuv(np.flip(y, axis), np.flip(uv, axis), matrix="bt601", range="full"), (5, 5))


def test_a_refusal_comes_before_any_copy(tmp_path):
    import tracemalloc

    mapped = np.memmap(tmp_path / "big", ">u2", "w+", shape=20_000_000)
    with library("h5py").File(tmp_path / "big.h5", "w") as file:
        stored = file.create_dataset("x", (20_000_000,), "u2")
        zeros = np.broadcast_to(np.uint16(0), 20_000_000)
        tracemalloc.start()
        with pytest.raises(TypeError, match="byte order"):
            rs.view(mapped)
        with pytest.raises(TypeError):
            rs.roll(zeros, 1, out=stored)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 1 << 20


def test_no_boxes_give_no_crops(device):
    boxes = np.clip(rs.placement((30, 40), (16, 16), fit="pad").to_source([]), 0, [40, 30, 40, 30])
    assert boxes.shape == (0, 4)
    photo = rs.array(counting(30, 40, 3, dtype="uint8"), device=device)
    assert rs.resize(photo, (8, 8), boxes=boxes).shape == (0, 8, 8, 3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: rs.quantize(x, ml_dtypes.float8_e4m3fnuz, block=(1, 2)), "float8_e4m3fn"),
        (lambda x: rs.copy(x, scale=np.ones((2, 2, 2))), "axis|broadcast"),
        (lambda x: rs.pad(x, 1), "shape="),
        (lambda x: rs.rearrange(x, "(a b c) d -> a b c d", a=2**40, b=2**40), "product|multiply"),
    ],
)
def test_messages_name_the_cause(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause) as refusal:
        call(np.ones((2, 2), "f4"))
    assert not any(odd in str(refusal.value) for odd in ("opaque1", "a int", "not list"))
