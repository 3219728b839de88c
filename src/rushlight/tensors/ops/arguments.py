"""Reading the arguments that many operations share: dimensions, sizes, devices and element types."""

from __future__ import annotations

from collections.abc import Sequence
from operator import index
from typing import Any

from ...graph.kinds import Axes, DType, Shape, bool_, float64, int64
from ..core import Tensor

__all__ = ["device"]

Dims = int | Sequence[int] | None


def axis_of(dim: int, rank: int) -> int:
    """`dim` counted from the front. A scalar counts as having one dimension."""
    size = rank or 1
    if not -size <= dim < size:
        raise IndexError(f"dimension {dim} is out of range for a tensor with {rank}: use {-size} to {size - 1}")
    return index(dim) % size


def axes_of(dims: Dims, rank: int) -> Axes:
    """The sorted axes to reduce; None or nothing means all."""
    if dims is None or (isinstance(dims, Sequence) and not dims):
        return tuple(range(rank))
    axes = sorted(axis_of(dim, rank) for dim in (dims if isinstance(dims, Sequence) else (dims,)))
    if len(set(axes)) != len(axes):
        raise RuntimeError(f"a dimension appears twice in {dims}")
    return tuple(axes) if rank else ()


def shape_of(sizes: Sequence[Any]) -> Shape:
    """Sizes given one by one, or as a single sequence."""
    if len(sizes) == 1 and isinstance(sizes[0], tuple | list):
        sizes = sizes[0]
    return tuple(map(index, sizes))


def as_dtype(dtype: Any) -> DType:
    dtype = {float: float64, int: int64, bool: bool_}.get(dtype, dtype)
    if not isinstance(dtype, DType):
        raise TypeError(f"dtype must be one of Rushlight's, such as float32, not {dtype!r}")
    return dtype


class device:
    """Where a tensor lives. Any device can be named, but tensors exist only on the CPU."""

    def __init__(self, type: str | device, index: int | None = None) -> None:
        name, _, number = str(type).partition(":")
        self.type, self.index = name, int(number) if number else index

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        return f"device(type={self.type!r}" + (")" if self.index is None else f", index={self.index})")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))


CPU = device("cpu")


def check_device(where: Any) -> None:
    if where is not None and str(where).partition(":")[0] != "cpu":
        raise RuntimeError(f"the device {str(where)!r} is not available: Rushlight runs on 'cpu'")


def finish(x: Tensor, device: Any, requires_grad: bool) -> Tensor:
    """Apply the options that every function that makes a tensor takes."""
    if device is not None:
        check_device(device)
    return x.requires_grad_() if requires_grad else x
