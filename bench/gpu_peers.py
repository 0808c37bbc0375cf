#!/usr/bin/env python3
"""Times restride, PyTorch, torch.compile, CuPy and JAX side by side on tables of copies.

A ratio is the time of the GPU's own plain copy of as many bytes over the library's time, so 1.0 is
memcpy speed. Every result is checked. It needs restride, PyTorch, and the peers that are asked for.
"""

from __future__ import annotations

import argparse
import json
import math
import re
import statistics
import sys
from pathlib import Path
from typing import Any

import gpu_strided
import torch
from gpu_libraries import LIBRARIES, Job, Library, reference
from peers_chart import draw
from timing import SAMPLES, gpu_seconds, host_seconds, print_row, queueing_seconds
from workloads import CopyCase, StridedCase, read_copy_cases

import restride as rs

HOST_CALLS = 16


def median_seconds(job: Job) -> tuple[float, float]:
    """For one launch: on the device, and on the host until the call returns."""
    on_host = queueing_seconds(job.launch, HOST_CALLS)
    if (wait := job.wait) is None:
        return gpu_seconds(job.launch), on_host
    # Its stream is not PyTorch's, so only the host's clock sees it.
    samples = [
        host_seconds(job.launch, HOST_CALLS, lambda: wait(job.launch())) for _ in range(SAMPLES)
    ]
    return statistics.median(samples) * HOST_CALLS / (HOST_CALLS + 1), on_host


def is_right(case: CopyCase, result: torch.Tensor, expected: torch.Tensor) -> bool:
    if (result.shape, result.dtype) != (expected.shape, expected.dtype):
        return False
    if case.affine_axis is None:
        return torch.equal(result.flatten().view(torch.uint8), expected.flatten().view(torch.uint8))
    # The libraries differ in where they round, and in whether they truncate to an integer.
    wide = torch.complex64 if expected.is_complex() else torch.float32
    slack = 1e-3 if expected.is_floating_point() or expected.is_complex() else 1
    return torch.allclose(result.to(wide), expected.to(wide), rtol=1e-2, atol=slack)


