"""Fully connected layers."""

from __future__ import annotations

from typing import Any

from ..tensors import Tensor
from ..tensors.core import apply
from . import functional as F
from . import init
from .functional.dense import LINEAR
from .layer import Layer

__all__ = ["Bilinear", "Linear"]


class Linear(Layer):
    """y = x W^T + b."""

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(in_features=in_features, out_features=out_features)
        self._add_parameter("weight", (out_features, in_features), device, dtype)
        self._add_parameter("bias", out_features, device, dtype, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        init._by_fan_in(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return apply(LINEAR, (input, self.weight, self.bias))


class Bilinear(Layer):
    """y[o] = x1^T W[o] x2 + b[o]."""

    def __init__(
        self, in1_features: int, in2_features: int, out_features: int, bias: bool = True, device: Any = None,
        dtype: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(in1_features=in1_features, in2_features=in2_features, out_features=out_features)
        self._add_parameter("weight", (out_features, in1_features, in2_features), device, dtype)
        self._add_parameter("bias", out_features, device, dtype, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for parameter in self.parameters():
            init.uniform_(parameter, -(self.in1_features**-0.5), self.in1_features**-0.5)

    def forward(self, input1: Tensor, input2: Tensor) -> Tensor:
        return F.bilinear(input1, input2, self.weight, self.bias)
