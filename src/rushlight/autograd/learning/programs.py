"""The forward-mode and reverse-mode programs of a function, line by line with their values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...graph.node import Graph, Node, in_order, placeholder
from ...graph.simplify import simplify
from ...graph.tangents import pull_back, push_forward
from ...tensors import Tensor, tensor
from .notation import expression, number
from .steps import Run, Step, as_array, evaluate

_LONGEST = 24  # the most nodes in a derivative that is written out


class Line(NamedTuple):
    """`name` is given `expression`, or has it added if the `sign` is "+=", and then holds `value`."""

    name: str
    sign: str
    expression: str
    value: np.ndarray


@dataclass(repr=False)
class Program:
    """Print it to read it. `values` are the function's results; `derivatives` are the tangents of those in
    forward mode, and the gradients of the arguments in reverse mode."""

    lines: list[Line]
    values: list[Tensor]
    derivatives: list[Tensor]

    def __repr__(self) -> str:
        indent = max(len(line.name) + len(line.sign) for line in self.lines)
        code = [f"{line.name}{line.sign:>{indent + 1 - len(line.name)}} {line.expression}" for line in self.lines]
        width = min(60, max(map(len, code)))
        return "\n".join(f"{text:<{width}}  # {number(line.value)}" for text, line in zip(code, self.lines))


def _primal(step: Step) -> Line:
    return Line(step.name, "=", step.text, step.value)


def _derived(step: Step, node: Node, given: dict[Node, tuple[str, np.ndarray]]) -> tuple[str, np.ndarray]:
    """The text and value of `node`, which is made of the step's operands, its result and the derivatives `given`."""
    assert step.graph is not None
    known = {x: (operand.name, operand.value) for x, operand in zip(step.graph.inputs, step.operands)} | given
    graph = simplify(Graph(known, [step.graph.outputs[0], node]))
    names = {graph.outputs[0]: step.name} | {x: name for x, (name, _) in known.items()}
    value = evaluate(graph, [value for _, value in known.values()])[1]
    if len(in_order(graph.outputs[1:], names.__contains__)) > _LONGEST:
        return f"derivative_of_{step.label}({', '.join(name for name, _ in given.values())})", value
    return expression(graph.outputs[1], names), value


def _is_float(step: Step) -> bool:
    return step.value.dtype.kind == "f"


def _program(run: Run, lines: list[Line], derivatives: dict[Step, np.ndarray], steps: Sequence[Step]) -> Program:
    found = [tensor(derivatives.get(step, np.zeros_like(step.value))) for step in steps]
    return Program(lines, [tensor(step.value) for step in run.outputs], found)


def forward_program(function: Callable[..., Any], *args: Any, tangents: Sequence[Any] | None = None) -> Program:
    """Each value `v` of `function(*args)`, followed by its tangent `dv`: its rate of change along `tangents`.

    Those default to 1 for the first argument and 0 for the others, which gives the first partial derivative.
    """
    tangents = [float(i == 0) for i in range(len(args))] if tangents is None else tangents
    if len(tangents) != len(args):
        raise ValueError(f"there are {len(args)} arguments and {len(tangents)} tangents; give one for each")
    run, lines = Run(function, args), []
    known = {step: as_array(t, step.value) for step, t in zip(run.inputs, tangents) if _is_float(step)}
    for step in run.steps:
        lines.append(_primal(step))
        if step in known:
            lines.append(Line(f"d{step.name}", "=", f"d{step.text}", known[step]))
        elif step.graph is not None:
            seeds = {i: placeholder(step.graph.inputs[i].kind) for i, x in enumerate(step.operands) if x in known}
            given = {seed: (f"d{step.operands[i].name}", known[step.operands[i]]) for i, seed in seeds.items()}
            for tangent in push_forward(step.graph, step.graph.inputs, seeds).values():
                text, known[step] = _derived(step, tangent, given)
                lines.append(Line(f"d{step.name}", "=", text, known[step]))
    return _program(run, lines, known, run.outputs)


def sweep_back(run: Run, cotangent: Any) -> tuple[list[Line], dict[Step, np.ndarray]]:
    """The lines of the backward pass, and the derivative of the result by each step."""
    if len(run.outputs) != 1 or (cotangent is None and run.outputs[0].value.size != 1):
        shapes = [step.value.shape for step in run.outputs]
        raise ValueError(f"reverse mode starts from one number, or one tensor and its `cotangent`, not from {shapes}")
    varying = set(filter(_is_float, run.inputs))
    for step in run.steps:
        if _is_float(step) and not varying.isdisjoint(step.operands) and step.label != "stop_gradient":
            varying.add(step)
    (last,) = run.outputs
    known = {last: as_array(1 if cotangent is None else cotangent, last.value)}
    lines = [Line(f"d{last.name}", "=", "1" if cotangent is None else "cotangent", known[last])]
    for step in reversed(run.steps):
        if step.graph is not None and step in known:
            seed = placeholder(step.graph.outputs[0].kind)
            wanted = [operand in varying for operand in step.operands]
            for i, gradient in pull_back(step.graph, step.graph.inputs, wanted, [seed]).items():
                operand = step.operands[i]
                text, share = _derived(step, gradient, {seed: (f"d{step.name}", known[step])})
                sign, known[operand] = ("+=", np.asarray(known[operand] + share)) if operand in known else ("=", share)
                lines.append(Line(f"d{operand.name}", sign, text, known[operand]))
    return lines, known


def reverse_program(function: Callable[..., Any], *args: Any, cotangent: Any = None) -> Program:
    """Each value `v` of `function(*args)`, and then, from the last to the first, the result's derivative `dv` by it."""
    run = Run(function, args)
    lines, known = sweep_back(run, cotangent)
    return _program(run, [*map(_primal, run.steps), *lines], known, run.inputs)
