"""What earlier releases stored opens, whole."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from support import assert_same_bits, assert_statistics, counting, library

import restride as rs


def releases_with(name):
    folders = sorted(
        path.parent for path in Path(__file__).parents[2].glob(f"tests/stored/*/{name}")
    )
    assert folders
    return pytest.mark.parametrize("folder", folders, ids=lambda path: path.name)


@releases_with("statistics.pickle")
def test_statistics_keep_their_sums(folder):
    values = counting(8, 3) ** 2
    stored = pickle.loads((folder / "statistics.pickle").read_bytes())
    assert (stored.shape, stored.ddof) == ((3,), 1)
    assert_statistics(stored, values, 0, ddof=1)
    more = stored.merge(rs.stats(-values, 0, ddof=1))
    assert_statistics(more, np.concatenate([values, -values]), 0, ddof=1)


def holds(whole, part):
    """Later releases may add keys."""
    if isinstance(part, dict):
        return all(holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@releases_with("probe.pickle")
def test_probe_reports_keep_every_key(folder):
    pickled = pickle.loads((folder / "probe.pickle").read_bytes())
    for report in rs.ProbeReport((folder / "probe.json").read_text()), pickled:
        assert report.results and holds(vars(report), json.loads(report.to_json()))
        assert report.verdict in str(report) and report.verdict in report.to_html()


@releases_with("plans.pickle")
def test_plans_run(folder):
    x, photo = counting(8, 3), counting(5, 6, 3, dtype="uint8")
    plans = {
        type(plan): plan for plan in pickle.loads((folder / "plans.pickle").read_bytes()).values()
    }
    assert len(plans) == 5
    assert_same_bits(plans[rs.CopyPlan](x.T), (x.T * [[1], [2], [4]]).astype(np.float16))
    mean, highest = np.full((2, 3), np.nan)
    plans[rs.StatsPlan](x, mean=mean, max=highest)
    assert (mean.tolist(), highest.tolist()) == ([10.5, 11.5, 12.5], [21, 22, 23])
    q, scales = plans[rs.QuantizePlan](x)
    assert_same_bits(scales, np.float32([[11], [23]]) / np.float32(127))
    assert_same_bits(q, np.rint(x / scales.repeat(4, 0)).astype(np.int8))
    assert_same_bits(plans[rs.DequantizePlan](q, scales), q * scales.repeat(4, 0))
    planes = plans[rs.ResizePlan](photo)
    how = dict(filter="bicubic", fit="pad", fill=114, layout="chw", scale=0.5)
    assert_same_bits(planes, rs.resize(photo, (4, 4), **how, dtype=planes.dtype))


@releases_with("exported.pt2")
def test_exported_programs_give_their_results(folder):
    torch = library("torch")
    library("restride.torch")
    if torch.__version__ < "2.16":
        pytest.skip("PyTorch does not open what a later release of its own has exported")
    program = torch.export.load(folder / "exported.pt2").module()
    results = program(torch.tensor(counting(8, 3)), torch.tensor(counting(5, 6, 3, dtype="uint8")))
    with np.load(folder / "exported_results.npz") as expected:
        for result, name in zip(results, expected.files, strict=True):
            assert_same_bits(result.numpy(), expected[name])
