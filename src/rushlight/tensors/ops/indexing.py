"""Reading and writing by index: `x[...]`, `gather` and `scatter`."""

from __future__ import annotations

import math
from operator import index as as_integer
from typing import Any

import numpy as np

from ...graph import indexing, movement
from ...graph.elementwise import cast
from ...graph.elementwise import where as select
from ...graph.kinds import Axes, Shape, ShapeError, bool_, broadcast_shapes, uint8
from ...graph.node import Node, constant
from .. import views
from ..core import Tensor, method, wrap
from ..engine.tape import immediately, local
from ..engine.values import value_of
from ..operation import graph_operation
from .arguments import axis_of
from .arithmetic import where
from .creation import tensor
from .inplace import method_and_in_place
from .shapes import select_step, slice_step

__all__ = ["gather", "index_select", "nonzero", "scatter_add"]


@method
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """The indices of the elements that are not zero. The result's shape depends on them, so this computes `input`."""
    if as_tuple:
        return tuple(map(tensor, np.nonzero(np.atleast_1d(input._array()))))
    return tensor(np.argwhere(input._array()))


def _normalised(item: Any) -> Any:
    if isinstance(item, list | tuple | range | np.ndarray):
        item = tensor(item) if np.size(item) else tensor(item, dtype=int)
    if isinstance(item, Tensor):
        if item.dtype.is_floating_point:
            raise IndexError(f"indices must be integers or booleans, not {item.dtype.name}; convert them with .long()")
        if item.dtype is uint8:
            return item.bool()
        return item.item() if not item.shape and (item.dtype is bool_ or item._is_plain_data()) else item
    if item is None or item is ... or isinstance(item, slice | bool):
        return item
    try:
        return as_integer(item)
    except TypeError:
        raise IndexError(f"a {type(item).__name__} cannot be an index") from None


def _consumed(item: Any) -> int:
    if isinstance(item, Tensor):
        return item.ndim if item.dtype is bool_ else 1
    return 0 if item is None or item is ... or isinstance(item, bool) else 1


def _parse(shape: Shape, key: Any) -> tuple[list[views.Step], dict[int, Tensor]]:
    """The view that a key's integers and slices select, and the index tensors by their axis in that view."""
    items = [_normalised(item) for item in (key if isinstance(key, tuple) else (key,))]
    spare = len(shape) - sum(map(_consumed, items))
    if spare < 0 or sum(item is ... for item in items) > 1:
        raise IndexError(f"too many indices for a tensor of shape {shape}")
    steps: list[views.Step] = []
    tensors: dict[int, Tensor] = {}
    axis = 0
    for item in items:
        if item is ...:
            axis += spare
        elif item is None or isinstance(item, bool):
            shape = (*shape[:axis], 1, *shape[axis:])
            steps.append(views.Reshape(shape))
            if item is not None:
                tensors[axis] = tensor([0] if item else [], dtype=int)
            axis += 1
        elif isinstance(item, int):
            steps.append(select_step(shape, axis, item))
            shape = shape[:axis] + shape[axis + 1 :]
        elif isinstance(item, slice):
            chosen = range(*item.indices(shape[axis]))
            if chosen.step < 0:
                raise ValueError("a slice's step must be positive; use flip() to reverse a dimension")
            if len(chosen) != shape[axis]:
                steps.append(slice_step(shape, axis, chosen.start, len(chosen), chosen.step))
                shape = movement.put(shape, axis, len(chosen))
            axis += 1
        else:
            if item.dtype is bool_ and item.shape != shape[axis : axis + item.ndim]:
                raise IndexError(f"a mask of shape {tuple(item.shape)} does not fit {shape} at dimension {axis}")
            for index in nonzero(item, as_tuple=True) if item.dtype is bool_ else (item,):
                tensors[axis] = index
                axis += 1
    return steps, tensors


class _Selection:
    """Index tensors on several axes as one index on one axis: the indexed axes are moved together and flattened."""

    def __init__(self, x: Node, indices: tuple[Node, ...], axes: Axes, wrap: bool) -> None:
        try:
            self.index_shape = broadcast_shapes(*(index.shape for index in indices))
        except ShapeError as error:
            raise IndexError(f"indexing: {error}") from None
        others = [axis for axis in range(len(x.shape)) if axis not in axes]
        self.axis = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
        self.order = (*others[: self.axis], *axes, *others[self.axis :])
        before, after = (tuple(x.shape[a] for a in part) for part in (others[: self.axis], others[self.axis :]))
        self.moved = movement.transpose(x, self.order)
        self.flat = movement.reshape(self.moved, (*before, math.prod(x.shape[axis] for axis in axes), *after))
        position = indexing.checked(indices[0], x.shape[axes[0]], wrap)
        for index, axis in zip(indices[1:], axes[1:]):
            position = position * x.shape[axis] + indexing.checked(index, x.shape[axis], wrap)
        count = math.prod(self.index_shape)
        self.index = movement.reshape(position, movement.put((1,) * len(self.flat.shape), self.axis, count))
        self.shape, self.flat_shape = (*before, *self.index_shape, *after), (*before, count, *after)


