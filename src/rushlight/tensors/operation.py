"""The two ways to define an operation: as a formula over tensors, or directly over the graph's primitives.

Either way, positional arguments are operands (tensors, Python numbers or None), which may differ from call to
call at no cost. Keyword arguments are static: they must be hashable, and each distinct value is a new graph.
The body runs once for each combination of shapes, element types and static arguments, so it must be pure.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, cast

from ..graph.derivatives import with_pullback
from ..graph.elementwise import stop_gradient
from ..graph.kinds import Kind
from ..graph.node import Graph, Node
from .core import Function, Tensor, apply, value_for, wrap
from .engine.calls import Operation, Static
from .engine.tape import local
from .engine.tracer import Tracer
from .engine.values import Value, number
from .modes import no_grad


def _recording(function: Callable[..., Any], operation: Operation) -> Any:
    @wraps(function)
    def record(*operands: Any, **static: Any) -> Any:
        return apply(operation, operands, tuple(static.items()) if static else ())

    record.operation = operation  # type: ignore[attr-defined]
    return record


def graph_operation(function: Callable[..., Any]) -> Callable[..., Any]:
    """An operation whose body takes and returns graph nodes."""
    return _recording(function, Operation(function.__name__, function))


def trace(function: Callable[..., Any], kinds: Sequence[Kind | None], static: dict[str, Any]) -> tuple[Graph, Any]:
    """The graph of `function`, between the operands and results that are not None, and what it returned."""
    with Tracer(baking=True) as tracer:
        operands = [None if kind is None else wrap(tracer.input(kind)) for kind in kinds]
        inputs = [operand._read() for operand in operands if operand is not None]
        out = function(*operands, **static)
        results = [out] if isinstance(out, Tensor) else out
        values = [x._read() if isinstance(x, Tensor) else number(x) for x in results if x is not None]
        graph = tracer.graph(inputs, values)
    return graph, out


def _kinds(nodes: Sequence[Node | None]) -> list[Kind | None]:
    return [None if node is None else node.kind for node in nodes]


def traced(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` over tensors, as a function over graph nodes."""

    def build(*nodes: Node | None, **static: Any) -> Any:
        graph, out = trace(function, _kinds(nodes), static)
        results = graph(*(node for node in nodes if node is not None))
        return results[0] if isinstance(out, Tensor) else tuple(results)

    return build


def operation(function: Function) -> Function:
    """An operation whose body is a formula over tensors. It is one tape entry, and its derivative is derived."""
    return cast(Function, _recording(function, Operation(function.__name__, traced(function))))


def pullback_of(recording: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give an operation's first result a derivative rule of its own; its other results then carry no gradient.

    The rule is `rule(g, out, *operands, **static)` and returns a gradient, or None, for each leading operand.
    """

    def register(rule: Function) -> Function:
        operation: Operation = recording.operation  # type: ignore[attr-defined]
        plain = operation.build

        def build(*nodes: Node | None, **static: Any) -> Any:
            out = plain(*nodes, **static)
            first, *rest = [out] if isinstance(out, Node) else out
            kinds = [first.kind, first.kind, *_kinds(nodes)]
            present = [node for node in nodes if node is not None]
            first = with_pullback(first, present, lambda: _rule_graph(rule, kinds, static))
            return first if isinstance(out, Node) else (first, *map(stop_gradient, rest))

        operation.build = build
        return rule

    return register


def _rule_graph(rule: Callable[..., Any], kinds: list[Kind | None], static: dict[str, Any]) -> Any:
    graph, out = trace(rule, kinds, static)
    out = [*([out] if isinstance(out, Tensor) else out), *[None] * len(kinds)]

    def gradients(*nodes: Node) -> list[Node | None]:
        results = iter(graph(*nodes))
        every = [None if gradient is None else next(results) for gradient in out]
        return [gradient for gradient, kind in zip(every, kinds[2:]) if kind is not None]

    return gradients


def update(function: Callable[..., Any]) -> Callable[..., None]:
    """An operation that changes several tensors in place with one tape entry, outside autograd.

    It is called as `(targets, operands, static)`, with `static` a tuple of (name, value) pairs. Its body is given
    the targets and then the operands, and returns the new value of each target.
    """
    recorded = Operation(function.__name__, traced(function), overwrites=True)

    def run(targets: Sequence[Tensor], operands: Sequence[Any], static: Static = ()) -> None:
        thread = local.thread
        cells = [target._cell for target in targets]
        old: list[Any] = [cell.value for cell in cells]
        new = [x if type(x) is Value else value_for(recorded, x) for x in operands]
        if None in old or thread.tracer is not None:
            results = thread.recorder.record(recorded, static, 0, [x._read() for x in targets] + new)[1]
            with no_grad():
                for target, value in zip(targets, results):
                    target._write(wrap(value))
            return
        for cell, value in zip(cells, thread.recorder.record(recorded, static, 0, old + new)[1]):
            cell.value = value
            cell.version += 1

    return run
