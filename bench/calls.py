"""Calls from Python on arrays so small that the host's time is all that they cost.

The baseline is PyTorch's call for the same job. On a GPU, a call ends once its work is queued.
"""

from __future__ import annotations

import contextlib
import itertools
import statistics
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from results import Result, Settings
from timing import Call, in_turns, queueing_seconds, wait_for_gpu
from torch import Tensor
from torch.nn import functional

import restride as rs
import restride.torch

CALLS = 100
TURNS = 31
Context = Callable[[], contextlib.AbstractContextManager[Any]]


class Job(NamedTuple):
    ours: Call
    theirs: Call
    around_ours: Context = contextlib.nullcontext
    around_theirs: Context = contextlib.nullcontext


def on_new_shapes(copy: Callable[[Tensor], Tensor], x: Tensor) -> Call:
    """Each call has a shape that no earlier one had."""
    sizes = itertools.product(range(8, len(x) + 1), repeat=2)
    views = iter([x[:rows, :columns].T for rows, columns in sizes])
    return lambda: copy(next(views))


def jobs(device: torch.device) -> dict[str, Job]:
    with device:
        x, matrix, out = torch.rand(6, 10, 12, 12), torch.rand(70, 70), torch.empty(70, 70)
        order, parts = torch.randperm(len(x)), [torch.rand(9, 12) for _ in range(64)]
    turned, tracked = matrix.T, matrix.clone().requires_grad_().T
    into = Job(lambda: rs.copy(turned, out), lambda: out.copy_(turned))
    join = Job(lambda: rs.concatenate([x, x], 1), lambda: torch.cat([x, x], 1))
    table = {
        "copy_into": into,
        "copy": Job(lambda: rs.copy(turned), lambda: turned.contiguous()),
        "copy_with_gradient": Job(lambda: rs.copy(tracked), lambda: tracked.contiguous()),
        "copy_of_a_new_shape": Job(
            on_new_shapes(rs.copy, matrix), on_new_shapes(Tensor.contiguous, matrix)
        ),
        "rearrange": Job(
            lambda: rs.rearrange(x, "b c (h p) w -> b h (w p c)", p=3),
            lambda: x.view(6, 10, 4, 3, 12).permute(0, 2, 4, 3, 1).reshape(6, 4, -1),
        ),
        "join_2": join,
        "join_64": Job(lambda: rs.concatenate(parts), lambda: torch.cat(parts)),
        "roll": Job(lambda: rs.roll(x, 5, 3), lambda: x.roll(5, 3)),
        "pad": Job(
            lambda: rs.pad(x, shape=(6, 10, 15, 15), before=(0, 0, 1, 1)),
            lambda: functional.pad(x, (1, 2, 1, 2)),
        ),
        "gather": Job(lambda: rs.gather(x, order), lambda: x.index_select(0, order)),
    }
    if device.type != "cuda":
        return table
    side = torch.cuda.Stream()
    accelerate, on_side = restride.torch.accelerate, lambda: torch.cuda.stream(side)
    return table | {
        "gather_non_blocking": table["gather"]._replace(
            ours=lambda: rs.gather(x, order, non_blocking=True)
        ),
        "copy_into_on_a_side_stream": into._replace(around_ours=on_side, around_theirs=on_side),
        "accelerated_copy_into": Job(into.theirs, into.theirs, accelerate),
        "accelerated_join_2": Job(join.theirs, join.theirs, accelerate),
    }


def outcome(call: Call, around: Context) -> Tensor:
    """The array that the call gave is then spoilt, since the next may write to the same one."""
    wait_for_gpu()
    with around():
        result = call()
        assert isinstance(result, Tensor)
        kept = result.detach().cpu().clone()
        result.detach().fill_(-1)
    return kept


def sample(timed: tuple[Call, Context]) -> float:
    call, around = timed
    with around():
        return queueing_seconds(call, CALLS)


def measure(settings: Settings) -> Iterator[Result]:
    for name, job in jobs(settings.torch_device).items():
        if not settings.wants(name):
            continue
        both = {"restride": (job.ours, job.around_ours), "torch": (job.theirs, job.around_theirs)}
        is_right = torch.equal(outcome(*both["restride"]), outcome(*both["torch"]))
        ours, theirs = map(statistics.median, in_turns(both, sample, TURNS).values())
        yield Result(name, theirs, {"restride": ours}, is_right)
