"""Losses for a choice among classes."""

from __future__ import annotations

from typing import Any

from ...graph.kinds import ShapeError
from ...tensors import Tensor, arange, where
from ...tensors.core import apply
from ...tensors.operation import operation, pullback_of
from ...tensors.ops.indexing import checked
from .activation import logsigmoid
from .reduction import elementwise_loss, reduced, reduction_of, require_same_shape, weighted

__all__ = [
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "cross_entropy", "kl_div",
    "multilabel_soft_margin_loss", "nll_loss",
]  # fmt: skip


def _class_loss(
    x: Tensor, target: Tensor, weight: Tensor | None, smoothing: Any, *, ignore_index: int, reduction: str, logits: bool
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
    return _class_loss(x, target, weight, None, ignore_index=ignore_index, reduction=reduction, logits=False)


_CROSS_ENTROPY = _cross_entropy.operation  # type: ignore[attr-defined]


def cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, size_average: bool | None = None,
    ignore_index: int = -100, reduce: bool | None = None, reduction: str = "mean", label_smoothing: float = 0.0,
) -> Tensor:  # fmt: skip
    """-log softmax(input)[target]. The target holds class numbers, or a probability for each class."""
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"label_smoothing must be between 0 and 1, not {label_smoothing}")
    static = (("ignore_index", ignore_index), ("reduction", reduction_of(size_average, reduce, reduction)))
    return apply(_CROSS_ENTROPY, (input, target, weight, label_smoothing or None), static)


def nll_loss(
    input: Tensor, target: Tensor, weight: Tensor | None = None, size_average: bool | None = None,
    ignore_index: int = -100, reduce: bool | None = None, reduction: str = "mean",
) -> Tensor:  # fmt: skip
    """-input[target], for an input of log-probabilities."""
    reduction = reduction_of(size_average, reduce, reduction)
    return _nll_loss(input, target, weight, ignore_index=ignore_index, reduction=reduction)


def _log_of_both(p: Tensor) -> tuple[Tensor, Tensor]:
    """log(p) and log(1 - p), with PyTorch's floor, which keeps the loss of a certain mistake finite."""
    return p.log().clamp(min=-100), (-p).log1p().clamp(min=-100)


@operation
def _bernoulli_loss(p: Tensor, target: Tensor) -> Tensor:
    yes, no = _log_of_both(p)
    return (target - 1) * no - target * yes


@pullback_of(_bernoulli_loss)
def _bernoulli_pullback(g: Tensor, out: Tensor, p: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    yes, no = _log_of_both(p)
    return g * (p - target) / (p * (1 - p)).clamp(min=1e-12), g * (no - yes)


@elementwise_loss
def _binary_cross_entropy(p: Tensor, target: Tensor, weight: Tensor | None) -> Tensor:
    return weighted(_bernoulli_loss(p, target.to(p.dtype)), weight)


def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, size_average: bool | None = None,
    reduce: bool | None = None, reduction: str = "mean",
) -> Tensor:  # fmt: skip
    """-target * log(input) - (1 - target) * log(1 - input). An input outside [0, 1] gives NaN."""
    return _binary_cross_entropy(input, target, weight, reduction=reduction_of(size_average, reduce, reduction))


def _logistic_losses(x: Tensor, target: Tensor, weight: Tensor | None, pos_weight: Tensor | None = None) -> Tensor:
    target = target.to(x.dtype)
    surprise = -logsigmoid(x)  # and -log(1 - sigmoid(x)) is x + surprise
    if pos_weight is not None:
        surprise = surprise * (1 + weighted(target, pos_weight - 1))
    return weighted((1 - target) * x + surprise, weight)


@elementwise_loss
def _binary_cross_entropy_with_logits(x: Tensor, target: Tensor, weight: Any, pos_weight: Any) -> Tensor:
    return _logistic_losses(x, target, weight, pos_weight)


def binary_cross_entropy_with_logits(
    input: Tensor, target: Tensor, weight: Tensor | None = None, size_average: bool | None = None,
    reduce: bool | None = None, reduction: str = "mean", pos_weight: Tensor | None = None,
) -> Tensor:  # fmt: skip
    """`binary_cross_entropy` of sigmoid(input), without overflow. `pos_weight` scales the positive term."""
    reduction = reduction_of(size_average, reduce, reduction)
    return _binary_cross_entropy_with_logits(input, target, weight, pos_weight, reduction=reduction)


@elementwise_loss
def _multilabel_soft_margin_loss(x: Tensor, target: Tensor, weight: Tensor | None) -> Tensor:
    return _logistic_losses(x, target, weight).mean(-1)


def multilabel_soft_margin_loss(
    input: Tensor, target: Tensor, weight: Tensor | None = None, size_average: bool | None = None,
    reduce: bool | None = None, reduction: str = "mean",
) -> Tensor:  # fmt: skip
    """For each row, the mean over its labels of `binary_cross_entropy_with_logits`."""
    return _multilabel_soft_margin_loss(input, target, weight, reduction=reduction_of(size_average, reduce, reduction))


@operation
def _kl_div(x: Tensor, target: Tensor, *, log_target: bool, reduction: str) -> Tensor:
    require_same_shape(x, target)
    losses = target.exp() * (target - x) if log_target else target * (where(target == 0, 1, target).log() - x)
    return losses.sum() / (len(x) if x.ndim else 1) if reduction == "batchmean" else reduced(losses, reduction)


def kl_div(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None,
    reduction: str = "mean", log_target: bool = False,
) -> Tensor:  # fmt: skip
    """target * (log(target) - input), for an input of log-probabilities. "batchmean" gives the divergence per row."""
    return _kl_div(input, target, log_target=log_target, reduction=reduction_of(size_average, reduce, reduction))