@graph_operation
def _index(x: Node, *indices: Node, axes: Axes, wrap: bool = True) -> Node:
    chosen = _Selection(x, indices, axes, wrap)
    return movement.reshape(indexing.gather(chosen.flat, chosen.index, chosen.axis), chosen.shape)


@graph_operation
def index_update(x: Node, new: Node, *indices: Node, axes: Axes, mode: str) -> Node:
    """`x` with `new` combined, by `mode`, into the elements that `indices` select on `axes`."""
    chosen = _Selection(x, indices, axes, True)
    while len(new.shape) > len(chosen.shape) and new.shape[0] == 1:
        new = movement.reshape(new, new.shape[1:])
    new = movement.reshape(movement.broadcast(cast(new, x.dtype), chosen.shape), chosen.flat_shape)
    flat = indexing.scatter(chosen.flat, chosen.index, new, chosen.axis, 1, mode)
    return movement.transpose(movement.reshape(flat, chosen.moved.shape), movement.inverse(chosen.order))


def _numpy_key(tensors: dict[int, Tensor]) -> tuple[Any, ...]:
    return (*(tensors[a]._array() if a in tensors else slice(None) for a in range(max(tensors) + 1)), ...)


@graph_operation
def checked(index: Node, *, size: int) -> Node:
    """`index` as int64, or an IndexError when the tape runs if any of it is outside [0, size)."""
    return indexing.checked(index, size)


def take_rows(x: Tensor, index: Tensor, axis: int = 0) -> Tensor:
    """`x` at `index` along `axis`, where a negative index is an error."""
    return _index(x, index, axes=(axis,), wrap=False)


@method
def __getitem__(self: Tensor, key: Any) -> Tensor:
    if type(key) is int:
        return views.view(self, select_step(self._kind.shape, 0, key))
    steps, tensors = _parse(self._kind.shape, key)
    x = views.view(self, *steps) if steps or not tensors else self
    if not tensors:
        return x
    if all(t._is_plain_data() for t in (x, *tensors.values())):
        if list(tensors) == [0]:
            return wrap(value_of(np.asarray(x._array().take(tensors[0]._array(), 0), order="C")))
        return wrap(value_of(np.array(x._array()[_numpy_key(tensors)], order="C")))
    return _index(x, *tensors.values(), axes=tuple(tensors))


@method
def __setitem__(self: Tensor, key: Any, value: Any) -> None:
    if not isinstance(value, Tensor):
        value = tensor(value, dtype=self.dtype)
    if isinstance(key, Tensor) and key.dtype is bool_ and key.shape == self.shape[: key.ndim] and not value.shape:
        self._write(where(key.reshape(*key.shape, *[1] * (self.ndim - key.ndim)), value.to(self.dtype), self))
        return
    steps, tensors = _parse(self._kind.shape, key)
    target = views.view(self, *steps) if steps else self
    if not tensors:
        if value._kind is not target._kind and value._is_plain_data() and local.thread.tracer is None:
            with immediately():
                value = target.new_empty(target.shape).copy_(value)
        target.copy_(value)
    else:
        target._write(index_update(target, value, *tensors.values(), axes=tuple(tensors), mode="set"))


@method
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    if index.ndim > 1:
        raise IndexError(f"index_select: the index must be a vector, not of shape {tuple(index.shape)}")
    if not input.shape:
        return take_rows(input.reshape(1), index).reshape(())
    return take_rows(input, index.reshape(-1), axis_of(dim, input.ndim))


def _fitted(x: Node, index: Node, axis: int) -> tuple[Node, Node]:
    """`x` cut down to the index's size on the other axes, and the index checked."""
    x, index = (movement.reshape(node, node.shape or (1,)) for node in (x, index))
    sizes = movement.put(index.shape, axis, x.shape[axis])
    if len(index.shape) != len(x.shape) or any(a > b for a, b in zip(sizes, x.shape)):
        raise ShapeError(f"an index of shape {index.shape} does not fit {x.shape} along dimension {axis}")
    return movement.cut(x, _corner(sizes)), indexing.checked(index, x.shape[axis])


def _corner(shape: Shape) -> movement.Region:
    return movement.Region((0,) * len(shape), (1,) * len(shape), shape)


@graph_operation
def _gather(x: Node, index: Node, *, axis: int) -> Node:
    return movement.reshape(indexing.gather(*_fitted(x, index, axis), axis), index.shape)


@method
def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """out[i][j] = input[i][index[i][j]], for `dim` 1."""
    return _gather(input, index, axis=axis_of(dim, input.ndim))


@graph_operation
def scatter_along(x: Node, index: Node, source: Node, *, axis: int, mode: str) -> Node:
    """out[i][index[i][j]] combines source[i][j] by `mode` ("set", "add", "maximum" or "minimum"), for `axis` 1."""
    part, index = _fitted(x, index, axis)
    source = cast(movement.cut(source, _corner(index.shape)) if source.shape else source, x.dtype)
    out = indexing.scatter(part, index, source, axis, 1, mode)
    if out.kind.size == x.kind.size:
        return movement.reshape(out, x.shape)
    region = [_corner(out.shape)]
    inside = movement.place([constant(True, bool_, out.shape)], region, x.shape)
    return select(inside, movement.place([out], region, x.shape), x)


@method_and_in_place
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return scatter_along(input, index, src, axis=axis_of(dim, input.ndim), mode="add")
