"""Vector norms, and distances measured by them."""

from __future__ import annotations

import math
from typing import Any

from ...graph.kinds import Axes, ShapeError
from ..core import Tensor, method
from ..operation import operation
from .arguments import Dims, axes_of, axis_of
from .arithmetic import where
from .inplace import method_and_in_place

__all__ = ["cdist", "dist", "norm", "renorm"]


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
    if p == "nuc":
        raise NotImplementedError("norm has no p='nuc'; use linalg.matrix_norm")
    p = 2 if p is None or p == "fro" else float(p)
    return _norm(input if dtype is None else input.to(dtype), p=p, axes=axes_of(dim, input.ndim), keepdim=keepdim)


@method
def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    return norm(input - other, p)


@operation
def _cdist(a: Tensor, b: Tensor, *, p: float, by_product: bool) -> Tensor:
    if a.ndim < 2 or b.ndim < 2 or a.shape[-1] != b.shape[-1]:
        raise ShapeError(f"the rows of {tuple(a.shape)} and {tuple(b.shape)} must be of one length")
    if not by_product:
        return norm(a.unsqueeze(-2) - b.unsqueeze(-3), p, -1)
    squares = a.square().sum(-1, keepdim=True) + b.square().sum(-1).unsqueeze(-2) - 2 * (a @ b.mT)
    return where(squares <= 0, 0, where(squares <= 0, 1, squares).sqrt())


_MORE_ROWS_THAN = {"use_mm_for_euclid_dist_if_necessary": 25, "use_mm_for_euclid_dist": -1}


def cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str = "use_mm_for_euclid_dist_if_necessary") -> Tensor:
    """The distance from each row of `x1` to each row of `x2`."""
    if compute_mode not in (*_MORE_ROWS_THAN, "donot_use_mm_for_euclid_dist"):
        raise ValueError(f"cdist: unknown compute_mode {compute_mode!r}")
    rows = max((*x1.shape[-2:-1], *x2.shape[-2:-1]), default=0)
    return _cdist(x1, x2, p=float(p), by_product=p == 2 and rows > _MORE_ROWS_THAN.get(compute_mode, math.inf))


@method_and_in_place
def renorm(input: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    """Scale down each slice along `dim` whose norm is above `maxnorm`."""
    if input.ndim < 2:
        raise ShapeError(f"renorm needs at least two dimensions, not {tuple(input.shape)}")
    norms = norm(input, p, [axis for axis in range(input.ndim) if axis != axis_of(dim, input.ndim)], keepdim=True)
    return input * where(norms > maxnorm, maxnorm / (norms + 1e-7), 1)
