"""Reverse-mode differentiation of a graph, from its primitives' rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from .kinds import kind_of
from .node import RESULT, Graph, Node, Primitive, constant, in_order, placeholder
from .simplify import simplify


class Custom(Primitive):
    """The identity on its first operand, whose derivative with respect to the others is a rule of its own."""

    differentiable = True

    def pull(self, node: Node, cotangent: Node, wanted: Sequence[bool]) -> Sequence[Node | None]:
        gradients = node.params[0]()(cotangent, node, *node.args[1:])
        return [None, *(g if want else None for g, want in zip(gradients, wanted[1:]))]


CUSTOM = Custom("custom", lambda node, out, *operands: out)


def with_pullback(out: Node, operands: Sequence[Node], rule: Callable[[], Callable[..., Any]]) -> Node:
    """`out`, differentiated by `rule()`, which maps (cotangent, out, *operands) to each operand's cotangent.

    The rule is built on first use, because two operations may name each other in their rules.
    """
    return Node(CUSTOM, (out, *operands), (cache(rule),), out.kind)


@dataclass(frozen=True, eq=False)
class Linearised:
    """A function split into a forward pass that keeps residuals and a pullback over them."""

    forward: Graph  # inputs -> (*outputs, *residuals)
    pullback: Graph  # (*saved, *cotangents) -> a cotangent for each input in `reached`
    whole: Graph  # (*recalled, *cotangents) -> the same without residuals, so it can be differentiated again
    saved: tuple[int, ...]  # positions in (*inputs, *outputs, *residuals)
    recalled: tuple[int, ...]  # positions in (*inputs, *outputs)
    active: tuple[int, ...]  # the outputs that take a cotangent
    reached: tuple[int, ...]  # the inputs that get one


def linearise(graph: Graph, wanted: tuple[bool, ...]) -> Linearised:
    """Differentiate `graph` with respect to the `wanted` inputs."""
    key = ("linearised", wanted)
    if key not in graph.derived:
        graph.derived[key] = _linearise(graph, wanted)
    return graph.derived[key]


def _linearise(graph: Graph, wanted: tuple[bool, ...]) -> Linearised:
    varying = {node for node, want in zip(graph.inputs, wanted) if want and node.dtype.is_floating_point}
    for node in graph.nodes:
        passes = node.primitive.differentiable or node.primitive is RESULT
        if passes and node.dtype.is_floating_point and not varying.isdisjoint(node.args):
            varying.add(node)
    active = tuple(i for i, node in enumerate(graph.outputs) if node in varying)
    seeds = [placeholder(kind_of(graph.outputs[i].shape, graph.outputs[i].dtype)) for i in active]
    cotangents, replaced = _propagate(graph, varying, [(graph.outputs[i], seed) for i, seed in zip(active, seeds)])
    reached = tuple(i for i, node in enumerate(graph.inputs) if node in cotangents)

    both = Graph([*graph.inputs, *seeds], [*graph.outputs, *(cotangents[graph.inputs[i]] for i in reached)])
    both = simplify(both, replaced)
    outputs, gradients = both.outputs[: len(graph.outputs)], both.outputs[len(graph.outputs) :]

    at_hand = {*graph.inputs, *outputs}
    computed = set(in_order(outputs))

    def is_kept(node: Node) -> bool:
        source = node.args[0] if node.primitive is RESULT else node
        return node in at_hand or (node.primitive.costly and source in computed)

    saved, recalled = ([n for n in in_order(gradients, stop) if stop(n)] for stop in (is_kept, at_hand.__contains__))
    forward = Graph(graph.inputs, [*outputs, *(node for node in saved if node not in at_hand)])
    position = [*forward.inputs, *forward.outputs].index
    pullback, whole = Graph([*saved, *seeds], gradients), Graph([*recalled, *seeds], gradients)
    positions = (tuple(map(position, nodes)) for nodes in (saved, recalled))
    return Linearised(forward, pullback, whole, next(positions), next(positions), active, reached)


def _propagate(
    graph: Graph, varying: set[Node], seeds: list[tuple[Node, Node]]
) -> tuple[dict[Node, Any], dict[Node, Node]]:
    """Walk the graph backwards. A node with several results collects a dictionary of cotangents, by position."""
    cotangents: dict[Node, Any] = {}
    replaced: dict[Node, Node] = {}

    def accumulate(table: dict[Any, Any], key: Any, cotangent: Node) -> None:
        table[key] = table[key] + cotangent if key in table else cotangent

    for node, seed in seeds:
        accumulate(cotangents, node, seed)
    for node in reversed(graph.nodes):
        if node not in cotangents:
            continue
        cotangent = cotangents.pop(node)
        if node.primitive is RESULT:
            accumulate(cotangents.setdefault(node.args[0], {}), node.params[0], cotangent)
            continue
        gradients = list(node.primitive.pull(node, cotangent, [arg in varying for arg in node.args]))
        if len(gradients) > len(node.args):  # a loop also returns itself, extended to keep its residuals
            replaced[node] = gradients.pop()  # type: ignore[assignment]
        for arg, gradient in zip(node.args, gradients):
            if gradient is not None:
                assert (gradient.shape, gradient.dtype) == (arg.shape, arg.dtype), (node, arg, gradient)
                accumulate(cotangents, arg, gradient)
    return cotangents, replaced


def without_cotangents(pullback: Graph, given: tuple[bool, ...]) -> tuple[Graph, tuple[bool, ...]]:
    """Specialise a pullback, whose last inputs are cotangents, to those `given`; the rest are zero.

    It is linear in them, so whatever depends on zeros alone is zero. Also returns which outputs are left.
    """
    fixed = pullback.inputs[: len(pullback.inputs) - len(given)]
    seeds = pullback.inputs[len(fixed) :]
    live = {seed for seed, present in zip(seeds, given) if present}
    zero = set(seeds) - live
    for node in pullback.nodes:
        if not live.isdisjoint(node.args):
            live.add(node)
        elif not zero.isdisjoint(node.args):
            zero.add(node)
    left = tuple(node not in zero for node in pullback.outputs)
    outputs = [node for node in pullback.outputs if node not in zero]
    inputs = [*fixed, *(seed for seed in seeds if seed in live)]
    stop = zero.union(inputs).__contains__
    holes = [node for node in in_order(outputs, stop) if node in zero]
    fresh = [placeholder(node.kind) for node in inputs]
    filled = Graph([*inputs, *holes], outputs)(*fresh, *(constant(0, node.dtype, node.shape) for node in holes))
    return Graph(fresh, filled), left
