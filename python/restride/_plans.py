"""Unpickles plans. Pickles name this module and its function, so both must stay."""

from __future__ import annotations

from typing import Any

from . import _core
from ._frames import Yuv


def _resize_plan(*arrays: Any, formats: list[Any], is_list: bool, **keywords: Any) -> Any:
    """A format is the number of a frame's planes, and then any matrix and range."""
    rest = iter(arrays)
    frames = [
        Yuv(tuple(next(rest) for _ in range(count)), *colours) if colours else next(rest)
        for count, *colours in formats
    ]
    return _core.ResizePlan(frames if is_list else frames[0], out=next(rest), **keywords)


def restore(version: int, kind: str, layouts: list[Any], keywords: dict[str, Any]) -> Any:
    """Plans again, for arrays that are never touched."""
    if version != 1:
        raise ValueError(f"{kind}: a later restride pickled this plan, as version {version}")
    arrays = [_core.scratch_of(*layout) for layout in layouts]
    if kind in ("PackPlan", "UnpackPlan"):
        keywords = keywords | dict(out=arrays.pop())
    make = _resize_plan if kind == "ResizePlan" else getattr(_core, kind)
    return make(*arrays, **keywords)
