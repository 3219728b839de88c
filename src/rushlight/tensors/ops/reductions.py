"""Reductions over dimensions."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from ...graph import elementwise as e
from ...graph import movement, reduction
from ...graph.derivatives import with_pullback
from ...graph.kinds import Axes, DType, bool_, int32, int64, uint8
from ...graph.node import Node, Primitive, iota
from ..core import Tensor, method
from ..operation import graph_operation, operation
from .arguments import Dims, as_dtype, axes_of
from .arithmetic import maximum, minimum

__all__ = ["all", "amax", "amin", "aminmax", "any", "argmax", "argmin", "max", "mean", "min", "prod", "sum"]


class ValuesAndIndices(NamedTuple):
    values: Tensor
    indices: Tensor


def _dropping(x: Node, axes: Axes, keepdim: bool) -> Node:
    return x if keepdim else movement.reshape(x, tuple(n for axis, n in enumerate(x.shape) if axis not in axes))


@graph_operation
def _reduce(x: Node, *, how: Primitive, axes: Axes, keepdim: bool, dtype: DType) -> Node:
    x = e.cast(e.cast(x, dtype), uint8 if dtype is bool_ else dtype)
    return e.cast(_dropping(reduction.reduce(how, x, axes), axes, keepdim), dtype)


def _reduced(how: Primitive, x: Tensor, dim: Dims, keepdim: bool, dtype: Any, aliases: dict[str, Any]) -> Tensor:
    axes, keepdim = dims_and_keepdim(x, dim, keepdim, **aliases)
    return _reduce(x, how=how, axes=axes, keepdim=keepdim, dtype=as_dtype(dtype))


def dims_and_keepdim(
    x: Tensor, dim: Dims, keepdim: bool, axis: Dims = None, keepdims: bool = False
) -> tuple[Axes, bool]:
    """Reductions also take NumPy's spellings, `axis` and `keepdims`."""
    return axes_of(dim if axis is None else axis, len(x._kind.shape)), bool(keepdim or keepdims)


def accumulator(x: Tensor) -> DType:
    return x.dtype if x.dtype.is_floating_point else int64


@method
def sum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None, **aliases: Any) -> Tensor:
    return _reduced(reduction.SUM, input, dim, keepdim, dtype or accumulator(input), aliases)


@method
def prod(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None, **aliases: Any) -> Tensor:
    return _reduced(reduction.PROD, input, dim, keepdim, dtype or accumulator(input), aliases)


@method
def amax(input: Tensor, dim: Dims = None, keepdim: bool = False, **aliases: Any) -> Tensor:
    """The largest element; ties share the gradient."""
    return _reduced(reduction.MAX, input, dim, keepdim, input.dtype, aliases)


@method
def amin(input: Tensor, dim: Dims = None, keepdim: bool = False, **aliases: Any) -> Tensor:
    return _reduced(reduction.MIN, input, dim, keepdim, input.dtype, aliases)


@operation
def _any(x: Tensor, *, axes: Axes, keepdim: bool, negate: bool) -> Tensor:
    count = ((x == 0) if negate else (x != 0)).sum(axes, keepdim)
    return ((count == 0) if negate else (count != 0)).to(uint8 if x.dtype is uint8 else bool_)


@method
def any(input: Tensor, dim: Dims = None, keepdim: bool = False, **aliases: Any) -> Tensor:
    axes, keepdim = dims_and_keepdim(input, dim, keepdim, **aliases)
    return _any(input, axes=axes, keepdim=keepdim, negate=False)


@method
def all(input: Tensor, dim: Dims = None, keepdim: bool = False, **aliases: Any) -> Tensor:
    axes, keepdim = dims_and_keepdim(input, dim, keepdim, **aliases)
    return _any(input, axes=axes, keepdim=keepdim, negate=True)


def count_along(x: Tensor, axes: Axes) -> int:
    return math.prod(x.shape[axis] for axis in axes)


@operation
def _mean(x: Tensor, *, axes: Axes, keepdim: bool) -> Tensor:
    if not x.dtype.is_floating_point:
        raise RuntimeError(f"mean needs floating point numbers, not {x.dtype.name}; convert with .float()")
    return x.sum(axes, keepdim) / count_along(x, axes)


@method
def mean(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None, **aliases: Any) -> Tensor:
    axes, keepdim = dims_and_keepdim(input, dim, keepdim, **aliases)
    return _mean(input if dtype is None else input.to(dtype), axes=axes, keepdim=keepdim)


@graph_operation
def first_extreme(x: Node, *, how: Primitive, axes: Axes) -> tuple[Node, Node]:
    """The extreme over `axes`, which are kept, and its first position among them, counted in row-major order.

    The gradient goes to that position alone. Positions are int32 where that is enough.
    """
    original, x = x.dtype, e.cast(x, uint8 if x.dtype is bool_ else x.dtype)
    best = e.stop_gradient(reduction.reduce(how, x, axes))
    window = tuple(size if axis in axes else 1 for axis, size in enumerate(x.shape))
    count = math.prod(window)
    positions = movement.reshape(iota(count, int32 if count < 1 << 31 else int64), window)
    first = reduction.reduce(reduction.MIN, e.where(e.eq(x, best) | e.ne(x, x), positions, count - 1), axes)
    if x.dtype.is_floating_point:
        best = with_pullback(best, [x, positions, first], lambda: _first_extreme_pullback)
    return e.cast(best, original), first


def _first_extreme_pullback(g: Node, out: Node, x: Node, positions: Node, first: Node) -> list[Node | None]:
    return [movement.broadcast(e.where(e.eq(positions, first), g, 0), x.shape), None, None]


@operation
def _extreme(x: Tensor, *, how: Primitive, axes: Axes, keepdim: bool) -> tuple[Tensor, Tensor]:
    best, first = first_extreme(x, how=how, axes=axes)
    return (best, first.long()) if keepdim else (best.squeeze(axes), first.long().squeeze(axes))


@method
def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False, **aliases: Any) -> Tensor:
    axes, keepdim = dims_and_keepdim(input, dim, keepdim, **aliases)
    return _extreme(input.detach(), how=reduction.MAX, axes=axes, keepdim=keepdim)[1]


@method
def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False, **aliases: Any) -> Tensor:
    axes, keepdim = dims_and_keepdim(input, dim, keepdim, **aliases)
    return _extreme(input.detach(), how=reduction.MIN, axes=axes, keepdim=keepdim)[1]


def _max_or_min(name: str, how: Primitive, pairwise: Any) -> Any:
    def extreme(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None, **aliases: Any) -> Any:
        """Of all elements; along `dim`, with the indices; or of two tensors, element by element."""
        if other is not None or isinstance(dim, Tensor):
            return pairwise(input, dim if other is None else other)
        if dim is None and aliases.get("axis") is None:
            return _reduced(how, input, None, keepdim, input.dtype, aliases)
        axes, keepdim = dims_and_keepdim(input, dim, keepdim, **aliases)
        return ValuesAndIndices(*_extreme(input, how=how, axes=axes, keepdim=keepdim))

    extreme.__name__ = name
    return method(extreme)


max, min = _max_or_min("max", reduction.MAX, maximum), _max_or_min("min", reduction.MIN, minimum)


class MinAndMax(NamedTuple):
    min: Tensor
    max: Tensor


@method
def aminmax(input: Tensor, *, dim: int | None = None, keepdim: bool = False) -> MinAndMax:
    return MinAndMax(amin(input, dim, keepdim), amax(input, dim, keepdim))
