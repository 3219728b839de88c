"""Elementwise formulas of several operands."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...graph import elementwise as e
from ..core import Tensor
from ..operation import operation
from .arithmetic import binary, clamp, where
from .inplace import method_and_in_place

__all__ = ["addcdiv", "addcmul", "clamp_max", "clamp_min", "fmax", "fmin", "heaviside", "lerp", "nan_to_num"]

fmax = binary("fmax", lambda a, b: e.where((a >= b) | e.ne(b, b), a, b))
fmin = binary("fmin", lambda a, b: e.where((a <= b) | e.ne(b, b), a, b))
heaviside = binary("heaviside", lambda x, values: e.where(e.eq(x, 0), values, e.cast(x > 0, x.dtype)))


@method_and_in_place
def clamp_min(input: Tensor, min: Any) -> Tensor:
    return clamp(input, min, None)


@method_and_in_place
def clamp_max(input: Tensor, max: Any) -> Tensor:
    return clamp(input, None, max)


@operation
def _add_scaled(x: Tensor, a: Tensor, b: Tensor, value: Any, *, divide: bool) -> Tensor:
    return x + (value * a / b if divide else value * a * b)


@method_and_in_place
def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Any = 1) -> Tensor:
    """input + value * tensor1 * tensor2."""
    return _add_scaled(input, tensor1, tensor2, value, divide=False)


@method_and_in_place
def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Any = 1) -> Tensor:
    """input + value * tensor1 / tensor2."""
    return _add_scaled(input, tensor1, tensor2, value, divide=True)


@operation
def _lerp(start: Tensor, end: Tensor, weight: Tensor) -> Tensor:
    """Measured from the nearer end, so that both ends are exact."""
    return where(weight.abs() < 0.5, start + weight * (end - start), end - (end - start) * (1 - weight))


@method_and_in_place
def lerp(input: Tensor, end: Tensor, weight: Any) -> Tensor:
    """input + weight * (end - input)."""
    return _lerp(input, end, weight)


@operation
def _nan_to_num(x: Tensor, nan: Any, posinf: Any, neginf: Any) -> Tensor:
    if not x.is_floating_point():
        return x
    largest = float(np.finfo(x.dtype.numpy).max)
    out = where(x == math.inf, largest if posinf is None else posinf, x)
    out = where(x == -math.inf, -largest if neginf is None else neginf, out)
    return where(x.isnan(), 0.0 if nan is None else nan, out)


@method_and_in_place
def nan_to_num(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Replace NaN, and the infinities, by default with the largest finite numbers."""
    return _nan_to_num(input, nan, posinf, neginf)
