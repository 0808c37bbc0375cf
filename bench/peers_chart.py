#!/usr/bin/env python3
"""Draws the JSON of gpu_peers.py as an SVG chart. It needs only the standard library."""

from __future__ import annotations

import argparse
import json
import statistics
from html import escape
from pathlib import Path
from typing import Any

WIDTH = 760
LEFT = 120
RIGHT = 130
ROW = 26
LARGEST_RATIO = 1.35
OURS, THEIRS, INK = "#1f6feb", "#8c959f", "#24292f"
TITLES = {"torch": "PyTorch", "cupy": "CuPy", "jax": "JAX"}


def x_of(ratio: float) -> float:
    return round(LEFT + min(ratio, LARGEST_RATIO) / LARGEST_RATIO * (WIDTH - LEFT - RIGHT), 1)


def text(x: float, y: float, words: str, anchor: str = "start", weight: str = "normal") -> str:
    style = f'text-anchor="{anchor}" font-weight="{weight}"'
    return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'


def library_row(y: int, name: str, cases: list[dict[str, Any]]) -> list[str]:
    results = [case["libraries"][name] for case in cases]
    ratios = [result["ratio"] for result in results if result["verified"]]
    colour, weight = (OURS, "bold") if name == "restride" else (THEIRS, "normal")
    marks = [text(LEFT - 10, y + 4, TITLES.get(name, name), "end", weight)]
    if not ratios:
        return marks
    mean = statistics.geometric_mean(ratios)
    bar = f'x="{LEFT}" y="{y - 9}" width="{x_of(mean) - LEFT:.1f}" height="18"'
    marks.append(f'<rect {bar} fill="{colour}" opacity="0.35"/>')
    for i, ratio in enumerate(ratios):
        marks.append(f'<circle cx="{x_of(ratio)}" cy="{y + i % 5 * 3 - 6}" r="2" fill="{colour}"/>')
    done = "" if len(ratios) == len(cases) else f", {len(ratios)} cases"
    return [*marks, text(WIDTH - RIGHT + 10, y + 4, f"{mean:.2f}{done}", weight=weight)]


def draw(report: dict[str, Any]) -> str:
    title = f"Speed as a fraction of a plain copy, on {report['device']}"
    marks = [
        text(16, 26, title, weight="bold"),
        text(16, 45, "Each dot is one copy, and each bar is the geometric mean."),
    ]
    y = 52
    for table in (table for table in report["tables"] if table["cases"]):
        cases = table["cases"]
        names = list(cases[0]["libraries"])
        marks.append(text(16, y + 24, f"{table['name']}, {len(cases)} cases", weight="bold"))
        top = y + 32
        bottom = top + ROW * len(names)
        for tick in 0, 0.25, 0.5, 0.75, 1:
            colour = INK if tick == 1 else "#d8dee4"
            marks.append(f'<path d="M{x_of(tick)} {top}V{bottom}" stroke="{colour}"/>')
            marks.append(
                text(x_of(tick), bottom + 15, "plain copy" if tick == 1 else f"{tick}", "middle")
            )
        for i, name in enumerate(names):
            marks += library_row(top + ROW * i + ROW // 2, name, cases)
        y = bottom + 24
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" role="img"',
            f' viewBox="0 0 {WIDTH} {y}" font-family="sans-serif" font-size="13" fill="{INK}">',
            f"<title>{escape(title)}</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *marks,
            "</svg>\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("chart", type=Path)
    arguments = parser.parse_args()
    arguments.chart.write_text(draw(json.loads(arguments.json.read_text())), encoding="utf-8")


if __name__ == "__main__":
    main()
