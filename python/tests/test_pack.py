"""Packed samples, against each format's bytes as its own description gives them."""

import pickle

import numpy as np
import pytest
from support import assert_same_bits, random_bits

import restride as rs


def twelve(b):
    return [b[0] | (b[1] & 15) << 8, b[1] >> 4 | b[2] << 4]


def signed(values, bits):
    return [(x ^ 1 << bits - 1) - (1 << bits - 1) for x in values]


# The bytes of a group, the samples' type, and the samples.
FORMATS = dict(
    int24=(3, "int32", lambda b: signed([b[0] | b[1] << 8 | b[2] << 16], 24)),
    int24_be=(3, "int32", lambda b: signed([b[2] | b[1] << 8 | b[0] << 16], 24)),
    mono10p=(5, "uint16", lambda b: [(b[i] | b[i + 1] << 8) >> 2 * i & 1023 for i in range(4)]),
    mono12p=(3, "uint16", twelve),
    mono12packed=(3, "uint16", lambda b: [b[0] << 4 | b[1] & 15, b[2] << 4 | b[1] >> 4]),
    raw10=(5, "uint16", lambda b: [b[i] << 2 | b[4] >> 2 * i & 3 for i in range(4)]),
    raw12=(3, "uint16", lambda b: [b[0] << 4 | b[2] & 15, b[1] << 4 | b[2] >> 4]),
    int12=(3, "int16", lambda b: signed(twelve(b), 12)),
    bits=(1, "uint8", lambda b: np.unpackbits(b.astype("u1"), 0)),
    bits_little=(1, "uint8", lambda b: np.unpackbits(b.astype("u1"), 0, bitorder="little")),
)


def samples_of(packed, name):
    group, dtype, rule = FORMATS[name]
    groups = np.moveaxis(packed.reshape(*packed.shape[:-1], -1, group).astype(int), -1, 0)
    return np.stack(list(rule(groups)), -1).reshape(*packed.shape[:-1], -1).astype(dtype)


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_goes_there_and_back(device, name):
    packed = random_bits((7, 15 * 37 + 4), "uint8")[::-1, 4:]
    samples = rs.unpack(packed, name, device=device)
    assert_same_bits(rs.view(samples).numpy(), samples_of(packed, name))
    assert_same_bits(rs.pack(samples, name, out=np.full(packed.shape, 9, "u1")), packed)


def test_channels_are_split_and_scaled_in_one_pass(device):
    packed = random_bits((1001, 9), "uint8")
    planes = rs.empty((3, 1001), "float32", device)
    rs.unpack(packed, "int24", out=planes.T, scale=[1, 2**-23, -4], channel_axis=1)
    assert_same_bits(planes.numpy(), (samples_of(packed, "int24") * [1, 2**-23, -4]).T.astype("f4"))


def test_a_dark_frame_is_taken_off_on_the_way():
    packed, dark = random_bits((3, 5, 21), "uint8"), random_bits((5, 14), "uint8")
    frames = rs.unpack(packed, "raw12", dtype="int32", mean=dark)
    assert_same_bits(frames, samples_of(packed, "raw12").astype("i4") - dark)


def test_packing_rounds_and_saturates(device):
    numbers = rs.array(np.array([-3, 0.5, 1.5, 4095.6, np.nan, 1e30], "f4"), device=device)
    assert rs.unpack(rs.pack(numbers, "mono12p"), "mono12p").tolist() == [0, 0, 2, 4095, 0, 4095]


def test_files_and_plans(device, tmp_path):
    packed = random_bits((11, 30), "uint8")
    (tmp_path / "take.raw").write_bytes(b"head" + packed.tobytes())
    stored = rs.open(tmp_path / "take.raw", shape=(-1, 30), dtype="uint8", offset=4)
    samples = rs.view(rs.unpack(stored, "raw10", dtype="float32", scale=0.5, device=device))
    assert_same_bits(samples.numpy(), samples_of(packed, "raw10") / np.float32(2))
    packer = pickle.loads(pickle.dumps(rs.PackPlan(samples, "raw10", scale=2)))
    again = packer(samples)
    assert_same_bits(again.numpy(), packed)
    unpacker = pickle.loads(pickle.dumps(rs.UnpackPlan(again, "raw10")))
    assert (unpacker.device, "raw10" in unpacker.describe()) == (device, True)
    assert_same_bits(unpacker(again).numpy(), samples_of(packed, "raw10"))


BYTES = np.zeros((2, 6), "u1")


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda out: rs.unpack(BYTES[:, :5], "int24", out=out), ValueError, "no whole number"),
        (lambda out: rs.unpack(BYTES, "mono12p", out=out), ValueError, r"makes shape \(2, 4\)"),
        (lambda out: rs.unpack(BYTES, "int20", out=out), ValueError, "format 'int20'.*raw10"),
        (lambda out: rs.unpack(BYTES.view("i1"), "int24", out=out), TypeError, "must be uint8"),
        (lambda out: rs.unpack(BYTES, "int24", scale=2), TypeError, "Name the result's type"),
        (lambda out: rs.pack(BYTES, "raw10", out=out), ValueError, "groups of 4 samples"),
        (lambda out: rs.pack(out, "bits", dtype="int8"), ValueError, "groups of 8"),
    ],
)
def test_refusals_write_nothing(call, error, words):
    out = np.full((2, 2), 7, "u1")
    with pytest.raises(error, match=words):
        call(out)
    assert (out == 7).all()
