"""Losses for a choice among classes."""

from __future__ import annotations

from typing import Any

from ...graph.kinds import ShapeError
from ...tensors import Tensor, arange, where
from ...tensors.core import apply
from ...tensors.operation import operation
from ...tensors.ops.indexing import checked

__all__ = ["cross_entropy", "nll_loss"]


def reduced(losses: Tensor, reduction: str, total_weight: Tensor | None = None) -> Tensor:
    """Apply a loss's `reduction`. The mean divides by `total_weight`, or else by the number of losses."""
    if reduction not in ("none", "sum", "mean"):
        raise ValueError(f"reduction must be 'none', 'sum' or 'mean', not {reduction!r}")
    if reduction == "mean":
        return losses.mean() if total_weight is None else losses.sum() / total_weight
    return losses.sum() if reduction == "sum" else losses


def _class_loss(
    x: Tensor, target: Tensor, weight: Tensor | None, smoothing: Any, ignore_index: int, reduction: str, logits: bool
) -> Tensor:
    """The classes are on axis 1, and log p = scores - normaliser."""
    if x.ndim == 0 or not x.dtype.is_floating_point:
        raise ShapeError(f"the input must be floating point scores for each class, not {x._kind}")
    axis = min(1, x.ndim - 1)
    classes, rows = x.shape[axis], (*x.shape[:axis], *x.shape[axis + 1 :])
    along_classes = (classes, *[1] * (x.ndim - axis - 1))
    if weight is not None and weight.shape != (classes,):
        raise ShapeError(f"there are {classes} classes and the weights are {tuple(weight.shape)}")
    weights = 1 if weight is None else weight.reshape(along_classes)
    scores = x - x.detach().amax(axis, keepdim=True) if logits else x
    normaliser = scores.exp().sum(axis, keepdim=True).log() if logits else 0

    if logits and target.dtype.is_floating_point and target.shape == x.shape:
        if smoothing is not None:
            target = target * (1 - smoothing) + smoothing / classes
        return reduced(((normaliser - scores) * target * weights).sum(axis), reduction)
    if target.shape != rows or target.dtype.category != 1:
        raise ShapeError(
            f"the input is {tuple(x.shape)}, so the target must be integer classes of shape {rows}, not {target._kind}"
        )
    target = target.unsqueeze(axis)
    counted = target != ignore_index
    chosen = arange(classes).int().reshape(along_classes) == checked(where(counted, target, 0), size=classes).int()
    losses = normaliser - where(chosen, scores, 0).sum(axis, keepdim=True)
    row_weights = counted.to(x.dtype)
    if weight is not None:
        row_weights = row_weights * where(chosen, weights, 0).sum(axis, keepdim=True)
        losses = losses * row_weights
    if smoothing is not None:
        uniform = ((normaliser - scores) * weights).sum(axis, keepdim=True)
        losses = losses * (1 - smoothing) + uniform * (smoothing / classes)
    losses = where(counted, losses, 0)
    return losses.squeeze(axis) if reduction == "none" else reduced(losses, reduction, row_weights.sum())


@operation
def _cross_entropy(*operands: Any, ignore_index: int, reduction: str) -> Tensor:
    return _class_loss(*operands, ignore_index=ignore_index, reduction=reduction, logits=True)


@operation
def _nll_loss(x: Tensor, target: Tensor, weight: Tensor | None, *, ignore_index: int, reduction: str) -> Tensor:
    return _class_loss(x, target, weight, None, ignore_index, reduction, logits=False)


_CROSS_ENTROPY = _cross_entropy.operation  # type: ignore[attr-defined]


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """-log softmax(input)[target]. The target holds class numbers, or a probability for each class."""
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"label_smoothing must be between 0 and 1, not {label_smoothing}")
    static = (("ignore_index", ignore_index), ("reduction", reduction))
    return apply(_CROSS_ENTROPY, (input, target, weight, label_smoothing or None), static)


def nll_loss(
    input: Tensor, target: Tensor, weight: Tensor | None = None, *, ignore_index: int = -100, reduction: str = "mean"
) -> Tensor:
    """-input[target], for an input of log-probabilities."""
    return _nll_loss(input, target, weight, ignore_index=ignore_index, reduction=reduction)
