"""`scan`: a loop with a carry, as one primitive, and its derivative, which is a loop in the other direction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .derivatives import linearise, without_cotangents
from .elementwise import add
from .kinds import Kind, ShapeError, float32, kind_of
from .movement import RESHAPE, TRANSPOSE, broadcast, reshape, transpose
from .node import RESULT, Graph, Node, Primitive, constant, placeholder, result
from .reduction import CONTRACT, SUM, contract, reduce
from .simplify import absorb_transposes, simplify


class Loop(NamedTuple):
    """`body` maps (*fixed, *carry, *rows) to (*carry, *rows); a row is one slice of a sequence along axis 0."""

    body: Graph
    fixed: int
    carried: int
    length: int
    reverse: bool

    def split(self, operands: Sequence[Node]) -> tuple[Sequence[Node], Sequence[Node], Sequence[Node]]:
        end = self.fixed + self.carried
        return operands[: self.fixed], operands[self.fixed : end], operands[end:]

    def result_kind(self, index: int) -> Kind:
        node = self.body.outputs[index]
        return kind_of(node.shape if index < self.carried else (self.length, *node.shape), node.dtype)


def scan(loop: Loop, operands: Sequence[Node]) -> list[Node]:
    """The final carry, then each of the body's rows stacked into a sequence."""
    for before, after in zip(loop.split(loop.body.inputs)[1], loop.body.outputs):
        if (before.shape, before.dtype) != (after.shape, after.dtype):
            raise ShapeError(f"scan: the carry enters the body as {before.kind} and leaves it as {after.kind}")
    node = Node(SCAN, tuple(operands), loop, kind_of((), float32))
    return [result(node, i, loop.result_kind(i)) for i in range(len(loop.body.outputs))]


class _Stacker:
    """Collects the nodes of a body that must be stacked into sequences."""

    def __init__(self, rows: Sequence[Node] = ()) -> None:
        self.rows = list(rows)

    def position(self, node: Node) -> int:
        if node not in self.rows:
            self.rows.append(node)
        return self.rows.index(node)


class Scan(Primitive):
    differentiable = True

    def pull(self, node: Node, cotangent: dict[int, Node], wanted: Sequence[bool]) -> Sequence[Node | None]:
        loop = Loop(*node.params)
        carries = range(loop.fixed, loop.fixed + loop.carried)
        linear = linearise(loop.body, tuple(want or i in carries for i, want in enumerate(wanted)))

        # Forward again, now also stacking what the pullback needs from each step.
        everything = [*linear.forward.inputs, *linear.forward.outputs]
        forward = _Stacker(linear.forward.outputs[loop.carried : len(loop.body.outputs)])
        stacked = {i: forward.position(everything[i]) for i in linear.saved if i in carries or i >= len(node.args)}
        body = Graph(linear.forward.inputs, [*linear.forward.outputs[: loop.carried], *forward.rows])
        results = scan(loop._replace(body=body), node.args)
        sources = [results[loop.carried + stacked[i]] if i in stacked else node.args[i] for i in linear.saved]

        # One step backwards. `outside` is the array that each of its inputs stands for.
        fixed: list[Node] = []
        rows: list[Node] = []
        carry, outside = {}, {}
        operands = [placeholder(everything[i].kind) for i in linear.saved]
        for i, inner, source in zip(linear.saved, operands, sources):
            (fixed if i < loop.fixed else rows).append(inner)
            outside[inner] = source
        for i, output in enumerate(loop.body.outputs[: loop.carried]):
            if output.dtype.is_floating_point:
                carry[i] = placeholder(kind_of(output.shape, output.dtype))
                outside[carry[i]] = cotangent.get(i) or constant(0, output.dtype, output.shape)
        for i in linear.active:
            if i in carry:
                operands.append(carry[i])
            elif i in cotangent:
                operands.append(placeholder(kind_of(cotangent[i].shape[1:], cotangent[i].dtype)))
                rows.append(operands[-1])
                outside[rows[-1]] = cotangent[i]
        step, left = without_cotangents(linear.pullback, tuple(i in carry or i in cotangent for i in linear.active))
        gradients = dict(zip([i for i, kept in zip(linear.reached, left) if kept], step(*operands)))

        state = list(carry.values())
        next_state = [gradients.get(loop.fixed + i) or constant(0, c.dtype, c.shape) for i, c in carry.items()]
        backward = _Stacker()
        totals: dict[int, int] = {}
        hoisted: dict[int, list[Node]] = {}
        for i, gradient in gradients.items():
            if i >= carries.stop:
                backward.position(gradient)
            elif i < loop.fixed:
                leaves = _leaves(gradient, gradient.kind.size)
                if leaves is None:
                    totals[i] = len(state)
                    state.append(placeholder(gradient.kind))
                    next_state.append(state[-1] + gradient)
                    outside[state[-1]] = constant(0, gradient.dtype, gradient.shape)
                else:
                    hoisted[i] = [leaf for leaf in leaves if leaf not in rows]
                    for leaf in hoisted[i]:
                        backward.position(leaf)

        inputs = [*fixed, *state, *rows]
        body = Graph(inputs, [*next_state, *backward.rows])
        out = scan(Loop(body, len(fixed), len(state), loop.length, not loop.reverse), [outside[x] for x in inputs])
        sequences = {row: outside[row] for row in rows} | dict(zip(backward.rows, out[len(state) :]))

        answer: dict[int, Node] = {loop.fixed + i: out[position] for position, i in enumerate(carry)}
        answer |= {i: out[position] for i, position in totals.items()}
        answer |= {i: _summed_over_steps(gradients[i], sequences) for i in hoisted}
        answer |= {i: sequences[g] for i, g in gradients.items() if i >= carries.stop}
        return [*(answer.get(i) if want else None for i, want in enumerate(wanted)), results[0].args[0]]


