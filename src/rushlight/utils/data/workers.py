"""Worker processes that make batches ahead of the training loop."""

from __future__ import annotations

import multiprocessing
import os
import random
import signal
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import numpy as np

from ...tensors import manual_seed
from .fetching import End, Fetcher, WorkerInfo

_fetcher: Fetcher  # in a worker
_pending_setup: Callable[[int], None] | None = None


def _start(fetcher: Fetcher, info: WorkerInfo, setup: Callable[[int], None] | None) -> None:
    global _fetcher, _pending_setup
    _fetcher, _pending_setup, WorkerInfo.current = fetcher, setup, info
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    manual_seed(info.seed)
    random.seed(info.seed)
    np.random.seed(info.seed % 2**32)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _fetch(request: Any, restart: bool) -> Any:
    global _pending_setup
    if _pending_setup is not None:  # here and not in `_start`, so that its errors reach the user
        assert WorkerInfo.current is not None
        setup, _pending_setup = _pending_setup, None
        setup(WorkerInfo.current.id)
    if restart:
        _fetcher.stream = None
    return _fetcher(request)


def _stop(executors: list[ProcessPoolExecutor]) -> None:
    for executor in executors:
        processes = list((executor._processes or {}).values())
        executor.shutdown(wait=False, cancel_futures=True)
        # One that is stuck in a sample would hold up the interpreter's exit; the others leave by themselves.
        timer = threading.Timer(2, lambda stuck=processes: [process.terminate() for process in stuck])
        timer.daemon = True
        timer.start()


class Workers:
    """Each worker has a queue of its own and they take requests in turn, so a seed fixes every batch."""

    def __init__(
        self, fetcher: Fetcher, count: int, seed: int, setup: Callable[[int], None] | None, context: Any
    ) -> None:
        context = multiprocessing.get_context(context) if isinstance(context, str) else context
        infos = [WorkerInfo(i, count, seed + i, fetcher.dataset) for i in range(count)]
        self.executors = [ProcessPoolExecutor(1, context, _start, (fetcher, info, setup)) for info in infos]
        weakref.finalize(self, _stop, self.executors)

    def batches(self, requests: Iterator[Any], ahead: int, timeout: float | None) -> Iterator[Any]:
        pending: deque[tuple[ProcessPoolExecutor, Future[Any]]] = deque()

        def ask(executor: ProcessPoolExecutor, restart: bool = False) -> None:
            if (request := next(requests, End)) is not End:
                pending.append((executor, executor.submit(_fetch, request, restart)))

        try:
            for turn in range(ahead):
                for executor in self.executors:
                    ask(executor, restart=turn == 0)
            while pending:
                executor, future = pending.popleft()
                if (batch := _result(future, timeout)) is not End:
                    ask(executor)
                    yield batch
        except BrokenProcessPool:
            raise RuntimeError("a loader's worker process died; run with num_workers=0 to see why") from None
        finally:
            for _, future in pending:
                future.cancel()


def _result(future: Future[Any], timeout: float | None) -> Any:
    try:
        future.exception(timeout)
    except TimeoutError:
        raise RuntimeError(f"a loader's worker made no batch within the timeout of {timeout} seconds") from None
    return future.result()
