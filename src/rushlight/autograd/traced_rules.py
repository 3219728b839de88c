"""A user's derivative rule inside `vmap` or `scan`, where it must become part of the traced graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..graph.derivatives import with_pullback
from ..graph.elementwise import cast
from ..graph.kinds import Kind
from ..graph.movement import Region, concatenate, cut, reshape
from ..graph.node import Graph, Node
from ..tensors import Tensor, enable_grad
from ..tensors.core import wrap
from ..tensors.engine.tracer import Tracer
from ..tensors.operation import graph_operation

Results = dict[int, Tensor]


def attach_rule(
    rule: Callable[[Results, Results], Sequence[Tensor | None]], inputs: Sequence[Tensor | None], outputs: Results
) -> Results:
    """`outputs`, whose derivative with respect to `inputs` is now `rule(cotangents, outputs)`."""
    if not outputs:
        return {}
    with enable_grad(), Tracer(baking=False) as tracer:
        given = [{i: tracer.input(y._kind) for i, y in outputs.items()} for _ in ("cotangents", "outputs")]
        cotangents, results = ({i: wrap(value) for i, value in values.items()} for values in given)
        pairs = [(x, g) for x, g in zip(inputs, rule(cotangents, results)) if g is not None]
        gradients = [tracer.adopt(g._read(), g._edge) for _, g in pairs]
    graph = tracer.graph([*given[0].values(), *given[1].values(), *tracer.captured.values()], gradients)
    operands = [*(x for x, _ in pairs), *(wrap(*outer) for outer in tracer.captured)]
    constants = [wrap(y._read()) for y in outputs.values()]
    return dict(zip(outputs, _function(*constants, *operands, rule=graph, results=len(outputs))))


@graph_operation
def _function(*nodes: Node, rule: Graph, results: int) -> tuple[Node, ...]:
    """Operands: the results, the inputs that get a gradient, and what the rule reads.

    A node with a rule of its own has one result, so several travel through it packed into one.
    """
    kinds = [y.kind for y in nodes[:results]]

    def gradients(cotangent: Node, out: Node, *operands: Node) -> list[Any]:
        read = operands[len(rule.outputs) :]
        return [*rule(*_unpacked(cotangent, kinds), *_unpacked(out, kinds), *read), *[None] * len(read)]

    return _unpacked(with_pullback(_packed(nodes[:results]), nodes[results:], lambda: gradients), kinds)


def _packed(parts: Sequence[Node]) -> Node:
    if len(parts) == 1:
        return parts[0]
    widest = max((part.dtype for part in parts), key=lambda dtype: dtype.itemsize)
    return concatenate([reshape(cast(part, widest), (part.kind.size,)) for part in parts], 0)


def _unpacked(whole: Node, kinds: Sequence[Kind]) -> tuple[Node, ...]:
    if len(kinds) == 1:
        return (whole,)
    regions = [Region((sum(k.size for k in kinds[:i]),), (1,), (kind.size,)) for i, kind in enumerate(kinds)]
    return tuple(cast(reshape(cut(whole, region), kind.shape), kind.dtype) for region, kind in zip(regions, kinds))
