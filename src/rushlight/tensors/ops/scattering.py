"""Reading and writing along one dimension: `gather`, `scatter`, `index_select` and their kin."""

from __future__ import annotations

from operator import sub
from typing import Any

from ...graph import indexing, movement
from ...graph.elementwise import cast
from ...graph.elementwise import where as select
from ...graph.kinds import Shape, ShapeError, bool_, int64
from ...graph.node import Node, constant
from ..core import Tensor, method
from ..operation import graph_operation, operation
from .arguments import axis_of
from .arithmetic import where
from .indexing import checked, index_update, take_rows
from .inplace import method_and_in_place
from .repeating import broadcast_shapes, broadcast_tensors

__all__ = [
    "gather", "index_add", "index_copy", "index_fill", "index_select", "masked_scatter", "masked_select", "scatter",
    "scatter_add", "scatter_reduce", "take", "take_along_dim",
]  # fmt: skip


@method
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    if index.ndim > 1:
        raise IndexError(f"index_select: the index must be a vector, not of shape {tuple(index.shape)}")
    if not input.shape:
        return take_rows(input.reshape(1), index).reshape(())
    axis, index = axis_of(dim, input.ndim), index.reshape(-1)
    if (
        input._is_plain_data()
        and index._is_plain_data()
        and index.dtype is int64
        and index._array().min(initial=0) >= 0
    ):
        return input[(*[slice(None)] * axis, index)]
    return take_rows(input, index, axis)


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
    if source.shape and source.dtype is not x.dtype:
        raise RuntimeError(f"cannot scatter {source.dtype.name} into {x.dtype.name}; convert the source")
    if source.shape and (len(source.shape) != len(index.shape) or min(map(sub, source.shape, index.shape)) < 0):
        raise ShapeError(f"the source, {source.shape}, must be at least as large as the index, {index.shape}")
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


@method_and_in_place
def scatter(
    input: Tensor, dim: int, index: Tensor, src: Any = None, *, value: Any = None, reduce: Any = None
) -> Tensor:
    """out[i][index[i][j]] = src[i][j], for `dim` 1. `src` may be a number."""
    if reduce not in (None, "add"):
        raise NotImplementedError(f"scatter has no reduce={reduce!r}, only 'add'")
    source = value if src is None else src
    return scatter_along(input, index, source, axis=axis_of(dim, input.ndim), mode=reduce or "set")


_MODES = {"sum": "add", "mean": "add", "amax": "maximum", "amin": "minimum"}


@operation
def _scatter_reduce(x: Tensor, index: Tensor, source: Tensor, *, axis: int, reduce: str, include_self: bool) -> Tensor:
    arrivals = scatter_along(x.new_zeros(x.shape, dtype=int), index, 1, axis=axis, mode="add")
    if not include_self:
        x = x.masked_fill(arrivals > 0, {"amax": x.dtype.limits[0], "amin": x.dtype.limits[1]}.get(reduce, 0))
    out = scatter_along(x, index, source, axis=axis, mode=_MODES[reduce])
    if reduce != "mean":
        return out
    count = (arrivals + int(include_self)).clamp(min=1).to(x.dtype)
    return out / count if x.is_floating_point() else out // count


@method_and_in_place
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """As `scatter`, but what arrives at one place is combined, with what was there if `include_self`."""
    if reduce not in _MODES:
        raise NotImplementedError(f"scatter_reduce has no reduce={reduce!r}, only {', '.join(_MODES)}")
    return _scatter_reduce(input, index, src, axis=axis_of(dim, input.ndim), reduce=reduce, include_self=include_self)


@operation
def _write_slices(x: Tensor, index: Tensor, source: Tensor, *, axis: int, mode: str) -> Tensor:
    rows = x.reshape(x.shape or 1)
    expected = movement.put(rows.shape, axis, index.numel())
    if index.ndim > 1 or (source.shape and source.shape != expected):
        raise ShapeError(f"the index must be a vector and the source {expected}, not {index._kind} and {source._kind}")
    index = index.reshape(-1) if mode == "set" else checked(index.reshape(-1), size=rows.shape[axis])
    return index_update(rows, source, index, axes=(axis,), mode=mode).reshape(x.shape)


@method_and_in_place
def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Any = 1) -> Tensor:
    """out[index[i]] += alpha * source[i], for `dim` 0."""
    source = source if type(alpha) is int and alpha == 1 else source * alpha
    return _write_slices(input, index, source, axis=axis_of(dim, input.ndim), mode="add")


@method_and_in_place
def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return _write_slices(input, index, source, axis=axis_of(dim, input.ndim), mode="set")


@method_and_in_place
def index_fill(input: Tensor, dim: int, index: Tensor, value: Any) -> Tensor:
    return index_copy(input, dim, index, value)


@method
def take(input: Tensor, index: Tensor) -> Tensor:
    """Index `input` as if it were flat."""
    return input.flatten()[index].clone()


@method
def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    """`gather`, with the other dimensions broadcast."""
    if dim is None:
        return gather(input.flatten(), 0, indices.flatten())
    axis = axis_of(dim, input.ndim)
    shape = broadcast_shapes(*(movement.put(x.shape, axis, 1) for x in (input, indices)))
    return gather(input.expand(movement.put(shape, axis, -1)), axis, indices.expand(movement.put(shape, axis, -1)))


@method
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """A vector of the elements where `mask` holds."""
    if mask.dtype is not bool_:
        raise RuntimeError(f"masked_select: the mask must be boolean, not {mask.dtype.name}")
    input, mask = broadcast_tensors(input, mask)
    return input.flatten()[mask.flatten()]


@method_and_in_place
def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """The elements of `source`, in order, in the places where `mask` holds."""
    input, mask = broadcast_tensors(input, mask)
    if not source.numel():
        source = source.new_zeros(int(not mask.any()))
    places = (mask.flatten().cumsum(0) - 1).clamp(min=0).reshape(mask.shape)
    return where(mask, take_rows(source.flatten(), places), input)
