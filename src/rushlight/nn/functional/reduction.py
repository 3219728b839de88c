"""From a loss for each element to the one number that is minimised."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from ...graph.kinds import ShapeError
from ...tensors import Tensor
from ...tensors.operation import operation


def reduction_of(size_average: bool | None, reduce: bool | None, reduction: str) -> str:
    """`reduction`, unless one of the two arguments that it replaced in PyTorch is given."""
    if size_average is None and reduce is None:
        return reduction
    if reduce is not None and not reduce:
        return "none"
    return "mean" if size_average is None or size_average else "sum"


def reduced(losses: Tensor, reduction: str, total_weight: Tensor | None = None) -> Tensor:
    """Apply a loss's `reduction`. The mean divides by `total_weight`, or else by the number of losses."""
    if reduction not in ("none", "sum", "mean"):
        raise ValueError(f"reduction must be 'none', 'sum' or 'mean', not {reduction!r}")
    if reduction == "mean":
        return losses.mean() if total_weight is None else losses.sum() / total_weight
    return losses.sum() if reduction == "sum" else losses


def require_same_shape(prediction: Tensor, target: Tensor) -> None:
    if prediction.shape == target.shape:
        return
    remedy = "Give both the same shape, with reshape() or expand()"
    if prediction.shape == (*target.shape, 1):
        remedy = f"Use prediction.squeeze({target.ndim})"
    elif target.shape == (*prediction.shape, 1):
        remedy = f"Use target.squeeze({prediction.ndim})"
    raise ShapeError(
        f"the prediction is {tuple(prediction.shape)} and the target is {tuple(target.shape)}; "
        f"broadcasting would compare elements that do not belong together. {remedy}."
    )


def weighted(losses: Tensor, weight: Tensor | None) -> Tensor:
    out = losses if weight is None else losses * weight
    if weight is not None and out.shape != losses.shape:
        raise ShapeError(f"weights of {tuple(weight.shape)} do not broadcast to the losses, {tuple(losses.shape)}")
    return out


def elementwise_loss(formula: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """An operation that checks the shapes, applies `formula(prediction, target, ...)` and then a `reduction`."""

    @wraps(formula)
    def loss(prediction: Tensor, target: Tensor, *operands: Any, reduction: str, **static: Any) -> Tensor:
        require_same_shape(prediction, target)
        return reduced(formula(prediction, target, *operands, **static), reduction)

    return operation(loss)
