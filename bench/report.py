#!/usr/bin/env python3
"""Prints one run of `make bench` into the manual, between the marks for its machine."""

from __future__ import annotations

import argparse
import json
import re
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parents[1] / "docs/performance.md"
# These are beside another library's call, and not a plain copy.
BESIDE_A_PEER = "cpu_jobs", "processors"
FILE_JOBS = "load", "one_rank", "save"
LISTED_IN_FULL = "statistics", "four_bits", "instruments", "files", *BESIDE_A_PEER
LISTED_FOR_A_GPU = (
    "bus",
    "pinned",
    "pinned_pages",
    "batches",
    "pages",
    "quantize",
    "frames",
)


def summary_row(name: str, table: dict[str, Any]) -> str:
    def pair(library: str) -> str:
        mean, worst = (table[key][library] for key in ("geomean", "worst"))
        digits = 2 if mean >= 0.1 else 3
        return f"{mean:.{digits}f} ({worst:.{digits}f})"

    worst = min(table["cases"], key=lambda case: case["ratios"]["restride"])
    peers = "; ".join(f"{peer} {pair(peer)}" for peer in table["geomean"] if peer != "restride")
    return (
        f"| `{name}` | {len(table['cases'])} | {pair('restride')} | `{worst['name']}` | {peers} |"
    )


def cases_row(name: str, table: dict[str, Any]) -> str:
    cells = (f"`{case['name']}` {case['ratios']['restride']:.2f}" for case in table["cases"])
    return f"| `{name}` | {', '.join(cells)} |"


def losses(name: str, table: dict[str, Any]) -> list[str]:
    rows = []
    for case in table["cases"]:
        peers = case["seconds"] | (
            {"its baseline": case["baseline_seconds"]} if name in BESIDE_A_PEER else {}
        )
        best = min(peers, key=peers.get)
        if best != "restride":
            rows.append(
                f"| `{name}` | `{case['name']}` | {best} | {peers[best] / peers['restride']:.2f} |"
            )
    return rows


def whole_programs(tables: dict[str, Any]) -> list[str]:
    files = tables["files"]["cases"] if "files" in tables else []
    cases = tables["model_moves"]["cases"] + [case for case in files if case["name"] in FILE_JOBS]
    rows = ["| Job | Without restride | With it | Speed-up |\n|---|---|---|---|"]
    for case in cases:
        ours = case["seconds"]["restride"]
        for peer in case["seconds"].keys() - {"restride"}:
            theirs = case["seconds"][peer]
            cells = f"{theirs:.2f} s by {peer} | {ours:.2f} s | {theirs / ours:.1f}"
            rows.append(f"| `{case['name']}` | {cells} |")
    return [*rows, ""]


def call_times(table: dict[str, Any]) -> list[str]:
    rows = ["\n| A small call, in `calls` | restride | PyTorch |\n|---|---|---|"]
    for case in table["cases"]:
        ours, theirs = case["seconds"]["restride"], case["baseline_seconds"]
        rows.append(f"| `{case['name']}` | {ours * 1e6:.1f} µs | {theirs * 1e6:.1f} µs |")
    return rows


def render(tables: dict[str, Any], is_gpu: bool) -> str:
    if not all(case["verified"] for table in tables.values() for case in table["cases"]):
        raise SystemExit("The run has a wrong result.")
    tables = dict(tables)
    calls = tables.pop("calls", None)
    listed = LISTED_IN_FULL + (LISTED_FOR_A_GPU if is_gpu else ())
    short = {name: each for name, each in tables.items() if name in listed}
    lines = [
        *(whole_programs(tables) if "model_moves" in tables else []),
        "| Table | Cases | restride | Its worst case | Peers |\n|---|---|---|---|---|",
        *(summary_row(*each) for each in tables.items()),
        "\n| Table | Each case |\n|---|---|",
        *(cases_row(*each) for each in short.items()),
    ]
    if lost := [row for each in tables.items() for row in losses(*each)]:
        lines += [
            "\n| Table | A case that restride loses | To | At this speed |\n|---|---|---|---|",
            *lost,
        ]
    return "\n".join(lines + (call_times(calls) if calls else []))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("machine", help="as the manual's marks name it, such as h100")
    arguments = parser.parse_args()
    run = json.loads(arguments.results.read_text())
    begin, end = f"<!-- {arguments.machine} -->", f"<!-- end of {arguments.machine} -->"
    printed = f"{begin}\n\n{render(run['tables'], run['device'] != 'cpu')}\n\n{end}"
    text, count = re.subn(f"{begin}.*{end}", lambda _: printed, PAGE.read_text(), flags=re.DOTALL)
    PAGE.write_text(text if count else f"{text}\n{printed}\n")


if __name__ == "__main__":
    main()
