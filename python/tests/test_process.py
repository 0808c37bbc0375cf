"""The process has state: threads, children, modes and caches."""

import ctypes
import gc
import os
import weakref
from pathlib import Path

import numpy as np
import pytest
from support import library, run_python

import restride as rs


@pytest.mark.parametrize(
    "call",
    [
        "rs.copy(a.T)",
        "rs.stats(a).mean",
        "rs.array(a[:2], np.float32).numpy()",
        "rs.gather(a, [1])",
    ],
)
def test_a_daemon_thread_may_be_at_work_when_the_program_ends(call):
    program = f"""
        import threading, time, numpy as np, restride as rs
        a = np.ones((300, 500))
        def work():
            while True:
                {call}
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
        print("done")
    """
    assert run_python(program) == "done"


def test_exit_handlers_may_still_wait_for_threads_that_copy():
    program = """
        import atexit, threading, numpy as np
        go = threading.Event()
        worker = threading.Thread(
            target=lambda: go.wait() and print(rs.copy(np.arange(3))), daemon=True
        )
        atexit.register(lambda: (go.set(), worker.join()))
        import restride as rs
        worker.start()
    """
    assert run_python(program) == "[0 1 2]"


def test_a_child_of_fork_is_told_to_spawn(device):
    program = f"""
        import os, signal, sys, numpy as np, restride as rs
        rs.devices()
        inherited = rs.array(np.arange(3), device="{device}")
        if os.fork() == 0:
            signal.alarm(20)
            for work in inherited.tolist, lambda: rs.zeros(3, device="{device}").tolist():
                try:
                    print(work())
                except rs.DeviceError as problem:
                    print("spawn" if "spawn" in str(problem) else problem)
            del inherited, work
            print(rs.copy(np.arange(2)), flush=True)
            os._exit(0)
        sys.exit(os.wait()[1])
    """
    on_device = "[0, 1, 2]\n[0.0, 0.0, 0.0]" if device == "cpu" else "spawn\nspawn"
    assert run_python(program) == on_device + "\n[0 1]"


def test_flush_to_zero_changes_no_result_then_or_later():
    library("torch")
    program = """
        import numpy as np, torch, restride as rs
        values = np.full(1 << 20, 2.0**-130)
        for flushes in True, False:
            torch.set_flush_denormal(flushes)
            print(np.unique(rs.copy(values, dtype="float32").view("uint32")))
    """
    assert run_python(program) == f"[{1 << 19}]\n[{1 << 19}]"


def test_plans_with_many_scales_are_not_hoarded():
    program = """
        import os, numpy as np, restride as rs
        source, out = np.ones((200_000, 2), "int8"), np.ones((200_000, 2), "float32")
        pages = []
        for step in range(60):
            rs.copy(source, out, scale=np.arange(200_000.0) + step, channel_axis=0)
            pages.append(int(open("/proc/self/statm").read().split()[1]))
        assert out[7, 1] == 7 + step
        print((pages[-1] - pages[0]) * os.sysconf("SC_PAGE_SIZE") >> 20)
    """
    assert int(run_python(program)) < 80


def test_the_types_of_sources_are_not_kept():
    kinds = [ctypes.c_int16 * length for length in range(1001, 1021)]
    assert all(rs.stats(kind(5)).max == 5 for kind in kinds)
    kinds.append(type("Subclass", (np.ndarray,), {}))
    assert rs.stats(np.ones(3).view(kinds[-1])).max == 1
    watchers = [weakref.ref(kind) for kind in kinds]
    del kinds
    gc.collect()
    assert not any(watcher() for watcher in watchers)


@pytest.mark.parametrize("threads", ["1", "2"])
def test_ctrl_c_stops_long_work(threads):
    program = """
        import signal, numpy as np, restride as rs
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        endless = np.lib.stride_tricks.sliding_window_view(np.arange(2e6), 1000000)
        out = np.zeros(1 << 29, np.int8)
        source = np.broadcast_to(np.ones(1, np.uint64), out.shape)
        for work in lambda: rs.stats(endless), lambda: rs.copy(source, out, scale=3):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            try:
                work()
            except KeyboardInterrupt:
                print("stopped")
        print(out.all(), rs.copy(np.arange(3)).tolist())
    """
    assert run_python(program, RESTRIDE_NUM_THREADS=threads) == "stopped\nstopped\nFalse [0, 1, 2]"


BESIDE_PYTORCH = """
    import os, signal, sys, time, numpy, torch
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    x = torch.from_numpy(numpy.arange(3001 * 1999.0)).view(3001, 1999)
    def in_child(work):
        if os.fork() == 0:
            signal.alarm(60)
            print(work(), flush=True)
            os._exit(0)
        sys.exit(os.wait()[1] != 0)
"""


def test_tensors_are_moved_by_pytorchs_own_threads():
    library("torch")
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores")
    program = """
    import restride as rs
    expected = x.T.contiguous()
    threads = set(os.listdir("/proc/self/task"))
    own, everyones = time.thread_time(), time.process_time()
    for _ in range(20):
        result = rs.copy(x.T)
    share = (time.thread_time() - own) / (time.process_time() - everyones)
    print(torch.equal(result, expected), share < 0.85, set(os.listdir("/proc/self/task")) - threads)
    """
    if Path("/proc/self/stat").read_text().rpartition(")")[2].split()[6] == "0":
        pytest.skip("this kernel does not say whether a process was forked")
    assert run_python(BESIDE_PYTORCH + program) == "True True set()"


def test_a_child_can_use_pytorch_if_its_parent_used_only_restride():
    library("torch")
    program = """
    import restride as rs
    turned = rs.copy(x.T)
    in_child(lambda: torch.equal(x.T.contiguous(), turned))
    """
    assert run_python(BESIDE_PYTORCH + program) == "True"


def test_a_child_can_import_restride_after_its_parent_used_pytorch():
    library("torch")
    program = """
    expected = x.T.contiguous().numpy()
    in_child(lambda: (__import__("restride").copy(x.T).numpy() == expected).all())
    """
    assert run_python(BESIDE_PYTORCH + program) == "True"


@pytest.mark.parametrize("dtype", [None, "float16"])
def test_a_large_new_tensor_asks_for_huge_pages(dtype):
    library("torch")
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    if not setting.exists() or "[never]" in setting.read_text():
        pytest.skip("needs transparent huge pages")
    # An old process may have enough memory that has its pages already.
    program = rf"""
        import re, torch, restride as rs
        result = rs.copy(torch.ones(1, 5001).expand(4003, -1), dtype={dtype!r})
        middle = result.data_ptr() + result.nbytes // 2
        maps = open("/proc/self/smaps").read()
        for low, high, flags in re.findall(r"(?ms)^(\w+)-(\w+) .*?^VmFlags:(.*?)$", maps):
            if int(low, 16) <= middle < int(high, 16):
                print("hg" in flags.split())
    """
    assert run_python(program) == "True"
