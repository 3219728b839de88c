"""A graph, ready to run as native code."""

from __future__ import annotations

import struct
import threading
from collections.abc import Sequence
from sys import getrefcount
from typing import Any
from weakref import WeakKeyDictionary

from ...graph.kinds import kind_of, uint8
from ...graph.node import Graph
from ..buffer import Buffer, allocate, copy_of
from ..picking import picker
from . import jit, runtime, settings, workers
from .kernel import Array, kernels
from .layout import Layout
from .lowering import Lowering
from .machine import Machine, host
from .schedule import schedule
from .shards import shard
from .signature import Signature
from .table import Table
from .winograd import with_winograd

KERNEL_PRICE = 25_000  # compiling one, in the interpreter's units of about a microsecond
LONG_WORK = 2e10  # multiply-adds. A longer step overwrites nothing, so that Ctrl-C can drop it at any point.
MOST_SPARE_BYTES = 256 << 20
_NUMBER_FORMATS = {"float64": "d", "int64": "q", "bool": "q"}
_SOLE = next(map(getrefcount, [object()]))  # as `map` counts an object that one list holds


class Workspace(threading.local):
    """One Python thread's frame and arena, which all its plans share."""

    def __init__(self) -> None:
        self.memory = self._grown(0, 0)

    @staticmethod
    def _grown(slots: int, arena_bytes: int) -> tuple[Any, ...]:
        frame, arena = (allocate(kind_of((max(size, 4096),), uint8)) for size in (8 * slots, arena_bytes))
        return frame.array.size // 8, arena.array.size, frame.array.data.cast("q"), frame.address, arena.address, arena

    def grow(self, slots: int, arena_bytes: int) -> tuple[Any, ...]:
        slots, arena_bytes = max(slots, self.memory[0]), max(arena_bytes, self.memory[1])
        self.memory = self._grown(0, 0)  # let go first, so that the two never exist together
        self.memory = self._grown(slots, arena_bytes)
        return self.memory


_workspace = Workspace()
_savings: dict[Signature, float] = {}  # what the interpreter has spent on work that each missing kernel would do
_spares: WeakKeyDictionary[Plan, int] = WeakKeyDictionary()  # the plans that keep result buffers, and the bytes


