"""Losses for predictions of quantities. The prediction and the target must have the same shape."""

from __future__ import annotations

import math
from typing import Any

from ...graph.kinds import ShapeError
from ...tensors import Tensor, where
from ...tensors.operation import operation
from .reduction import elementwise_loss, reduced, reduction_of, require_same_shape, weighted

__all__ = ["gaussian_nll_loss", "huber_loss", "l1_loss", "mse_loss", "poisson_nll_loss", "smooth_l1_loss"]


def _weighted_mean(errors: Tensor, weight: Tensor | None, reduction: str) -> Tensor:
    return reduced(weighted(errors, weight), reduction, None if weight is None else weight.expand_as(errors).sum())


@operation
def _mse_loss(x: Tensor, target: Tensor, weight: Tensor | None, *, reduction: str) -> Tensor:
    require_same_shape(x, target)
    return _weighted_mean((x - target).square(), weight, reduction)


def mse_loss(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None,
    reduction: str = "mean", weight: Tensor | None = None,
) -> Tensor:  # fmt: skip
    """(input - target)^2."""
    return _mse_loss(input, target, weight, reduction=reduction_of(size_average, reduce, reduction))


@operation
def _l1_loss(x: Tensor, target: Tensor, weight: Tensor | None, *, reduction: str) -> Tensor:
    require_same_shape(x, target)
    return _weighted_mean((x - target).abs(), weight, reduction)


def l1_loss(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None,
    reduction: str = "mean", weight: Tensor | None = None,
) -> Tensor:  # fmt: skip
    """|input - target|."""
    return _l1_loss(input, target, weight, reduction=reduction_of(size_average, reduce, reduction))


def _huber(error: Tensor, delta: Any) -> Tensor:
    return where(error.abs() < delta, 0.5 * error.square(), delta * (error.abs() - 0.5 * delta))


@elementwise_loss
def _huber_loss(x: Tensor, target: Tensor, delta: Any, weight: Tensor | None) -> Tensor:
    return weighted(_huber(x - target, delta), weight)


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0, weight: Tensor | None = None
) -> Tensor:
    """Half the squared error up to `delta`, and a straight line beyond it (Huber, 1964)."""
    if delta <= 0:
        raise ValueError(f"delta must be positive, not {delta}")
    return _huber_loss(input, target, delta, weight, reduction=reduction)


@elementwise_loss
def _smooth_l1_loss(x: Tensor, target: Tensor, beta: Any) -> Tensor:
    return _huber(x - target, beta) / beta


def smooth_l1_loss(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None,
    reduction: str = "mean", beta: float = 1.0,
) -> Tensor:  # fmt: skip
    """Huber's loss with a `delta` of `beta`, divided by `beta`, so that its slope far out is 1."""
    if beta < 0:
        raise ValueError(f"beta must not be negative, and it is {beta}")
    reduction = reduction_of(size_average, reduce, reduction)
    if beta == 0:
        return l1_loss(input, target, reduction=reduction)
    return _smooth_l1_loss(input, target, beta, reduction=reduction)


@elementwise_loss
def _poisson_nll_loss(x: Tensor, target: Tensor, *, log_input: bool, full: bool, eps: float) -> Tensor:
    losses = x.exp() - target * x if log_input else x - target * (x + eps).log()
    if not full:
        return losses
    count = target.to(losses.dtype).clamp(min=1)
    return losses + where(target > 1, count * count.log() - count + 0.5 * (2 * math.pi * count).log(), 0)


def poisson_nll_loss(
    input: Tensor, target: Tensor, log_input: bool = True, full: bool = False, size_average: bool | None = None,
    eps: float = 1e-8, reduce: bool | None = None, reduction: str = "mean",
) -> Tensor:  # fmt: skip
    """rate - target * log(rate), for an input of the rate or its logarithm. `full` adds Stirling's log(target!)."""
    reduction = reduction_of(size_average, reduce, reduction)
    return _poisson_nll_loss(input, target, log_input=log_input, full=full, eps=eps, reduction=reduction)


@elementwise_loss
def _gaussian_nll_loss(x: Tensor, target: Tensor, variance: Tensor, *, full: bool, eps: float) -> Tensor:
    variance = variance.unsqueeze(-1) if x.ndim and variance.shape == x.shape[:-1] else variance
    if variance.numel() != 1 and (
        variance.ndim != x.ndim or any(v not in (1, n) for v, n in zip(variance.shape, x.shape))
    ):
        raise ShapeError(f"a variance of {tuple(variance.shape)} does not fit a prediction of {tuple(x.shape)}")
    variance = variance.to(x.dtype)
    floor = where(variance < 0, math.nan, variance.clamp(min=eps)).detach()
    variance = floor + (variance - variance.detach())  # the gradient passes through the floor
    losses = 0.5 * (variance.log() + (x - target).square() / variance)
    return losses + 0.5 * math.log(2 * math.pi) if full else losses


def gaussian_nll_loss(
    input: Tensor, target: Tensor, var: Tensor | float, full: bool = False, eps: float = 1e-6, reduction: str = "mean"
) -> Tensor:
    """(log(var) + (input - target)^2 / var) / 2, with `var` at least `eps`. A negative variance gives NaN."""
    return _gaussian_nll_loss(input, target, var, full=full, eps=eps, reduction=reduction)
