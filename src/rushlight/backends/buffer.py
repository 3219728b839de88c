"""The memory of a computed array."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from ..graph.kinds import Kind

ALIGNMENT = 64


class Buffer:
    """A C-contiguous array beside its address, which is slow to ask NumPy for.

    A buffer that is a window on other memory names the `owner` of that memory. That reference is what
    keeps a plan from reusing the owner, and a plan never writes to a buffer that has one.
    """

    __slots__ = ("address", "array", "owner")

    def __init__(self, array: np.ndarray, owner: Any = None) -> None:
        self.array, self.owner = array, owner
        self.address = 0  # until it is located

    def locate(self) -> int:
        try:
            self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.array))  # type: ignore[arg-type]
        except (TypeError, ValueError):  # read-only or empty
            self.address = self.array.ctypes.data
        return self.address


def allocate(kind: Kind) -> Buffer:
    """Uninitialised memory; where it is large enough to matter, it starts on a cache line."""
    if kind.nbytes < 1024:
        buffer = Buffer(np.empty(kind.shape, kind.dtype.numpy))
        buffer.locate()
        return buffer
    raw = Buffer(np.empty(kind.nbytes + ALIGNMENT, np.uint8))
    skip = -raw.locate() % ALIGNMENT
    buffer = Buffer(np.ndarray(kind.shape, kind.dtype.numpy, raw.array, skip))
    buffer.address = raw.address + skip
    return buffer


def copy_of(array: Any, kind: Kind) -> Buffer:
    buffer = allocate(kind)
    buffer.array[...] = array
    return buffer
