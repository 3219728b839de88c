"""The default model for tables."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ... import models, nn
from ...data.errors import DataError
from .base import Problem, Recipe, epochs_for


@dataclass(kw_only=True)
class TabM(Recipe):
    hidden: list[int]
    members: int
    bins: int
    width: int
    activation: str = "relu"
    dropout: float = 0.0

    @classmethod
    def propose(cls, problem: Problem, chosen: dict[str, Any]) -> Self:
        if problem.encoder is None:
            raise DataError("--model tabm needs a table; for images use cnn or mlp")
        batch_size = min(problem.rows, 256)
        epochs = epochs_for(2000, problem.rows, batch_size, least=3)
        return cls(hidden=[128, 128], members=4, bins=64, width=8, epochs=epochs, batch_size=batch_size, lr=0.005)

    def build(self, problem: Problem) -> nn.Module:
        return models.tabm(
            problem.shape[0], problem.outputs, problem.encoder.continuous, self.hidden, self.members, self.bins,
            self.width, self.dropout, self.activation,
        )  # fmt: skip

    def prepare(self, network: nn.Module, x: np.ndarray) -> None:
        for module in network.modules():
            if isinstance(module, models.PiecewiseLinear):
                module.measure(x)
