"""The steps that lead from a tensor to a view of it. Each can be read, written back through, or taken in NumPy."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..graph import indexing, movement
from ..graph.kinds import Axes, Shape
from ..graph.node import Node, constant, iota
from .core import Tensor, apply
from .engine.calls import Operation
from .operation import graph_operation


def _reshape(x: Node, *, shape: Shape) -> Node:
    return movement.reshape(x, shape)


def _permute(x: Node, *, order: Axes) -> Node:
    return movement.transpose(x, order)


@graph_operation
def _expand(x: Node, *, shape: Shape) -> Node:
    return movement.broadcast(x, shape)


def _squeezed(x: Node, axis: int, squeeze: bool) -> Node:
    return movement.reshape(x, x.shape[:axis] + x.shape[axis + 1 :]) if squeeze else x


def _slice(x: Node, *, axis: int, start: int, length: int, step: int, squeeze: bool) -> Node:
    return _squeezed(movement.cut(x, movement.Region.along(x.shape, axis, start, length, step)), axis, squeeze)


def _narrow(x: Node, start: Node, *, axis: int, length: int, squeeze: bool) -> Node:
    out = indexing.gather(x, movement.reshape(start, (1,) * len(x.shape)), axis, length)
    return _squeezed(out, axis, squeeze)


_RESHAPE, _PERMUTE, _SLICE, _NARROW = (Operation(f.__name__, f) for f in (_reshape, _permute, _slice, _narrow))


@graph_operation
def _slice_scatter(x: Node, new: Node, start: Node, *, axis: int, length: int, step: int) -> Node:
    ones = (1,) * len(x.shape)
    new, index = movement.reshape(new, movement.put(x.shape, axis, length)), movement.reshape(start, ones)
    if step == 1 or length == 0:
        return indexing.scatter(x, index, new, axis, length, "set")
    steps = movement.reshape(iota(length, start.dtype) * constant(step, start.dtype), movement.put(ones, axis, length))
    return indexing.scatter(x, index + steps, new, axis, 1, "set")


class Reshape(NamedTuple):
    shape: Shape

    def read(self, x: Tensor) -> Tensor:
        return apply(_RESHAPE, (x,), (("shape", self.shape),))

    def write(self, x: Tensor, new: Tensor) -> Tensor:
        return Reshape(x._kind.shape).read(new)

    def numpy(self, array: np.ndarray) -> np.ndarray:
        return array.reshape(self.shape)


class Permute(NamedTuple):
    order: Axes

    def read(self, x: Tensor) -> Tensor:
        return apply(_PERMUTE, (x,), (("order", self.order),))

    def write(self, x: Tensor, new: Tensor) -> Tensor:
        return Permute(movement.inverse(self.order)).read(new)

    def numpy(self, array: np.ndarray) -> np.ndarray:
        return array.transpose(self.order)


class Expand(NamedTuple):
    shape: Shape

    def read(self, x: Tensor) -> Tensor:
        return _expand(x, shape=self.shape)

    def write(self, x: Tensor, new: Tensor) -> Tensor:
        if new._kind.size != x._kind.size:
            raise RuntimeError(
                "the elements of an expanded tensor share memory and cannot be written; clone() it first"
            )
        return Reshape(x._kind.shape).read(new)

    def numpy(self, array: np.ndarray) -> np.ndarray:
        return np.broadcast_to(array, self.shape)


class Slice(NamedTuple):
    """`length` elements along `axis`. Where the start is `moving`, it is an input of the tape, not part of its key."""

    axis: int
    start: int
    length: int
    step: int = 1
    moving: bool = False
    squeeze: bool = False  # drop the axis

    def read(self, x: Tensor) -> Tensor:
        axis, start, length, step, moving, squeeze = self
        if moving:
            return apply(_NARROW, (x, start), (("axis", axis), ("length", length), ("squeeze", squeeze)))
        static = ("axis", axis), ("start", start), ("length", length), ("step", step), ("squeeze", squeeze)
        return apply(_SLICE, (x,), static)

    def write(self, x: Tensor, new: Tensor) -> Tensor:
        return _slice_scatter(x, new, self.start, axis=self.axis, length=self.length, step=self.step)

    def numpy(self, array: np.ndarray) -> np.ndarray:
        axis, start, length, step, _, squeeze = self
        index = start if squeeze else slice(start, start + length * step, step)
        return array[(*(slice(None),) * axis, index, ...)] if axis else array[index, ...]


class Diagonal(NamedTuple):
    """The elements [i, i + offset] of the last two axes."""

    offset: int

    def flat(self, shape: Shape) -> tuple[Reshape, Slice]:
        """The same elements, as a slice of the flattened matrices."""
        *lead, rows, columns = shape
        row, column = max(-self.offset, 0), max(self.offset, 0)
        length = max(min(rows - row, columns - column), 0)
        start = row * columns + column if length else 0
        return Reshape((*lead, rows * columns)), Slice(len(lead), start, length, columns + 1)

    def read(self, x: Tensor) -> Tensor:
        return _diagonal(x, offset=self.offset)

    def write(self, x: Tensor, new: Tensor) -> Tensor:
        flatten, pick = self.flat(x._kind.shape)
        return flatten.write(x, pick.write(flatten.read(x), new))

    def numpy(self, array: np.ndarray) -> np.ndarray:
        out = array.diagonal(self.offset, -2, -1)
        out.flags.writeable = array.flags.writeable
        return out


def diagonal_of(x: Node, offset: int) -> Node:
    flatten, pick = Diagonal(offset).flat(x.shape)
    return movement.cut(movement.reshape(x, flatten.shape), movement.Region.along(flatten.shape, *pick[:4]))


@graph_operation
def _diagonal(x: Node, *, offset: int) -> Node:
    return diagonal_of(x, offset)


Step = Reshape | Permute | Expand | Slice | Diagonal
