"""The operators that write into part of an existing tensor, and so have no gradient."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from .. import _core
from .calls import Saved, define
from .linear import Operator


@dataclass(frozen=True)
class ListedWrite(Operator):
    ARGUMENTS = "int axis, int? ignore_index, bool assume_unique, bool non_blocking, bool is_traced"
    RESULTS = "()"

    axis: int
    ignore_index: int | None
    assume_unique: bool
    non_blocking: bool
    is_traced: bool

    def is_in_graph(self) -> bool:
        return self.is_traced or super().is_in_graph()

    def gradients(self, grad: Tensor, saved: Saved) -> Sequence[Tensor | None]:
        return ()

    def write(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> None:
        self.call_plain(
            lambda dtype, **options: function(*arguments, self.axis, **keywords, **options),
            ignore_index=self.ignore_index,
            assume_unique=self.assume_unique,
            non_blocking=self.non_blocking or self.is_traced,
        )

    def __call__(self, *tensors: Any) -> None:
        self.operator(*tensors, *(getattr(self, name) for name in self.field_names))


class Scatter(ListedWrite):
    NAME, TENSORS = "scatter", "Tensor source, Tensor indices, Tensor(a!) out"

    def run(self, *tensors: Any) -> None:
        self.write(_core.scatter, *tensors[:2], out=tensors[2])


class CopyPages(ListedWrite):
    """With no sources, the outs are one pool. A compiler would copy a tensor that it got twice."""

    NAME = "copy_pages"
    TENSORS = "Tensor[] sources, Tensor source_pages, Tensor(a!)[] outs, Tensor out_pages"

    def run(self, *tensors: Any) -> None:
        self.write(_core.copy_pages, tensors[0] or tensors[2], *tensors[1:])


def _register(kind: type[ListedWrite]) -> None:
    count = kind.TENSORS.count("Tensor")

    def run(*arguments: Any) -> None:
        kind(**dict(zip(kind.field_names, arguments[count:], strict=False))).run(*arguments[:count])

    define(kind, run, lambda *arguments: None)


_register(Scatter)
_register(CopyPages)
