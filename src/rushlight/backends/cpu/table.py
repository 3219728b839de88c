"""Writes the table of calls that the walker follows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from . import runtime
from .affine import Loop
from .arena import Lives
from .kernel import COUNTING, Array, Repeat, Step
from .machine import Machine
from .nests import PARALLEL_CYCLES, nests
from .signature import Launch, Place, Signature, launch


class Cycle(NamedTuple):
    counter: Loop
    body: list[Launch | Cycle]


class Table:
    """`homes` gives the (slot, offset) of each of the caller's arrays. The slots from `slots` on are the table's."""

    def __init__(self, steps: list[Step], homes: Mapping[Array, tuple[int, int]], slots: int, machine: Machine) -> None:
        self.machine, self.slots, self.lives = machine, slots, Lives()
        items = list(self._launches(steps))
        offsets, self.arena_bytes = self.lives.place(lambda array: not array.home)
        self.homes = {array: (runtime.ARENA, offset) for array, offset in offsets.items()}
        self.homes |= {COUNTING: (runtime.NOWHERE, 0), **homes}
        self.rows: list[list[Any]] = []
        self.records: list[int] = []
        self.calls: dict[int, tuple[Launch, int]] = {}  # by row, with how many times it runs
        self._cursors: dict[Loop, dict[tuple[int, int], int]] = {}
        self._committed = False
        self._write(items, 1)
        self.rows.append([runtime.END])
        self.cycles = sum(call.nest.cycles * repeats for call, repeats in self.calls.values())
        self.is_parallel = any(call.nest.shared for call, _ in self.calls.values())

    def _launches(self, steps: list[Step]) -> Iterator[Launch | Cycle]:
        for step in steps:
            if isinstance(step, Repeat):
                with self.lives.looping():
                    yield Cycle(step.counter, list(self._launches(step.steps)))
            else:
                for nest in nests(step, self.machine):
                    call = launch(nest, self.machine)
                    self.lives.use(place.array for place in call.places)
                    yield call

    def _write(self, items: list[Launch | Cycle], repeats: int) -> None:
        for item in items:
            if isinstance(item, Cycle):
                self._cycle(item, repeats)
                continue
            if not self._committed and any(a.home and a.home[0] == "input" for a in item.nest.kernel.writes()):
                self._committed = True
                self.rows.append([runtime.COMMIT])
            shared, cycles = item.signature.shared, int(item.nest.cycles)
            trips, worth = (item.counts[shared], max(2, cycles * 2 // PARALLEL_CYCLES)) if shared >= 0 else (1, 1)
            self.calls[len(self.rows)] = item, repeats
            self.rows.append([runtime.CALL, item.signature, len(self.records), trips, worth, cycles + 20])
            self.records += item.counts
            for place in item.places:
                self.records += (*self._address(place), *place.strides)

    def _fresh_slot(self) -> int:
        self.slots += 1
        return self.slots - 1

    def _address(self, place: Place) -> tuple[int, int]:
        """An operand that moves with a scan is found through a cursor, a slot that the scan advances."""
        slot, offset = self.homes[place.array]
        itemsize = 1 if place.array is COUNTING else place.array.dtype.itemsize
        for counter, stride in place.counters:
            cursors, key = self._cursors[counter], (slot, stride * itemsize)
            slot = cursors.get(key) or cursors.setdefault(key, self._fresh_slot())
        return slot, offset + place.offset * itemsize

    def _cycle(self, cycle: Cycle, repeats: int) -> None:
        # Which cursors the body needs is known only after it is written, so the rows that start them follow it.
        cursors = self._cursors[cycle.counter] = {}
        left, to_start = self._fresh_slot(), [runtime.AGAIN, runtime.FRAME, 0]
        self.rows.append(to_start)
        top = len(self.rows)
        self._write(cycle.body, repeats * cycle.counter.size)
        self.rows += [[runtime.ADD, slot, slot, stride] for (_, stride), slot in cursors.items()]
        self.rows += [
            [runtime.ADD, left, left, -1],
            [runtime.AGAIN, left, top],
            to_end := [runtime.AGAIN, runtime.FRAME, 0],
        ]
        to_start[2] = len(self.rows)
        self.rows += [[runtime.ADD, slot, source, 0] for (source, _), slot in cursors.items()]
        self.rows += [[runtime.ADD, left, runtime.NOWHERE, cycle.counter.size], [runtime.AGAIN, left, top]]
        to_end[2] = len(self.rows)

    def link(self, addresses: Mapping[Signature, int]) -> np.ndarray:
        """The rows and then the records, with the addresses of the kernels."""
        start = len(self.rows) * runtime.ROW
        words = np.empty(start + len(self.records), np.int64)
        records, flat = words.ctypes.data + 8 * start, []
        for row in self.rows:
            if row[0] == runtime.CALL:
                row = [runtime.CALL, addresses[row[1]], records + 8 * row[2], *row[3:]]
            flat += row + [0] * (runtime.ROW - len(row))
        words[:] = flat + self.records
        return words
