"""Fits the weights of the GPU planner's cost model to the output of restride_tile_sweep.

    python bench/fit_tile_cost.py sweep.jsonl

Only the random cases are fitted. The others show how well the weights carry over.
"""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

Floats = NDArray[np.float64]

TUNING = Path(__file__).parent.parent / "src/plan/gpu/tuning.hpp"
# The planner needs to rank tiles within a case, so most of each case's mean is taken out. The rest
# keeps the estimates near the true times.
CENTRING = 0.9
# Errors matter most among the fastest tiles.
EMPHASIS = 8


@dataclass
class Case:
    name: str
    terms: Floats  # A row for each timed tile.
    ratios: Floats


def read_cases(path: Path) -> list[Case]:
    timed: dict[str, list[list[float]]] = {}
    rows: list[list[float]] = []
    for line in path.read_text().splitlines():
        record = json.loads(line)
        if "case" in record:
            rows = timed[f"{record['case']}#{len(timed)}"] = []
        elif record["order"] == 0:
            rows.append([record["ratio"], *record["terms"]])
    tables = {name: np.array(rows) for name, rows in timed.items() if rows}
    return [Case(name, table[:, 1:], table[:, 0]) for name, table in tables.items()]


def fit(cases: list[Case]) -> Floats:
    blocks = []
    for case in cases:
        weight = (case.ratios / case.ratios.max()) ** EMPHASIS * case.ratios**2
        rows = np.column_stack([case.terms, 1 / case.ratios])
        rows -= CENTRING * np.average(rows, axis=0, weights=weight)
        blocks.append(rows * np.sqrt(weight)[:, None])
    reduced = np.linalg.qr(np.vstack(blocks), mode="r")
    return np.asarray(nnls(reduced[:, :-1], reduced[:, -1])[0])


def report(title: str, cases: list[Case], weights: Floats) -> None:
    chosen = np.array([case.ratios[np.argmin(case.terms @ weights)] for case in cases])
    best = np.array([case.ratios.max() for case in cases])
    print(
        f"{title}: geometric mean {np.exp(np.log(chosen).mean()):.3f}, worst {chosen.min():.2f};"
        f" the best tiles timed give {np.exp(np.log(best).mean()):.3f}"
    )


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    cases = read_cases(Path(sys.argv[1]))
    fitted = [case for case in cases if case.name.startswith("random")]
    if not fitted:
        sys.exit("fit_tile_cost: the sweep has no random cases")
    weights = fit(fitted)
    names = re.findall(
        r"\w+", TUNING.read_text().split("enum cost_term")[1].split("{")[1].split("}")[0]
    )
    for name, weight in zip(names, weights, strict=True):
        print(f"    {weight:.5f},  // {name}")
    report("fitted", fitted, weights)
    if others := [case for case in cases if not case.name.startswith("random")]:
        report("others", others, weights)


if __name__ == "__main__":
    main()
