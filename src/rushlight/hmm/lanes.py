"""Lays sequences of unequal lengths end to end in a few lanes, which one `scan` then runs side by side."""

from __future__ import annotations

import heapq
from collections.abc import Sequence

import numpy as np

from ..tensors import Tensor, cat, tensor

MOST_LANES = 32


class Lanes:
    """The observations of sequences of these `lengths`, given joined, as a grid of (steps, lanes).

    The grid's size is rounded up, so that data of about one size shares one compiled loop. Each cell left over
    counts as a sequence of its own that has no weight.
    """

    def __init__(self, joined: Tensor, lengths: Sequence[int]) -> None:
        self.lengths = sizes = np.asarray(lengths)
        width = 1 << min(MOST_LANES, len(joined) // int(sizes.max())).bit_length() - 1
        offsets = np.cumsum(sizes) - sizes
        lane, first = _deal(lengths, width) if width > 1 else (0, offsets)
        steps = _rounded_up(int((first + sizes).max()))
        used, starts, ends = np.zeros((3, steps, width), bool)

        self.cells: Tensor | slice  # where each observation is in the flattened grid
        if width == 1:
            self.cells = slice(len(joined))
            used[self.cells] = True
            flat = cat([joined, joined[:1].expand(steps - len(joined), *joined.shape[1:])])
        else:
            cells = np.arange(len(joined)) * width + np.repeat((first - offsets) * width + lane, sizes)
            sources = np.zeros(steps * width, np.int64)
            used.reshape(-1)[cells], sources[cells] = True, np.arange(len(joined))
            self.cells, flat = tensor(cells), joined[tensor(sources)]
        starts[first, lane] = ends[first + sizes - 1, lane] = True
        self.observations = flat.unflatten(0, (steps, width))
        self.used, self.starts, self.ends = tensor(used), tensor(starts | ~used), tensor(ends)  # each (steps, lanes)

    def joined(self, grid: Tensor) -> Tensor:
        """From (steps, lanes, ...) back to a row for each observation, in the order given."""
        return grid.flatten(0, 1)[self.cells]

    def locate(self, row: int) -> str:
        return locate(row, self.lengths)


def locate(row: int, lengths: Sequence[int] | np.ndarray) -> str:
    """Where a row of the joined sequences came from, for an error message."""
    number = int(np.searchsorted(np.cumsum(lengths), row, side="right"))
    return f"position {row - sum(lengths[:number])}" + f" of sequence {number}" * (len(lengths) > 1)


def _deal(lengths: Sequence[int], width: int) -> np.ndarray:
    """Each sequence's lane and first step: the longest goes first, into the lane that is shortest so far."""
    ends, places = [(0, lane) for lane in range(width)], [(0, 0)] * len(lengths)
    for number in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        step, lane = ends[0]
        places[number] = lane, step
        heapq.heapreplace(ends, (step + lengths[number], lane))
    return np.array(places).T


def _rounded_up(steps: int) -> int:
    """By 3% at most, or by less than 32 steps."""
    unit = max(min(32, 1 << (steps - 1).bit_length()), 1 << max(0, steps.bit_length() - 6))
    return -(-steps // unit) * unit
