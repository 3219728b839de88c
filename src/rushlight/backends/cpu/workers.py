"""The threads that help to run kernels. They spin in native code while plans keep coming, then sleep here."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from functools import cache
from queue import SimpleQueue
from typing import Any

from ...graph.kinds import int64, kind_of
from ..buffer import allocate
from . import jit, runtime, settings
from .machine import host


@cache
def entry_points() -> tuple[Any, Any, int]:
    """The walker, the workers' loop and the stages' kernel. They are never freed: a thread may be in one at exit."""
    code = jit.obtain("runtime", lambda: runtime.functions(host()))
    assert code is not None
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(code))
    function = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)
    return (
        function(code.address("rushlight_walk")),
        function(code.address("rushlight_work")),
        code.address("rushlight_stage"),
    )


class Pool:
    def __init__(self) -> None:
        self.memory = allocate(kind_of((runtime.POOL_WORDS,), int64))
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self.memory))
        self.memory.array[...] = 0
        self.words, self.address = memoryview(self.memory.array), self.memory.address  # type: ignore[arg-type]
        if sys.platform == "win32":
            give_way = ctypes.windll.kernel32.SwitchToThread
        else:
            give_way = jit.c_library().sched_yield
        self.words[runtime.YIELD] = ctypes.cast(give_way, ctypes.c_void_p).value or 0
        self.alarms: dict[int, SimpleQueue[None]] = {}

    def wake(self) -> int:
        """Get the workers spinning. Returns how many threads a kernel may use, the caller's included."""
        threads = min(settings.threads or settings.available_cores(), runtime.MOST_THREADS)
        for number in range(1, threads):
            if not self.words[runtime.AWAKE + number]:
                alarm: SimpleQueue[None] = SimpleQueue()
                if self.alarms.setdefault(number, alarm) is alarm:
                    threading.Thread(target=self._serve, args=(number,), name="rushlight", daemon=True).start()
                self.alarms[number].put(None)
                self.words[runtime.AWAKE + number] = 1
        return threads

    def _serve(self, number: int) -> None:
        while True:
            self.alarms[number].get()
            entry_points()[1](self.address, number)


pool = cache(Pool)
if hasattr(os, "register_at_fork"):  # a child has none of the threads
    os.register_at_fork(after_in_child=pool.cache_clear)
