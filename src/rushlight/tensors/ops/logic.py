"""Logical operations, and tests of whether two tensors agree."""

from __future__ import annotations

import math
from typing import Any

from ...graph import elementwise as e
from ...graph.kinds import bool_
from ...graph.node import Node
from ..core import Tensor, method
from ..operation import operation
from .arguments import Dims
from .arithmetic import binary
from .functions import unary

__all__ = [
    "allclose", "count_nonzero", "equal", "isclose", "isneginf", "isposinf", "logical_and", "logical_not",
    "logical_or", "logical_xor",
]  # fmt: skip


def _truth(x: Node) -> Node:
    return e.cast(x, bool_)


logical_and = binary("logical_and", lambda a, b: _truth(a) & _truth(b))
logical_or = binary("logical_or", lambda a, b: _truth(a) | _truth(b))
logical_xor = binary("logical_xor", lambda a, b: e.bitwise_xor(_truth(a), _truth(b)))
logical_not = unary("logical_not", lambda x: e.bitwise_xor(_truth(x), True), floating=False)
isposinf, isneginf = unary("isposinf", lambda x: e.eq(x, math.inf)), unary("isneginf", lambda x: e.eq(x, -math.inf))


@operation
def _isclose(a: Tensor, b: Tensor, rtol: Any, atol: Any, *, equal_nan: bool) -> Tensor:
    if a.dtype is not b.dtype:
        raise RuntimeError(f"isclose: cannot compare {a.dtype.name} with {b.dtype.name}; convert one of them")
    gap = (a * 1.0 - b * 1.0).abs()
    close = (a == b) | (gap.isfinite() & (gap <= atol + (rtol * 1.0 * b).abs()))
    return close | (a.isnan() & b.isnan()) if equal_nan else close


@method
def isclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    """|input - other| <= atol + rtol * |other|."""
    return _isclose(input, other, rtol, atol, equal_nan=bool(equal_nan))


@method
def allclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    return isclose(input, other, rtol, atol, equal_nan).all().item()


@method
def equal(input: Tensor, other: Tensor) -> bool:
    """Whether the two have the same shape and elements."""
    return input.shape == other.shape and bool((input._array() == other._array()).all())


@method
def count_nonzero(input: Tensor, dim: Dims = None) -> Tensor:
    return (input != 0).sum(dim)
