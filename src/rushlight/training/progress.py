"""Progress on standard error: a bar on a terminal, and otherwise a line after an epoch, at most one a second."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Progress:
    """Shows nothing."""

    def advance(self, steps: int) -> None:
        """Some more steps are done."""

    def end_epoch(self, summary: str) -> None:
        """An epoch is done, and this is how it went."""


class _Lines(Progress):
    def __init__(self) -> None:
        self.waiting, self.due = "", time.monotonic()

    def end_epoch(self, summary: str) -> None:
        self.waiting = summary
        if time.monotonic() >= self.due:
            self.print()

    def print(self) -> None:
        if self.waiting:
            print(self.waiting, file=sys.stderr, flush=True)
        self.waiting, self.due = "", time.monotonic() + 1


class _Bar(Progress):
    def __init__(self, display: Any, steps: int | None) -> None:
        self.display, self.task = display, display.add_task("", total=steps)

    def advance(self, steps: int) -> None:
        self.display.advance(self.task, steps)

    def end_epoch(self, summary: str) -> None:
        self.display.update(self.task, description=summary)


@contextmanager
def show_progress(wanted: bool, steps: int | None) -> Iterator[Progress]:
    if not wanted or sys.stderr is None:
        yield Progress()
    elif not sys.stderr.isatty():
        lines = _Lines()
        try:
            yield lines
        finally:
            lines.print()
    else:
        from rich import console, progress

        columns = progress.BarColumn(24), progress.TimeRemainingColumn(elapsed_when_finished=True), "{task.description}"
        screen = console.Console(stderr=True)
        with progress.Progress(
            *columns, console=screen, refresh_per_second=5, redirect_stdout=sys.stdout.isatty()
        ) as bar:
            yield _Bar(bar, steps)
