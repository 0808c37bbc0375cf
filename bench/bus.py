"""Tables of jobs that cross the bus.

The baseline is one dense pinned copy of the bytes that must cross. Times are the host's, until the
GPU is idle, except in `pinned` and `pinned_pages`.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from results import Result, Settings
from timing import POISON, Call, gpu_seconds, noise, wall_seconds
from torch import Tensor

import restride as rs
import restride.torch

MEGABYTE = 1_000_000


@dataclass(frozen=True)
class Crossing:
    bytes: int
    is_up: bool
    restride: Call
    torch: Call
    outs: Sequence[Tensor] = ()  # Without any, the calls return their results.
    expected: Call | None = None  # Where PyTorch's call does other work.


def placed(place: str, *shape: int, dtype: torch.dtype = torch.uint8) -> Tensor:
    """Random numbers, none of which is the poison."""
    values = noise(*shape, device=torch.device("cuda")).remainder_(POISON).to(dtype)
    if place == "pinned":
        return torch.empty(shape, dtype=dtype, pin_memory=True).copy_(values)
    return values.to(place)


def between(host: Tensor, is_up: bool) -> Crossing:
    on_gpu = placed("cuda", *host.shape, dtype=host.dtype)
    source, out = (host, on_gpu) if is_up else (on_gpu, host)
    ours = functools.partial(rs.copy, source, out, non_blocking=True)
    return Crossing(host.nbytes, is_up, ours, lambda: out.copy_(source, True), [out])


def into_new_memory(count: int) -> Crossing:
    source = placed("cuda", count)
    return Crossing(count, False, lambda: rs.copy(source, device="cpu"), source.cpu)


def small_arrays(count: int) -> Crossing:
    sizes = [1024 << i % 10 for i in range(count)]
    pairs = [(placed("cpu", size), placed("cuda", size)) for size in sizes]

    def theirs() -> None:
        for source, out in pairs:
            out.copy_(source)

    return Crossing(sum(sizes), True, lambda: rs.copy_batch(pairs), theirs, [o for _, o in pairs])


def photographs(count: int) -> Crossing:
    """PyTorch only uploads them."""
    images = [placed("cpu", 300 + i, 500, 3) for i in range(count)]
    resize = functools.partial(rs.resize, images, (224, 224))
    ours, theirs = lambda: resize(device="cuda:0"), lambda: [image.cuda() for image in images]
    return Crossing(sum(image.nbytes for image in images), True, ours, theirs, expected=resize)


def table_rows(place: str, width: int) -> Crossing:
    table = placed(place, 1_000_000, width, dtype=torch.float32)
    rows = torch.randperm(len(table))[:100_000]
    out = torch.empty(len(rows), width, device="cuda")
    ours = functools.partial(rs.gather, table, rows, out=out)
    return Crossing(out.nbytes, True, ours, lambda: out.copy_(table[rows]), [out])


def paged_cache(is_up: bool, layers: int, page: Sequence[int], count: int) -> Crossing:
    """The GPU has an array for each layer, and the host's pool keeps a page's layers together."""
    on_gpu = [placed("cuda", 4 * count, *page) for _ in range(layers)]
    pool = placed("pinned", 4 * count, layers, *page)
    on_host = list(pool.unbind(1))
    sources, outs = (on_host, on_gpu) if is_up else (on_gpu, on_host)
    read, written = (torch.randperm(4 * count, device="cuda")[:count] for _ in range(2))
    plan = rs.PagePlan(sources, outs)

    def theirs() -> None:
        for source, out in zip(sources, outs, strict=True):
            out[written.to(out.device)] = source[read.to(source.device)].to(out.device)

    ours = functools.partial(plan, read, written, non_blocking=True)
    return Crossing(pool.nbytes // 4, is_up, ours, theirs, on_gpu if is_up else [pool])


def pinned_view(is_up: bool, shape: Sequence[int], cut: Callable[[Tensor], Tensor]) -> Crossing:
    return between(cut(placed("pinned", *shape)), is_up)


def pageable(is_up: bool, count: int) -> Crossing:
    return between(placed("cpu", count), is_up)


def both_ways(
    name: str, make: Callable[..., Crossing], *arguments: object
) -> dict[str, Callable[[], Crossing]]:
    return {
        f"{name}_{way}": functools.partial(make, way == "up", *arguments) for way in ("up", "down")
    }


BUS: dict[str, Callable[[], Crossing]] = {
    **{
        k: v
        for n in (1, 6, 40, 600)
        for k, v in both_ways(f"pageable_{n}MB", pageable, n * MEGABYTE).items()
    },
    "new_memory_600MB_down": lambda: into_new_memory(600 * MEGABYTE),
    "500_small_arrays": lambda: small_arrays(500),
    "128_photographs": lambda: photographs(128),
    "pinned_rows_400B": lambda: table_rows("pinned", 100),
    "pinned_rows_2KiB": lambda: table_rows("pinned", 512),
    "pageable_rows_400B": lambda: table_rows("cpu", 100),
    **both_ways("cache_pages", paged_cache, 32, (2, 16, 2048), 64),
}
PINNED = {
    **both_ways("rows_4KiB", pinned_view, (16384, 4608), lambda x: x[:, 256:4352]),
    **both_ways("rows_1000B_unaligned", pinned_view, (65536, 1111), lambda x: x[:, 7:1007]),
    **both_ways("rows_128B", pinned_view, (524288, 256), lambda x: x[:, :128]),
    **both_ways("rows_128B_of_384", pinned_view, (524288, 384), lambda x: x[:, :128]),
    **both_ways("box_4d", pinned_view, (40, 40, 40, 1536), lambda x: x[1:, 1:, 1:, :1024]),
    **both_ways("transposed", pinned_view, (8192, 8192), lambda x: x.T),
}
PINNED_PAGES = {
    name: make
    for size in (1024, 1152, 4096, 32768, 262144, 2097152)
    for name, make in both_ways(f"{size}B", paged_cache, 1, (size,), (128 << 20) // size).items()
}


def dense_seconds(count: int, is_up: bool, time: Callable[[Call], float]) -> float:
    return time(between(placed("pinned", count), is_up).torch)


def outcome(job: Crossing, call: Call) -> list[Tensor]:
    for out in job.outs:
        out.fill_(POISON)
    result = call()
    torch.cuda.synchronize()
    return [out.cuda().clone() for out in job.outs] or [torch.as_tensor(result).cuda()]


def measure(
    table: Mapping[str, Callable[[], Crossing]], time: Callable[[Call], float], settings: Settings
) -> Iterator[Result]:
    for name, make in table.items():
        if not settings.wants(name):
            continue
        job = make()
        ours, theirs = outcome(job, job.restride), outcome(job, job.expected or job.torch)
        times = {"restride": time(job.restride)}
        if "torch" in settings.peers:
            times["torch"] = wall_seconds(job.torch, 3)
        baseline = dense_seconds(job.bytes, job.is_up, time)
        yield Result(name, baseline, times, all(map(torch.equal, ours, theirs)))


def model_moves(settings: Settings) -> Iterator[Result]:
    """Unchanged programs move a Llama of 2.5 GB, with and without `accelerate`."""
    hf = importlib.import_module("transformers")
    hf.logging.disable_progress_bar()
    sizes = dict(
        hidden_size=2048, intermediate_size=8192, num_hidden_layers=18, num_key_value_heads=8
    )
    with torch.device("cuda"):
        model = hf.LlamaForCausalLM(hf.LlamaConfig(**sizes)).bfloat16()
    state = {name: tensor.cpu() for name, tensor in model.state_dict().items()}
    sample = 256 * MEGABYTE
    limit = (
        dense_seconds(sample, True, wall_seconds) * sum(t.nbytes for t in state.values()) / sample
    )

    def blank() -> None:
        for parameter in model.cuda().parameters():
            parameter.detach().zero_()

    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        moves: dict[str, tuple[Call, Call]] = {
            "model.cuda()": (model.cuda, model.cpu),
            "model.cpu()": (model.cpu, model.cuda),
            "load_state_dict": (lambda: (model.load_state_dict(state), model)[1], blank),
            "from_pretrained": (
                lambda: type(model).from_pretrained(folder, device_map="cuda:0"),
                model.cuda,
            ),
        }
        for name, (move, before) in moves.items():
            if not settings.wants(name):
                continue
            times, verified = {}, True
            for library, way in (
                ("restride", restride.torch.accelerate),
                ("torch", contextlib.nullcontext),
            ):
                with way():
                    times[library] = wall_seconds(move, 3, before)
                    before()
                    moved = move()
                assert isinstance(moved, torch.nn.Module)
                verified &= all(
                    torch.equal(t.cpu(), state[k]) for k, t in moved.state_dict().items()
                )
            yield Result(name, limit, times, verified)


TABLES: dict[str, Callable[[Settings], Iterator[Result]]] = {
    "bus": functools.partial(measure, BUS, wall_seconds),
    "pinned": functools.partial(measure, PINNED, gpu_seconds),
    "pinned_pages": functools.partial(measure, PINNED_PAGES, gpu_seconds),
    "model_moves": model_moves,
}
