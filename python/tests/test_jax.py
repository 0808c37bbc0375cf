import numpy as np
import pytest
from support import assert_same_bits, assert_statistics, counting, library, random_bits, run_python

import restride as rs

jax = library("jax")


@pytest.fixture(params=["cpu", "gpu"])
def where(request):
    try:
        return jax.devices(request.param)[0]
    except RuntimeError:
        pytest.skip(f"JAX has no {request.param}")


@pytest.mark.parametrize("dtype", ["bool", "uint8", "bfloat16", "float32", "complex64"])
def test_a_jax_array_in_gives_one_out(where, dtype):
    values = random_bits((30, 50), dtype)
    source = jax.device_put(values, where)
    result, other = rs.copy(rs.view(source)[::-1].T), rs.copy(rs.view(source).T)
    assert isinstance(result, jax.Array) and result.devices() == {where}
    assert_same_bits(np.asarray(result), values[::-1].T)
    assert_same_bits(np.asarray(other), values.T)


def test_work_follows_a_long_computation_and_precedes_the_next(where):
    steps = 20_000 if where.platform == "gpu" else 10
    slow = jax.jit(lambda x: jax.lax.fori_loop(0, steps, lambda _, y: y + 1, x))
    values = counting(300, 500)
    for _ in range(2):  # The first time, compiling hides any race.
        result = rs.copy(rs.view(slow(jax.device_put(values, where))).T) + 1
        assert_same_bits(np.asarray(result), values.T + steps + 1)
    assert_statistics(rs.stats(slow(jax.device_put(values, where))), values + steps)


def test_what_jax_cannot_do_is_refused(where):
    source = jax.device_put(counting(3), where)
    with pytest.raises(ValueError, match="read-only"):
        rs.copy(np.zeros(3), source)
    with pytest.raises(TypeError, match="jax_enable_x64"):
        rs.copy(source, dtype="float64")
    with pytest.raises(TypeError, match=r"jax\.jit"):
        jax.jit(lambda x: rs.copy(x))(source)


def test_a_source_and_a_result_can_be_donated_at_once(where):
    step = jax.jit(lambda x: x + 1, donate_argnums=0)
    values = counting(300, 500)
    source = jax.device_put(values, where) + 0
    for count in range(20):
        statistics, result = rs.stats(source), rs.copy(source)
        source, result = step(source), step(result)
        assert statistics.min == count
        assert_same_bits(np.asarray(result), values + count + 1)


def test_a_result_is_on_its_sources_cpu():
    program = """
        import jax, restride as rs
        source = jax.device_put(jax.numpy.arange(6.0), jax.devices()[1])
        result = rs.copy(rs.view(source)[::-1])
        print(result.device.id, result[0])
    """
    flags = "--xla_force_host_platform_device_count=2"
    assert run_python(program, JAX_PLATFORMS="cpu", XLA_FLAGS=flags) == "1 5.0"
