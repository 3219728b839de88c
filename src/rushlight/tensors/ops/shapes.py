"""Operations that rearrange elements. Most return views."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from operator import index as as_integer
from typing import Any

from ...graph import movement
from ...graph.kinds import Axes, Shape, ShapeError
from ...graph.node import Node
from .. import views
from ..core import Tensor, method
from ..engine.tape import local
from ..operation import graph_operation
from .arguments import Dims, axes_of, axis_of, shape_of

__all__ = [
    "flatten", "flip", "movedim", "narrow", "permute", "ravel", "reshape", "select", "squeeze", "t", "transpose",
    "unflatten", "unsqueeze",
]  # fmt: skip

_tuple = tuple.__new__  # makes a named tuple in half the time that calling its class takes


@method
def size(self: Tensor, dim: int | None = None) -> Any:
    try:
        return self._kind.public_shape if dim is None else self._kind.shape[dim]
    except IndexError:
        raise IndexError(f"a tensor of shape {self._kind.shape} has no dimension {dim}") from None


@method
def dim(self: Tensor) -> int:
    return len(self._kind.shape)


@method
def __len__(self: Tensor) -> int:
    if not self._kind.shape:
        raise TypeError("a tensor with no dimensions has no length")
    return self._kind.shape[0]


@method
def __iter__(self: Tensor) -> Iterator[Tensor]:
    return (views.view(self, select_step(self._kind.shape, 0, i)) for i in range(len(self)))


@lru_cache(maxsize=1024)
def _resolved(old: Shape, shape: Shape) -> views.Reshape:
    """`shape` with its -1 filled in."""
    count, known = math.prod(old), math.prod(size for size in shape if size != -1)
    new = tuple(count // known if size == -1 and known else size for size in shape)
    if math.prod(new) != count or shape.count(-1) > 1 or min(new, default=0) < 0:
        raise ShapeError(f"reshape: {old} has {count} elements and cannot become {shape}")
    return views.Reshape(new)


def _unchanged(x: Tensor) -> Tensor:
    """A new tensor where that could be seen: `requires_grad_()` on the result must leave `x` as it is."""
    return x if x._edge is not None or local.thread.tracer is not None else views.view(x)


def _reshape(x: Tensor, sizes: Sequence[Any], must_view: bool) -> Tensor:
    old = x._kind.shape
    step = _resolved(old, shape_of(sizes))
    return _unchanged(x) if step[0] == old else views.reshaped(x, step, must_view)


@method
def reshape(input: Tensor, *sizes: Any, shape: Any = None) -> Tensor:
    """The same elements in another shape: a view where that is possible, and otherwise a copy."""
    return _reshape(input, sizes if shape is None else shape, False)


@method
def view(self: Tensor, *sizes: Any, size: Any = None) -> Tensor:
    return _reshape(self, sizes if size is None else size, True)


@method
def view_as(self: Tensor, other: Tensor) -> Tensor:
    return view(self, other.shape)


@method
def reshape_as(self: Tensor, other: Tensor) -> Tensor:
    return reshape(self, other.shape)


@method
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    shape = input._kind.shape
    start, end = axis_of(start_dim, len(shape)), axis_of(end_dim, len(shape)) + 1
    if start >= end:
        raise RuntimeError(f"flatten: start_dim {start_dim} comes after end_dim {end_dim}")
    return reshape(input, (*shape[:start], math.prod(shape[start:end]), *shape[end:]))


@method
def ravel(input: Tensor) -> Tensor:
    return flatten(input).contiguous()


@method
def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    shape, axis = input._kind.shape, axis_of(dim, input.ndim)
    return reshape(input, (*shape[:axis], *_resolved(shape[axis : axis + 1], tuple(sizes)).shape, *shape[axis + 1 :]))


@lru_cache(maxsize=1024)
def _without_ones(shape: Shape, axes: Axes) -> views.Reshape:
    return views.Reshape(tuple(size for axis, size in enumerate(shape) if size != 1 or axis not in axes))


@lru_cache(maxsize=1024)
def _with_one(shape: Shape, dim: int) -> views.Reshape:
    axis = axis_of(dim, len(shape) + 1)
    return views.Reshape((*shape[:axis], 1, *shape[axis:]))


@lru_cache(maxsize=256)
def _ordering(rank: int, dims: Axes) -> views.Permute:
    axes = tuple(axis_of(dim, rank) for dim in dims)
    if sorted(axes) != list(range(rank)):
        raise ShapeError(f"permute: {dims} is not an ordering of {rank} dimensions")
    return views.Permute(axes)


@lru_cache(maxsize=256)
def _swap(rank: int, dim0: int, dim1: int) -> views.Permute:
    a, b = axis_of(dim0, rank), axis_of(dim1, rank)
    return views.Permute(tuple(b if axis == a else a if axis == b else axis for axis in range(rank)))


@method
def squeeze(input: Tensor, dim: Dims = None, *more: int, axis: Dims = None) -> Tensor:
    old, dims = input._kind.shape, shape_of((dim, *more)) if more else dim if axis is None else axis
    step = _without_ones(old, axes_of(dims, len(old)))
    return _unchanged(input) if step[0] == old else views.view(input, step)


@method
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    return views.view(input, _with_one(input._kind.shape, as_integer(dim)))


@method
def permute(input: Tensor, *order: Any, dims: Any = None) -> Tensor:
    return views.view(input, _ordering(len(input._kind.shape), shape_of(order if dims is None else dims)))


@method
def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    return views.view(input, _swap(len(input._kind.shape), as_integer(dim0), as_integer(dim1)))


@method
def movedim(input: Tensor, source: Any, destination: Any) -> Tensor:
    moves = zip(*([axis_of(dim, input.ndim) for dim in shape_of((dims,))] for dims in (destination, source)))
    placed = dict(moves)
    rest = (axis for axis in range(input.ndim) if axis not in placed.values())
    return permute(input, [placed[axis] if axis in placed else next(rest) for axis in range(input.ndim)])


@method
def t(input: Tensor) -> Tensor:
    if input.ndim > 2:
        raise RuntimeError(f"t() is for at most 2 dimensions, not {input.ndim}; use transpose() or .mT")
    return transpose(input, 0, -1)


Tensor.T = property(lambda self: permute(self, list(range(self.ndim))[::-1]))  # type: ignore[attr-defined]
Tensor.mT = property(lambda self: transpose(self, -2, -1))  # type: ignore[attr-defined]


@method
def expand(self: Tensor, *sizes: Any, size: Any = None) -> Tensor:
    wanted = shape_of(sizes if size is None else size)
    old = (1,) * (len(wanted) - self.ndim) + self._kind.shape
    shape = tuple(a if b == -1 else b for a, b in zip(old, wanted))
    if len(wanted) < self.ndim or any(a != b and (a != 1 or b < 0) for a, b in zip(old, shape)):
        raise ShapeError(f"expand: {tuple(self.shape)} cannot be expanded to {wanted}")
    return reshape(self, shape) if old == shape else views.view(self, views.Expand(shape))


@method
def expand_as(self: Tensor, other: Tensor) -> Tensor:
    return expand(self, other.shape)


@method
def is_contiguous(self: Tensor, memory_format: Any = None) -> bool:
    return (self._view is None and self._cell.pinned is None) or views.layout(self).flags.c_contiguous


@method
def contiguous(self: Tensor, memory_format: Any = None) -> Tensor:
    return self if is_contiguous(self) else self.clone()


@method
def stride(self: Tensor, dim: int | None = None) -> Any:
    array = views.layout(self)
    strides = tuple(step // array.itemsize for step in array.strides)
    return strides if dim is None else strides[dim]


def slice_step(shape: Shape, axis: int, start: int, length: int, step: int = 1) -> views.Slice:
    """A slice that touches neither end is probably one of many, so its start stays out of the tape's key."""
    inner = step == 1 and length > 0 and 0 < start < shape[axis] - length
    return _tuple(views.Slice, (axis, start if length else 0, length, step, inner, False))


