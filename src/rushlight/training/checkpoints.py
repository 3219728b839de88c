"""When a run is saved, and how it is found again."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..serialization import load, save
from ..serialization.atomic import remove_partial_writes
from .ranks import Ranks

FORMAT = "rushlight.fit 1"
State = dict[str, Any]


class Checkpoints:
    """One file, replaced atomically every `seconds`, at the end, and on Ctrl-C or SIGTERM. Only rank 0 touches it."""

    def __init__(self, path: str | os.PathLike[str], seconds: float, ranks: Ranks) -> None:
        if not seconds >= 0:
            raise ValueError(f"checkpoint_every is a number of seconds from 0 up, and it is {seconds!r}")
        self.path, self.seconds, self.ranks = Path(path), seconds, ranks
        self.due = time.monotonic() + seconds
        self.signalled = 0
        self.handlers: dict[int, Any] = {}  # the ones that ours replaced

    def open(self, resume: bool) -> State | None:
        """The saved state, if there is one. A path that cannot be written fails now, before any work is lost."""
        if not self.ranks.leads:
            return None
        if self.path.is_dir():
            raise IsADirectoryError(f"checkpoint names a file, and {self.path} is a folder")
        if self.path.exists() and not resume:
            raise FileExistsError(f"{self.path} exists; carry on from it with resume=True, or delete it to start again")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(self.path.parent, os.W_OK):
            raise PermissionError(f"cannot save checkpoints in {self.path.parent}, which is read-only")
        remove_partial_writes(self.path)
        if not self.path.exists():
            return None
        state = load(self.path)
        if not isinstance(state, dict) or state.pop("format", None) != FORMAT:
            raise ValueError(f"{self.path} was not saved by this version of fit, so training cannot resume from it")
        return state

    def offer(self, state: Callable[[], State], last: bool = False) -> None:
        """The run is between two steps: save it if that is due, and then let a signal that was held back act."""
        signalled = self.ranks.largest(self.signalled)
        if self.ranks.leads and (last or signalled or time.monotonic() >= self.due):
            try:
                save({"format": FORMAT, **state()}, self.path)
            except OSError as error:
                problem = f"cannot save the checkpoint ({error.strerror}); any earlier one is whole, and can be resumed"
                raise OSError(error.errno, problem, str(self.path)) from None
            self.due = time.monotonic() + self.seconds
        if signalled:
            self.signalled = self.ranks.largest(signalled)  # which waits for rank 0: a rank that ends stops them all
            self._release()

    @contextmanager
    def holding_signals(self) -> Iterator[None]:
        """Hold back the first Ctrl-C or SIGTERM until the run is saved. A second one acts at once."""
        process = os.getpid()

        def hold(number: int, frame: Any) -> None:
            again, self.signalled = self.signalled, number
            if again or os.getpid() != process:  # a loader's forked worker inherits this handler
                self._release()

        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self.handlers[number] = signal.signal(number, hold)
        try:
            yield
        finally:
            self._release()

    def _release(self) -> None:
        while self.handlers:
            signal.signal(*self.handlers.popitem())
        number, self.signalled = self.signalled, 0
        if number:
            signal.raise_signal(number)
