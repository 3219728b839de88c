"""Vectorising a graph: each node that differs across a batch gains a leading axis."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .derivatives import CUSTOM, with_pullback
from .elementwise import Elementwise
from .indexing import GATHER, SCATTER, gather, scatter
from .kinds import Shape, kind_of
from .loops import SCAN, Loop, scan
from .movement import (
    BROADCAST,
    CUT,
    FOLD,
    PLACE,
    RESHAPE,
    TRANSPOSE,
    WINDOWS,
    Region,
    broadcast,
    put,
    reshape,
    transpose,
    unbroadcast,
)
from .node import RESULT, Graph, Node, Primitive, placeholder
from .reduction import CONTRACT, REDUCTIONS


class Batch(NamedTuple):
    """One node's operands. Those that are `mapped` have a leading axis of `size`."""

    node: Node
    args: Sequence[Node]
    mapped: tuple[bool, ...]
    size: int

    def full(self, i: int) -> Node:
        """Operand `i` with the leading axis, whether or not it differs along it."""
        return broadcast(self.args[i], (self.size, *self.node.args[i].shape))

    def padded(self, i: int, rank: int) -> Node:
        """Operand `i`, ready to broadcast against a batch of arrays of `rank` axes."""
        shape = self.node.args[i].shape
        return reshape(self.args[i], (self.size if self.mapped[i] else 1, *(1,) * (rank - len(shape)), *shape))

    def like(self, args: Sequence[Node], params: tuple[object, ...] | None = None) -> Node:
        """The same primitive on `args`, with the leading axis on its result."""
        kind = kind_of(self.shape, self.node.dtype)
        return Node(self.node.primitive, tuple(args), self.node.params if params is None else params, kind)

    @property
    def shape(self) -> Shape:
        return (self.size, *self.node.shape)


def vectorise(graph: Graph, args: Sequence[Node], mapped: Sequence[bool], size: int) -> list[Node]:
    """Copy `graph` onto `args`, of which the `mapped` have a leading axis of `size`. So has every output."""
    copies = dict(zip(graph.inputs, args, strict=True))
    varying = {node for node, flag in zip(graph.inputs, mapped) if flag}
    results: dict[Node, list[Node]] = {}
    for node in graph.nodes:
        if node.primitive is RESULT:
            results.setdefault(node.args[0], []).append(node)
    for node in graph.nodes:
        if node in copies:
            continue
        batch = Batch(node, [copies[arg] for arg in node.args], tuple(arg in varying for arg in node.args), size)
        if not any(batch.mapped):
            copies[node] = Node(node.primitive, tuple(batch.args), node.params, node.kind)
            continue
        outputs = results.get(node, [node])
        if node.primitive is SCAN:
            stacked = _scan(batch)
            copies.update((output, stacked[output.params[0]]) for output in outputs)
        elif isinstance(node.primitive, Elementwise):
            copies[node] = _elementwise(batch)
        elif node.primitive in _RULES:
            copies[node] = _RULES[node.primitive](batch)
        else:
            copies.update(zip(outputs, _one_at_a_time(batch, outputs)))
        varying.update(outputs)
    return [broadcast(copies[node], (size, *node.shape)) for node in graph.outputs]


def move_axis(x: Node, source: int, destination: int) -> Node:
    order = [axis for axis in range(len(x.shape)) if axis != source]
    order.insert(destination, source)
    return transpose(x, tuple(order))


def _one_at_a_time(batch: Batch, outputs: Sequence[Node]) -> list[Node]:
    """A primitive without a rule, such as a sort or a factorisation, loops over the batch."""
    node = batch.node
    inputs = [placeholder(arg.kind) for arg in node.args]
    inner = Node(node.primitive, tuple(inputs), node.params, node.kind)
    rows = [inner if output is node else Node(RESULT, (inner,), output.params, output.kind) for output in outputs]
    order = sorted(range(len(inputs)), key=batch.mapped.__getitem__)
    loop = Loop(Graph([inputs[i] for i in order], rows), batch.mapped.count(False), 0, batch.size, False)
    return scan(loop, [batch.args[i] for i in order])


