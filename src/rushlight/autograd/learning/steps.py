"""A function's run at one point, as a list of primitive steps with their values: a Wengert list."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...backends.buffer import Buffer
from ...backends.interpreter import interpret
from ...graph.kinds import float64
from ...graph.node import RESULT, Graph, Node, constant_value, placeholder
from ...graph.simplify import simplify
from ...tensors import Generator, Tensor, tensor
from ...tensors.core import wrap
from ...tensors.engine.history import Leaf
from ...tensors.engine.tape import local
from ...tensors.engine.tracer import Tracer
from ...tensors.trees import flatten
from .notation import expression


def as_array(x: Any, like: Any = None) -> np.ndarray:
    """A tensor's elements, or numbers in float64; in the shape and type of `like`, if that is given."""
    array = np.array((x if isinstance(x, Tensor) else tensor(x, dtype=float64))._array())
    return array if like is None else np.array(np.broadcast_to(array, like.shape), like.dtype, order="C")


def evaluate(graph: Graph, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [buffer.array for buffer in interpret(graph, [Buffer(array) for array in arrays])]


class _Witness(Tracer):
    """A tracer that knows its inputs' values, so the function may branch on them; the trace is of the path taken."""

    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        super().__init__(baking=True)
        self.arrays, self.inputs = arrays, [self.input(tensor(array)._kind) for array in arrays]

    def flush(self) -> None:
        values = [value for value in self.slots if value.buffer is None]
        for value, array in zip(values, evaluate(self.graph(self.inputs, values), self.arrays)):
            value.buffer = Buffer(array)

    def reserve(self, generator: Generator, count: int) -> Any:
        """Random draws are real ones, so they are constants of the trace."""
        thread = local.thread
        _, thread.tracer, _, thread.draws = self.outer
        try:
            return generator.reserve(count)
        finally:
            thread.tracer = thread.draws = self


def graph_at(function: Callable[..., Any], arrays: Sequence[np.ndarray]) -> tuple[Graph, Any]:
    """The graph of `function` along the path that it takes at `arrays`, and the nesting of its results."""
    with _Witness(arrays) as tracer:
        local.thread.draws = tracer
        # With a history, a tensor whose value has been read is still not mistaken for a constant.
        inputs = [wrap(x, Leaf() if x.kind.dtype.is_floating_point else None).clone() for x in tracer.inputs]
        results, tree = flatten(function(*inputs))
        return simplify(tracer.graph(tracer.inputs, [y._read() for y in results])), tree


@dataclass(eq=False)
class Step:
    """`name = graph(*operands)`. An input or a constant array has no graph."""

    name: str
    text: str
    value: np.ndarray
    graph: Graph | None = None
    operands: Sequence[Step] = ()

    @property
    def label(self) -> str:
        return self.text if self.graph is None else _applied(self.graph.outputs[0]).primitive.name


def _applied(node: Node) -> Node:
    return node.args[0] if node.primitive is RESULT else node


class Run:
    """The `steps` of `function(*args)`, of which the first are its `inputs`; some are its `outputs`."""

    def __init__(self, function: Callable[..., Any], args: Sequence[Any]) -> None:
        arrays = [as_array(x) for x in args]
        graph = graph_at(function, arrays)[0]
        self.inputs = [
            Step(f"v{i}", name, x) for i, (name, x) in enumerate(zip(argument_names(function, len(args)), arrays))
        ]
        self.steps = list(self.inputs)
        self._step_of = dict(zip(graph.inputs, self.inputs))
        several = {node.args[0] for node in graph.nodes if node.primitive is RESULT}
        for node in graph.nodes:
            if node not in several and any(arg in self._step_of for arg in _applied(node).args):
                self._add_primitive(node)
        self.outputs = [self._step(node) for node in graph.outputs]

    def _add(self, node: Node, *fields: Any) -> Step:
        self.steps.append(Step(f"v{len(self.steps)}", *fields))
        self._step_of[node] = self.steps[-1]
        return self.steps[-1]

    def _step(self, node: Node) -> Step:
        """A node that does not depend on the inputs becomes one constant, however it was computed."""
        if node in self._step_of:
            return self._step_of[node]
        (value,) = evaluate(Graph([], [node]), [])
        return self._add(node, "constant", value)

    def _add_primitive(self, node: Node) -> None:
        sources = [arg for arg in dict.fromkeys(_applied(node).args) if constant_value(arg) is None]
        operands, inputs = [self._step(arg) for arg in sources], [placeholder(arg.kind) for arg in sources]
        graph = Graph(inputs, Graph(sources, [node])(*inputs))
        text = expression(graph.outputs[0], {x: step.name for x, step in zip(inputs, operands)})
        self._add(node, text, evaluate(graph, [step.value for step in operands])[0], graph, operands)


def argument_names(function: Callable[..., Any], count: int | None = None) -> list[str]:
    """The names of the first `count` positional parameters, or of all those without a default."""
    from inspect import Parameter, signature

    parameters = [p for p in signature(function).parameters.values() if p.kind < Parameter.VAR_POSITIONAL]
    if count is None:
        return [p.name for p in parameters if p.default is Parameter.empty]
    return [parameters[i].name if i < len(parameters) else f"x{i}" for i in range(count)]