def _leaves(gradient: Node, size: int) -> list[Node] | None:
    """The operands to stack so that the sum of `gradient` over all steps is a few large products after the loop.

    None if it is not made of products and sums, and is better accumulated inside.
    """
    if gradient.primitive in (CONTRACT, SUM):
        return list(gradient.args)
    if gradient.primitive in (RESHAPE, TRANSPOSE, add) and all(x.kind.size == size for x in gradient.args):
        parts = [_leaves(x, size) for x in gradient.args]
        return None if None in parts else [leaf for part in parts for leaf in part or ()]
    return None


def step_label(product: Node) -> str:
    """A label that `product` does not use, for the axis of the steps."""
    return chr(max(map(ord, "".join(product.params) + "z")) + 1)


def _summed_over_steps(gradient: Node, sequences: dict[Node, Node]) -> Node:
    primitive, args = gradient.primitive, gradient.args
    if primitive is CONTRACT:
        left, right, out = gradient.params
        step = step_label(gradient)
        return contract(sequences[args[0]], sequences[args[1]], (step + left, step + right, out))
    if primitive is SUM:
        axes = (0, *(axis + 1 for axis in gradient.params[0]))
        return reshape(reduce(SUM, sequences[args[0]], axes), gradient.shape)
    parts = [_summed_over_steps(x, sequences) for x in args]
    if primitive is add:
        return broadcast(parts[0] + parts[1], gradient.shape)
    return transpose(parts[0], gradient.params[0]) if primitive is TRANSPOSE else reshape(parts[0], gradient.shape)


SCAN = Scan("scan", lambda node, *operands: None)  # the interpreter runs the body itself


def finalise(graph: Graph) -> Graph:
    """Prepare a graph for a back end: simplify it and its loops, and drop the sequences that nothing reads."""
    if "final" not in graph.derived:
        simple = simplify(graph, final=True)
        read: dict[Node, set[int]] = {}
        for node in simple.nodes:
            if node.primitive is RESULT and node.args[0].primitive is SCAN:
                read.setdefault(node.args[0], set()).add(node.params[0])
        replaced: dict[Node, Node] = {}
        order: dict[Node, list[int]] = {}
        for node, positions in read.items():
            loop = Loop(*node.params)
            order[node] = sorted(positions.union(range(loop.carried)))
            body = finalise(Graph(loop.body.inputs, [loop.body.outputs[i] for i in order[node]]))
            replaced[node] = Node(SCAN, node.args, loop._replace(body=body), node.kind)
        for node in simple.nodes if read else ():
            if node.primitive is RESULT and node.args[0] in order:
                replaced[node] = result(node.args[0], order[node.args[0]].index(node.params[0]), node.kind)
        graph.derived["final"] = absorb_transposes(simplify(simple, replaced) if replaced else simple)
    return graph.derived["final"]
