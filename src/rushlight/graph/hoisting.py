"""Moves work that does not depend on a loop's carry out of its body, where it is done once for all the steps."""

from __future__ import annotations

from collections.abc import Sequence

from .loops import Loop, step_label
from .movement import RESHAPE
from .node import Graph, Node, in_order, placeholder
from .reduction import CONTRACT, contract
from .simplify import simplify


def _merges_axes(node: Node) -> bool:
    """Such a reshape may need a copy, if it is then indexed."""
    return node.primitive is RESHAPE and sum(n > 1 for n in node.shape) < sum(n > 1 for n in node.args[0].shape)


def hoist(loop: Loop, operands: Sequence[Node]) -> tuple[Loop, list[Node]]:
    """An equivalent loop and its operands.

    A costly value that is the same at every step becomes a fixed operand, and the product of a row with such a value
    or with another row becomes a row of one large product. Cheap work stays inside, where it fuses.
    """
    body = simplify(loop.body)
    (fixed, carry, rows), (given, state, sequences) = loop.split(body.inputs), loop.split(operands)
    sequence_of, invariant = dict(zip(rows, sequences)), set(fixed)
    for node in body.nodes:
        if invariant.issuperset(node.args):
            invariant.add(node)

    def moves(node: Node) -> bool:
        if node in invariant:
            return node.primitive.costly or _merges_axes(node)
        return node.primitive is CONTRACT and all(x in invariant or x in sequence_of for x in node.args)

    moved = [node for node in in_order(body.outputs, moves) if moves(node)]
    if not moved:
        return loop, list(operands)
    values, products = [n for n in moved if n in invariant], [n for n in moved if n not in invariant]
    needed = [*values, *(x for product in products for x in product.args if x in invariant)]
    outside = dict(zip(needed, Graph(fixed, needed)(*given))) | sequence_of
    for product in products:
        step, (a, b), (left, right, out) = step_label(product), product.args, product.params
        labels = step * (a in sequence_of) + left, step * (b in sequence_of) + right, step + out
        outside[product] = contract(outside[a], outside[b], labels)

    inputs = [*fixed, *values, *carry, *rows, *products]
    fresh = [placeholder(node.kind) for node in inputs]
    smaller = Graph(fresh, Graph(inputs, body.outputs)(*fresh))
    extended = [*given, *map(outside.__getitem__, values), *state, *sequences, *map(outside.__getitem__, products)]
    return loop._replace(body=smaller, fixed=loop.fixed + len(values)), extended
