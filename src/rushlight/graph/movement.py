"""Primitives that move elements without arithmetic. All are linear, so each one's pullback is its transpose."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .kinds import Axes, Shape, ShapeError, broadcast_shapes, kind_of
from .node import PRIMITIVES, Node, Primitive, constant, constant_value


class Region(NamedTuple):
    """The elements `start + i * step`, for `i` below `shape`, on each axis."""

    start: Shape
    step: Shape
    shape: Shape

    @staticmethod
    def along(whole: Shape, axis: int, start: int, length: int, step: int = 1) -> Region:
        rank = len(whole)
        return Region(put((0,) * rank, axis, start), put((1,) * rank, axis, step), put(whole, axis, length))

    @property
    def slices(self) -> tuple[slice, ...]:
        stops = [start + step * length for start, step, length in zip(*self)]
        return tuple(slice(a, None if b < 0 else b, step) for a, b, step in zip(self.start, stops, self.step))

    def is_apart_from(self, other: Region) -> bool:
        def span(start: int, step: int, length: int) -> list[int]:
            return sorted((start, start + step * (length - 1)))

        spans = zip(map(span, *self), map(span, *other))
        return any(a[1] < b[0] or b[1] < a[0] for a, b in spans)


class Sliding(NamedTuple):
    """How a window slides along one axis."""

    size: int
    stride: int
    dilation: int

    @property
    def reach(self) -> int:
        return (self.size - 1) * self.dilation + 1


def put(values: Sequence[int], axis: int, value: int) -> Shape:
    return (*values[:axis], value, *values[axis + 1 :])


def reshape(x: Node, shape: Shape) -> Node:
    if math.prod(shape) != x.kind.size:
        raise ShapeError(f"{x.shape} has {x.kind.size} elements and cannot be reshaped to {tuple(shape)}")
    return x if shape == x.shape else Node(RESHAPE, (x,), (), kind_of(shape, x.dtype))


def transpose(x: Node, order: Axes) -> Node:
    """Axis `i` of the result is axis `order[i]` of `x`."""
    if sorted(order) != list(range(len(x.shape))):
        raise ShapeError(f"{order} is not an ordering of the axes of {x.shape}")
    if list(order) == sorted(order):
        return x
    return Node(TRANSPOSE, (x,), (tuple(order),), kind_of(tuple(x.shape[a] for a in order), x.dtype))


def inverse(order: Axes) -> Axes:
    return tuple(order.index(axis) for axis in range(len(order)))


def broadcast(x: Node, shape: Shape) -> Node:
    if broadcast_shapes(x.shape, shape) != shape:
        raise ShapeError(f"{x.shape} does not broadcast to {tuple(shape)}")
    return x if shape == x.shape else Node(BROADCAST, (x,), (), kind_of(shape, x.dtype))


def unbroadcast(x: Node, shape: Shape) -> Node:
    """Sum `x` over the axes along which `shape` was broadcast."""
    padded = (1,) * (len(x.shape) - len(shape)) + shape
    axes = tuple(axis for axis, (a, b) in enumerate(zip(padded, x.shape)) if a != b)
    return reshape(Node(PRIMITIVES["sum"], (x,), (axes,), kind_of(padded, x.dtype)) if axes else x, shape)


def _check_inside(region: Region, shape: Shape) -> None:
    for start, step, length, size in zip(*region, shape, strict=True):
        if length and not (0 <= start < size and 0 <= start + step * (length - 1) < size):
            raise ShapeError(f"a region of shape {region.shape} at {region.start} does not fit in {shape}")


def cut(x: Node, region: Region) -> Node:
    _check_inside(region, x.shape)
    if region.shape == x.shape and all(step > 0 for step in region.step):
        return x
    return Node(CUT, (x,), (region,), kind_of(region.shape, x.dtype))


def place(parts: Sequence[Node], regions: Sequence[Region], shape: Shape, fill: float = 0) -> Node:
    """An array of `fill` with `parts` written to `regions`, which do not overlap. Pads and concatenates."""
    for part, region in zip(parts, regions, strict=True):
        _check_inside(region, shape)
        assert part.shape == region.shape and part.dtype is parts[0].dtype
    if parts[0].shape == shape and all(step > 0 for step in regions[0].step):
        return parts[0]
    dtype = parts[0].dtype
    return Node(PLACE, (constant(fill, dtype), *parts), tuple(regions), kind_of(shape, dtype))


def concatenate(parts: Sequence[Node], axis: int) -> Node:
    if len({(len(part.shape), put(part.shape, axis, 0)) for part in parts}) > 1:
        raise ShapeError(f"the shapes {', '.join(str(p.shape) for p in parts)} may differ only in dimension {axis}")
    regions, start = [], 0
    for part in parts:
        regions.append(Region.along(part.shape, axis, start, part.shape[axis]))
        start += part.shape[axis]
    return place(parts, regions, put(parts[0].shape, axis, start))


def _place(node: Node, fill: Any, *parts: Any) -> Any:
    out = np.full(node.shape, fill)
    for part, region in zip(parts, node.params):
        out[region.slices] = part
    return out


def is_zero_filled(node: Node) -> bool:
    return node.primitive is PLACE and constant_value(node.args[0]) == 0


def windows(x: Node, sliding: tuple[Sliding, ...]) -> Node:
    """Windows over the trailing axes: (..., *sizes) becomes (..., *positions, *window)."""
    count = len(sliding)
    lead, sizes = x.shape[: len(x.shape) - count], x.shape[len(x.shape) - count :]
    if any(size < s.reach for size, s in zip(sizes, sliding, strict=True)):
        raise ShapeError(f"a window of {tuple(s.reach for s in sliding)} is larger than its input of {sizes}")
    # A stride or a dilation that is never taken may be of any size, and must not reach an address.
    sliding = tuple(Sliding(s.size, min(s.stride, n), min(s.dilation, n)) for n, s in zip(sizes, sliding))
    positions = tuple((size - s.reach) // s.stride + 1 for size, s in zip(sizes, sliding))
    if all(s.size == s.stride and s.dilation == 1 for s in sliding):  # windows that tile are a reshape
        covered = (*lead, *(n * s.size for n, s in zip(positions, sliding)))
        x = cut(x, Region((0,) * len(covered), (1,) * len(covered), covered))
        x = reshape(x, (*lead, *(n for pair in zip(positions, sliding) for n in (pair[0], pair[1].size))))
        spatial = range(len(lead), len(x.shape))
        return transpose(x, (*range(len(lead)), *spatial[::2], *spatial[1::2]))
    return Node(WINDOWS, (x,), (sliding,), kind_of((*lead, *positions, *(s.size for s in sliding)), x.dtype))


def _windows(x: Any, shape: Shape, sliding: tuple[Sliding, ...]) -> Any:
    lead, spatial = x.strides[: -len(sliding)], x.strides[-len(sliding) :]
    between = (stride * s.stride for stride, s in zip(spatial, sliding))
    within = (stride * s.dilation for stride, s in zip(spatial, sliding))
    return np.lib.stride_tricks.as_strided(x, shape, (*lead, *between, *within))


def _fold(node: Node, x: Any) -> Any:
    out = np.zeros(node.shape, x.dtype)
    target = _windows(out, x.shape, node.params[0])
    for offset in np.ndindex(*(s.size for s in node.params[0])):
        target[(..., *offset)] += x[(..., *offset)]
    return out


RESHAPE = Primitive("reshape", lambda n, x: x.reshape(n.shape), lambda n, g, i: reshape(g, n.args[0].shape))
TRANSPOSE = Primitive(
    "transpose", lambda n, x: x.transpose(n.params[0]), lambda n, g, i: transpose(g, inverse(n.params[0]))
)
BROADCAST = Primitive(
    "broadcast", lambda n, x: np.broadcast_to(x, n.shape), lambda n, g, i: unbroadcast(g, n.args[0].shape)
)
CUT = Primitive("cut", lambda n, x: x[n.params[0].slices], lambda n, g, i: place([g], n.params, n.args[0].shape))
PLACE = Primitive("place", _place, lambda n, g, i: cut(g, n.params[i - 1]))
WINDOWS: Primitive = Primitive(
    "windows",
    lambda n, x: _windows(x, n.shape, n.params[0]),
    lambda n, g, i: Node(FOLD, (g,), n.params, n.args[0].kind),
)
FOLD: Primitive = Primitive("fold", _fold, lambda n, g, i: Node(WINDOWS, (g,), n.params, n.args[0].kind))
VIEWS = frozenset((RESHAPE, TRANSPOSE, BROADCAST, CUT, WINDOWS))
