"""Arithmetic, comparisons and logic, element by element, and Python's operators for them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph import elementwise as e
from ...graph.kinds import bool_, int64, kind_of
from ...graph.node import Node, constant
from ..core import Tensor, apply, wrap
from ..engine.calls import Operation
from ..engine.values import value_of
from ..operation import graph_operation
from ..promotion import common_dtype, promoted
from .inplace import in_place, method_and_in_place, stored

__all__ = [
    "add", "bitwise_and", "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "clamp", "div", "eq", "floor_divide", "fmod", "ge", "gt", "le", "lt", "masked_fill", "maximum", "minimum", "mul",
    "ne", "neg", "pow", "remainder", "sub", "true_divide", "where",
]  # fmt: skip

_OPERANDS = (Tensor, int, float, np.generic, np.ndarray)
_INDEX = kind_of((), int64)


def binary(
    name: str, build: Callable[[Node, Node], Node], operator: str = "", floating: bool = False
) -> Callable[..., Tensor]:
    """Define the function, the methods and the operators of an operation on two promoted operands."""
    operation = Operation(name, lambda a, b: build(*promoted(a, b, floating=floating)), keeps_weak=True)

    def function(input: Any, other: Any, *, out: Tensor | None = None) -> Tensor:
        result = apply(operation, (input, other))
        return result if out is None else stored(result, out)

    def forward(self: Tensor, other: Any) -> Any:
        if self._kind is _INDEX and operator == "add" and type(other) is int and self._is_plain_data():
            return wrap(value_of(np.asarray(self._array() + other)))  # as in data[i : i + n], which needs it at once
        return apply(operation, (self, other)) if isinstance(other, _OPERANDS) else NotImplemented

    def reflected(self: Tensor, other: Any) -> Any:
        return apply(operation, (other, self)) if isinstance(other, _OPERANDS) else NotImplemented

    function.__name__ = name
    if operator:
        setattr(Tensor, f"__{operator}__", forward)
    if operator not in ("", "eq", "ne", "lt", "le", "gt", "ge"):
        setattr(Tensor, f"__r{operator}__", reflected)
        setattr(Tensor, f"__i{operator}__", in_place(function))
    return method_and_in_place(function)


def _or_logic(numeric: e.Elementwise, logical: e.Elementwise) -> Callable[[Node, Node], Node]:
    return lambda a, b: (logical if a.dtype is bool_ else numeric)(a, b)


def _numeric(build: Callable[..., Node]) -> Callable[..., Node]:
    def checked(*nodes: Node) -> Node:
        if nodes[0].dtype is bool_:
            raise RuntimeError("this arithmetic is not defined for booleans; use ~ or ^, or convert with .float()")
        return build(*nodes)

    return checked


def _whole(build: Callable[..., Node]) -> Callable[..., Node]:
    def checked(*nodes: Node) -> Node:
        if nodes[0].dtype.is_floating_point:
            raise RuntimeError(f"bitwise operations need integers or booleans, not {nodes[0].dtype.name}")
        return build(*nodes)

    return checked


def _opposed(rest: Node, divisor: Node) -> Node:
    return e.ne(rest, 0) & e.ne(rest < 0, divisor < 0)


def _remainder(a: Node, b: Node) -> Node:
    """With the sign of the divisor, as in Python."""
    if not a.dtype.is_floating_point:
        return a - e.floor_divide(a, b) * b
    rest = e.fmod(a, b)
    return e.where(_opposed(rest, b), rest + b, rest)


def _fmod(a: Node, b: Node) -> Node:
    """With the sign of the dividend, as in C."""
    if a.dtype.is_floating_point:
        return e.fmod(a, b)
    rest = _remainder(a, b)
    return e.where(e.ne(rest, 0) & e.ne(a < 0, b < 0), rest - b, rest)


def flat(value: Node, *operands: Node) -> Node:
    """`value`, as a piecewise constant function of `operands`: its gradient is zero, not missing."""
    out = e.stop_gradient(value)
    for operand in operands:
        out = e.where(constant(False, bool_), operand, out)
    return out


def _floor_divide(a: Node, b: Node) -> Node:
    if not a.dtype.is_floating_point:
        return e.floor_divide(a, b)
    rest = e.fmod(a, b)
    quotient = e.rint((a - rest) / b) - e.cast(_opposed(rest, b), a.dtype)
    return flat(e.where(e.eq(b, 0), a / b, quotient), a, b)


def truncated(x: Node) -> Node:
    return e.where(x < 0, -e.floor(-x), e.floor(x))


def _truncated_divide(a: Node, b: Node) -> Node:
    if not a.dtype.is_floating_point:
        return e.floor_divide(a - _fmod(a, b), b)
    return flat(truncated(a / b), a, b)


_add = binary("add", _or_logic(e.add, e.bitwise_or), "add")
_sub = binary("sub", _numeric(e.sub), "sub")
mul = binary("mul", _or_logic(e.mul, e.bitwise_and), "mul")
true_divide = binary("true_divide", e.div, "truediv", floating=True)
floor_divide = binary("floor_divide", _numeric(_floor_divide), "floordiv")
_divide_towards_zero = binary("_divide_towards_zero", _numeric(_truncated_divide))
remainder = binary("remainder", _numeric(_remainder), "mod")
fmod = binary("fmod", _numeric(_fmod))
_power = binary("pow", _numeric(e.power), "pow")
maximum = binary("maximum", _or_logic(e.maximum, e.bitwise_or))
minimum = binary("minimum", _or_logic(e.minimum, e.bitwise_and))
eq, ne = binary("eq", e.eq, "eq"), binary("ne", e.ne, "ne")
lt, le = binary("lt", e.lt, "lt"), binary("le", e.le, "le")
gt, ge = binary("gt", lambda a, b: a > b, "gt"), binary("ge", lambda a, b: a >= b, "ge")
bitwise_and = binary("bitwise_and", _whole(e.bitwise_and), "and")
bitwise_or = binary("bitwise_or", _whole(e.bitwise_or), "or")
bitwise_xor = binary("bitwise_xor", _whole(e.bitwise_xor), "xor")
bitwise_left_shift = binary("bitwise_left_shift", _whole(_numeric(e.shift_left)), "lshift")
bitwise_right_shift = binary("bitwise_right_shift", _whole(_numeric(e.shift_right)), "rshift")
_NEG = Operation("neg", _numeric(e.neg), keeps_weak=True)
_NOT = Operation("bitwise_not", _whole(lambda x: e.bitwise_xor(x, -1)))


@method_and_in_place
def add(input: Any, other: Any, *, alpha: Any = 1, out: Tensor | None = None) -> Tensor:
    """input + alpha * other."""
    return _add(input, other if type(alpha) is int and alpha == 1 else other * alpha, out=out)


@method_and_in_place
def sub(input: Any, other: Any, *, alpha: Any = 1, out: Tensor | None = None) -> Tensor:
    """input - alpha * other."""
    return _sub(input, other if type(alpha) is int and alpha == 1 else other * alpha, out=out)


@method_and_in_place
def div(input: Any, other: Any, *, rounding_mode: str | None = None, out: Tensor | None = None) -> Tensor:
    modes = {None: true_divide, "floor": floor_divide, "trunc": _divide_towards_zero}
    if rounding_mode not in modes:
        raise RuntimeError(f"div: rounding_mode must be None, 'floor' or 'trunc', not {rounding_mode!r}")
    return modes[rounding_mode](input, other, out=out)


@method_and_in_place
def neg(input: Tensor) -> Tensor:
    return apply(_NEG, (input,))


@method_and_in_place
def bitwise_not(input: Tensor) -> Tensor:
    return apply(_NOT, (input,))


@graph_operation
def _fixed_power(x: Node, *, exponent: float, floating: bool) -> Node:
    """By repeated squaring, and a square root for a half."""
    (x,) = promoted(e.cast(x, int64) if x.dtype is bool_ else x, floating=floating)
    if exponent < 0 and not x.dtype.is_floating_point:
        raise RuntimeError("pow: integers cannot be raised to a negative integer power")
    out, square, whole = e.sqrt(x) if exponent % 1 else None, x, int(abs(exponent))
    while whole:
        if whole & 1:
            out = square if out is None else out * square
        square, whole = square * square, whole >> 1
    if out is None:
        return flat(constant(1, x.dtype, x.shape), x)
    return 1 / out if exponent < 0 else out


@method_and_in_place
def pow(input: Any, exponent: Any) -> Tensor:
    if isinstance(exponent, (int, float)) and abs(exponent) <= 16 and (exponent % 1 == 0 or abs(exponent) == 0.5):
        return _fixed_power(input, exponent=exponent, floating=isinstance(exponent, float))
    return _power(input, exponent)


Tensor.__pow__, Tensor.__ipow__ = pow, Tensor.pow_  # type: ignore[attr-defined, assignment]
Tensor.__neg__, Tensor.__invert__ = neg, bitwise_not  # type: ignore[assignment]
Tensor.__pos__ = lambda self: self


@graph_operation
def _where(condition: Node, a: Node, b: Node) -> Node:
    if condition.dtype is not bool_:
        raise RuntimeError(f"where: the condition must be boolean, not {condition.dtype.name}")
    dtype = common_dtype((a.kind, b.kind))
    return e.where(condition, e.cast(a, dtype), e.cast(b, dtype))


def where(condition: Tensor, input: Any = None, other: Any = None) -> Any:
    """`input` where `condition` holds and `other` elsewhere; with neither, the indices at which it holds."""
    return condition.nonzero(as_tuple=True) if input is None and other is None else _where(condition, input, other)


Tensor.where = lambda self, condition, other: _where(condition, self, other)  # type: ignore[attr-defined]


@graph_operation
def _masked_fill(x: Node, mask: Node, value: Node) -> Node:
    if mask.dtype is not bool_:
        raise RuntimeError(f"masked_fill: the mask must be boolean, not {mask.dtype.name}")
    return e.where(mask, e.cast(value, x.dtype), x)


@method_and_in_place
def masked_fill(input: Tensor, mask: Tensor, value: Any) -> Tensor:
    return _masked_fill(input, mask, value)


@graph_operation
def _clamp(x: Node, low: Node | None, high: Node | None) -> Node:
    x, *bounds = promoted(x, *(bound for bound in (low, high) if bound is not None))
    if low is not None:
        x = e.where((x < bounds[0]) | e.ne(bounds[0], bounds[0]), bounds[0], x)
    return x if high is None else e.where((x > bounds[-1]) | e.ne(bounds[-1], bounds[-1]), bounds[-1], x)


@method_and_in_place
def clamp(input: Tensor, min: Any = None, max: Any = None, *, out: Tensor | None = None) -> Tensor:
    if min is None and max is None:
        raise RuntimeError("clamp needs min or max")
    return stored(_clamp(input, min, max), out)
