"""Dropout."""

from __future__ import annotations

from typing import Any

from ...graph.kinds import Shape, float32
from ...tensors import Tensor, where
from ...tensors.operation import operation
from ...tensors.ops.random import next_key, uniform

__all__ = ["dropout"]


@operation
def _dropout(x: Tensor, p: Any, key: Any, *, mask_shape: Shape) -> Tensor:
    kept = uniform(key, shape=mask_shape, dtype=float32) >= p
    return x * where(kept, (1 / (1 - p)).to(x.dtype), 0)


def drop(input: Tensor, p: float, training: bool, inplace: bool, mask_shape: Shape) -> Tensor:
    """Zero each element of a mask, which broadcasts against `input`, with probability `p`, and scale up the rest."""
    if not 0 <= p <= 1:
        raise ValueError(f"a dropout probability must be between 0 and 1, not {p}")
    if not training or p == 0:
        return input
    out = _dropout(input, float(p), next_key(), mask_shape=mask_shape)
    return input.copy_(out) if inplace else out


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each element with probability `p` and divide the rest by 1 - p (Srivastava et al., 2014)."""
    return drop(input, p, training, inplace, input._kind.shape)
