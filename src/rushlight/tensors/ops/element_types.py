"""Element types as users name them: `FloatTensor` and its kin, `finfo` and `iinfo`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...graph.kinds import DType, bool_, float32, float64, int32, int64, uint8
from ..core import Tensor, method, value_for
from ..engine.calls import Operation
from ..promotion import common_dtype, get_default_dtype, set_default_dtype
from .arguments import as_dtype, check_device
from .creation import legacy_tensor

__all__ = [
    "BoolTensor", "ByteTensor", "DoubleTensor", "FloatTensor", "IntTensor", "LongTensor", "finfo", "iinfo",
    "result_type", "set_default_tensor_type",
]  # fmt: skip


class _TensorType(type):
    """A class whose instances are all the tensors of one element type."""

    dtype: DType

    def __call__(cls, *data: Any, device: Any = None) -> Tensor:
        check_device(device)
        return legacy_tensor(cls.dtype, *data)

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, Tensor) and instance.dtype is cls.dtype


_NAMES = {float32: "Float", float64: "Double", int64: "Long", int32: "Int", uint8: "Byte", bool_: "Bool"}
_TYPES = {
    dtype: _TensorType(f"{name}Tensor", (), {"dtype": dtype, "__module__": "rushlight"})
    for dtype, name in _NAMES.items()
}
FloatTensor, DoubleTensor, LongTensor, IntTensor, ByteTensor, BoolTensor = _TYPES.values()


def _named_dtype(kind: Any) -> DType:
    """The element type of `FloatTensor`, of "torch.FloatTensor" or of `float32`."""
    if isinstance(kind, str):
        *where, name = kind.split(".")
        check_device(where[1] if len(where) > 1 else None)
        kind = next((cls for cls in _TYPES.values() if cls.__name__ == name), kind)
    if kind is Tensor:
        return get_default_dtype()
    return kind.dtype if isinstance(kind, _TensorType) else as_dtype(kind)


def _type(self: Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    """This tensor as another type, or with no argument the name of its own."""
    return f"rushlight.{_NAMES[self.dtype]}Tensor" if dtype is None else self.to(_named_dtype(dtype))


Tensor.type = _type  # type: ignore[attr-defined]


@method
def new(self: Tensor, *data: Any, device: Any = None) -> Tensor:
    """A tensor of the same element type, from sizes or from data."""
    return _TYPES[self.dtype](*data, device=device)


def set_default_tensor_type(t: Any) -> None:
    set_default_dtype(_named_dtype(t))


_RESULT_TYPE = Operation("result_type", common_dtype)


def result_type(tensor1: Any, tensor2: Any) -> DType:
    """The element type of arithmetic on two tensors or numbers."""
    return common_dtype(value_for(_RESULT_TYPE, x).kind for x in (tensor1, tensor2))


class finfo:
    """The limits of a floating point type."""

    def __init__(self, type: Any = None) -> None:
        dtype = as_dtype(type or get_default_dtype())
        if not dtype.is_floating_point:
            raise TypeError(f"finfo needs a floating point type, not {dtype.name}; use iinfo")
        limits = np.finfo(dtype.numpy)
        self.dtype, self.bits, self.eps = dtype.name, limits.bits, float(limits.eps)
        self.min, self.max, self.resolution = float(limits.min), float(limits.max), 10.0**-limits.precision
        self.tiny = self.smallest_normal = float(limits.tiny)

    def __repr__(self) -> str:
        return f"finfo(min={self.min:g}, max={self.max:g}, eps={self.eps:g}, tiny={self.tiny:g}, dtype={self.dtype})"


class iinfo:
    """The limits of an integer type."""

    def __init__(self, type: Any) -> None:
        dtype = as_dtype(type)
        if dtype.category != 1:
            raise TypeError(f"iinfo needs an integer type, not {dtype.name}; use finfo")
        self.dtype, self.bits, (self.min, self.max) = dtype.name, 8 * dtype.itemsize, dtype.limits

    def __repr__(self) -> str:
        return f"iinfo(min={self.min}, max={self.max}, dtype={self.dtype})"
