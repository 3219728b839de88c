"""How a job speaks to its user."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..training import world

Tell = Callable[[str], Any]


def warn(note: str) -> None:
    """A warning that points at the user's own line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(f"{__name__.partition('.')[0]}."):
        frame, level = frame.f_back, level + 1
    warnings.warn(note, stacklevel=level)


@dataclass
class Voice:
    """With `progress`, everything goes to standard error. Without it, notes are warnings and the rest is not said."""

    progress: bool

    def __post_init__(self) -> None:
        self.is_heard = world().leads  # the other ranks would only say the same

    def say(self, line: str) -> None:
        if self.progress and self.is_heard:
            print(line, file=sys.stderr)

    def note(self, line: str) -> None:
        if self.progress:
            self.say(f"Note: {line}")
        elif self.is_heard:
            warn(line)
