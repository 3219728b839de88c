"""Vector norms."""

from __future__ import annotations

import math
from typing import Any

from ...graph.kinds import Axes
from ..core import Tensor, method
from ..operation import operation
from .arguments import Dims, axes_of
from .arithmetic import where

__all__ = ["norm"]


@operation
def _norm(x: Tensor, *, p: float, axes: Axes, keepdim: bool) -> Tensor:
    if not x.dtype.is_floating_point:
        raise RuntimeError(f"norm needs floating point numbers, not {x.dtype.name}; convert with .float()")
    if math.isinf(p):
        return x.abs().amax(axes, keepdim) if p > 0 else x.abs().amin(axes, keepdim)
    if p in (0, 1):
        return (x.abs() if p else x.sign().abs()).sum(axes, keepdim)
    total = (x.square() if p == 2 else x.abs() ** p).sum(axes, keepdim)
    return where(total == 0, 0, where(total == 0, 1, total) ** (1 / p))  # the gradient at zero is zero


@method
def norm(input: Tensor, p: Any = "fro", dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """sum(|x|^p)^(1/p) over `dim`."""
    p = 2 if p is None or p == "fro" else float(p)
    return _norm(input if dtype is None else input.to(dtype), p=p, axes=axes_of(dim, input.ndim), keepdim=keepdim)
