import ast
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import restride as rs
from restride import _core


def test_importing_loads_no_array_library_and_no_driver():
    script = """
import sys, restride
assert not {"numpy", "torch", "cupy", "jax", "dask"} & set(sys.modules)
mapped = open("/proc/self/maps").read()
assert "libcuda" not in mapped and "libOpenCL" not in mapped
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_stubs_name_everything_in_the_extension():
    def public(names):
        return {name for name in names if not name.startswith("_")}

    def declared(body):
        return {node.name: node for node in body if hasattr(node, "name")}

    module = ast.parse(Path(rs.__file__).with_name("_core.pyi").read_text()).body
    stubs = declared(module)
    constants = [node.target.id for node in module if isinstance(node, ast.AnnAssign)]
    assert public([*stubs, *constants]) == public(vars(_core))
    for name, node in stubs.items():
        if isinstance(node, ast.ClassDef):
            assert public(declared(node.body)) == public(vars(getattr(_core, name))), name


def test_the_package_and_the_library_have_one_version():
    project = Path(__file__).parents[2] / "pyproject.toml"
    assert f'\nversion = "{rs.__version__}"\n' in project.read_text()


def test_functions_pickle():
    assert pickle.loads(pickle.dumps([rs.copy, rs.stats])) == [rs.copy, rs.stats]


def test_the_cpu_is_the_first_device():
    cpu = rs.devices()[0]
    assert rs.empty(1, device=cpu).device == "cpu" and cpu.memory_bytes > 0


def test_the_probe_reports_verified_results():
    seen = []
    options = {"tests": ["copy"], "widths": [4], "size_bytes": 1 << 22, "iterations": 3}
    report = rs.probe("cpu", progress=lambda *step: seen.append(step), **options)
    assert seen and report.device == "cpu" and report.verdict in str(report)
    assert report.results and all(result["verified"] for result in report.results)
    assert rs.ProbeReport(report.to_json()).results == report.results
    assert "<html" in report.to_html()
    with pytest.raises(ZeroDivisionError):
        rs.probe("cpu", progress=lambda *step: 1 / 0, **options)


def test_the_shared_library_is_named_for_its_minor_version():
    major, minor, _ = rs.__version__.split(".")
    assert f"librestride.so.{major}.{minor}\0".encode() in Path(_core.__file__).read_bytes()


def test_a_device_is_a_frozen_value_and_no_tuple():
    cpu = rs.devices()[0]
    assert (cpu.device, cpu.is_gpu, cpu.has_float64) == ("cpu", False, True)
    assert {cpu} == {pickle.loads(pickle.dumps(cpu))}
    with pytest.raises(AttributeError):
        cpu.name = "other"
    with pytest.raises(TypeError):
        iter(cpu)


def test_a_report_has_every_key_and_pickles_as_its_text():
    whole = json.loads((Path(__file__).parents[2] / "tests/probe/h100.json").read_text())
    del whole["setup_seconds"], whole["plateaus"]
    report = rs.ProbeReport(json.dumps(whole))
    assert (report.setup_seconds, report.plateaus) == (0, [])
    assert {name for name in vars(report) if name[0] != "_"} == set(rs.ProbeReport.__annotations__)
    assert b"_text" not in pickle.dumps(report)
    assert pickle.loads(pickle.dumps(report)).to_json() == report.to_json()
