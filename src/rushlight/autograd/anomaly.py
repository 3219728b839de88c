"""`detect_anomaly`: run each operation at once, and stop at the first that makes a NaN."""

from __future__ import annotations

import linecache
import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..tensors.engine.calls import Call, Operation, Static
from ..tensors.engine.tape import IMMEDIATE, local
from ..tensors.engine.values import Value

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def _users_line() -> str:
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    path, line = frame.f_code.co_filename, frame.f_lineno
    return f'  File "{path}", line {line}\n    {linecache.getline(path, line).strip()}'.rstrip()


class _PlacedCall(Call):
    """A call that remembers the line that made it, and passes that on to its pullback."""

    def __init__(self, call: Call) -> None:
        vars(self).update(vars(call))
        self.line = _users_line()

    def pullback(self, given: tuple[bool, ...], whole: bool) -> tuple[Operation, tuple[int, ...]]:
        operation, positions = super().pullback(given, whole)
        recorder = local.thread.recorder
        if isinstance(recorder, _Watcher):
            recorder.lines[operation] = self.line
        return operation, positions


class _Watcher:
    """The recorder while anomalies are being detected."""

    def __init__(self, previous: Any) -> None:
        self.previous = previous
        self.lines: dict[Operation, str] = {}  # for the pullback about to be recorded, the line of its forward call

    def record(
        self, operation: Operation, static: Static, wanted: int, operands: Sequence[Value]
    ) -> tuple[Call, list[Value]]:
        line = self.lines.pop(operation, None)
        call, results = IMMEDIATE.record(operation, static, wanted, operands)
        if any(map(_has_nan, results[: call.visible])):
            name, inherited = operation.name.lstrip("_"), any(map(_has_nan, operands))
            if name.endswith("_backward"):
                source = "from a value that already held one" if inherited else "where there was none"
                raise RuntimeError(
                    f"the derivative of {name.removesuffix('_backward')} gave a NaN {source}, in the backward pass of\n"
                    f"{line or _users_line()}"
                )
            if not inherited:  # a NaN that marks missing data may pass, as long as no gradient meets it
                described = ", ".join(_described(value) for value in operands[:4])
                raise RuntimeError(f"{name} gave a NaN, from {described}, at\n{_users_line()}")
        return _PlacedCall(call) if call.linear else call, results


def _has_nan(value: Value) -> bool:
    return value.kind.dtype.is_floating_point and bool(np.isnan(value.array()).any())


def _described(value: Value) -> str:
    array = value.array()
    if array.size <= 1:
        return f"{array.item():.4g}" if array.size else str(value.kind)
    return f"{value.kind} between {array.min():.4g} and {array.max():.4g}"


def is_anomaly_enabled() -> bool:
    return isinstance(local.thread.recorder, _Watcher)


def _switch(mode: bool) -> None:
    thread = local.thread
    if thread.tracer is not None:
        raise RuntimeError("anomalies cannot be detected inside scan or vmap; turn detection on around the call")
    if isinstance(thread.recorder, _Watcher):
        thread.recorder = thread.recorder if mode else thread.recorder.previous
    elif mode:
        thread.recorder = _Watcher(thread.recorder)


class detect_anomaly:
    """In this context, the first operation or derivative to give a NaN raises, naming itself and the user's line.

    Every operation is interpreted at once and inspected, so this is for debugging only.
    """

    def __enter__(self) -> None:
        self.previous = is_anomaly_enabled()
        _switch(True)

    def __exit__(self, *error: object) -> None:
        _switch(self.previous)


class set_detect_anomaly(detect_anomaly):
    """Takes effect at once, for this thread; as a context manager, it puts the previous mode back."""

    def __init__(self, mode: bool) -> None:
        self.previous = is_anomaly_enabled()
        _switch(mode)

    def __enter__(self) -> None:
        pass
