"""Primitives that read and write at positions known only at run time.

An index has the rank of the array and broadcasts against it on every axis but the indexed one.
With `run` above one, the index has size one on that axis and names the first of `run` neighbours.
Indices must be in range: `checked` makes sure of those that come from data.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .elementwise import Elementwise, cast, eq, where
from .kinds import Shape, ShapeError, int64, kind_of
from .movement import broadcast, put
from .node import Node, Primitive, constant


def _check(node: Node, index: Any) -> Any:
    size, wrap = node.params
    if index.size and (index.max() >= size or index.min() < (-size if wrap else 0)):
        worst = index.max() if index.max() >= size else index.min()
        raise IndexError(f"index {worst} is out of range for a dimension of size {size}")
    return np.where(index < 0, index + size, index) if wrap else index


CHECKED = Elementwise("checked", np.asarray, cost=4)
CHECKED.evaluate = _check


def checked(index: Node, size: int, wrap: bool = False) -> Node:
    """`index`, or an IndexError when the graph runs. With `wrap`, negative indices count from the end."""
    if index.dtype.category != 1:
        raise IndexError(f"indices must be integers, not {index.dtype.name}; convert them with .long()")
    if size == 0 and index.kind.size:
        raise IndexError("cannot index a dimension of size 0")
    return Node(CHECKED, (cast(index, int64),), (size, wrap), kind_of(index.shape, int64))


def _selected(x: Node, index: Node, axis: int, run: int) -> Shape:
    others = zip(put(index.shape, axis, 1), put(x.shape, axis, 1))
    if len(index.shape) != len(x.shape) or any(a != b and a != 1 for a, b in others):
        raise ShapeError(f"an index of shape {index.shape} does not fit {x.shape} along dimension {axis}")
    assert index.dtype is int64 and (run == 1 or index.shape[axis] == 1)
    return put(x.shape, axis, index.shape[axis] * run)


def gather(x: Node, index: Node, axis: int, run: int = 1) -> Node:
    """out[..., i, ...] = x[..., index[..., i, ...], ...]."""
    return Node(GATHER, (x, index), (axis, run), kind_of(_selected(x, index, axis, run), x.dtype))


def scatter(base: Node, index: Node, updates: Node, axis: int, run: int = 1, mode: str = "add") -> Node:
    """`base` with `updates` combined into the places that `gather` would read.

    `mode` is "add", "maximum", "minimum" or "set"; of several updates that set one place, the last wins.
    """
    assert base.dtype is updates.dtype
    updates = broadcast(updates, _selected(base, index, axis, run))
    return Node(SCATTER, (base, index, updates), (axis, run, mode), kind_of(base.shape, base.dtype))


def _numpy_index(shape: Shape, index: Any, axis: int, run: int) -> tuple[Any, ...]:
    before = (slice(None),) * axis
    if index.size == 1:
        return (*before, slice(index.item(), index.item() + run))
    if run != 1:
        index = index + np.arange(run).reshape(put((1,) * len(shape), axis, run))
    if index.size == index.shape[axis]:
        return (*before, index.ravel())
    grids = np.indices(put(shape, axis, 1), sparse=True)
    return (*grids[:axis], index, *grids[axis + 1 :])


def _scatter(node: Node, base: Any, index: Any, updates: Any) -> Any:
    axis, run, mode = node.params
    out = np.array(base, order="C")
    places = _numpy_index(node.shape, index, axis, run)
    if mode == "set":
        out[places] = updates
    elif index.shape[axis] == 1:
        out[places] = getattr(np, mode)(out[places], updates)
    else:
        getattr(np, mode).at(out, places, updates)
    return out


def _gather_pullback(node: Node, g: Node, i: int) -> Node:
    x, index = node.args
    return scatter(constant(0, g.dtype, x.shape), index, g, *node.params)


def _scatter_pullback(node: Node, g: Node, i: int) -> Node:
    (base, index, updates), (axis, run, mode) = node.args, node.params
    if mode == "set" and i == 0:
        return scatter(g, index, constant(0, g.dtype), axis, run, "set")
    if mode in ("add", "set"):
        return g if i == 0 else gather(g, index, axis, run)
    kept, won = eq(base, node), eq(updates, gather(node, index, axis, run))
    share = g / scatter(cast(kept, g.dtype), index, cast(won, g.dtype), axis, run)
    return where(kept, share, 0) if i == 0 else where(won, gather(share, index, axis, run), 0)


GATHER = Primitive("gather", lambda n, x, index: x[_numpy_index(x.shape, index, *n.params)], _gather_pullback)
SCATTER = Primitive("scatter", _scatter, _scatter_pullback, costly=True)
