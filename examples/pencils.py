#!/usr/bin/env python3
"""Redistributes a volume among MPI's ranks, as a parallel FFT does between two of its passes.

Each rank starts with some x and all z, as (x, y, z). It ends with some z and all x, as (z, y, x),
so that each pass runs along the last axis. This times that beside MPI's own derived types and
beside NumPy, and checks that all three agree.

    mpirun -n 2 python examples/pencils.py 256 250 258
"""

from __future__ import annotations

import itertools
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from mpi4py import MPI

import restride as rs

WORLD = MPI.COMM_WORLD
Copier = Callable[[list[tuple[Any, Any]]], Callable[[], object]]


def shares(extent: int) -> list[slice]:
    edges = (extent * rank // WORLD.size for rank in range(WORLD.size + 1))
    return [slice(*pair) for pair in itertools.pairwise(edges)]


def by_messages(before: Any, after: Any, plan: Copier) -> Callable[[], None]:
    """Packing turns each part, so that unpacking moves whole rows. A rank's own part moves once."""
    parts = [before[:, :, z].T for z in shares(before.shape[2])]
    places = [after[:, :, x] for x in shares(after.shape[2])]
    others = [rank for rank in range(WORLD.size) if rank != WORLD.rank]
    sent = {rank: np.empty(parts[rank].shape, before.dtype) for rank in others}
    received = {rank: np.empty(places[rank].shape, before.dtype) for rank in others}
    pack = plan([(parts[rank], sent[rank]) for rank in others])
    keep = plan([(parts[WORLD.rank], places[WORLD.rank])])
    unpack = plan([(received[rank], places[rank]) for rank in others])

    def run() -> None:
        pack()
        requests = [WORLD.Irecv(received[rank], rank) for rank in others]
        requests += [WORLD.Isend(sent[rank], rank) for rank in others]
        keep()
        MPI.Request.Waitall(requests)
        unpack()

    return run


def by_derived_types(before: Any, after: Any) -> Callable[[], None]:
    arrived = np.empty(after.shape[::-1], before.dtype)

    def boxes(array: Any, axis: int) -> list[Any]:
        types = []
        for share in shares(array.shape[axis]):
            extents, first = list(array.shape), [0, 0, 0]
            extents[axis], first[axis] = share.stop - share.start, share.start
            types.append(MPI.C_DOUBLE_COMPLEX.Create_subarray(array.shape, extents, first).Commit())
        return types

    sent, received = boxes(before, 2), boxes(arrived, 0)

    def run() -> None:
        WORLD.Alltoallw((before, sent), (arrived, received))
        np.copyto(after, arrived.T)

    return run


def seconds(run: Callable[[], None]) -> float:
    WORLD.Barrier()
    start = time.perf_counter()
    run()
    return float(WORLD.allreduce(time.perf_counter() - start, MPI.MAX))


def main(nx: int = 256, ny: int = 250, nz: int = 258) -> int:
    rs.set_cpu_threads(1)  # Each rank has a core.
    x, y, z = np.ogrid[:nx, :ny, :nz]
    own_x, own_z = shares(nx)[WORLD.rank], shares(nz)[WORLD.rank]
    before = x[own_x] * ny + y + 1j * z
    expected = (x * ny + y + 1j * z[..., own_z]).T
    after = np.empty(expected.shape, complex)
    ways = {
        "restride": by_messages(before, after, rs.BatchPlan),
        "NumPy": by_messages(
            before, after, lambda pairs: lambda: [np.copyto(b, a) for a, b in pairs]
        ),
        "MPI_Alltoallw": by_derived_types(before, after),
    }
    wrong = 0
    for name, run in ways.items():
        after.fill(np.nan)
        taken = min(seconds(run) for _ in range(5))
        wrong += WORLD.allreduce(int(not np.array_equal(after, expected)))
        if WORLD.rank == 0:
            print(f"{name:14}{taken * 1e3:8.1f} ms" + (" WRONG" if wrong else ""))
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
