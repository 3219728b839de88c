"""Graph rewrites: common subexpressions, constants, algebraic identities and dead code."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .elementwise import Elementwise, add, div, mul, stop_gradient, sub
from .indexing import CHECKED, SCATTER
from .movement import PLACE, RESHAPE, TRANSPOSE, VIEWS, broadcast, is_zero_filled, reshape, transpose
from .node import CONSTANT, Graph, Node, constant, constant_value
from .reduction import CONTRACT


def simplify(graph: Graph, replaced: Mapping[Node, Node] | None = None, final: bool = False) -> Graph:
    """An equivalent graph on the same inputs.

    A node in `replaced` takes the primitive and parameters of its replacement. A `final` graph will not be
    differentiated again, so it loses the nodes that only steer derivatives.
    """
    new = {node: node for node in graph.inputs}
    known: dict[Any, Node] = {}
    for node in graph.nodes:
        model = replaced.get(node, node) if replaced else node
        args = tuple([new[arg] for arg in node.args])
        if final and (model.primitive is stop_gradient or model.primitive.name == "custom"):
            new[node] = args[0]
            continue
        key = (model.primitive, args, model.params, model.kind)
        found = known.get(key)
        if found is None:
            found = _rewrite(Node(*key))
            if found.args or found.primitive is CONSTANT:
                found = known.setdefault((found.primitive, found.args, found.params, found.kind), found)
            known[key] = found
        new[node] = found
    return Graph(graph.inputs, [new[node] for node in graph.outputs])


def _rewrite(node: Node) -> Node:
    primitive, args = node.primitive, node.args
    if not args or primitive.name == "scan":
        return node
    first = args[0]
    if node.kind.size == 0:
        return constant(0, node.dtype, node.shape)
    if primitive in VIEWS:
        if first.primitive is CONSTANT:
            return Node(CONSTANT, (), first.params, node.kind)
        if primitive is RESHAPE and first.primitive is RESHAPE:
            return reshape(first.args[0], node.shape)
        if primitive is TRANSPOSE and first.primitive is TRANSPOSE:
            return transpose(first.args[0], tuple(first.params[0][axis] for axis in node.params[0]))
    elif isinstance(primitive, Elementwise) and primitive is not CHECKED:
        if all(arg.primitive is CONSTANT for arg in args):
            with np.errstate(all="ignore"):
                value = primitive.evaluate(node, *(np.frombuffer(arg.params[0], arg.dtype.numpy) for arg in args))
            return constant(value[0], node.dtype, node.shape)
        if primitive in _NEUTRAL:
            return _rewrite_arithmetic(node)
    return node


_NEUTRAL = {add: 0, sub: 0, mul: 1, div: 1}


def _rewrite_arithmetic(node: Node) -> Node:
    a, b = node.args
    for x, y in ((a, b), (b, a)) if node.primitive in (add, mul) else ((a, b),):
        if y.primitive is CONSTANT and constant_value(y) == _NEUTRAL[node.primitive]:  # type: ignore[index]
            return broadcast(x, node.shape)
        # Gradients of indexing arrive as sums of mostly empty arrays: write them into one instead.
        summed = node.primitive is add and x.shape == y.shape and y.primitive is SCATTER
        if summed and y.params[2] == "add" and constant_value(y.args[0]) == 0:
            return Node(SCATTER, (x, *y.args[1:]), y.params, node.kind)
    padded = node.primitive is add and a.shape == b.shape and is_zero_filled(a) and is_zero_filled(b)
    if padded and all(p.is_apart_from(q) for p in a.params for q in b.params):
        return Node(PLACE, a.args + b.args[1:], a.params + b.params, node.kind)
    return node


def absorb_transposes(graph: Graph) -> Graph:
    """Let a product that is only ever used transposed come out in that order, so its users can fuse with it."""
    uses: dict[Node, int] = dict.fromkeys(graph.outputs, 1)
    for node in graph.nodes:
        for arg in node.args:
            uses[arg] = uses.get(arg, 0) + 1
    chosen = {
        n for n in graph.nodes if n.primitive is TRANSPOSE and n.args[0].primitive is CONTRACT and uses[n.args[0]] == 1
    }
    if not chosen:
        return graph
    new = {node: node for node in graph.inputs}
    for node in graph.nodes:
        args = tuple([new[arg] for arg in node.args])
        if node in chosen:
            left, right, out = args[0].params
            labels = (left, right, "".join(out[axis] for axis in node.params[0]))
            new[node] = Node(CONTRACT, args[0].args, labels, node.kind)
        else:
            new[node] = Node(node.primitive, args, node.params, node.kind)
    return Graph(graph.inputs, [new[node] for node in graph.outputs])