def select_step(shape: Shape, axis: int, index: int) -> views.Slice:
    if not shape or not -shape[axis] <= index < shape[axis]:
        raise IndexError(f"index {index} is out of range for dimension {axis} of a tensor of shape {shape}")
    # A choice among a few, such as query, key and value, is fixed in the tape, where the compiler can see through it.
    return _tuple(views.Slice, (axis, index % shape[axis], 1, 1, shape[axis] > 4, True))


@method
def narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    shape, axis = input._kind.shape, axis_of(dim, input.ndim)
    start, length = int(start) + (shape[axis] if start < 0 else 0), as_integer(length)
    if start < 0 or length < 0 or start + length > shape[axis]:
        raise IndexError(f"narrow: {length} elements from {start} do not fit in a dimension of size {shape[axis]}")
    return views.view(input, slice_step(shape, axis, start, length))


@method
def select(input: Tensor, dim: int, index: int) -> Tensor:
    return views.view(input, select_step(input._kind.shape, axis_of(dim, input.ndim), int(index)))


def _add_in_place(rearrange: Callable[..., Tensor]) -> None:
    def rearrange_(self: Tensor, *args: Any, **options: Any) -> Tensor:
        views.rebind(self, lambda old: rearrange(old, *args, **options))
        return self

    rearrange_.__name__ = f"{rearrange.__name__}_"
    method(rearrange_)


