"""Lengths of vectors, and the distances and angles between them."""

from __future__ import annotations

from ...graph.kinds import Axes, broadcast_shapes
from ...tensors import Tensor
from ...tensors.operation import operation
from ...tensors.ops.arguments import Dims, axes_of

__all__ = ["cosine_similarity", "normalize", "pairwise_distance"]


@operation
def _normalize(x: Tensor, *, p: float, axes: Axes, eps: float) -> Tensor:
    return x / x.norm(p, axes, keepdim=True).clamp(min=eps)


def normalize(input: Tensor, p: float = 2.0, dim: Dims = 1, eps: float = 1e-12, out: Tensor | None = None) -> Tensor:
    """x / max(|x|, eps), with the `p`-norm along `dim`."""
    result = _normalize(input, p=p, axes=axes_of(dim, input.ndim), eps=eps)
    return result if out is None else out.copy_(result)


@operation
def _cosine_similarity(a: Tensor, b: Tensor, *, dim: int, eps: float) -> Tensor:
    shape = broadcast_shapes(a._kind.shape, b._kind.shape)
    return (normalize(a.expand(shape), 2, dim, eps) * normalize(b.expand(shape), 2, dim, eps)).sum(dim)


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between the vectors along `dim`."""
    return _cosine_similarity(x1, x2, dim=dim, eps=eps)


@operation
def _pairwise_distance(a: Tensor, b: Tensor, *, p: float, eps: float, keepdim: bool) -> Tensor:
    return (a - b + eps).norm(p, -1, keepdim)


def pairwise_distance(x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False) -> Tensor:
    """The `p`-norm of x1 - x2 + eps along the last dimension."""
    return _pairwise_distance(x1, x2, p=p, eps=eps, keepdim=keepdim)
