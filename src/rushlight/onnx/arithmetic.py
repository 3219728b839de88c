"""Rules for constants, elementwise primitives, reductions and products."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ..graph import elementwise as e
from ..graph.kinds import bool_, float32
from ..graph.node import Node, constant, constant_value
from ..graph.reduction import label_sizes
from .builder import Builder, rule, widened
from .windows import convolution, pooling

OPERATORS = {
    "abs": "Abs", "add": "Add", "cos": "Cos", "div": "Div", "eq": "Equal", "exp": "Exp", "floor": "Floor",
    "le": "LessOrEqual", "log": "Log", "lt": "Less", "maximum": "Max", "minimum": "Min", "mul": "Mul", "neg": "Neg",
    "pow": "Pow", "rint": "Round", "sigmoid": "Sigmoid", "sin": "Sin", "sqrt": "Sqrt", "sub": "Sub", "tanh": "Tanh",
}  # fmt: skip
FORMULAS: dict[str, Callable[..., Node]] = {
    "expm1": lambda x: e.where(e.absolute(x) < 0.01, x * (1 + x * (1 / 2 + x * (1 / 6 + x / 24))), e.exp(x) - 1),
    "log1p": lambda x: e.where(e.absolute(x) < 0.01, x * (1 - x * (1 / 2 - x * (1 / 3 - x / 4))), e.log(x + 1)),
    "tan": lambda x: e.sin(x) / e.cos(x),
    "ne": lambda a, b: e.bitwise_xor(e.eq(a, b), constant(True, bool_)),
    "shift_left": lambda x, n: x * e.power(2, n),  # ONNX shifts only unsigned numbers
    "shift_right": lambda x, n: e.floor_divide(x, e.power(2, n)),
}


@rule("constant")
def _constant(b: Builder, node: Node) -> str:
    value = b.constant(constant_value(node), node.dtype.numpy)
    return b.op("Expand", value, node.shape) if node.shape else value


@rule("literal")
def _literal(b: Builder, node: Node) -> str:
    return b.constant(node.params[0].array, node.dtype.numpy)


@rule("iota")
def _iota(b: Builder, node: Node) -> str:
    return b.cast(b.op("Range", 0, node.shape[0], 1), node.dtype)


@rule("cast")
def _cast(b: Builder, node: Node, x: str) -> str:
    return b.cast(x, node.dtype)


@rule(*OPERATORS)
def _operator(b: Builder, node: Node, *operands: str) -> Any:
    return widened(node) or b.op(OPERATORS[node.primitive.name], *operands)


@rule(*FORMULAS)
def _formula(b: Builder, node: Node, *operands: str) -> Node:
    return widened(node) or FORMULAS[node.primitive.name](*node.args)


@rule("and", "or", "xor")
def _logic(b: Builder, node: Node, *operands: str) -> str:
    return b.op("Bitwise" * (node.dtype is not bool_) + node.primitive.name.title(), *operands)


@rule("where")
def _where(b: Builder, node: Node, *operands: str) -> Any:
    test, zero, x = node.args
    is_relu = test.primitive is e.lt and test.args[0] is x and constant_value(test.args[1]) == constant_value(zero) == 0
    if is_relu and node.shape == x.shape and node.dtype.is_floating_point:  # which runtimes fuse with a product
        return b.op("Relu", operands[2])
    return widened(node, slice(1, None)) or b.op("Where", *operands)


@rule("fmod")
def _fmod(b: Builder, node: Node, *operands: str) -> Any:
    return widened(node) or b.op("Mod", *operands, fmod=1)


@rule("floor_divide")
def _floor_divide(b: Builder, node: Node, x: str, y: str) -> Any:
    if narrow := widened(node):
        return narrow
    by_zero = e.eq(node.args[1], 0)
    y = b.convert(e.where(by_zero, 1, node.args[1]))
    quotient = b.op("Div", b.op("Sub", x, b.op("Mod", x, y)), y)
    return b.op("Where", b.convert(by_zero), b.constant(0, node.dtype.numpy), quotient)


def _single(b: Builder, operator: str, x: Node) -> str:
    """For operators that runtimes have only in single precision."""
    out = b.op(operator, b.convert(e.cast(x, float32)))
    return out if x.dtype is float32 else b.cast(out, x.dtype)


@rule("erf")
def _erf(b: Builder, node: Node, x: str) -> str:
    return _single(b, "Erf", node.args[0])


@rule("atan2")
def _atan2(b: Builder, node: Node, *operands: str) -> str:
    y, x = node.args
    turn = e.where(x < 0, e.where(y < 0, -math.pi, constant(math.pi, node.dtype)), 0)
    return b.op("Add", _single(b, "Atan", e.where(e.eq(y, 0), 0, y / e.where(e.eq(x, 0), 0, x))), b.convert(turn))


@rule("sum", "prod", "max", "min")
def _reduce(b: Builder, node: Node, x: str) -> Any:
    return widened(node) or pooling(b, node) or b.op(f"Reduce{node.primitive.name.title()}", x, node.params[0])


@rule("contract")
def _contract(b: Builder, node: Node, x: str, y: str) -> Any:
    return widened(node) or convolution(b, node) or _matrix_product(b, node, x, y)


def _matrix_product(b: Builder, node: Node, x: str, y: str) -> str:
    """As (*batch, rows, depth) @ (*batch, depth, columns). With no batch, the rows may keep several axes."""
    (left, right, out), sizes = node.params, label_sizes(node)
    batch, depth = [n for n in out if n in left and n in right], [n for n in left if n not in out]
    rows, columns = [n for n in out if n not in right], [n for n in out if n not in left]
    lead = [[n] for n in batch]

    def arranged(value: str, labels: str, groups: list[list[str]]) -> str:
        value = b.transpose(value, [labels.index(n) for group in groups for n in group])
        shape = [math.prod(sizes[n] for n in group) for group in groups]
        return value if all(len(group) == 1 for group in groups) else b.reshape(value, shape)

    row_groups = [rows] if batch or not rows else [[n] for n in rows]
    product = b.op(
        "MatMul", arranged(x, left, [*lead, *row_groups, depth]), arranged(y, right, [*lead, depth, columns])
    )
    if any(len(group) != 1 for group in (*row_groups, columns)):
        product = b.reshape(product, [sizes[n] for n in batch + rows + columns])
    return b.transpose(product, [(batch + rows + columns).index(n) for n in out])
