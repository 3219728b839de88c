"""Fully connected layers."""

from __future__ import annotations

from typing import Any

from ..tensors import Tensor, empty, no_grad
from . import functional as F
from .module import Module
from .parameter import Parameter


class Linear(Module):
    """y = x W^T + b."""

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self.weight = Parameter(empty(out_features, in_features, device=device, dtype=dtype))
        self.register_parameter("bias", Parameter(empty(out_features, dtype=dtype)) if bias else None)
        self.reset_parameters()

    @no_grad()
    def reset_parameters(self) -> None:
        bound = self.in_features**-0.5 if self.in_features else 0
        for parameter in self.parameters():
            parameter.uniform_(-bound, bound)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}, bias={self.bias is not None}"