def resize(x: Tensor, *sizes: Any) -> Tensor:
    """The first elements in another shape, and zeros if there are too few."""
    shape = shape_of(sizes)
    missing = math.prod(shape) - x.numel()
    return reshape(spread(flatten(x), before=(0,), after=(missing,)) if missing else x, shape)


for _rearrange in (squeeze, unsqueeze, transpose, t, resize):
    _add_in_place(_rearrange)


@graph_operation
def _flip(x: Node, *, axes: Axes) -> Node:
    start = tuple(max(size - 1, 0) if axis in axes else 0 for axis, size in enumerate(x.shape))
    return movement.cut(x, movement.Region(start, tuple(-1 if first else 1 for first in start), x.shape))


@method
def flip(input: Tensor, *axes: Any, dims: Any = None) -> Tensor:
    chosen = shape_of(axes if dims is None else dims)
    return _flip(input, axes=axes_of(chosen, input.ndim) if chosen else ())


@method
def __reversed__(self: Tensor) -> Tensor:
    return flip(self, 0)


@graph_operation
def spread(x: Node, *, before: Shape, after: Shape, step: Shape | None = None, fill: float = 0) -> Node:
    """Pad the trailing axes with `fill`, and leave `step - 1` of it between neighbours. Negative padding crops."""
    lead = len(x.shape) - len(before)
    before, after, step = (0,) * lead + before, (0,) * lead + after, (1,) * lead + (step or (1,) * len(before))
    shape = tuple(a + (n - 1) * s + 1 + b if n else a + b for a, n, s, b in zip(before, x.shape, step, after))
    skipped = tuple(-(min(a, 0) // s) for a, s in zip(before, step))
    kept = tuple(max(n - skip + min(b, 0) // s, 0) for n, skip, b, s in zip(x.shape, skipped, after, step))
    x = movement.cut(x, movement.Region(skipped, (1,) * len(shape), kept))
    start = tuple(a + skip * s for a, skip, s in zip(before, skipped, step))
    return movement.place([x], [movement.Region(start, step, kept)], shape, fill)


@graph_operation
def windows(x: Node, *, size: Shape, stride: Shape, dilation: Shape) -> Node:
    """Sliding windows over the trailing axes: (..., *sizes) becomes (..., *positions, *size)."""
    return movement.windows(x, tuple(map(movement.Sliding, size, stride, dilation)))


@graph_operation
def interleave(*parts: Node, starts: tuple[Shape, ...], step: Shape, shape: Shape) -> Node:
    """Zeros of `shape`, with each part written to every `step`-th element of the trailing axes from its start."""
    lead = len(shape) - len(step)
    regions = [movement.Region((0,) * lead + s, (1,) * lead + step, p.shape) for p, s in zip(parts, starts)]
    return movement.place(parts, regions, shape)
