"""What is left of a long training step after Ctrl-C. Left on the tape, it would run again at the next read."""

from __future__ import annotations

from collections.abc import Sequence

from .calls import Operation, specialise
from .program import Entry, Program
from .values import Failure, Value

LONG_EFFORT = 1e6  # about a second in the interpreter; a shorter step simply stays recorded
_KEEP = Operation("keep", lambda old: old)
_REASON = "this tensor was part of a training step that was interrupted; compute it again"


class Remainder:
    """Drops what was being differentiated and all that follows from it; an in-place write then leaves the old value.

    It becomes the source of the tape's other results, such as data and fresh weights, and computes them when asked.
    """

    def __init__(self, program: Program, values: Sequence[Value]) -> None:
        lost: set[int] = set()
        entries = []
        for entry, _ in program.steps:
            call, operands, results = entry
            if call.linear is None and not call.operation.name.endswith("_backward") and lost.isdisjoint(operands):
                entries.append(entry)
                continue
            lost.update(results)
            for new, old in zip(results, operands if call.operation.overwrites else ()):
                if old not in lost:
                    lost.remove(new)
                    entries.append(Entry(specialise(_KEEP, (), 0, (values[old].kind,)), (old,), range(new, new + 1)))
        self.program, self.values = Program(entries, program.alive), values
        for slot in program.outputs:
            values[slot].source = Failure(RuntimeError(_REASON)) if slot in lost else self

    def flush(self) -> None:
        if values := self.values:
            self.program.publish(values, self.program.interpret(values))
            self.values = ()
