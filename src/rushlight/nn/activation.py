"""Activation functions as modules."""

from __future__ import annotations

from ..tensors import Tensor, relu, tanh
from .module import Module


class ReLU(Module):
    def __init__(self, inplace: bool = False) -> None:
        super().__init__()
        self.inplace = inplace

    def forward(self, input: Tensor) -> Tensor:
        return input.relu_() if self.inplace else relu(input)


class Tanh(Module):
    def forward(self, input: Tensor) -> Tensor:
        return tanh(input)
