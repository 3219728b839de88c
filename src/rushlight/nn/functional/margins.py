"""Losses that ask for a margin: hinge, ranking and triplet losses."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...graph.kinds import ShapeError
from ...tensors import Tensor, minimum, where
from ...tensors.operation import operation
from .activation import logsigmoid
from .distance import pairwise_distance
from .lookup import one_hot
from .reduction import elementwise_loss, reduced, reduction_of, require_same_shape, weighted

__all__ = [
    "cosine_embedding_loss", "hinge_embedding_loss", "margin_ranking_loss", "multi_margin_loss", "soft_margin_loss",
    "triplet_margin_loss", "triplet_margin_with_distance_loss",
]  # fmt: skip


@elementwise_loss
def _hinge_embedding_loss(x: Tensor, target: Tensor, margin: Any) -> Tensor:
    return where(target != -1, x, 0) + where(target != 1, (margin - x).clamp(min=0), 0)


def hinge_embedding_loss(
    input: Tensor, target: Tensor, margin: float = 1.0, size_average: bool | None = None, reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:  # fmt: skip
    """A distance where the target is 1, and max(0, margin - distance) where it is -1."""
    return _hinge_embedding_loss(input, target, margin, reduction=reduction_of(size_average, reduce, reduction))


@elementwise_loss
def _margin_ranking_loss(first: Tensor, target: Tensor, second: Tensor, margin: Any) -> Tensor:
    require_same_shape(second, target)
    return (margin - target * (first - second)).clamp(min=0)


def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0, size_average: bool | None = None,
    reduce: bool | None = None, reduction: str = "mean",
) -> Tensor:  # fmt: skip
    """max(0, margin - target * (input1 - input2)): the target is 1 where the first should be higher, or else -1."""
    return _margin_ranking_loss(input1, target, input2, margin, reduction=reduction_of(size_average, reduce, reduction))


@elementwise_loss
def _soft_margin_loss(x: Tensor, target: Tensor) -> Tensor:
    return -logsigmoid(target * x)


def soft_margin_loss(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean"
) -> Tensor:
    """log(1 + exp(-target * input)), for targets of 1 and -1."""
    return _soft_margin_loss(input, target, reduction=reduction_of(size_average, reduce, reduction))


@operation
def _multi_margin_loss(x: Tensor, target: Tensor, margin: Any, weight: Any, *, p: int, reduction: str) -> Tensor:
    if p not in (1, 2):
        raise ValueError(f"p must be 1 or 2, not {p}")
    if x.ndim not in (1, 2) or target.shape != x.shape[:-1] or (weight is not None and weight.shape != x.shape[-1:]):
        raise ShapeError(
            f"the input is {tuple(x.shape)} and the target is {tuple(target.shape)}; "
            f"expected (rows, classes), a class for each row, and any weight for each class"
        )
    chosen = one_hot(target, x.shape[-1]) == 1
    shortfalls = (margin - where(chosen, x, 0).sum(-1, keepdim=True) + x).relu() ** p
    row_weights = None if weight is None else where(chosen, weight, 0).sum(-1)
    return reduced(weighted(where(chosen, 0, shortfalls).mean(-1), row_weights), reduction)


def multi_margin_loss(
    input: Tensor, target: Tensor, p: int = 1, margin: float = 1.0, weight: Tensor | None = None,
    size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean",
) -> Tensor:  # fmt: skip
    """The multiclass hinge: max(0, margin - input[target] + input[i])^p over the wrong classes i, over `classes`."""
    reduction = reduction_of(size_average, reduce, reduction)
    return _multi_margin_loss(input, target, margin, weight, p=p, reduction=reduction)


@operation
def _cosine_embedding_loss(a: Tensor, b: Tensor, target: Tensor, margin: Any, *, reduction: str) -> Tensor:
    require_same_shape(a, b)
    cosine = (a * b).sum(-1) * ((a.square().sum(-1) + 1e-12) * (b.square().sum(-1) + 1e-12)).rsqrt()
    if target.numel() != 1:
        require_same_shape(cosine, target)
    return reduced(where(target == 1, 1 - cosine, where(target == -1, (cosine - margin).clamp(min=0), 0)), reduction)


def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0, size_average: bool | None = None,
    reduce: bool | None = None, reduction: str = "mean",
) -> Tensor:  # fmt: skip
    """1 - cosine where the target is 1, and max(0, cosine - margin) where it is -1."""
    reduction = reduction_of(size_average, reduce, reduction)
    return _cosine_embedding_loss(input1, input2, target, margin, reduction=reduction)


def _triplet(points: tuple[Tensor, ...], distance: Any, margin: Any, swap: bool, reduction: str) -> Tensor:
    anchor, positive, negative = points
    if not anchor.ndim == positive.ndim == negative.ndim:
        shapes = ", ".join(str(tuple(x.shape)) for x in points)
        raise ShapeError(f"the anchor, positive and negative need the same number of dimensions, not {shapes}")
    apart = minimum(distance(anchor, negative), distance(positive, negative)) if swap else distance(anchor, negative)
    return reduced((margin + distance(anchor, positive) - apart).clamp(min=0), reduction)


def _positive(margin: float) -> float:
    if margin <= 0:
        raise ValueError(f"the margin must be positive, not {margin}")
    return margin


@operation
def _triplet_margin_loss(margin: Any, *points: Tensor, p: float, eps: float, swap: bool, reduction: str) -> Tensor:
    return _triplet(points, lambda a, b: pairwise_distance(a, b, p, eps), margin, swap, reduction)


def triplet_margin_loss(
    anchor: Tensor, positive: Tensor, negative: Tensor, margin: float = 1.0, p: float = 2, eps: float = 1e-6,
    swap: bool = False, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean",
) -> Tensor:  # fmt: skip
    """max(0, margin + d(anchor, positive) - d(anchor, negative)) (Schroff, Kalenichenko and Philbin, 2015).

    With `swap`, the negative is measured from the nearer of the other two.
    """
    reduction = reduction_of(size_average, reduce, reduction)
    return _triplet_margin_loss(
        _positive(margin), anchor, positive, negative, p=p, eps=eps, swap=swap, reduction=reduction
    )


def triplet_margin_with_distance_loss(
    anchor: Tensor, positive: Tensor, negative: Tensor, *, distance_function: Callable[..., Tensor] | None = None,
    margin: float = 1.0, swap: bool = False, reduction: str = "mean",
) -> Tensor:  # fmt: skip
    """`triplet_margin_loss` with a distance of your own."""
    distance = pairwise_distance if distance_function is None else distance_function
    return _triplet((anchor, positive, negative), distance, _positive(margin), swap, reduction)
