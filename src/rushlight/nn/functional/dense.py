"""Fully connected layers."""

from __future__ import annotations

from ...graph.kinds import ShapeError
from ...tensors import Tensor
from ...tensors.core import apply
from ...tensors.operation import operation
from ...tensors.ops.products import BATCH_LABELS, contract

__all__ = ["bilinear", "linear"]


@operation
def _linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if weight.ndim not in (1, 2) or x.shape[-1:] != weight.shape[-1:]:
        raise ShapeError(
            f"the input is {tuple(x.shape)} and the weight is {tuple(weight.shape)}; their last dimensions must match"
        )
    batch, out = BATCH_LABELS[: x.ndim - 1], "o" * (weight.ndim - 1)
    y = contract(f"{batch}i,{out}i->{batch}{out}", x, weight)
    return y if bias is None else y + bias


LINEAR = _linear.operation  # type: ignore[attr-defined]


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x W^T + b, over the last dimension."""
    return apply(LINEAR, (input, weight, bias))


@operation
def _bilinear(a: Tensor, b: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if weight.ndim != 3 or a.shape[:-1] != b.shape[:-1] or a.shape[-1:] + b.shape[-1:] != weight.shape[1:]:
        raise ShapeError(
            f"the inputs and the weight must be (..., A), (..., B) and (outputs, A, B), "
            f"and they are {tuple(a.shape)}, {tuple(b.shape)} and {tuple(weight.shape)}"
        )
    batch = BATCH_LABELS[: a.ndim - 1]
    y = (contract(f"{batch}i,oij->{batch}oj", a, weight) * b.unsqueeze(-2)).sum(-1)
    return y if bias is None else y + bias


def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x1^T W[o] x2 + b[o] for each output o."""
    return _bilinear(input1, input2, weight, bias)
