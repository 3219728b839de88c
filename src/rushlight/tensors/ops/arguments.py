"""Reading the arguments that many operations share: dimensions, sizes, devices and element types."""

from __future__ import annotations

from collections.abc import Sequence
from operator import index
from typing import Any

from ...graph.kinds import Axes, DType, Shape, bool_, float64, int64
from ..core import Tensor

__all__ = [
    "bfloat16",
    "channels_last",
    "complex64",
    "complex128",
    "contiguous_format",
    "device",
    "float16",
    "get_default_device",
    "int8",
    "int16",
    "preserve_format",
    "set_default_device",
    "sparse_coo",
    "strided",
]  # fmt: skip

Dims = int | Sequence[int] | None
_SEQUENCES = (tuple, list)
_PYTHON_TYPES: dict[type, DType] = {float: float64, int: int64, bool: bool_}


def axis_of(dim: int, rank: int) -> int:
    """`dim` counted from the front. A scalar counts as having one dimension."""
    size = rank or 1
    if dim is None:
        raise TypeError("this operation needs a dim")
    if not -size <= dim < size:
        raise IndexError(f"dimension {dim} is out of range for a tensor with {rank}: use {-size} to {size - 1}")
    return index(dim) % size


def axes_of(dims: Dims, rank: int) -> Axes:
    """The sorted axes to reduce; None or nothing means all."""
    if type(dims) is int and -rank <= dims < rank:
        return (dims % rank,)
    if dims is None or (isinstance(dims, Sequence) and not dims):
        return tuple(range(rank))
    axes = sorted(axis_of(dim, rank) for dim in (dims if isinstance(dims, Sequence) else (dims,)))
    if len(set(axes)) != len(axes):
        raise RuntimeError(f"a dimension appears twice in {dims}")
    return tuple(axes) if rank else ()


def shape_of(sizes: Sequence[Any]) -> Shape:
    """Sizes given one by one, or as a single sequence."""
    if len(sizes) == 1 and isinstance(sizes[0], _SEQUENCES):
        sizes = sizes[0]
    return tuple(map(index, sizes))


def tensors_of(tensors: Sequence[Any]) -> Sequence[Tensor]:
    """Tensors given one by one, or as a single sequence."""
    return tensors[0] if len(tensors) == 1 and isinstance(tensors[0], _SEQUENCES) else tensors


class Named:
    """A constant that is only a name, such as a memory format."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"rushlight.{self.name}"


# Scripts name these types in tables and defaults that they never use, so only using one is an error.
float16, bfloat16, int8, int16 = Named("float16"), Named("bfloat16"), Named("int8"), Named("int16")
complex64, complex128 = Named("complex64"), Named("complex128")
contiguous_format, channels_last = Named("contiguous_format"), Named("channels_last")
preserve_format, strided, sparse_coo = Named("preserve_format"), Named("strided"), Named("sparse_coo")


def as_dtype(dtype: Any) -> DType:
    if type(dtype) is DType:
        return dtype
    if isinstance(dtype, type) and dtype in _PYTHON_TYPES:
        return _PYTHON_TYPES[dtype]
    raise TypeError(f"Rushlight has no element type {dtype!r}; use float32, float64, int64, int32, uint8 or bool")


class device:
    """Where a tensor lives. Any device can be named, but tensors exist only on the CPU."""

    def __init__(self, type: str | int | device, index: int | None = None) -> None:
        name, _, number = (f"cuda:{type}" if isinstance(type, int) else str(type)).partition(":")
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
    if where is not None and where is not CPU and str(where).partition(":")[0] != "cpu":
        raise RuntimeError(f"the device {str(where)!r} is not available: Rushlight runs on 'cpu'")


def set_default_device(device: Any) -> None:
    check_device(device)


def get_default_device() -> device:
    return CPU


def finish(x: Tensor, device: Any, requires_grad: bool) -> Tensor:
    """Apply the options that every function that makes a tensor takes."""
    if device is not None:
        check_device(device)
    return x.requires_grad_() if requires_grad else x
