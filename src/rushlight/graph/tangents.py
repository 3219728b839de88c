"""Forward-mode differentiation. It has no rules of its own: a pullback is linear, and its transpose pushes forward."""

from __future__ import annotations

from collections.abc import Sequence

from .derivatives import linearise
from .kinds import kind_of
from .node import Graph, Node, constant, placeholder


def pull_back(
    graph: Graph, args: Sequence[Node], wanted: Sequence[bool], cotangents: Sequence[Node]
) -> dict[int, Node]:
    """The cotangent of each `wanted` input that gets one, by position, for `graph` at `args`."""
    linear = linearise(graph, tuple(wanted))
    values = [*args, *graph(*args)]
    gradients = linear.whole(*(values[i] for i in linear.recalled), *(cotangents[i] for i in linear.active))
    return dict(zip(linear.reached, gradients))


def push_forward(graph: Graph, args: Sequence[Node], tangents: dict[int, Node]) -> dict[int, Node]:
    """The tangent of each output that has one, by position, for `graph` at `args`, from those of some inputs."""
    inputs = [placeholder(x.kind) for x in graph.inputs]
    seeds = [placeholder(kind_of(y.shape, y.dtype)) for y in graph.outputs]
    gradients = pull_back(graph, inputs, [i in tangents for i in range(len(inputs))], seeds)
    pullback = Graph([*seeds, *inputs], gradients.values())
    anywhere = [constant(0, seed.dtype, seed.shape) for seed in seeds]  # a linear map has one derivative everywhere
    wanted = [True] * len(seeds) + [False] * len(inputs)
    return pull_back(pullback, [*anywhere, *args], wanted, [tangents[i] for i in gradients])
