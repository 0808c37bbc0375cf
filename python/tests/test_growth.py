"""Memory and work grow no faster than the job."""

import numpy as np
import pytest
from support import assert_same_bits, random_bits, run_python

import restride as rs

JOBS = {
    "a scale for each input": (
        32,
        "rs.stack([np.ones(4, 'f4')] * 10000, scale=np.arange(10000.0), channel_axis=0)",
    ),
    "many wide resizes": (
        80,
        "[rs.resize(np.zeros((1, 60000 + i), 'u1'), (1, 59000), filter='bicubic').size"
        " for i in range(100)]",
    ),
    "ragged joins with many means": (
        80,
        "[rs.concatenate([np.ones((1 + (i >> k & 1), 1024), 'f4') for k in range(200)],"
        " mean=np.arange(1024.0), channel_axis=1).size for i in range(150)]",
    ),
}


@pytest.mark.parametrize("name", JOBS)
def test_little_memory_is_kept(name):
    most_mebibytes, job = JOBS[name]
    kept = run_python(f"""
        import ctypes, numpy as np, restride as rs
        class Usage(ctypes.Structure):
            _fields_ = [("counts", ctypes.c_size_t * 10)]
        usage = ctypes.CDLL(None).mallinfo2
        usage.restype = Usage
        def in_use():
            counts = usage().counts
            return counts[4] + counts[7]
        before = in_use()
        {job}
        print(in_use() - before)
    """)
    assert 0 < int(kept) < most_mebibytes << 20


def test_a_flat_roll_of_many_axes_is_not_split_at_each(device):
    x = random_bits((2,) * 22, "uint8")
    rolled = rs.roll(rs.array(x, device=device).T, 0x155555)
    assert_same_bits(rs.copy(rolled, np.empty_like(x)), np.roll(x.T, 0x155555))
