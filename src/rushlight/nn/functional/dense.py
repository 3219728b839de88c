"""The fully connected layer and the embedding table."""

from __future__ import annotations

from ...graph.kinds import ShapeError
from ...tensors import Tensor
from ...tensors.core import apply
from ...tensors.operation import operation
from ...tensors.ops.products import BATCH_LABELS, contract

__all__ = ["linear"]


@operation
def _linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if weight.ndim not in (1, 2) or x.shape[-1:] != weight.shape[-1:]:
        raise ShapeError(
            f"the input is {tuple(x.shape)} and the weight is {tuple(weight.shape)}; their last dimensions must match"
        )
    batch, out = BATCH_LABELS[: x.ndim - 1], "o" * (weight.ndim - 1)
    y = contract(f"{batch}i,{out}i->{batch}{out}", x, weight)
    return y if bias is None else y + bias


_LINEAR = _linear.operation  # type: ignore[attr-defined]


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x W^T + b, over the last dimension."""
    return apply(_LINEAR, (input, weight, bias))
