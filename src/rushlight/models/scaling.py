"""Standardising as a layer, so that it is saved with the weights and images stay bytes until their batch is used."""

from __future__ import annotations

from .. import nn
from ..tensors import Tensor


class Standardise(nn.Module):
    """(x - mean) / deviation as float32, computed in the type of `mean`: float64 keeps a large offset exact."""

    def __init__(self, mean: Tensor, deviation: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("deviation", deviation)

    def forward(self, input: Tensor) -> Tensor:
        return ((input.to(self.mean.dtype) - self.mean) * (1 / self.deviation)).float()
