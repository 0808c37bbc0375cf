"""Data, and the casting rules written again in NumPy."""

import importlib
import math
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import restride as rs

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
REALS = ["bool", *INTEGERS, "float16", "bfloat16", "float32", "float64"]
FLOAT8 = ["float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu"]
TYPES = [*REALS, "complex64", "complex128"]

needs_cuda = pytest.mark.skipif(
    "cuda:0" not in map(str, rs.devices()), reason="there is no CUDA device"
)


def skip_without(name):
    if name.partition(".")[0] in os.environ.get("RESTRIDE_TEST_REQUIRE", "").split(","):
        pytest.fail(f"there is no {name}, and RESTRIDE_TEST_REQUIRE names it")
    pytest.skip(f"there is no {name}", allow_module_level=True)


def run_python(program, **settings):
    """Runs a program that changes its process, or may crash it. Returns what it prints."""
    command = [sys.executable, "-c", textwrap.dedent(program)]
    ended = subprocess.run(
        command, env=os.environ | settings, capture_output=True, text=True, timeout=120
    )
    assert ended.returncode == 0, ended.stderr
    return ended.stdout.strip()


def library(name):
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:  # One that is installed but broken fails the test.
        skip_without(name)


def hub_model(name):
    """The folder of a public model, which is downloaded once."""
    wanted = ["*.json", "*.txt", "model.safetensors"]
    try:
        return Path(library("huggingface_hub").snapshot_download(name, allow_patterns=wanted))
    except OSError as problem:
        pytest.skip(f"{name} cannot be downloaded: {problem}")


def numpy_type(name):
    return np.dtype(getattr(ml_dtypes, name) if name in ("bfloat16", *FLOAT8) else name)


def random_bits(shape, dtype, seed=0):
    size = math.prod(shape) * numpy_type(dtype).itemsize
    raw = np.random.default_rng(seed).integers(0, 2 if dtype == "bool" else 256, size, np.uint8)
    return raw.view(numpy_type(dtype)).reshape(shape)


def counting(*shape, dtype="float32"):
    return np.arange(math.prod(shape)).astype(dtype).reshape(shape)


def assert_same_bits(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert actual.tobytes() == expected.tobytes()


def to_integers(values, dtype, rounding):
    """In Python's exact integers."""
    limits = np.iinfo(dtype)
    whole = round if rounding == "nearest" else int

    def convert(x):
        return 0 if x != x else whole(min(max(x, limits.min), limits.max))

    return np.array([convert(x) for x in values.ravel().tolist()], dtype).reshape(values.shape)


def assert_statistics(actual, values, axis=None, ddof=0):
    values = np.asarray(values, np.float64)
    np.testing.assert_array_equal(actual.count, np.ones(values.shape, int).sum(axis), strict=True)
    np.testing.assert_array_equal(actual.min, values.min(axis))
    np.testing.assert_array_equal(actual.max, values.max(axis))
    np.testing.assert_allclose(actual.mean, values.mean(axis), rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(actual.var, values.var(axis, ddof=ddof), rtol=1e-5, atol=1e-9)
    np.testing.assert_allclose(actual.std, values.std(axis, ddof=ddof), rtol=1e-5, atol=1e-9)