def _elementwise(batch: Batch) -> Node:
    rank = len(batch.node.shape)
    return batch.like([batch.padded(i, rank) if batch.mapped[i] else arg for i, arg in enumerate(batch.args)])


def _shifted_axes(batch: Batch, *leading: int) -> Node:
    return batch.like(batch.args, ((*leading, *(axis + 1 for axis in batch.node.params[0])),))


def _regions(batch: Batch) -> tuple[Region, ...]:
    return tuple(Region((0, *start), (1, *step), (batch.size, *shape)) for start, step, shape in batch.node.params)


def _contract(batch: Batch) -> Node:
    left, right, out = batch.node.params
    label = chr(max(map(ord, left + right + "z")) + 1)
    return batch.like(batch.args, (label * batch.mapped[0] + left, label * batch.mapped[1] + right, label + out))


def _gather(batch: Batch) -> Node:
    (x, index), (axis, run), shape = batch.args, batch.node.params, batch.node.shape
    if batch.mapped[0] or run != 1:
        return gather(batch.full(0), batch.padded(1, len(shape)), axis + 1, run)
    # One table for the whole batch: a longer index into it, so that its gradient is not copied for each member.
    index = reshape(move_axis(index, 0, axis), put(index.shape[1:], axis, batch.size * shape[axis]))
    return move_axis(reshape(gather(x, index, axis), (*shape[:axis], batch.size, *shape[axis:])), axis, 0)


def _scatter(batch: Batch) -> Node:
    axis, run, mode = batch.node.params
    return scatter(batch.full(0), batch.padded(1, len(batch.node.shape)), batch.args[2], axis + 1, run, mode)


def _custom(batch: Batch) -> Node:
    node, operands = batch.node, batch.args[1:]

    def rule(cotangent: Node, out: Node, *actual: Node) -> list[Node | None]:
        inputs = [placeholder(x.kind) for x in (node, node, *node.args[1:])]
        gradients = node.params[0]()(*inputs)
        graph = Graph(inputs, [g for g in gradients if g is not None])
        each = iter(vectorise(graph, [cotangent, out, *actual], (True, True, *batch.mapped[1:]), batch.size))
        return [None if g is None else unbroadcast(next(each), x.shape) for g, x in zip(gradients, operands)]

    return with_pullback(batch.full(0), operands, lambda: rule)


def _scan(batch: Batch) -> list[Node]:
    """The loop stays outside, and its body is vectorised. A sequence has the batch on its second axis."""
    loop = Loop(*batch.node.params)
    carries = range(loop.fixed, loop.fixed + loop.carried)
    mapped = [flag or i in carries for i, flag in enumerate(batch.mapped)]
    inputs = [
        placeholder(kind_of((batch.size, *x.shape), x.dtype) if flag else x.kind)
        for x, flag in zip(loop.body.inputs, mapped)
    ]
    operands = [
        batch.full(i) if i in carries else move_axis(x, 0, 1) if mapped[i] and i >= carries.stop else x
        for i, x in enumerate(batch.args)
    ]
    out = scan(loop._replace(body=Graph(inputs, vectorise(loop.body, inputs, mapped, batch.size))), operands)
    return [*out[: loop.carried], *(move_axis(sequence, 1, 0) for sequence in out[loop.carried :])]


_RULES: dict[Primitive, Callable[[Batch], Node]] = {
    RESHAPE: lambda b: reshape(b.args[0], b.shape),
    BROADCAST: lambda b: broadcast(b.padded(0, len(b.node.shape)), b.shape),
    TRANSPOSE: lambda b: _shifted_axes(b, 0),
    CUT: lambda b: b.like(b.args, _regions(b)),
    PLACE: lambda b: b.like([b.args[0], *map(b.full, range(1, len(b.args)))], _regions(b)),
    WINDOWS: lambda b: b.like(b.args),
    FOLD: lambda b: b.like(b.args),
    **dict.fromkeys(REDUCTIONS, _shifted_axes),
    CONTRACT: _contract,
    GATHER: _gather,
    SCATTER: _scatter,
    CUSTOM: _custom,
}
