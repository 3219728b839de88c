"""Running sums, products and extremes along a dimension, and differences between neighbours."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...graph import elementwise as e
from ...graph import indexing, movement, reduction
from ...graph.kinds import DType, bool_, int32, int64
from ...graph.node import Node
from ..core import Tensor, method
from ..operation import graph_operation
from ..promotion import promoted
from .arguments import as_dtype, axis_of
from .creation import positions
from .inplace import method_and_in_place
from .joining import cat
from .reductions import ValuesAndIndices, accumulator
from .special import log_of_sum

__all__ = ["cummax", "cummin", "cumprod", "cumsum", "diff", "logcumsumexp", "trapezoid"]

_SHORT_AXIS, _SMALL_SQUARE = 64, 1 << 22


def _running(parts: list[Node], axis: int, combine: Callable[..., list[Node]]) -> list[Node]:
    """Hillis and Steele's scan: each round combines every element with the one twice as far back as the last did.

    `combine(*earlier, *later)` is associative, and maps two sets of `parts` to one.
    """
    shape, distance = parts[0].shape, 1
    length = shape[axis] if shape else 1

    def pieces(start: int, count: int) -> list[Node]:
        return [movement.cut(part, movement.Region.along(shape, axis, start, count)) for part in parts]

    while distance < length:
        combined = combine(*pieces(0, length - distance), *pieces(distance, length - distance))
        parts = [movement.concatenate(pair, axis) for pair in zip(pieces(0, distance), combined)]
        distance *= 2
    return parts


@graph_operation
def _cumsum(x: Node, *, axis: int, dtype: DType) -> Node:
    x = e.cast(x, dtype)
    if not x.shape or x.shape[axis] > _SHORT_AXIS or x.kind.size * x.shape[axis] > _SMALL_SQUARE:
        return _running([x], axis, lambda a, b: [a + b])[0]
    # A sum under a triangular mask does more work, but is one kernel.
    square = (*x.shape[: axis + 1], *x.shape[axis:])
    counted = positions(square, axis, int32) <= positions(square, axis + 1, int32)
    terms = e.where(counted, movement.reshape(x, movement.put(square, axis + 1, 1)), 0)
    return movement.reshape(reduction.reduce(reduction.SUM, terms, (axis,)), x.shape)


@graph_operation
def _cumprod(x: Node, *, axis: int, dtype: DType) -> Node:
    return _running([e.cast(x, dtype)], axis, lambda a, b: [a * b])[0]


def _accumulated(operation: Callable[..., Tensor], x: Tensor, dim: int, dtype: Any) -> Tensor:
    dtype = as_dtype(dtype or accumulator(x))
    if dtype is bool_:
        raise RuntimeError("a running sum or product cannot be boolean; leave dtype out to get int64")
    return operation(x, axis=axis_of(dim, x.ndim), dtype=dtype)


@method_and_in_place
def cumsum(input: Tensor, dim: Any = None, *, dtype: Any = None, axis: Any = None) -> Tensor:
    """out[i] = x[0] + ... + x[i] along `dim`."""
    return _accumulated(_cumsum, input, dim if axis is None else axis, dtype)


@method_and_in_place
def cumprod(input: Tensor, dim: Any = None, *, dtype: Any = None, axis: Any = None) -> Tensor:
    """out[i] = x[0] * ... * x[i] along `dim`."""
    return _accumulated(_cumprod, input, dim if axis is None else axis, dtype)


@graph_operation
def _logcumsumexp(x: Node, *, axis: int) -> Node:
    return _running(promoted(x, floating=True), axis, lambda a, b: [log_of_sum(a, b)])[0]


@method
def logcumsumexp(input: Tensor, dim: int) -> Tensor:
    """log(cumsum(exp(x))), without overflow."""
    return _logcumsumexp(input, axis=axis_of(dim, input.ndim))


@graph_operation
def _running_extreme(x: Node, *, axis: int, largest: bool) -> tuple[Node, Node]:
    def combine(a: Node, i: Node, b: Node, j: Node) -> list[Node]:
        later = (b >= a if largest else b <= a) | e.ne(b, b)
        return [e.where(later, b, a), e.where(later, j, i)]

    rows = movement.reshape(x, x.shape or (1,))
    index = _running([rows, movement.broadcast(positions(rows.shape, axis, int64), rows.shape)], axis, combine)[1]
    return movement.reshape(indexing.gather(rows, index, axis), x.shape), movement.reshape(index, x.shape)


@method
def cummax(input: Tensor, dim: int) -> ValuesAndIndices:
    """The largest element so far, and the last position at which it stood."""
    return ValuesAndIndices(*_running_extreme(input, axis=axis_of(dim, input.ndim), largest=True))


@method
def cummin(input: Tensor, dim: int) -> ValuesAndIndices:
    return ValuesAndIndices(*_running_extreme(input, axis=axis_of(dim, input.ndim), largest=False))


@method
def diff(
    input: Tensor, n: int = 1, dim: int = -1, prepend: Tensor | None = None, append: Tensor | None = None
) -> Tensor:
    """out[i] = x[i + 1] - x[i] along `dim`, taken `n` times."""
    x = cat([part for part in (prepend, input, append) if part is not None], dim)
    for _ in range(min(n, x.shape[dim])):
        later, earlier = x.narrow(dim, 1, x.shape[dim] - 1), x.narrow(dim, 0, x.shape[dim] - 1)
        x = later ^ earlier if x.dtype is bool_ else later - earlier
    return x


def trapezoid(y: Tensor, x: Tensor | None = None, *, dx: float = 1, dim: int = -1) -> Tensor:
    """The integral along `dim` by the trapezoidal rule, over the points `x` or points `dx` apart."""
    rows = y.movedim(dim, -1)
    widths = dx if x is None else diff(x if x.ndim == 1 else x.movedim(dim, -1))
    return ((rows[..., 1:] + rows[..., :-1]) * widths).sum(-1) / 2
