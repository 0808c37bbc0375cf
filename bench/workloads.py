"""Reads the tables of copies that `restride bench` reads. It needs only the standard library."""

from __future__ import annotations

import csv
from dataclasses import dataclass
from pathlib import Path

NONE = "-"


@dataclass(frozen=True)
class CopyCase:
    """`cast(source[slices].transpose(axes) * scale + bias, to)`, between dense arrays."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    slices: tuple[slice | int, ...]
    axes: tuple[int, ...]
    to: str
    affine_axis: int | None


@dataclass(frozen=True)
class StridedCase:
    """A copy between two layouts of one shape. Strides count elements."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    source_strides: tuple[int, ...]
    to: str
    destination_strides: tuple[int, ...]


def scale_and_bias(channels: int) -> tuple[list[float], list[float]]:
    """The values that `restride bench` uses along `affine_axis`."""
    return (
        [0.4 + 0.03 * (channel % 17) for channel in range(channels)],
        [-2.1 + 0.7 * (channel % 23) for channel in range(channels)],
    )


def _integers(text: str) -> tuple[int, ...]:
    return tuple(int(item) for item in text.split(","))


def _index(text: str) -> slice | int:
    if ":" not in text:
        return int(text)
    return slice(*(int(part) if part else None for part in text.split(":")))


def _case(row: dict[str, str]) -> CopyCase | StridedCase:
    shape = _integers(row["shape"])
    if "source_strides" in row:
        reads, writes = _integers(row["source_strides"]), _integers(row["destination_strides"])
        return StridedCase(row["name"], shape, row["dtype"], reads, row["to"], writes)
    slices = () if row["slice"] == NONE else tuple(map(_index, row["slice"].split(",")))
    rank = len(shape) - sum(isinstance(index, int) for index in slices)
    return CopyCase(
        name=row["name"],
        shape=shape,
        dtype=row["dtype"],
        slices=slices,
        axes=tuple(range(rank)) if row["axes"] == NONE else _integers(row["axes"]),
        to=row["dtype"] if row["to"] == NONE else row["to"],
        affine_axis=None if row["affine_axis"] == NONE else int(row["affine_axis"]),
    )


def read_copy_cases(path: Path) -> list[CopyCase | StridedCase]:
    """Raises `ValueError`, naming the line, if a row is not a copy."""
    with path.open(newline="", encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", restval="")
        try:
            return [_case(row) for row in rows]
        except KeyError as column:
            raise ValueError(f"{path} has no column {column}") from None
        except (TypeError, ValueError) as problem:
            raise ValueError(f"{path}, line {rows.line_num}: {problem}") from None