def measure(case: CopyCase, libraries: dict[str, Library]) -> dict[str, Any]:
    # Whole numbers that every type holds, so that truncating and rounding agree.
    numbers = torch.randint(0, 128, case.shape, dtype=torch.uint8, device="cuda")
    source = numbers.to(getattr(torch, case.dtype))
    expected = reference(case, source)
    out = torch.empty(expected.shape, dtype=expected.dtype, device="cuda")
    traffic = out.numel() * (source.element_size() + out.element_size())
    plain = [torch.randint(0, 256, (traffic // 2,), dtype=torch.uint8, device="cuda") for _ in "ab"]
    baseline, _ = median_seconds(Job(lambda: plain[0].copy_(plain[1])))

    results: dict[str, Any] = {}
    for name, library in libraries.items():
        out.view(-1).view(torch.uint8).fill_(0xA5)
        torch.cuda.synchronize()
        try:
            job = library(case, source, out)
            first_seconds = queueing_seconds(job.launch)
            result = job.launch()
            verified = is_right(case, torch.from_dlpack(result), expected)
            seconds, on_host = median_seconds(job)
        except Exception as problem:  # A peer that cannot do a case is a finding.
            results[name] = {"verified": False, "error": f"{problem!r:.300}"}
            continue
        results[name] = {
            "verified": verified,
            "ratio": baseline / seconds,
            "seconds": seconds,
            "host_seconds": on_host,
            "first_call_seconds": first_seconds,
        }
    return {"name": case.name, "bytes": traffic, "memcpy_seconds": baseline, "libraries": results}


def small_cases(sizes: str) -> list[CopyCase]:
    """A transpose and an image's deinterlacing, with a source of about each size."""
    cases = []
    for text in sizes.split(","):
        match = re.fullmatch(r"([1-9]\d*)([KM])", text)
        if not match:
            raise ValueError(f"a size is like 64K or 16M, not {text!r}")
        size = int(match[1]) << (10 if match[2] == "K" else 20)
        side, rows = math.isqrt(size // 4), max(1, size // (3 * 256))
        cases += [
            CopyCase(f"t2d_f32_{text}", (side, side), "float32", (), (1, 0), "float32", None),
            CopyCase(f"hwc_chw_u8_{text}", (rows, 256, 3), "uint8", (), (2, 0, 1), "uint8", None),
        ]
    return cases


def cell(result: dict[str, Any], in_microseconds: bool) -> str:
    if not result["verified"]:
        return "failed" if "error" in result else "WRONG"
    if in_microseconds:
        return f"{result['seconds'] * 1e6:.1f} ({result['host_seconds'] * 1e6:.1f})"
    return f"{result['ratio']:.2f}"


def summarise(cases: list[dict[str, Any]], library: str) -> dict[str, Any]:
    results = [case["libraries"][library] for case in cases]
    ratios = [result["ratio"] for result in results if result["verified"]]
    if not ratios:
        return {}
    geomean = statistics.geometric_mean(ratios)
    return {"cases": len(ratios), "geomean": geomean, "worst": min(ratios)}


def parse_arguments() -> tuple[argparse.Namespace, dict[str, list[CopyCase | StridedCase]]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", type=Path, help="by default, bench/layouts.tsv")
    parser.add_argument("--filter", default="", help="a pattern that a case's name must contain")
    parser.add_argument("--peers", default=",".join(LIBRARIES), help="by default %(default)s")
    parser.add_argument("--sizes", help="small copies to time beside PyTorch: 64K,1M,16M")
    parser.add_argument("--json", type=Path, help="where to write the results")
    parser.add_argument("--chart", type=Path, help="where to write an SVG chart")
    arguments = parser.parse_args()
    arguments.peers = list(dict.fromkeys(["restride", *arguments.peers.split(",")]))
    if unknown := set(arguments.peers) - set(LIBRARIES):
        parser.error(f"unknown peers {sorted(unknown)}; there are {list(LIBRARIES)}")
    if not arguments.tables and not arguments.sizes:
        arguments.tables = [Path(__file__).with_name("layouts.tsv")]
    try:
        arguments.sizes = small_cases(arguments.sizes) if arguments.sizes else []
        wanted = re.compile(arguments.filter)
        tables = {
            path.name: [case for case in read_copy_cases(path) if wanted.search(case.name)]
            for path in arguments.tables
        }
    except (OSError, ValueError, re.error) as problem:
        parser.error(str(problem))
    if not any(tables.values()) and not arguments.sizes:
        parser.error("no case matches the filter")
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")
    return arguments, {name: cases for name, cases in tables.items() if cases}


def main() -> int:
    arguments, tables = parse_arguments()
    dense = [case for cases in tables.values() for case in cases if isinstance(case, CopyCase)]
    libraries = {name: LIBRARIES[name](dense) for name in arguments.peers if dense}
    report: dict[str, Any] = {
        "version": 1,
        "device": torch.cuda.get_device_name(),
        "versions": {"restride": rs.__version__, "torch": torch.__version__},
        "small": [],
        "tables": [],
    }

    def record(row: dict[str, Any], rows: list[dict[str, Any]]) -> None:
        rows.append(row)
        is_small = rows is report["small"]
        print_row(row["name"], [cell(result, is_small) for result in row["libraries"].values()])
        if arguments.json:  # So that an interrupted run keeps what it has.
            arguments.json.write_text(json.dumps(report))

    if arguments.sizes:
        pair = {name: LIBRARIES[name]([]) for name in ("restride", "torch")}
        print_row("microseconds (on the host)", list(pair))
        for case in arguments.sizes:
            record(measure(case, pair), report["small"])
    for name, cases in tables.items():
        is_dense = isinstance(cases[0], CopyCase)
        peers = [peer for peer in arguments.peers if is_dense or peer in gpu_strided.COPIERS]
        print_row(name, peers)
        table: dict[str, Any] = {"name": name, "cases": []}
        report["tables"].append(table)
        for case in cases:
            row = measure(case, libraries) if is_dense else gpu_strided.measure(case, peers)
            record(row, table["cases"])
        table["summary"] = {peer: summarise(table["cases"], peer) for peer in peers}
        for key in "geomean", "worst":
            print_row(key, [f"{row[key]:.2f}" if row else "-" for row in table["summary"].values()])

    for name in {"cupy", "jax"} & set(sys.modules):
        report["versions"][name] = sys.modules[name].__version__
    if arguments.json:
        arguments.json.write_text(json.dumps(report, indent=1) + "\n")
    if arguments.chart:
        arguments.chart.write_text(draw(report), encoding="utf-8")
    rows = report["small"] + [case for table in report["tables"] for case in table["cases"]]
    return 0 if all(row["libraries"]["restride"]["verified"] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
