"""Dropout."""

from __future__ import annotations

from typing import Any

from ...graph.kinds import Shape, ShapeError, float32
from ...tensors import Tensor, where
from ...tensors.operation import operation
from ...tensors.ops.random import for_rows, next_key, uniform
from .activation import SELU_ALPHA, SELU_SCALE, stored

__all__ = ["alpha_dropout", "dropout", "dropout1d", "dropout2d", "dropout3d"]


@operation
def _dropout(x: Tensor, p: Any, key: Any, *, mask_shape: Shape, row_axis: int | None = None) -> Tensor:
    kept = uniform(key, shape=mask_shape, dtype=float32, row_axis=row_axis) >= p
    return x * where(kept, (1 / (1 - p)).to(x.dtype), 0)


def checked_probability(p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"a dropout probability must be between 0 and 1, not {p}")
    return float(p)


def _drop(how: Any, input: Tensor, p: float, training: bool, inplace: bool, mask_shape: Shape) -> Tensor:
    p = checked_probability(p)
    if not training or not p:
        return input
    return stored(input, how(input, p, for_rows(next_key()), mask_shape=mask_shape), inplace)


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each element with probability `p` and divide the rest by 1 - p (Srivastava et al., 2014)."""
    return _drop(_dropout, input, p, training, inplace, input._kind.shape)


def _channel_dropout(rank: int) -> Any:
    def drop_channels(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
        """Zero whole channels with probability `p` and divide the rest by 1 - p (Tompson et al., 2015)."""
        shape = input._kind.shape
        lead = 2 if rank == 2 else len(shape) - rank  # PyTorch's dropout2d takes any input to have a batch
        if lead not in (1, 2) or len(shape) < lead:
            raise ShapeError(f"dropout{rank}d: expected (batch, channels) and {rank} more dimension(s), not {shape}")
        return _drop(_dropout, input, p, training, inplace, shape[:lead] + (1,) * (len(shape) - lead))

    drop_channels.__name__ = f"dropout{rank}d"
    return drop_channels


dropout1d, dropout2d, dropout3d = map(_channel_dropout, (1, 2, 3))


@operation
def _alpha_dropout(x: Tensor, p: Any, key: Any, *, mask_shape: Shape) -> Tensor:
    floor = -SELU_SCALE * SELU_ALPHA
    dropped = where(uniform(key, shape=mask_shape, dtype=float32) >= p, x, floor)
    return (dropped - floor * p) * where(p < 1, ((1 - p) * (1 + p * floor**2)).rsqrt().to(x.dtype), 0)


def alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False) -> Tensor:
    """Dropout for SELU networks: it drops to SELU's lower limit, and keeps a mean of 0 and a variance of 1."""
    return _drop(_alpha_dropout, input, p, training, inplace, input._kind.shape)
