"""Views: tensors that read their elements from a base through a chain of steps, and write back through it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..graph import indexing, movement
from ..graph.kinds import Axes, Shape
from ..graph.node import Node, constant, iota
from .core import VIEW_CELL, Tensor, wrap
from .engine.history import Leaf
from .engine.tape import local
from .engine.values import Value, value_of
from .modes import set_grad_enabled
from .operation import graph_operation


@graph_operation
def _reshape(x: Node, *, shape: Shape) -> Node:
    return movement.reshape(x, shape)


@graph_operation
def _permute(x: Node, *, order: Axes) -> Node:
    return movement.transpose(x, order)


@graph_operation
def _expand(x: Node, *, shape: Shape) -> Node:
    return movement.broadcast(x, shape)


@graph_operation
def _slice(x: Node, *, axis: int, start: int, length: int, step: int) -> Node:
    return movement.cut(x, movement.Region.along(x.shape, axis, start, length, step))


@graph_operation
def _narrow(x: Node, start: Node, *, axis: int, length: int, squeeze: bool) -> Node:
    out = indexing.gather(x, movement.reshape(start, (1,) * len(x.shape)), axis, length)
    return movement.reshape(out, x.shape[:axis] + x.shape[axis + 1 :]) if squeeze else out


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
        return _reshape(x, shape=self.shape)

    def write(self, x: Tensor, new: Tensor) -> Tensor:
        return _reshape(new, shape=x._kind.shape)

    def numpy(self, array: np.ndarray) -> np.ndarray:
        return array.reshape(self.shape)


class Permute(NamedTuple):
    order: Axes

    def read(self, x: Tensor) -> Tensor:
        return _permute(x, order=self.order)

    def write(self, x: Tensor, new: Tensor) -> Tensor:
        return _permute(new, order=movement.inverse(self.order))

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
        return _reshape(new, shape=x._kind.shape)

    def numpy(self, array: np.ndarray) -> np.ndarray:
        return np.broadcast_to(array, self.shape)


class Slice(NamedTuple):
    """`length` elements along `axis`. Where the start is `moving`, it is an input of the tape, not part of its key."""

    axis: int
    start: int
    length: int
    step: int = 1
    moving: bool = False
    squeeze: bool = False  # drop the axis; only with `moving`

    def read(self, x: Tensor) -> Tensor:
        if self.moving:
            return _narrow(x, self.start, axis=self.axis, length=self.length, squeeze=self.squeeze)
        return _slice(x, axis=self.axis, start=self.start, length=self.length, step=self.step)

    def write(self, x: Tensor, new: Tensor) -> Tensor:
        return _slice_scatter(x, new, self.start, axis=self.axis, length=self.length, step=self.step)

    def numpy(self, array: np.ndarray) -> np.ndarray:
        index = self.start if self.squeeze else slice(self.start, self.start + self.length * self.step, self.step)
        return array[(*(slice(None),) * self.axis, index, ...)]


Step = Reshape | Permute | Expand | Slice


class View:
    """The state of one view tensor. It `tracks` its base if gradients pass between them."""

    __slots__ = ("base", "steps", "tracks", "value", "version")

    def __init__(self, base: Tensor, steps: tuple[Step, ...], tracks: bool, value: Value | None) -> None:
        self.base, self.steps, self.tracks, self.value = base, steps, tracks, value
        self.version = base._cell.version

    def read(self, tensor: Tensor) -> Value:
        cell = self.base._cell
        current = self.version == cell.version
        if current and self.value is not None and cell.pinned is None:
            return self.value
        with set_grad_enabled(self.tracks and not current):
            out = _follow(self.base, self.steps)
        value = out._read()
        if self.tracks and not current:
            tensor._edge = out._edge
        if local.thread.tracer is None:  # a traced value must not outlive its trace
            self.value, self.version = value if cell.pinned is None else None, cell.version
        return value

    def numpy(self, array: np.ndarray) -> np.ndarray:
        for step in self.steps:
            array = step.numpy(array)
        return array

    def write(self, tensor: Tensor, new: Tensor) -> None:
        thread, cell = local.thread, self.base._cell
        tracked = thread.grad_enabled and self.tracks
        if thread.grad_enabled and type(tensor._edge) is Leaf:
            raise RuntimeError("a leaf tensor that requires grad cannot change in place; do it under no_grad()")
        self.value = None
        untracked = not tracked or (self.base._edge is None and new._edge is None)
        plain = untracked and thread.tracer is None and not any(type(step) is Expand for step in self.steps)
        if plain and (cell.pinned is not None or (new._is_plain_data() and cell.is_unshared())):
            self.numpy(self.base._array())[...] = new._array()  # nothing else can see the old elements
            cell.version += 1
            return
        with set_grad_enabled(tracked):
            stages = [self.base]
            for step in self.steps[:-1]:
                stages.append(step.read(stages[-1]))
            for step, stage in zip(reversed(self.steps), reversed(stages)):
                new = step.write(stage, new)
            self.base._write(new)


def _follow(x: Tensor, steps: Sequence[Step]) -> Tensor:
    """Apply `steps`. On data that is already there they run at once, unless that means a transposing copy."""
    if x._is_plain_data() and not x._kind.weak:
        pinned = x._cell.pinned is not None
        if pinned or all(type(step) in (Reshape, Slice) for step in steps):
            array = x._array()
            for step in steps:
                array = step.numpy(array)
            if pinned or not array.flags.c_contiguous:
                return wrap(value_of(np.array(array, order="C")))
            buffer = x._read().buffer
            return wrap(value_of(array, buffer.owner or buffer))
    for step in steps:
        x = step.read(x)
    return x


def view(x: Tensor, *steps: Step) -> Tensor:
    """A tensor that shares `x`'s elements."""
    parent, tracks = x._view, local.thread.grad_enabled
    if parent is not None and parent.base._cell.pinned is not None and x._edge is None:
        with set_grad_enabled(False):
            out = _follow(parent.base, (*parent.steps, *steps))
    else:
        out = _follow(x, steps) if steps else wrap(x._read(), x._edge if tracks else None)
    value = out._read()
    if parent is None:
        out._view = View(x, steps, tracks, value)
    else:
        out._view = View(parent.base, (*parent.steps, *steps), tracks and parent.tracks, value)
    if out._view.base._cell.pinned is not None:
        out._view.value = None
    out._cell = VIEW_CELL
    return out


