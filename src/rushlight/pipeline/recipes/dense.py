"""Networks of fully connected layers, for tables and for images alike."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ... import models, nn
from .base import Problem, Recipe, epochs_for, standardised


def _batch_size(rows: int) -> int:
    return min(rows, 32 if rows < 8192 else 128 if rows < 200_000 else 512)


@dataclass(kw_only=True)
class Linear(Recipe):
    """Softmax regression for classes, and least squares for a quantity."""

    fewest_tuning_rows: ClassVar[float] = math.inf  # the loss is convex, and the last epoch is nearest its minimum

    @classmethod
    def propose(cls, problem: Problem, chosen: dict[str, Any]) -> Self:
        batch_size = _batch_size(problem.rows)
        epochs = epochs_for(1500, problem.rows, batch_size, least=3)
        lr = 0.03 if len(problem.shape) == 1 else min(0.03, 1.6 / math.prod(problem.shape))  # pixels move together
        # A unit normal prior on each weight, which matters only when rows are few.
        return cls(epochs=epochs, batch_size=batch_size, lr=lr, l2=0.5 / problem.rows)

    def build(self, problem: Problem) -> nn.Module:
        network = models.mlp(problem.shape, problem.outputs, hidden=())
        for parameter in network.parameters():
            nn.init.zeros_(parameter)  # with no hidden units there is no symmetry to break
        return standardised(network, problem.shape)


@dataclass(kw_only=True)
class Multilayer(Recipe):
    hidden: list[int]
    activation: str = "relu"
    dropout: float = 0.0

    fewest_tuning_rows: ClassVar[float] = 10  # on a small table it overfits so far that even a few rows choose better

    @classmethod
    def propose(cls, problem: Problem, chosen: dict[str, Any]) -> Self:
        batch_size = _batch_size(problem.rows)
        epochs = epochs_for(2400, problem.rows, batch_size, least=10)
        return cls(
            hidden=[256, 128], epochs=epochs, batch_size=batch_size, lr=0.003, weight_decay=0.05, label_smoothing=0.1
        )

    def build(self, problem: Problem) -> nn.Module:
        network = models.mlp(problem.shape, problem.outputs, self.hidden, self.dropout, activation=self.activation)
        return standardised(network, problem.shape)
