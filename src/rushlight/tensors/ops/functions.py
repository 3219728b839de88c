"""Functions of one number, applied to every element."""

from __future__ import annotations

import math
from collections.abc import Callable

from ...graph import elementwise as e
from ...graph.kinds import bool_, int64
from ...graph.node import Node, constant
from ..core import Tensor, apply
from ..engine.calls import Operation
from ..operation import operation, pullback_of
from ..promotion import promoted
from .arithmetic import binary, flat, truncated, where
from .inplace import method_and_in_place, stored

__all__ = [
    "abs", "atan2", "ceil", "cos", "erf", "exp", "expm1", "floor", "frac", "isfinite", "isinf", "isnan", "lgamma",
    "log", "log1p", "reciprocal", "relu", "round", "rsqrt", "sigmoid", "sign", "sin", "sqrt", "square", "tan", "tanh",
    "trunc",
]  # fmt: skip


def unary(name: str, build: Callable[[Node], Node], floating: bool = True) -> Callable[..., Tensor]:
    """Define a function, a method and an in-place method. With `floating`, integers become floats first."""
    recorded = Operation(name, lambda x: build(*promoted(x, floating=floating)), keeps_weak=True)

    def function(input: Tensor, *, out: Tensor | None = None) -> Tensor:
        result = apply(recorded, (input,))
        return result if out is None else stored(result, out)

    function.__name__ = name
    return method_and_in_place(function)


def _rounding(name: str, build: Callable[[Node], Node]) -> Callable[[Tensor], Tensor]:
    return unary(name, lambda x: flat(build(x), x) if x.dtype.is_floating_point else x, floating=False)


def _test(name: str, build: Callable[[Node], Node], for_integers: bool) -> Callable[[Tensor], Tensor]:
    def test(x: Node) -> Node:
        return build(x) if x.dtype.is_floating_point else constant(for_integers, bool_, x.shape)

    return unary(name, test, floating=False)


def _sign(x: Node) -> Node:
    return x if x.dtype is bool_ else flat(e.cast(x > 0, x.dtype) - e.cast(x < 0, x.dtype), x)


exp, expm1 = unary("exp", e.exp), unary("expm1", e.expm1)
log, log1p = unary("log", e.log), unary("log1p", e.log1p)
sqrt, rsqrt = unary("sqrt", e.sqrt), unary("rsqrt", lambda x: 1 / e.sqrt(x))
sin, cos, tan = unary("sin", e.sin), unary("cos", e.cos), unary("tan", e.tan)
tanh, sigmoid = unary("tanh", e.tanh), unary("sigmoid", e.sigmoid)
erf, lgamma = unary("erf", e.erf), unary("lgamma", e.lgamma)
reciprocal = unary("reciprocal", lambda x: 1 / x)
atan2 = binary("atan2", e.atan2, floating=True)
abs = unary("abs", e.absolute, floating=False)
sign = unary("sign", _sign, floating=False)
square = unary("square", lambda x: e.cast(x, int64) if x.dtype is bool_ else x * x, floating=False)
floor, ceil = _rounding("floor", e.floor), _rounding("ceil", lambda x: -e.floor(-x))
_round = _rounding("round", e.rint)
trunc, frac = _rounding("trunc", truncated), unary("frac", lambda x: x - truncated(x))
isnan = _test("isnan", lambda x: e.ne(x, x), False)
isinf = _test("isinf", lambda x: e.eq(e.absolute(x), math.inf), False)
isfinite = _test("isfinite", lambda x: e.absolute(x) < math.inf, True)
Tensor.__abs__ = abs


@method_and_in_place
def round(input: Tensor, *, decimals: int = 0) -> Tensor:
    """To the nearest, and halves to the even neighbour."""
    return _round(input * 10.0**decimals) / 10.0**decimals if decimals else _round(input)


@method_and_in_place
@operation
def relu(input: Tensor) -> Tensor:
    """max(x, 0), and NaN for NaN."""
    return where(input < 0, 0, input)


@pullback_of(relu)
def _relu_pullback(g: Tensor, out: Tensor, input: Tensor) -> Tensor:
    return where(out <= 0, 0, g)  # from the result, so that the input need not be kept
