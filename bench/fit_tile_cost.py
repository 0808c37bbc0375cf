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
from scipy.optimize import minimize, nnls

Floats = NDArray[np.float64]

TUNING = Path(__file__).parent.parent / "src/plan/gpu/tuning.hpp"
# The planner needs to rank tiles within a case, so most of each case's mean is taken out. The rest
# keeps the estimates near the true times.
CENTRING = 0.95
# Errors matter most among the fastest tiles, and aligned tiles lie closer together.
ALIGNED_EMPHASIS = 50
SHIFTED_EMPHASIS = 10
# The second stage counts tiles whose estimates are this close as about equally likely choices.
TEMPERATURE = 0.003
SQUARES_WEIGHT = 0.3  # Keeps the estimates near the true times.
LARGE_LOSS_EMPHASIS = 10


@dataclass
class Case:
    name: str
    terms: Floats  # A row for each timed tile: the aligned terms, then the shifted ones.
    shifts: NDArray[np.bool_]
    ratios: Floats


def term_names() -> list[str]:
    body = TUNING.read_text().split("enum cost_term")[1].split("{")[1].split("}")[0]
    return re.findall(r"\w+", body)


def read_cases(path: Path) -> list[Case]:
    timed: list[tuple[str, list[list[float]]]] = []
    for line in path.read_text().splitlines():
        record = json.loads(line)
        if "case" in record:
            timed.append((record["case"], []))
        elif record["order"] == 0:
            timed[-1][1].append([record["ratio"], record["shifts"], *record["terms"]])

    cases = []
    for name, rows in timed:
        if rows:
            table = np.array(rows)
            ratios, shifts, terms = table[:, 0], table[:, 1] != 0, table[:, 2:]
            both = np.hstack([terms * ~shifts[:, None], terms * shifts[:, None]])
            cases.append(Case(name, both, shifts, ratios))
    return cases


def least_squares_system(cases: list[Case]) -> Floats:
    """A triangular system whose last column is the right-hand side."""
    blocks = []
    for case in cases:
        emphasis = np.where(case.shifts, SHIFTED_EMPHASIS, ALIGNED_EMPHASIS)
        weight = (case.ratios / case.ratios.max()) ** emphasis * case.ratios**2
        rows = np.column_stack([case.terms, 1 / case.ratios])
        rows -= CENTRING * np.average(rows, axis=0, weights=weight)
        blocks.append(rows * np.sqrt(weight)[:, None])
    return np.asarray(np.linalg.qr(np.vstack(blocks), mode="r"))


def fit(cases: list[Case]) -> Floats:
    """Fits the times first, and then moves the weights to lose the least by each choice."""
    system = least_squares_system(cases)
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
        slope += 2 * SQUARES_WEIGHT * errors @ matrix
        return losses.sum() + SQUARES_WEIGHT * errors @ errors, slope / scale

    start = nnls(matrix, times, maxiter=10_000)[0] * scale
    best = minimize(expected_loss, start, jac=True, bounds=[(0, None)] * len(start))
    return np.asarray(best.x / scale)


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
    for name, (aligned, shifted) in zip(term_names(), weights.reshape(2, -1).T, strict=True):
        print(f"    {{{aligned:.6f}, {shifted:.6f}}},  // {name}")
    report("fitted", fitted, weights)
    if others := [case for case in cases if not case.name.startswith("random")]:
        report("others", others, weights)


if __name__ == "__main__":
    main()
