#!/usr/bin/env python3
"""Prints the most host memory that saving and loading a GPU's checkpoint hold, in TMPDIR.

That is the machine's memory in use, less the page cache, so pinned buffers and page tables count.
The machine must be otherwise idle.
"""

from __future__ import annotations

import argparse
import tempfile
import threading
from pathlib import Path

import torch
from files import are_equal, decoder
from timing import Call, print_row

import restride as rs
import restride.torch


def mebibytes_in_use() -> float:
    lines = map(str.split, Path("/proc/meminfo").read_text().splitlines())
    sizes = {name.rstrip(":"): int(size) for name, size, *_ in lines}
    spare = sum(sizes[name] for name in ("MemFree", "Cached", "Buffers", "SReclaimable"))
    return (sizes["MemTotal"] - spare + sizes["Shmem"]) / 1024


def peak_mebibytes(run: Call) -> float:
    samples, has_ended = [mebibytes_in_use()], threading.Event()

    def watch() -> None:
        while not has_ended.wait(0.001):
            samples.append(mebibytes_in_use())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        run()
    finally:
        has_ended.set()
        watcher.join()
    return max(samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layers", type=int, help="of about 120 MB each")
    tensors = decoder(parser.parse_args().layers, 1, torch.device("cuda"))
    total = sum(each.nbytes for each in tensors.values())
    loaded: dict[str, torch.Tensor] = {}
    torch.cuda.synchronize()
    before = mebibytes_in_use()
    with tempfile.TemporaryDirectory() as folder:
        saving = peak_mebibytes(lambda: rs.save(tensors, folder, shard_bytes=total // 4))
        loading = peak_mebibytes(lambda: loaded.update(restride.torch.load_file(folder, "cuda:0")))
    assert are_equal(loaded, tensors)
    print_row("checkpoint", ["save", "load"])
    print_row(f"{total / 1e9:.1f} GB", [f"{peak - before:.0f} MiB" for peak in (saving, loading)])


if __name__ == "__main__":
    main()
