"""Splitting a tensor into views, and joining tensors into one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from itertools import accumulate, pairwise
from operator import index
from typing import Any

import numpy as np

from ...graph import movement
from ...graph.elementwise import cast
from ...graph.kinds import Shape, ShapeError
from ...graph.node import Node
from .. import views
from ..core import Tensor, method, wrap
from ..engine.values import value_of
from ..operation import graph_operation
from ..promotion import promote_types
from .arguments import axis_of, tensors_of
from .inplace import stored

__all__ = [
    "atleast_1d", "atleast_2d", "atleast_3d", "cat", "chunk", "column_stack", "dstack", "hstack", "split", "stack",
    "tensor_split", "unbind", "vstack",
]  # fmt: skip


@lru_cache(maxsize=256)
def _parts(shape: Shape, sizes: int | Shape, dim: int) -> list[views.Slice]:
    if not shape:
        raise ShapeError("split: a tensor with no dimensions has no parts")
    axis = axis_of(dim, len(shape))
    total = shape[axis]
    if isinstance(sizes, int):
        if total and sizes < 1:
            raise RuntimeError(f"split: the size of a part must be positive, not {sizes}")
        sizes = tuple(min(sizes, total - start) for start in range(0, total, sizes)) if total else (0,)
    if sum(sizes) != total or min(sizes, default=0) < 0:
        raise ShapeError(f"split: the sizes {list(sizes)} do not add up to {total}")
    return [views.Slice(axis, start if n else 0, n) for start, n in zip(accumulate(sizes, initial=0), sizes)]


@method
def split(
    tensor: Tensor, split_size_or_sections: Any = None, dim: int = 0, *, split_size: Any = None
) -> tuple[Tensor, ...]:
    """Views of one length along `dim`, of which the last may be shorter; or of each length in a list."""
    sizes = split_size_or_sections if split_size is None else split_size
    sizes = tuple(map(index, sizes)) if isinstance(sizes, (list, tuple)) else index(sizes)
    return tuple([views.view(tensor, step) for step in _parts(tensor._kind.shape, sizes, index(dim))])


@method
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """At most `chunks` views of one length, of which the last may be shorter."""
    total = input._kind.shape[axis_of(dim, input.ndim)]
    if chunks < 1:
        raise RuntimeError(f"chunk: the number of chunks must be positive, not {chunks}")
    return split(input, -(-total // chunks) if total else [0] * chunks, dim)


@method
def tensor_split(input: Tensor, indices_or_sections: Any, dim: int = 0) -> tuple[Tensor, ...]:
    """A given number of views whose lengths differ by at most one; or the views between given indices."""
    axis = axis_of(dim, input.ndim)
    cuts = indices_or_sections.tolist() if isinstance(indices_or_sections, Tensor) else indices_or_sections
    if isinstance(cuts, int):
        length, longer = divmod(input.shape[axis], cuts)
        return split(input, [length + (i < longer) for i in range(cuts)], axis)
    return tuple(input[(*[slice(None)] * axis, slice(a, b))] for a, b in pairwise([0, *cuts, None]))


@method
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    shape, axis = input._kind.shape, axis_of(dim, input.ndim)
    return tuple(views.view(input, views.Slice(axis, i, 1, squeeze=True)) for i in range(shape[axis]))


@graph_operation
def _cat(*parts: Node, axis: int, new_axis: bool) -> Node:
    dtype = reduce(promote_types, (part.dtype for part in parts))
    if new_axis:
        if len({part.shape for part in parts}) > 1:
            raise ShapeError(f"stacked tensors need one shape, not {' and '.join({str(p.shape) for p in parts})}")
        parts = tuple(movement.reshape(part, (*part.shape[:axis], 1, *part.shape[axis:])) for part in parts)
    else:
        parts = tuple(part for part in parts if part.shape != (0,)) or parts
    return movement.concatenate([cast(part, dtype) for part in parts], axis)


def _fit(kinds: Any, axis: int) -> bool:
    """Whether NumPy would concatenate these as PyTorch does."""
    return len({(kind.dtype, len(kind.shape), movement.put(kind.shape, axis, 0)) for kind in kinds}) == 1


def _join(tensors: Sequence[Tensor], dim: int, new_axis: bool) -> Tensor:
    kinds: Any = {getattr(x, "_kind", None) for x in tensors} if isinstance(tensors, (list, tuple)) else ()
    if not kinds or None in kinds:
        raise TypeError("cat and stack take a list or tuple of at least one tensor")
    rank = max([len(kind.shape) for kind in kinds]) + new_axis
    if rank == 0:
        raise ShapeError("cat: tensors with no dimensions cannot be concatenated; use stack")
    axis = axis_of(dim, rank)
    if new_axis and not axis and len(kinds) == 1 and (gathered := views.stacked_rows(tensors)) is not None:
        return wrap(value_of(np.ascontiguousarray(gathered)))
    if all(map(Tensor._is_plain_data, tensors)) and (len(kinds) == 1 or (not new_axis and _fit(kinds, axis))):
        arrays = [x._array() for x in tensors]
        joined = (np.stack(arrays, axis) if axis else np.array(arrays)) if new_axis else np.concatenate(arrays, axis)
        return wrap(value_of(np.ascontiguousarray(joined)))
    return _cat(*tensors, axis=axis, new_axis=new_axis)


def cat(tensors: Sequence[Tensor], dim: int = 0, *, axis: int | None = None, out: Tensor | None = None) -> Tensor:
    """Join tensors along an existing dimension."""
    return stored(_join(tensors, dim if axis is None else axis, False), out)


def stack(tensors: Sequence[Tensor], dim: int = 0, *, axis: int | None = None, out: Tensor | None = None) -> Tensor:
    """Join tensors of one shape along a new dimension."""
    return stored(_join(tensors, dim if axis is None else axis, True), out)


def _at_least(rank: int, padded: Callable[[Shape], Shape]) -> Callable[..., Any]:
    def at_least(*tensors: Any) -> Any:
        results = tuple(x if x.ndim >= rank else x.reshape(padded(x._kind.shape)) for x in tensors_of(tensors))
        return results[0] if len(tensors) == 1 and isinstance(tensors[0], Tensor) else results

    at_least.__name__ = at_least.__qualname__ = f"atleast_{rank}d"
    return at_least


atleast_1d, atleast_2d = _at_least(1, lambda shape: (1,)), _at_least(2, lambda shape: (1, 1, *shape)[-2:])
atleast_3d = _at_least(3, lambda shape: (1, 1, *shape, 1)[-3:])


def hstack(tensors: Sequence[Tensor]) -> Tensor:
    parts = atleast_1d(tensors)
    return cat(parts, min(1, parts[0].ndim - 1))


def vstack(tensors: Sequence[Tensor]) -> Tensor:
    return cat(atleast_2d(tensors))


def dstack(tensors: Sequence[Tensor]) -> Tensor:
    return cat(atleast_3d(tensors), 2)


def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    return cat([x if x.ndim > 1 else x.reshape(x.numel(), 1) for x in tensors], 1)
