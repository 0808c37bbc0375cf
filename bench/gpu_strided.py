"""Times the libraries on a copy of a table of strides.

These copies are small, so each is replayed in a CUDA graph, behind another library's kernel and on
enough arrays to keep the cache cold.
The plain copy is an elementwise kernel, since memcpy is slower in a graph.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from timing import POISON, in_program_seconds
from torch import Tensor
from workloads import StridedCase

import restride as rs

TRAFFIC = 320_000_000
MOST_PAIRS = 200

Copier = Callable[[Tensor, Tensor], object]


def eager(source: Tensor, out: Tensor) -> Tensor:
    return out.copy_(source)


def compiled() -> Copier:
    torch.compiler.reset()
    return torch.compile(eager, dynamic=False, fullgraph=True)


def by_cupy(source: Tensor, out: Tensor) -> None:
    import cupy

    with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
        cupy.copyto(cupy.asarray(out), cupy.asarray(source), casting="unsafe")


# JAX cannot join another library's graph.
COPIERS: dict[str, Callable[[], Copier]] = {
    "restride": lambda: rs.copy,
    "torch": lambda: eager,
    "torch.compile": compiled,
    "cupy": lambda: by_cupy,
}


def random_array(shape: Sequence[int], strides: Sequence[int], dtype: str) -> Tensor:
    span = 1 + sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))
    numbers = torch.randint(POISON, (span,), dtype=torch.uint8, device="cuda")
    return numbers.to(getattr(torch, dtype)).as_strided(shape, strides)


def replayed_seconds(copy: Copier, pairs: list[tuple[Tensor, Tensor]]) -> float:
    """Of one copy. The destinations are poisoned for a last replay, to show what the graph does."""
    calls = [functools.partial(copy, *pair) for pair in pairs]
    return in_program_seconds(calls, lambda: [out.fill_(POISON) for _, out in pairs])


def measure(case: StridedCase, libraries: Iterable[str]) -> dict[str, Any]:
    def make_pair() -> tuple[Tensor, Tensor]:
        source = random_array(case.shape, case.source_strides, case.dtype)
        return source, random_array(case.shape, case.destination_strides, case.to)

    source, out = make_pair()
    traffic = min(source.nbytes, source.untyped_storage().nbytes()) + out.nbytes
    pairs = [make_pair() for _ in range(max(2, min(MOST_PAIRS, TRAFFIC // traffic)))]
    words = [traffic // 32 * 4]
    plain = [(random_array(words, [1], "int32"), random_array(words, [1], "int32")) for _ in pairs]
    baseline = replayed_seconds(lambda source, out: torch.neg(source, out=out), plain)

    results: dict[str, Any] = {}
    for name in libraries:
        try:
            taken = replayed_seconds(COPIERS[name](), pairs)
        except Exception as problem:  # A peer that cannot do a case is a finding.
            results[name] = {"verified": False, "error": f"{problem!r:.300}"}
            continue
        verified = all(torch.equal(out, source.to(out.dtype)) for source, out in pairs)
        results[name] = {"verified": verified, "ratio": baseline / taken, "seconds": taken}
    return {"name": case.name, "bytes": traffic, "memcpy_seconds": baseline, "libraries": results}
