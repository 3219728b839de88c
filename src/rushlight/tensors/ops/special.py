"""Inverse, hyperbolic and special functions, each a formula over the elementwise primitives."""

from __future__ import annotations

import math
from collections.abc import Callable

from ...graph import elementwise as e
from ...graph.derivatives import with_pullback
from ...graph.kinds import float64
from ...graph.movement import broadcast
from ...graph.node import Node
from ..core import Tensor
from .arithmetic import binary, flat
from .functions import unary
from .inplace import method_and_in_place

__all__ = [
    "acos", "acosh", "asin", "asinh", "atan", "atanh", "copysign", "cosh", "deg2rad", "digamma", "erfc", "erfinv",
    "exp2", "hypot", "log2", "log10", "logaddexp", "logit", "rad2deg", "sinc", "sinh", "xlogy",
]  # fmt: skip

_LOG_2, _ROOT_PI = math.log(2), math.sqrt(math.pi)


def _ruled(name: str, build: Callable[[Node], Node], slope: Callable[[Node, Node], Node]) -> Callable[..., Tensor]:
    """A function whose formula is approximate or has branches, so that its derivative, `slope(x, out)`, is stated."""
    return unary(name, lambda x: with_pullback(build(x), [x], lambda: lambda g, out, x: [g * slope(x, out)]))


def _odd(build: Callable[[Node], Node]) -> Callable[[Node], Node]:
    def mirrored(x: Node) -> Node:
        out = build(e.absolute(x))
        return e.where(x < 0, -out, out)

    return mirrored


def _cosine_of(sine: Node) -> Node:
    return e.sqrt((1 - sine) * (1 + sine))


def _asinh(x: Node) -> Node:
    return e.where(x > 1e8, e.log(x) + _LOG_2, e.log1p(x + x * x / (1 + e.sqrt(1 + x * x))))


def _acosh(x: Node) -> Node:
    return e.where(x > 1e8, e.log(x) + _LOG_2, e.log1p(x - 1 + e.sqrt(x - 1) * e.sqrt(x + 1)))


def _erfc(x: Node) -> Node:
    """In the tail, where 1 - erf(x) loses its digits, by Laplace's continued fraction."""
    fraction = x
    for k in range(48 if x.dtype is float64 else 12, 0, -1):
        fraction = x + (k / 2) / fraction
    return e.where(x > 2, e.exp(-(x * x)) / (fraction * _ROOT_PI), 1 - e.erf(x))


def _erfinv(y: Node) -> Node:
    """Winitzki's approximation, refined by Halley's method."""
    log = e.log1p(-y) + e.log1p(y)
    half = 2 / (math.pi * 0.147) + log * 0.5
    x = e.sqrt(e.maximum(e.sqrt(half * half - log / 0.147) - half, 0))
    for _ in range(3 if y.dtype is float64 else 2):
        step = e.where(y < 0.5, e.erf(x) - y, 1 - y - _erfc(x)) * e.exp(x * x) * (_ROOT_PI / 2)
        x = x - step / (1 + x * step)
    return e.where(e.eq(y, 1), math.inf, x)


def _digamma(x: Node) -> Node:
    pole = (x <= 0) & e.eq(e.floor(x), x)
    return e.where(pole, e.where(e.eq(x, 0), -1 / x, math.nan), e.digamma(x))


def _sinc(x: Node) -> Node:
    angle = e.where(e.eq(x, 0), 1, x) * math.pi
    return e.where(e.eq(x, 0), 1, e.sin(angle) / angle)


def log_of_sum(a: Node, b: Node) -> Node:
    """log(exp(a) + exp(b))."""

    def gap(a: Node, b: Node) -> Node:
        return e.where(e.eq(a, b) & e.eq(e.absolute(a), math.inf), 0, a - b)

    def pullback(g: Node, out: Node, a: Node, b: Node) -> list[Node]:
        return [g * e.sigmoid(gap(a, b)), g * e.sigmoid(gap(b, a))]

    out = e.maximum(a, b) + e.log1p(e.exp(-e.absolute(gap(a, b))))
    return with_pullback(out, [broadcast(a, out.shape), broadcast(b, out.shape)], lambda: pullback)


def _hypot(a: Node, b: Node) -> Node:
    scale = e.stop_gradient(e.maximum(e.absolute(a), e.absolute(b)))  # so that the squares cannot overflow
    scale = e.where((scale > 0) & (scale < math.inf), scale, 1)
    return e.sqrt((a / scale) * (a / scale) + (b / scale) * (b / scale)) * scale


def _xlogy(x: Node, y: Node) -> Node:
    return x * e.log(e.where(e.eq(x, 0) & ((y <= 0) | e.eq(y, math.inf)), 1, y))


def _copysign(a: Node, b: Node) -> Node:
    return e.absolute(a) * flat(e.cast((b < 0) | (1 / b < 0), a.dtype) * -2 + 1, b)


log2, log10 = unary("log2", lambda x: e.log(x) / _LOG_2), unary("log10", lambda x: e.log(x) / math.log(10))
exp2 = unary("exp2", lambda x: e.power(2, x))
deg2rad = unary("deg2rad", lambda x: x * (math.pi / 180))
rad2deg = unary("rad2deg", lambda x: x * (180 / math.pi))
asin = _ruled("asin", lambda x: e.atan2(x, _cosine_of(x)), lambda x, out: 1 / _cosine_of(x))
acos = _ruled("acos", lambda x: e.atan2(_cosine_of(x), x), lambda x, out: -1 / _cosine_of(x))
atan = unary("atan", lambda x: e.atan2(x, 1))
sinh = unary("sinh", lambda x: (e.expm1(x) - e.expm1(-x)) * 0.5)
cosh = unary("cosh", lambda x: (e.exp(x) + e.exp(-x)) * 0.5)
asinh = _ruled("asinh", _odd(_asinh), lambda x, out: 1 / e.sqrt(x * x + 1))
acosh = _ruled("acosh", _acosh, lambda x, out: 1 / e.sqrt(x * x - 1))
atanh = unary("atanh", lambda x: (e.log1p(x) - e.log1p(-x)) * 0.5)
erfc = _ruled("erfc", _erfc, lambda x, out: e.exp(-(x * x)) * (-2 / _ROOT_PI))
erfinv = _ruled("erfinv", _odd(_erfinv), lambda x, out: e.exp(out * out) * (_ROOT_PI / 2))
digamma, sinc = unary("digamma", _digamma), unary("sinc", _sinc)
logaddexp, hypot = binary("logaddexp", log_of_sum, floating=True), binary("hypot", _hypot, floating=True)
xlogy, copysign = binary("xlogy", _xlogy, floating=True), binary("copysign", _copysign, floating=True)


@method_and_in_place
def logit(input: Tensor, eps: float | None = None) -> Tensor:
    """log(p / (1 - p)), with p first clamped to [eps, 1 - eps]."""
    p = input if eps is None else input.clamp(eps, 1 - eps)
    return (p / (1 - p)).log()
