"""Fits the GPU planner's profile for one architecture to the output of restride_sweep.

    python bench/fit_profile.py SWEEP.jsonl... > src/plan/profile/sm_90.hpp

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

TERMS = Path(__file__).parent.parent / "src/plan/profile/profile.hpp"
KERNELS = ("direct", "transposing", "tiled")
# Errors matter most among the fastest tiles, and aligned tiles lie closer together.
ALIGNED_EMPHASIS = 50
SHIFTED_EMPHASIS = 10
LAUNCH_EMPHASIS = 4
LARGE_LOSS_EMPHASIS = 10


@dataclass(frozen=True)
class Model:
    """The planner needs only to rank choices. These say how near the true times estimates stay."""

    name: str
    centring: float  # The share of each case's mean that is taken out.
    squares_weight: float  # Of the errors in the second stage.
    temperature: float = 0.003  # Choices whose estimates are this close are about equally likely.


TILES = Model("tiles", centring=0.95, squares_weight=0.3)
WALKS = Model("walks", centring=1.0, squares_weight=0.03)  # No plan shows a walk's estimate.
LAUNCHES = Model("launches", centring=0.8, squares_weight=0.1, temperature=0.006)


@dataclass
class Case:
    name: str
    terms: Floats  # A row for each timed choice.
    emphasis: Floats
    ratios: Floats


def term_names(enum: str) -> list[str]:
    body = TERMS.read_text().split(f"enum {enum}")[1].split("{")[1].split("}")[0]
    return re.findall(r"\w+", body)[:-1]  # The last is their count.


def read_sweep(path: Path) -> list[tuple[Record, list[Record]]]:
    sweep: list[tuple[Record, list[Record]]] = []
    for line in path.read_text().splitlines():
        record = json.loads(line)
        if "case" in record:
            sweep.append((record, []))
        else:
            sweep[-1][1].append(record)
    return sweep


def column(records: list[Record], key: str) -> Floats:
    return np.array([record[key] for record in records], dtype=np.float64)


def make_case(name: str, records: list[Record], terms: Floats) -> Case:
    emphasis = np.where(column(records, "shifts"), SHIFTED_EMPHASIS, ALIGNED_EMPHASIS)
    return Case(name, terms, emphasis, column(records, "ratio"))


def launch_cases(name: str, records: list[Record]) -> Iterator[Case]:
    """A row has the terms once for each kernel, and all are zero but its own."""
    launches = [record for record in records if "kernel" in record]
    own = np.array([[[record["kernel"] == kernel] for kernel in KERNELS] for record in launches])
    terms = (own * column(launches, "launch_terms")[:, None]).reshape(len(launches), -1)
    yield Case(name, terms, np.full(len(launches), LAUNCH_EMPHASIS), column(launches, "ratio"))


def tile_cases(name: str, records: list[Record]) -> Iterator[Case]:
    """Each tile in its planned walk. A row has the aligned terms, and then the shifted ones."""
    if planned := [record for record in records if record.get("walk") == 0]:
        terms, shifts = column(planned, "terms"), column(planned, "shifts")[:, None]
        yield make_case(name, planned, np.hstack([terms * (1 - shifts), terms * shifts]))


def walk_cases(name: str, records: list[Record]) -> Iterator[Case]:
    by_tile = defaultdict(list)
    for record in records:
        if "tile" in record:
            by_tile[tuple(record["tile"]), record["threads"]].append(record)
    for walks in by_tile.values():
        if len(walks) > 1:
            yield make_case(name, walks, column(walks, "walk_terms"))


def least_squares_system(cases: list[Case], centring: float) -> Floats:
    """A triangular system whose last column is the right-hand side."""
    blocks = []
    for case in cases:
        weight = (case.ratios / case.ratios.max()) ** case.emphasis * case.ratios**2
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
        merit = -terms @ weights / model.temperature
        chance = np.exp(merit - np.maximum.reduceat(merit, starts)[case_of])
        chance /= np.add.reduceat(chance, starts)[case_of]
        losses = np.add.reduceat(chance * loss, starts)
        errors = matrix @ weights - times
        slope = -(chance * (loss - losses[case_of])) @ terms / model.temperature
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
        f" the best timed give {np.exp(np.log(best).mean()):.3f}",
        file=sys.stderr,
    )


def fit_and_report(cases: list[Case], model: Model) -> Floats:
    fitted = [case for case in cases if case.name.startswith("random")]
    if not fitted:
        sys.exit(f"fit_profile: the sweep has no random cases with {model.name} to compare")
    weights = fit(fitted, model)
    report(f"{model.name}, fitted", fitted, weights)
    if others := [case for case in cases if not case.name.startswith("random")]:
        report(f"{model.name}, others", others, weights)
    return weights


def print_weights(enum: str, lists: tuple[str, ...], weights: Floats) -> None:
    for name, own in zip(lists, weights.reshape(len(lists), -1), strict=True):
        print(f"inline constexpr auto {name} = std::to_array<weighted<{enum}>>({{")
        for term, weight in zip(term_names(enum), own, strict=True):
            if round(weight, 6) != 0:
                print(f"    {{{term}, {weight:.6f}}},")
        print("});\n")


def main() -> None:
    sweep = [timed for path in sys.argv[1:] for timed in read_sweep(Path(path))]
    architectures = {case["architecture"] for case, _ in sweep}
    if len(architectures) != 1:
        sys.exit(__doc__)
    architecture = architectures.pop()
    namespace = f"namespace restride::detail::gpu::sm_{architecture}"
    print("#pragma once\n")
    print("// Written by bench/fit_profile.py. bench/fit_profile.sh has the whole command.\n")
    print(f'#include <array>\n\n#include "plan/profile/profile.hpp"\n\n{namespace} {{\n')
    for enum, lists, cases_of, model in (
        ("cost_term", ("aligned_tiles", "shifted_tiles"), tile_cases, TILES),
        ("walk_term", ("walks",), walk_cases, WALKS),
        ("launch_term", KERNELS, launch_cases, LAUNCHES),
    ):
        cases = [case for head, records in sweep for case in cases_of(head["case"], records)]
        print_weights(enum, lists, fit_and_report(cases, model))
    lists_in_order = f"aligned_tiles, shifted_tiles, walks, {', '.join(KERNELS)}"
    print(f"inline constexpr profile fitted{{{architecture}, {lists_in_order}}};\n")
    print(f"}}  // {namespace}")


if __name__ == "__main__":
    main()
