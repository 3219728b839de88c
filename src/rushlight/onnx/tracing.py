"""A model's graph for inputs of some shapes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ..graph.kinds import Kind
from ..graph.loops import finalise
from ..graph.node import Graph
from ..tensors import Tensor, no_grad
from ..tensors.engine.tape import local
from ..tensors.operation import trace
from .builder import ExportError


class _NoDraws:
    def reserve(self, generator: Any, count: int) -> Any:
        raise ExportError("the model draws random numbers even in evaluation mode; make them one of its inputs")


class Traced(NamedTuple):
    graph: Graph
    keys: list[str]  # for each output, those of the dictionaries that hold it, if any
    operations: list[str]  # the names of those that the function called


def traced(function: Callable[..., Any], kinds: Sequence[Kind]) -> Traced:
    keys: list[str] = []
    operations: list[str] = []

    def flat(*inputs: Tensor) -> list[Tensor]:
        local.thread.draws = _NoDraws()
        with no_grad():
            outputs = list(_tensors(function(*inputs), ""))
        keys.extend(key for key, _ in outputs)
        operations.extend(line[1].operation.name for line in local.thread.tracer.lines if line[0] == "call")
        return [output for _, output in outputs]

    try:
        graph, _ = trace(flat, kinds, {})
    except RuntimeError as error:
        if "scan or vmap" not in str(error):  # which is how the tracer words its refusals
            raise
        raise ExportError(
            "the model reads a tensor's value in Python (with if, item(), numpy() or a mask as an index), or changes "
            "its own state, and a file can do neither; choose between values with where()"
        ) from error
    if not keys:
        raise ExportError("the model returns no tensor")
    return Traced(finalise(graph), keys, operations)


def _tensors(result: Any, key: str) -> Iterator[tuple[str, Tensor]]:
    if isinstance(result, Tensor):
        yield key, result
    elif isinstance(result, dict):
        for name, part in result.items():
            yield from _tensors(part, f"{key}.{name}" if key else str(name))
    elif isinstance(result, tuple | list):
        for i, part in enumerate(result):
            yield from _tensors(part, key and f"{key}.{i}")
    elif result is not None:
        raise ExportError(f"the model returns a {type(result).__name__}, and a file returns only tensors")
