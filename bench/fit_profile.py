"""Fits the weights of the GPU planner's cost models to the output of restride_tile_sweep.

    python bench/fit_tile_cost.py sweep.jsonl

Only the random cases are fitted. The others show how well the weights carry over.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, nnls

Floats = NDArray[np.float64]
Record = dict[str, Any]

TUNING = Path(__file__).parent.parent / "src/plan/copy/gpu/tuning.hpp"
# Errors matter most among the fastest tiles, and aligned tiles lie closer together.
ALIGNED_EMPHASIS = 50
SHIFTED_EMPHASIS = 10
# The second stage counts tiles whose estimates are this close as about equally likely choices.
TEMPERATURE = 0.003
LARGE_LOSS_EMPHASIS = 10


@dataclass(frozen=True)
class Model:
    """The planner needs only to rank choices. These say how near the true times estimates stay."""

    name: str
    centring: float  # The share of each case's mean that is taken out.
    squares_weight: float  # Of the errors in the second stage.


TILES = Model("tiles", centring=0.95, squares_weight=0.3)
WALKS = Model("walks", centring=1.0, squares_weight=0.03)  # No plan shows a walk's estimate.


@dataclass
class Case:
    name: str
    terms: Floats  # A row for each timed choice.
    shifts: NDArray[np.bool_]
    ratios: Floats


def term_names(enum: str) -> list[str]:
    body = TUNING.read_text().split(f"enum {enum}")[1].split("{")[1].split("}")[0]
    return re.findall(r"\w+", body)


def read_sweep(path: Path) -> list[tuple[str, list[Record]]]:
    sweep: list[tuple[str, list[Record]]] = []
    for line in path.read_text().splitlines():
        record = json.loads(line)
        if "case" in record:
            sweep.append((record["case"], []))
        else:
            sweep[-1][1].append(record)
    return sweep


def make_case(name: str, records: list[Record], key: str) -> Case:
    return Case(
        name, *(np.array([r[field] for r in records]) for field in (key, "shifts", "ratio"))
    )


def tile_cases(name: str, records: list[Record]) -> Iterator[Case]:
    """Each tile in its planned walk. A row has the aligned terms, and then the shifted ones."""
    if planned := [record for record in records if record["walk"] == 0]:
        case = make_case(name, planned, "terms")
        shifts = case.shifts[:, None]
        case.terms = np.hstack([case.terms * ~shifts, case.terms * shifts])
        yield case


def walk_cases(name: str, records: list[Record]) -> Iterator[Case]:
    by_tile = defaultdict(list)
    for record in records:
        by_tile[tuple(record["tile"]), record["threads"]].append(record)
    return (make_case(name, walks, "walk_terms") for walks in by_tile.values() if len(walks) > 1)


def least_squares_system(cases: list[Case], centring: float) -> Floats:
    """A triangular system whose last column is the right-hand side."""
    blocks = []
    for case in cases:
        emphasis = np.where(case.shifts, SHIFTED_EMPHASIS, ALIGNED_EMPHASIS)
        weight = (case.ratios / case.ratios.max()) ** emphasis * case.ratios**2
        rows = np.column_stack([case.terms, 1 / case.ratios])
        rows -= centring * np.average(rows, axis=0, weights=weight)
        blocks.append(rows * np.sqrt(weight)[:, None])
    return np.asarray(np.linalg.qr(np.vstack(blocks), mode="r"))


def fit(cases: list[Case], model: Model) -> Floats:
    """Fits the times first, and then moves the weights to lose the least by each choice."""
    system = least_squares_system(cases, model.centring)
    matrix, times = system[:, :-1], system[:, -1]
    scale = np.linalg.norm(matrix, axis=0) + 1e-9
    terms = np.vstack([case.terms for case in cases])
    loss = np.concatenate([np.log(case.ratios.max() / case.ratios) for case in cases])
    loss += LARGE_LOSS_EMPHASIS * loss**2
    counts = [len(case.ratios) for case in cases]
    starts, case_of = np.cumsum([0, *counts[:-1]]), np.repeat(np.arange(len(cases)), counts)

    def expected_loss(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled / scale
        merit = -terms @ weights / TEMPERATURE
        chance = np.exp(merit - np.maximum.reduceat(merit, starts)[case_of])
        chance /= np.add.reduceat(chance, starts)[case_of]
        losses = np.add.reduceat(chance * loss, starts)
        errors = matrix @ weights - times
        slope = -(chance * (loss - losses[case_of])) @ terms / TEMPERATURE
        slope += 2 * model.squares_weight * errors @ matrix
        return losses.sum() + model.squares_weight * errors @ errors, slope / scale

    start = nnls(matrix, times, maxiter=10_000)[0] * scale
    best = minimize(expected_loss, start, jac=True, bounds=[(0, None)] * len(start))
    return np.asarray(best.x / scale)


def report(title: str, cases: list[Case], weights: Floats) -> None:
    chosen = np.array([case.ratios[np.argmin(case.terms @ weights)] for case in cases])
    best = np.array([case.ratios.max() for case in cases])
    print(
        f"{title}: geometric mean {np.exp(np.log(chosen).mean()):.3f}, worst {chosen.min():.2f};"
        f" the best timed give {np.exp(np.log(best).mean()):.3f}"
    )


def fit_and_report(cases: list[Case], model: Model) -> Floats:
    fitted = [case for case in cases if case.name.startswith("random")]
    if not fitted:
        sys.exit(f"fit_tile_cost: the sweep has no random cases with {model.name} to compare")
    weights = fit(fitted, model)
    report(f"{model.name}, fitted", fitted, weights)
    if others := [case for case in cases if not case.name.startswith("random")]:
        report(f"{model.name}, others", others, weights)
    return weights


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sweep = read_sweep(Path(sys.argv[1]))

    tiles = [case for timed in sweep for case in tile_cases(*timed)]
    pairs = fit_and_report(tiles, TILES).reshape(2, -1).T
    for name, (aligned, shifted) in zip(term_names("cost_term"), pairs, strict=True):
        print(f"    {{{aligned:.6f}, {shifted:.6f}}},  // {name}")

    walks = [case for timed in sweep for case in walk_cases(*timed)]
    weights = fit_and_report(walks, WALKS)
    for name, weight in zip(term_names("walk_term"), weights, strict=True):
        print(f"    {weight:.6f},  // {name}")


if __name__ == "__main__":
    main()