def alias(x: Tensor) -> Tensor:
    """A tensor with `x`'s memory and no autograd history."""
    out = object.__new__(Tensor)
    out._cell, out._kind, out._edge = x._cell, x._kind, None
    if x._view is not None:
        out._view = View(alias(x._view.base), x._view.steps, True, x._view.value)
        out._view.version = x._view.version
    return out


def layout(x: Tensor) -> np.ndarray:
    """An array with the strides, in elements, that `x` would have in PyTorch. Its elements must never be read."""
    if x._view is None:
        return _layout(x._kind.shape, ())
    steps = tuple([step._replace(start=0) if type(step) is Slice else step for step in x._view.steps])
    return _layout(x._view.base._kind.shape, _Steps(steps))


class _Steps(tuple[Step, ...]):
    """Steps that compare by type as well, for use as a key."""

    def __eq__(self, other: Any) -> bool:
        return tuple.__eq__(self, other) and list(map(type, self)) == list(map(type, other))

    __hash__ = tuple.__hash__


@lru_cache(maxsize=1024)
def _layout(shape: Shape, steps: tuple[Step, ...]) -> np.ndarray:
    strides = [int(np.prod([n or 1 for n in shape[axis + 1 :]], dtype=np.int64)) for axis in range(len(shape))]
    array = np.lib.stride_tricks.as_strided(np.zeros(1, np.uint8), shape, strides)
    for step in steps:
        array = array.reshape(step.shape, copy=False) if type(step) is Reshape else step.numpy(array)
    return array


def reshaped(x: Tensor, shape: Shape, must_view: bool = False) -> Tensor:
    """A view where the strides allow one, and otherwise a copy."""
    if x._view is not None and not all(type(step) is Reshape for step in x._view.steps):
        try:
            layout(x).reshape(shape, copy=False)
        except ValueError:
            if must_view:
                raise RuntimeError(
                    f"view: the elements of this {tuple(x.shape)} tensor are not laid out so that they can be "
                    f"seen as {shape}; use reshape(), which copies"
                ) from None
            return Reshape(shape).read(x)
    return view(x, Reshape(shape))
