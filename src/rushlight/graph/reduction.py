"""Reductions over axes, and the contraction of two arrays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .elementwise import cast, eq, ne, where
from .kinds import Axes, DType, ShapeError, float32, kind_of
from .movement import broadcast
from .node import Node, Primitive


def reduce(primitive: Primitive, x: Node, axes: Axes) -> Node:
    """Reduce over `axes`, which stay, with size one."""
    axes = tuple(axis for axis in sorted(axes) if x.shape[axis] != 1)
    if primitive in (MAX, MIN) and any(x.shape[axis] == 0 for axis in axes):
        raise IndexError(f"{primitive.name}: there is nothing to reduce in a dimension of size 0, in {x.shape}")
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
    return Node(primitive, (x,), (axes,), kind_of(shape, x.dtype)) if axes else x


def identity(name: str, dtype: DType) -> float:
    """What a reduction starts from."""
    return {"sum": 0, "prod": 1, "max": dtype.limits[0], "min": dtype.limits[1]}[name]


def _sum(node: Node, x: Any) -> Any:
    # NumPy sums pairwise only along the contiguous axis; elsewhere float32 would drift.
    wide = node.dtype is float32 and x.size > 256 * node.kind.size
    total = np.add.reduce(x, node.params[0], np.float64 if wide else x.dtype, keepdims=True)
    return total.astype(x.dtype, copy=False)


def _extreme_pullback(node: Node, g: Node, i: int) -> Node:
    (x,) = node.args
    chosen = eq(x, node) | ne(x, x)
    return where(chosen, g / reduce(SUM, cast(chosen, g.dtype), node.params[0]), 0)


def _product_pullback(node: Node, g: Node, i: int) -> Node:
    """The product of the others, without dividing by a zero."""
    (x,), (axes,) = node.args, node.params
    zero = eq(x, 0)
    nonzero, zeros = where(zero, 1, x), where(zero, x, 0)
    other_zeros = reduce(SUM, cast(zero, x.dtype), axes) - cast(zero, x.dtype)
    lone_zero = reduce(SUM, zeros, axes) - zeros  # is 0, but carries the second derivative
    factor = where(eq(other_zeros, 0), 1, where(eq(other_zeros, 1), lone_zero, 0))
    return g * reduce(PROD, nonzero, axes) / nonzero * factor


def _reduction(name: str, ufunc: np.ufunc, pullback: Any) -> Primitive:
    return Primitive(name, lambda n, x: ufunc.reduce(x, n.params[0], x.dtype, keepdims=True), pullback, costly=True)


SUM = Primitive("sum", _sum, lambda n, g, i: broadcast(g, n.args[0].shape), costly=True)
MAX = _reduction("max", np.maximum, _extreme_pullback)
MIN = _reduction("min", np.minimum, _extreme_pullback)
PROD = _reduction("prod", np.multiply, _product_pullback)
REDUCTIONS = frozenset((SUM, MAX, MIN, PROD))


def contract(a: Node, b: Node, labels: tuple[str, str, str]) -> Node:
    """`einsum("{0},{1}->{2}", a, b)`. Each label stands in at least two of the three, and once in each."""
    sizes: dict[str, int] = {}
    for x, names in zip((a, b), labels):
        for name, size in zip(names, x.shape, strict=True):
            if sizes.setdefault(name, size) != size:
                raise ShapeError(f"{a.shape} and {b.shape} cannot be multiplied: {sizes[name]} differs from {size}")
    assert all(sum(name in names for names in labels) >= 2 for name in "".join(labels)), labels
    if a.dtype is not b.dtype:
        raise RuntimeError(f"cannot multiply {a.dtype.name} by {b.dtype.name}; convert one, for example with .float()")
    return Node(CONTRACT, (a, b), labels, kind_of(tuple(sizes[name] for name in labels[2]), a.dtype))


def label_sizes(node: Node) -> dict[str, int]:
    (a, b), (left, right, _) = node.args, node.params
    return dict(zip(left + right, a.shape + b.shape))


def _contract(node: Node, a: Any, b: Any) -> Any:
    """As one batched matrix product."""
    left, right, out = node.params
    if left == out[:1] + right[1:] and len(left) == len(right) == len(out) == 2 and right[0] == out[1]:
        return a @ b.T
    sizes = label_sizes(node)
    batch, depth = [n for n in out if n in left and n in right], [n for n in left if n not in out]
    rows, columns = [n for n in out if n not in right], [n for n in out if n not in left]

    def grouped(x: Any, names: str, *groups: list[str]) -> Any:
        order = [names.index(name) for group in groups for name in group]
        return x.transpose(order).reshape([math.prod(sizes[name] for name in group) for group in groups])

    product = grouped(a, left, batch, rows, depth) @ grouped(b, right, batch, depth, columns)
    names = batch + rows + columns
    return product.reshape([sizes[name] for name in names]).transpose([names.index(name) for name in out])


def _contract_pullback(node: Node, g: Node, i: int) -> Node:
    return contract(g, node.args[1 - i], (node.params[2], node.params[1 - i], node.params[i]))


CONTRACT = Primitive("contract", _contract, _contract_pullback, costly=True)
