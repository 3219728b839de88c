"""Cutting the backward pass of a Python loop into equal tapes.

The backward pass over an episode is as long as the episode, so whole it would be a new tape nearly every time.
"""

from __future__ import annotations

from .calls import Call
from .history import Origin
from .tape import Tape

FIRST_TURNS, TURNS = 3, 16  # of the loop: to recognise it, and then in each tape


class LoopCutter:
    """Takes the first call that keeps coming back as the mark of a turn, and flushes at every so many marks."""

    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self.counts: dict[Call, int] = {}
        self.mark: Call | None = None

    def before(self, origin: Origin) -> None:
        """The pullback of `origin` is about to be recorded."""
        call, kept = origin.call, origin.kept
        if self.mark is None:
            if not kept or any(value.buffer is None for value in kept):
                return  # a forward pass that has not run yet is better fused with its backward pass
        elif call is not self.mark:
            return
        count = self.counts[call] = self.counts.get(call, 0) + 1
        if count % TURNS == FIRST_TURNS:
            self.mark = call
            self.tape.flush()
