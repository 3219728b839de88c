"""Variance and covariance, and reductions that skip NaN."""

from __future__ import annotations

from typing import Any

from ...graph.kinds import Axes, ShapeError
from ..core import Tensor, method
from ..operation import operation
from .arguments import Dims
from .arithmetic import where
from .reductions import count_along, dims_and_keepdim

__all__ = ["corrcoef", "cov", "nanmean", "nansum", "std", "std_mean", "var", "var_mean"]


@operation
def _variance(x: Tensor, *, axes: Axes, keepdim: bool, correction: float, root: bool) -> Tensor:
    squares = (x - x.mean(axes, keepdim=True)).square().sum(axes, keepdim)
    variance = squares / max(count_along(x, axes) - correction, 0)
    if root:  # with PyTorch's gradient of zero where all the elements are equal
        return where(variance == 0, 0, where(variance == 0, 1, variance).sqrt())
    return variance


def _spread(root: bool, name: str) -> Any:
    def spread(
        input: Tensor, dim: Any = None, unbiased: bool = True, keepdim: bool = False, *,
        correction: float | None = None, **aliases: Any,
    ) -> Tensor:  # fmt: skip
        if isinstance(dim, bool):
            dim, unbiased = None, dim
        axes, keepdim = dims_and_keepdim(input, dim, keepdim, **aliases)
        correction = int(unbiased) if correction is None else correction
        return _variance(input, axes=axes, keepdim=keepdim, correction=correction, root=root)

    spread.__name__ = name
    return method(spread)


var, std = _spread(False, "var"), _spread(True, "std")


def _with_mean(spread: Any) -> Any:
    def both(
        input: Tensor, dim: Dims = None, unbiased: bool = True, keepdim: bool = False, *,
        correction: float | None = None,
    ) -> tuple[Tensor, Tensor]:  # fmt: skip
        mean = input.mean(None if isinstance(dim, bool) else dim, keepdim)
        return spread(input, dim, unbiased, keepdim, correction=correction), mean

    both.__name__ = both.__qualname__ = f"{spread.__name__}_mean"
    return both


var_mean, std_mean = _with_mean(var), _with_mean(std)


@method
def nansum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    return input.masked_fill(input.isnan(), 0).sum(dim, keepdim, dtype=dtype)


@method
def nanmean(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    return nansum(input, dim, keepdim, dtype=dtype) / (~input.isnan()).sum(dim, keepdim)


@method
def cov(input: Tensor, *, correction: float = 1) -> Tensor:
    """The covariance of each row with each row; the columns are observations."""
    if input.ndim not in (1, 2):
        raise ShapeError(f"cov takes a vector or a matrix, not {tuple(input.shape)}")
    rows = input.reshape(-1, input.shape[-1]) * 1.0
    centred = rows - rows.mean(1, keepdim=True)
    return (centred @ centred.T / max(rows.shape[1] - correction, 0)).squeeze()


@method
def corrcoef(input: Tensor) -> Tensor:
    """Pearson's correlation of each row with each row."""
    covariance = cov(input)
    if not covariance.ndim:
        return covariance / covariance
    deviation = covariance.diagonal().sqrt()
    return (covariance / deviation[:, None] / deviation).clamp(-1, 1)
