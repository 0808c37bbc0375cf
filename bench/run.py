#!/usr/bin/env python3
"""Runs the manual's tables on one device, writes them as JSON, and compares two runs.

A ratio is a baseline's time over the job's, in the same run. Unless a table says otherwise the
baseline is a plain copy with as much traffic, so 1 is memcpy speed. Every result is checked.
"""

from __future__ import annotations

import argparse
import functools
import json
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import bus
import calls
import cpu_jobs
import everyday_jobs
import files
import frames
import gpu_strided
import narrow
import quantize
import real_sizes
import torch
from results import Result, Settings
from timing import plain_seconds, print_row, seconds
from workloads import StridedCase, read_copy_cases

import restride as rs

HERE = Path(__file__).parent
LARGEST_FALL = 0.02
Table = Callable[[Settings], Iterator[Result]]


def by_command(arguments: list[str], settings: Settings) -> Iterator[Result]:
    command = [settings.command, "bench", *arguments, "--device", settings.device, "--json"]
    ended = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    for case in json.loads(ended.stdout)["cases"]:
        taken = case["seconds"]
        if settings.wants(case["name"]):
            yield Result(case["name"], taken * case["ratio"], {"restride": taken}, case["verified"])


def small_copies(path: Path, settings: Settings) -> Iterator[Result]:
    if not settings.device.startswith("cuda"):
        yield from by_command([str(path)], settings)
        return
    for case in read_copy_cases(path):
        if isinstance(case, StridedCase) and settings.wants(case.name):
            row = gpu_strided.measure(case, ["restride", *settings.peers])
            times = {name: its.get("seconds", 0) for name, its in row["libraries"].items()}
            verified = row["libraries"]["restride"]["verified"]
            yield Result(
                case.name, row["memcpy_seconds"], {k: v for k, v in times.items() if v}, verified
            )


def jobs(
    table: Mapping[str, Callable[[], everyday_jobs.Job]], settings: Settings
) -> Iterator[Result]:
    device = settings.torch_device
    for name, make in table.items():
        if not settings.wants(name):
            continue
        with device:  # Left on, this would slow every call on a tensor.
            job = make()
        times = {"restride": seconds(job.restride, device)}
        for peer in settings.peers:
            times[peer] = seconds(everyday_jobs.as_peer(peer, [job])[0], device)
        yield Result(name, plain_seconds(job.traffic, device), times, job.is_right())


def tables_for(device: str) -> dict[str, Table]:
    tables: dict[str, Table] = {
        "models": functools.partial(small_copies, HERE / "models.tsv"),
        "sizes": functools.partial(small_copies, HERE / "sizes.tsv"),
        "layouts": functools.partial(by_command, []),
        "random": functools.partial(by_command, ["--random", "60", "--seed", "3"]),
        "statistics": functools.partial(by_command, [str(HERE / "statistics.tsv")]),
    }
    if device.startswith("opencl"):  # PyTorch has no such device.
        return tables
    for name, table in (everyday_jobs.TABLES | quantize.TABLES | narrow.TABLES).items():
        tables[name] = functools.partial(jobs, table)
    tables |= {"frames": frames.measure, "files": files.measure, "calls": calls.measure}
    if device.startswith("cuda"):
        return tables | {"real_sizes": real_sizes.measure} | bus.TABLES
    on_cpu = cpu_jobs.TABLES.items()
    return tables | {name: functools.partial(cpu_jobs.measure, table) for name, table in on_cpu}


def run_table(name: str, table: Table, settings: Settings) -> dict[str, Any]:
    torch.manual_seed(0)
    cases = []
    print_row(name, ["restride", *settings.peers])
    for result in table(settings):
        cases.append(vars(result) | {"ratios": result.ratios()})
        cells = [f"{ratio:.3f}" for ratio in result.ratios().values()]
        print_row(f"  {result.name}", cells if result.verified else ["WRONG"])
    libraries = {library: None for case in cases for library in case["ratios"]}
    columns = {key: [c["ratios"][key] for c in cases if key in c["ratios"]] for key in libraries}
    summary: dict[str, Any] = {"cases": cases}
    for label, summarise in ("geomean", statistics.geometric_mean), ("worst", min):
        summary[label] = {library: summarise(ratios) for library, ratios in columns.items()}
        print_row(f"  {label}", [f"{ratio:.3f}" for ratio in summary[label].values()])
    return summary


def compare(before: dict[str, Any], after: dict[str, Any]) -> bool:
    """Prints the means of the cases that both runs have. False if one has fallen too far."""
    holds = True
    print_row("compared", ["before", "after", "change", "fell most"])
    for name in (name for name in after["tables"] if name in before["tables"]):
        old, new = (
            {case["name"]: case["ratios"]["restride"] for case in run["tables"][name]["cases"]}
            for run in (before, after)
        )
        if not (both := [case for case in new if case in old]):
            continue
        was, now = (statistics.geometric_mean(run[case] for case in both) for run in (old, new))
        worst = min(both, key=lambda case: new[case] - old[case])
        fall = f" {worst} {new[worst] - old[worst]:+.2f}"
        print_row(name, [f"{was:.3f}", f"{now:.3f}", f"{now - was:+.3f}", fall])
        holds = holds and was - now <= LARGEST_FALL
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--only", default="", help="tables, between commas; the default is all")
    parser.add_argument("--filter", default="", help="a regular expression for the cases' names")
    parser.add_argument("--peer", choices=["torch", "torch.compile"], action="append", default=[])
    parser.add_argument("--restride", default="restride", help="the command, for its tables")
    parser.add_argument("--json", type=Path, help="where to write the results")
    parser.add_argument("--baseline", type=Path, help="an earlier run's results")
    arguments = parser.parse_args()
    tables = tables_for(arguments.device)
    wanted = arguments.only.split(",") if arguments.only else list(tables)
    if unknown := set(wanted) - set(tables):
        parser.error(f"there is no table {sorted(unknown)}; there are {list(tables)}")
    baseline = arguments.baseline and json.loads(arguments.baseline.read_text())
    settings = Settings(arguments.device, arguments.filter, arguments.peer, arguments.restride)
    versions = {"restride": rs.__version__, "torch": torch.__version__}
    report: dict[str, Any] = {"device": arguments.device, "versions": versions, "tables": {}}
    for name in wanted:
        report["tables"][name] = run_table(name, tables[name], settings)
        if arguments.json:  # So that an interrupted run keeps what it has.
            arguments.json.write_text(json.dumps(report, indent=1) + "\n")
    are_right = all(c["verified"] for table in report["tables"].values() for c in table["cases"])
    holds = not baseline or compare(baseline, report)
    return 0 if are_right and holds else 1


if __name__ == "__main__":
    sys.exit(main())
