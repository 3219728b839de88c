"""Storage cells. A cell points at an immutable value, and an in-place operation repoints it."""

from __future__ import annotations

from sys import getrefcount

import numpy as np

from .calls import OVERWRITE
from .tape import local
from .values import Value, value_of


class Cell:
    """While NumPy shares its memory, a cell is pinned: `value` is None and `pinned` is the truth."""

    value: Value | None
    version = 0
    pinned: np.ndarray | None = None

    def read(self) -> Value:
        if self.value is not None:
            return self.value
        assert self.pinned is not None
        if not self._is_alone():
            return value_of(np.array(self.pinned, order="C"))  # the array may change before the tape runs
        self.value, self.pinned = value_of(self.pinned), None
        return self.value

    def _is_alone(self) -> bool:
        """Whether every other reference to the pinned memory is gone."""
        assert self.pinned is not None
        if getrefcount(self.pinned) > _SOLE or not self.pinned.flags.carray:
            return False
        if self.pinned.base is None:
            return self.pinned.flags.owndata
        return (
            getrefcount(self.pinned.base) <= _SOLE and type(self.pinned.base) is np.ndarray and _owns(self.pinned.base)
        )

    def is_unshared(self) -> bool:
        """Whether the value is computed and nothing but this cell can see its memory."""
        if self.value is None or self.value.buffer is None or self.value.kind.weak:
            return False
        sole = getrefcount(self.value) <= _SOLE and getrefcount(self.value.buffer) <= _SOLE
        return sole and self.value.buffer.owner is None

    def pin(self) -> np.ndarray:
        """The elements, as an array that this cell will read from and write to for as long as it lives."""
        if self.pinned is None:
            assert self.value is not None
            self.value.force()
            private = self.is_unshared() and self.value.buffer.array.base is None
            self.pinned = self.value.buffer.array if private else np.array(self.value.array())
            self.value = None
        return self.pinned

    def write(self, value: Value) -> None:
        thread = local.thread
        if thread.tracer is not None and self.value not in thread.tracer.slots:
            raise RuntimeError("a function given to scan or vmap cannot change a tensor from outside in place")
        if self.value is None:
            assert self.pinned is not None
            self.pinned[...] = value.array()
        elif value.buffer is None:
            self.value = thread.recorder.record(OVERWRITE, (), 0, (self.value, value))[1][0]
        else:
            self.value = value
        self.version += 1


def _owns(array: np.ndarray) -> bool:
    return array.flags.owndata


def cell_of(value: Value | None) -> Cell:
    cell = Cell()
    cell.value = value
    return cell


_probe = cell_of(Value())
_SOLE = getrefcount(_probe.value)  # what an attribute that is the only reference counts as
