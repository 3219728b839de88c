"""How many threads native code may use, and the lock that lets one thread at a time plan and compile."""

from __future__ import annotations

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...graph.forking import fork_safe_lock

compiler_lock = fork_safe_lock()
threads: int | None = None  # None is every available core


@cache
def available_cores() -> int:
    """The cores that this process may run on, within its control group's quota and OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # no such file, or a quota of "max"
            quota, period = map(int, " ".join(Path("/sys/fs/cgroup", name).read_text() for name in names).split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    limit = os.environ.get("OMP_NUM_THREADS", "")  # by which joblib and batch schedulers share a machine out
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) else cores
