"""What earlier releases stored opens, whole."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from support import assert_statistics, counting

import restride as rs

releases = pytest.mark.parametrize(
    "folder", sorted(Path(__file__).parents[2].glob("tests/stored/*/")), ids=lambda path: path.name
)


@releases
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


@releases
def test_probe_reports_keep_every_key(folder):
    pickled = pickle.loads((folder / "probe.pickle").read_bytes())
    for report in rs.ProbeReport((folder / "probe.json").read_text()), pickled:
        assert report.results and holds(vars(report), json.loads(report.to_json()))
        assert report.verdict in str(report) and report.verdict in report.to_html()
