"""Elementwise primitives, each with its partial derivatives.

Operands broadcast as in NumPy and share one element type. A partial is written `lambda g, out, *operands`
and returns `g` times the derivative, so it scales a cotangent and a tangent alike.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .kinds import DType, bool_, broadcast_shapes, kind_of
from .movement import broadcast, unbroadcast
from .node import Node, Primitive, constant

Partial = Callable[..., Node] | None


class Elementwise(Primitive):
    """`cost` is roughly the number of vector instructions that one application takes."""

    def __init__(
        self, name: str, function: Callable[..., Any], *partials: Partial, cost: int = 1, compares: bool = False
    ) -> None:
        pullback = self._pullback if partials else None
        super().__init__(name, lambda node, *arrays: function(*arrays), pullback, costly=cost >= 10)
        self.partials, self.cost, self.compares = partials, cost, compares

    def __call__(self, *operands: Node | float) -> Node:
        typed = operands[1:] if self is where else operands
        dtype = next(x.dtype for x in typed if isinstance(x, Node))
        args = tuple(x if isinstance(x, Node) else constant(x, dtype) for x in operands)
        assert all(x.dtype is dtype for x in args[self is where :]), (self, args)
        shape = broadcast_shapes(*(x.shape for x in args))
        return Node(self, args, (), kind_of(shape, bool_ if self.compares else dtype))

    def _pullback(self, node: Node, g: Node, i: int) -> Node | None:
        partial = self.partials[i]
        if partial is None:
            return None
        return unbroadcast(broadcast(partial(g, node, *node.args), node.shape), node.args[i].shape)


def cast(x: Node, dtype: DType) -> Node:
    return x if x.dtype is dtype else Node(CAST, (x,), (), kind_of(x.shape, dtype))


def _on_floats(function: Callable[[float], float]) -> Callable[[Any], Any]:
    """Lift a function of `math` that NumPy lacks."""
    return lambda x: np.fromiter(map(function, x.ravel().tolist()), x.dtype, x.size).reshape(x.shape)


def _log_gamma(x: float) -> float:
    return math.inf if (x <= 0 and x % 1 == 0) or x > 1e305 else math.lgamma(x)


def _power(x: Any, y: Any) -> Any:
    if x.dtype.kind != "i":
        return np.power(x, y)
    return np.where((y < 0) & (abs(x) != 1), 0, np.power(x, np.where(y < 0, y & 1, y))).astype(x.dtype)


def _share(g: Node, wins: Node, ties: Node) -> Node:
    return where(wins, g, where(ties, g * 0.5, 0))


def digamma(x: Node) -> Node:
    """By reflection for negative `x`, ten steps of the recurrence, and the asymptotic series."""
    z = where(x < 0.5, 1 - x, x)
    steps = sum((1 / (z + i) for i in range(1, 10)), 1 / z)
    r = 1 / ((z + 10) * (z + 10))
    series = log(z + 10) - 0.5 / (z + 10) - r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r * (1 / 240 - r / 132))))
    return series - steps - where(x < 0.5, math.pi / tan(math.pi * x), 0)


CAST = Elementwise("cast", np.asarray, lambda g, out, x: cast(g, x.dtype))
CAST.evaluate = lambda node, x: x.astype(node.dtype.numpy)
stop_gradient = Elementwise("stop_gradient", lambda x: x, cost=0)
where: Elementwise = Elementwise(
    "where", np.where, None, lambda g, out, c, a, b: where(c, g, 0), lambda g, out, c, a, b: where(c, 0, g)
)

neg = Elementwise("neg", np.negative, lambda g, out, x: -g)
add = Elementwise("add", np.add, lambda g, out, a, b: g, lambda g, out, a, b: g)
sub = Elementwise("sub", np.subtract, lambda g, out, a, b: g, lambda g, out, a, b: -g)
mul = Elementwise("mul", np.multiply, lambda g, out, a, b: g * b, lambda g, out, a, b: g * a)
div = Elementwise("div", np.divide, lambda g, out, a, b: g / b, lambda g, out, a, b: -(g * out) / b, cost=6)
floor_divide = Elementwise("floor_divide", np.floor_divide, cost=30)  # integers only; by zero it gives zero
absolute = Elementwise("abs", np.abs, lambda g, out, x: where(x > 0, g, where(x < 0, -g, 0)))
maximum = Elementwise(
    "maximum",
    np.maximum,
    lambda g, out, a, b: _share(g, a > b, eq(a, b)),
    lambda g, out, a, b: _share(g, a < b, eq(a, b)),
    cost=2,
)
minimum = Elementwise(
    "minimum",
    np.minimum,
    lambda g, out, a, b: _share(g, a < b, eq(a, b)),
    lambda g, out, a, b: _share(g, a > b, eq(a, b)),
    cost=2,
)
floor = Elementwise("floor", np.floor)
rint = Elementwise("rint", np.rint)

sqrt = Elementwise("sqrt", np.sqrt, lambda g, out, x: g / (out + out), cost=8)
exp = Elementwise("exp", np.exp, lambda g, out, x: g * out, cost=14)
expm1 = Elementwise("expm1", np.expm1, lambda g, out, x: g * (out + 1), cost=20)
log = Elementwise("log", np.log, lambda g, out, x: g / x, cost=24)
log1p = Elementwise("log1p", np.log1p, lambda g, out, x: g / (x + 1), cost=32)
tanh = Elementwise("tanh", np.tanh, lambda g, out, x: g * (1 - out * out), cost=16)
sigmoid = Elementwise("sigmoid", lambda x: 1 / (1 + np.exp(-x)), lambda g, out, x: g * (out * (1 - out)), cost=20)
erf = Elementwise("erf", _on_floats(math.erf), lambda g, out, x: g * exp(-(x * x)) * (2 / math.sqrt(math.pi)), cost=18)
lgamma = Elementwise("lgamma", _on_floats(_log_gamma), lambda g, out, x: g * digamma(x), cost=200)
sin: Elementwise = Elementwise("sin", np.sin, lambda g, out, x: g * cos(x), cost=40)
cos: Elementwise = Elementwise("cos", np.cos, lambda g, out, x: -g * sin(x), cost=40)
tan: Elementwise = Elementwise("tan", np.tan, lambda g, out, x: g * (1 + out * out), cost=200)
atan2 = Elementwise(
    "atan2",
    np.arctan2,
    lambda g, out, y, x: g * x / (x * x + y * y),
    lambda g, out, y, x: -g * y / (x * x + y * y),
    cost=200,
)
power: Elementwise = Elementwise(
    "pow",
    _power,
    lambda g, out, x, y: where(eq(y, 0), 0, g * y * power(x, y - 1)),
    lambda g, out, x, y: where(eq(x, 0) & (y >= 0), 0, g * out * log(x)),
    cost=200,
)
fmod: Elementwise = Elementwise(
    "fmod", np.fmod, lambda g, out, a, b: g, lambda g, out, a, b: -g * rint((a - out) / b), cost=200
)

eq: Elementwise = Elementwise("eq", np.equal, compares=True)
ne = Elementwise("ne", np.not_equal, compares=True)
lt = Elementwise("lt", np.less, compares=True)
le = Elementwise("le", np.less_equal, compares=True)
bitwise_and = Elementwise("and", np.bitwise_and)
bitwise_or = Elementwise("or", np.bitwise_or)
bitwise_xor = Elementwise("xor", np.bitwise_xor)
shift_left = Elementwise("shift_left", np.left_shift)
shift_right = Elementwise("shift_right", np.right_shift)