class Plan:
    """`donors[i]` is the input whose memory output `i` may take, if nothing else turns out to hold it.

    `slots[j]` is the position of input `j` among the values that `run` is given.
    """

    def __init__(
        self, graph: Graph, donors: dict[int, int], slots: Sequence[int], machine: Machine | None = None
    ) -> None:
        machine, graph = machine or host(), with_winograd(graph)
        inputs = [Array(node.shape, node.dtype, ("input", i)) for i, node in enumerate(graph.inputs)]
        outputs = [Array(node.shape, node.dtype, ("output", i)) for i, node in enumerate(graph.outputs)]
        lowering = Lowering(graph, inputs)
        for node, array in zip(graph.outputs, outputs):
            lowering.write(node, array)
        if sum(kernel.work * repeats for kernel, repeats in kernels(lowering.steps)) > LONG_WORK:
            donors = {}
        donors = {i: j for i, j in donors.items() if graph.outputs[i].kind is graph.inputs[j].kind}
        steps, in_place = schedule(lowering.steps, [(inputs[j], outputs[i]) for i, j in donors.items()])
        steps = Layout(shard(steps, max(2, settings.available_cores())), machine).steps  # one core sums as two do

        # The frame holds the addresses of reused inputs, fresh outputs and other inputs, and then the numbers.
        reused = {j: i for i, j in donors.items() if outputs[i] in in_place}
        numbers = [j for j, node in enumerate(graph.inputs) if node.kind.weak]
        others = [j for j, node in enumerate(graph.inputs) if not node.kind.weak and j not in reused]
        fresh = [i for i, array in enumerate(outputs) if array not in in_place]
        addressed = [*(inputs[j] for j in reused), *(outputs[i] for i in fresh), *(inputs[j] for j in others)]
        homes = {array: (runtime.HEADER + slot, 0) for slot, array in enumerate(addressed)}
        first = runtime.HEADER + len(addressed)
        homes |= {inputs[j]: (runtime.FRAME, 8 * (first + slot)) for slot, j in enumerate(numbers)}
        literals = [a for kernel, _ in kernels(steps) for a in kernel.reads() if a.home and a.home[0] == "literal"]
        homes |= {array: (runtime.NOWHERE, array.home[1].locate()) for array in literals}
        self.table = Table(steps, homes, first + len(numbers), machine)

        formats = "".join(_NUMBER_FORMATS[graph.inputs[j].dtype.name] for j in numbers)
        self._pack = struct.Struct(f"{first}q{formats}").pack_into
        self._reused, self._others, self._numbers = (
            picker([slots[j] for j in group]) for group in (reused, others, numbers)
        )
        self._reused_kinds = [graph.inputs[j].kind for j in reused]
        self._fresh_kinds = [graph.outputs[i].kind for i in fresh]
        positions = {output: position for position, output in enumerate([*reused.values(), *fresh])}
        self._in_order = picker([*(positions[i] for i in range(len(outputs))), len(outputs)])
        self._spare: list[Any] = []
        self._codes: dict[Signature, jit.Code | None] = {}

    def pay(self, credit: float) -> bool:
        """Put `credit` towards the kernels that are missing, and compile those paid for. True once none is missing."""
        if not self._codes:
            signatures = {call.signature: None for call, _ in self.table.calls.values()}
            self._codes = {signature: jit.kernel(signature, compiling=False) for signature in signatures}
        missing = [signature for signature, code in self._codes.items() if code is None]
        if len(_savings) > 8192:
            _savings.clear()
        for signature in missing:
            _savings[signature] = saved = _savings.get(signature, 0) + credit / len(missing)
            self._codes[signature] = jit.kernel(signature, True) if saved >= KERNEL_PRICE else jit.loaded(signature)
        if None in self._codes.values():
            return False
        self._walk, _, stage = workers.entry_points()
        self._words = self.table.link(
            {signature: code.address() for signature, code in self._codes.items() if code}, stage
        )
        self._address = self._words.ctypes.data
        return True

    def run(self, values: Sequence[Any], outputs: list[Any], profiler: Any = None) -> None:
        """Add a buffer for each output to `outputs`, and then None. On failure it adds nothing and changes nothing."""
        table, memory = self.table, _workspace.memory
        try:
            if memory[0] < table.slots or memory[1] < table.arena_bytes:
                memory = ()
                memory = _workspace.grow(table.slots, table.arena_bytes)
            buffers = [value.buffer for value in self._reused(values)]
            if sum(map(getrefcount, buffers)) != (_SOLE + 1) * len(buffers) or not self._own_memory(buffers):
                buffers = self._unshared(buffers)
            buffers += self._fresh()
        except MemoryError:
            return
        _, _, frame, frame_address, arena, _ = memory
        pool, threads = (workers.pool().address, workers.pool().wake()) if table.is_parallel else (0, 1)
        ticks = 0 if profiler is None else profiler.ticks(self)
        self._pack(
            frame, 0, 0, 1, frame_address, arena, pool, threads, ticks, 0, 0, 0, 0, 0,
            *[buffer.address or buffer.locate() for buffer in buffers],
            *[value.buffer.address or value.buffer.locate() for value in self._others(values)],
            *[value.buffer for value in self._numbers(values)],
        )  # fmt: skip
        buffers.append(None)
        try:
            while self._walk(self._address, frame_address) != runtime.FINISHED:
                pass
        finally:
            if frame[runtime.COMMITTED]:  # even if interrupted: inputs have been overwritten, so there is no way back
                while frame[runtime.NEXT_ROW] != runtime.FINISHED:
                    self._walk(self._address, frame_address)
                outputs += self._in_order(buffers)

    @staticmethod
    def _own_memory(buffers: list[Buffer]) -> bool:
        return not [buffer for buffer in buffers if buffer.owner is not None]

    def _unshared(self, buffers: list[Buffer]) -> list[Buffer]:
        counts = list(map(getrefcount, buffers))
        return [
            buffer if count == _SOLE + 1 and buffer.owner is None else copy_of(buffer.array, kind)
            for buffer, count, kind in zip(buffers, counts, self._reused_kinds)
        ]

    def _fresh(self) -> list[Buffer]:
        """Buffers for the results: those of the last run, where they have been let go of since."""
        buffers, self._spare = self._spare, []
        if not buffers:
            buffers = list(map(allocate, self._fresh_kinds))
            _spares[self] = sum(kind.nbytes for kind in self._fresh_kinds)
            while sum(_spares.values()) > MOST_SPARE_BYTES and len(_spares) > 1:
                oldest = next(iter(_spares))
                oldest._spare = []
                del _spares[oldest]
        elif sum(map(getrefcount, buffers)) != _SOLE * len(buffers):
            for i, count in enumerate(list(map(getrefcount, buffers))):
                if count != _SOLE:
                    buffers[i] = allocate(self._fresh_kinds[i])
        self._spare = buffers[:]
        return buffers
