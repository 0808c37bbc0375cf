"""Unpickles plans. Pickles name this module and its function, so both must stay."""

from __future__ import annotations

from typing import Any

from . import _core


def restore(version: int, kind: str, layouts: list[Any], keywords: dict[str, Any]) -> Any:
    """Plans again, for arrays that are never touched."""
    if version != 1:
        raise ValueError(f"{kind}: a later restride pickled this plan, as version {version}")
    return getattr(_core, kind)(*(_core.scratch_of(*layout) for layout in layouts), **keywords)
