"""Attention (Vaswani et al., 2017)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ...graph.kinds import ShapeError, bool_, broadcast_shapes, int32
from ...tensors import Tensor, arange, where
from ...tensors.operation import operation, pullback_of
from ...tensors.ops.products import BATCH_LABELS, contract
from ...tensors.ops.random import default_generator, for_rows
from .regularization import _dropout

__all__ = ["scaled_dot_product_attention"]


def dropout_operands(p: float, draws: int = 1) -> tuple[Any, Any]:
    """For an operation with dropout inside: the probability and the first of `draws` keys, or Nones for no dropout."""
    if not 0 <= p <= 1:
        raise ValueError(f"a dropout probability must be between 0 and 1, not {p}")
    return (float(p), for_rows(default_generator.reserve(draws))) if p and draws else (None, None)


@operation
def _masked_softmax(scores: Tensor) -> Tensor:
    """Softmax over the last axis, with zeros for a row that is -inf throughout."""
    peak = scores.detach().amax(-1, keepdim=True)
    hidden = peak == -math.inf
    weights = (scores - where(hidden, 0, peak)).exp()
    return weights * where(hidden, 0, weights.sum(-1, keepdim=True).reciprocal())


@pullback_of(_masked_softmax)
def _masked_softmax_pullback(g: Tensor, out: Tensor, scores: Tensor) -> Tensor:
    return out * (g - (g * out).sum(-1, keepdim=True))


def _per_head(equation: str, a: Tensor, b: Tensor, grouped: bool) -> Tensor:
    """Contract the last two axes and broadcast the others. If `grouped`, runs of `a`'s heads share one of `b`'s."""
    left, right, out = equation.replace("->", ",").split(",")
    if grouped:
        if min(a.ndim, b.ndim) < 3 or a.shape[-3] % b.shape[-3]:
            raise ShapeError(
                f"with enable_gqa, dimension -3 holds the heads, and the query's must be a multiple of the key's "
                f"and the value's; the leading dimensions are {tuple(a.shape[:-2])} and {tuple(b.shape[:-2])}"
            )
        a, left, out = a.unflatten(-3, (b.shape[-3], -1)), "g" + left, "g" + out
    batch = BATCH_LABELS[: len(broadcast_shapes(a._kind.shape[: -len(left)], b._kind.shape[:-2]))]
    product = contract(f"{(batch + left)[-a.ndim :]},{(batch + right)[-b.ndim :]}->{batch}{out}", a, b)
    return product.flatten(-4, -3) if grouped else product


def _masked(scores: Tensor, mask: Tensor) -> Tensor:
    sizes = zip(reversed(mask.shape), reversed(scores.shape))
    if mask.ndim > scores.ndim or any(mine not in (1, theirs) for mine, theirs in sizes):
        raise ShapeError(f"a mask of shape {tuple(mask.shape)} does not broadcast to the scores, {tuple(scores.shape)}")
    if mask.dtype is bool_:
        return where(mask, scores, -math.inf)
    if not mask.dtype.is_floating_point:
        raise RuntimeError(f"a mask must be boolean or floating point, not {mask.dtype.name}; convert it with .bool()")
    return scores + mask.to(scores.dtype)


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    masks: Sequence[Tensor],
    dropout: Sequence[Any],
    causal: bool,
    scale: Any = None,
    grouped: bool = False,
) -> tuple[Tensor, Tensor]:
    """The formula, for the body of an operation. Returns the mixed values and the weights that mixed them."""
    if min(query.ndim, key.ndim, value.ndim) < 2 or (query.shape[-1], value.shape[-2]) != key.shape[:-3:-1]:
        raise ShapeError(
            f"the query, key and value must be (..., L, E), (..., S, E) and (..., S, V), "
            f"and they are {tuple(query.shape)}, {tuple(key.shape)} and {tuple(value.shape)}"
        )
    (targets, width), sources = query.shape[-2:], key.shape[-2]
    scores = _per_head("td,sd->ts", query, key, grouped) * (max(width, 1) ** -0.5 if scale is None else scale)
    for mask in masks:
        scores = _masked(scores, mask)
    if causal:
        scores = _masked(scores, arange(sources, dtype=int32) <= arange(targets, dtype=int32).unsqueeze(1))
    weights = _masked_softmax(scores) if masks and sources else scores.softmax(-1)  # causality hides no whole row
    if dropout[0] is not None:
        weights = _dropout(weights, *dropout, mask_shape=weights._kind.shape)
    return _per_head("ts,sd->td", weights, value, grouped), weights


@operation
def _scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    scale: Any,
    *dropout: Any,
    causal: bool,
    grouped: bool,
) -> Tensor:
    return attend(query, key, value, [] if mask is None else [mask], dropout, causal, scale, grouped)[0]


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """dropout(softmax(query key^T * scale + mask)) value, where `scale` defaults to 1 / sqrt(width).

    A boolean mask is True where a query may look, and a query that may look nowhere gives zeros. With `is_causal`,
    query i sees keys 0 to i. With `enable_gqa`, several query heads share each key and value head.
    """
    return _scaled_dot_product_attention(
        query, key, value, attn_mask, scale, *dropout_operands(dropout_p), causal=is_causal, grouped=enable_gqa
    )
