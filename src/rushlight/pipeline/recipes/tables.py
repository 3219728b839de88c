"""The default model for tables."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ... import models, nn
from ...data.errors import DataError
from .base import Problem, Recipe, epochs_for

# Each setting for this many training rows. In between they are interpolated, in the logarithms of both.
ROWS = 500, 4_000, 20_000, 1_000_000
SETTINGS = {
    "steps": (300, 800, 1800, 7000),
    "bins": (16, 48, 100, 100),
    "sharpness": (1, 3, 10, 10),
    "dropout": (0.25, 0.15, 0.1, 0.02),
    "weight_decay": (0.6, 0.25, 0.15, 0.02),
    "prior": (10, 3, 0.1, 0.1),  # input_l2 times the rows
}
MOST_EMBEDDED, MOST_BINS = 512, 4096  # over all the numbers together, so that a wide table stays quick


@dataclass(kw_only=True)
class TabM(Recipe):
    hidden: list[int]
    members: int
    bins: int
    width: int  # of each number's embedding
    sharpness: float
    dropout: float
    input_l2: float  # a penalty on the first layer's weights alone
    activation: str = "relu"

    fewest_tuning_rows: ClassVar[float] = 200  # it is held back well enough that its last epoch is seldom far from best

    @classmethod
    def propose(cls, problem: Problem, chosen: dict[str, Any]) -> Self:
        """The more rows there are, the finer the bins and the less the network is held back.

        Adam moves the weights of a rare word or category as fast as any, so weight decay alone would let the network
        memorise rows by them. A penalty in the loss, which each weight's evidence must outweigh, does not. It
        is on the first layer only, since a weak signal could not outweigh it on all, and the network would die.
        """
        if problem.encoder is None:
            raise DataError("--model tabm needs a table; for images use cnn or mlp")
        rows, numbers = problem.rows, max(1, len(problem.encoder.number_names))
        at = {name: np.exp(np.interp(np.log(rows), np.log(ROWS), np.log(values))) for name, values in SETTINGS.items()}
        if problem.labels is None:  # a value tells more than a class does, and dropout blurs it
            at |= {"dropout": min(at["dropout"], 0.1), "weight_decay": min(at["weight_decay"], 0.4)}
        at["input_l2"] = min(at["prior"] / rows, 0.1)
        at = {name: float(f"{value:.2g}") for name, value in at.items()}
        batch_size = min(rows, 64 if rows < 2000 else 128 if rows < 8000 else 256 if rows < 200_000 else 512)
        return cls(
            hidden=[64, 64] if rows < 2000 else [128, 128], members=8 if rows < 2000 else 4,
            bins=int(min(at["bins"], max(4, MOST_BINS // numbers))), width=min(8, max(1, MOST_EMBEDDED // numbers)),
            sharpness=at["sharpness"], dropout=at["dropout"], weight_decay=at["weight_decay"], lr=0.01,
            batch_size=batch_size, epochs=epochs_for(int(at["steps"]), rows, batch_size, least=3),
            input_l2=at["input_l2"],
        )  # fmt: skip

    def build(self, problem: Problem) -> nn.Module:
        return models.tabm(
            problem.shape[0], problem.outputs, len(problem.encoder.number_names), self.hidden, self.members, self.bins,
            self.width, self.sharpness, self.dropout, self.activation,
        )  # fmt: skip

    def objective(self, network: nn.Module, loss: nn.Module) -> nn.Module:
        first = next(module for module in network.modules() if isinstance(module, nn.Linear))
        return super().objective(network, models.Objective(first, loss, l2=self.input_l2))

    def prepare(self, network: nn.Module, x: np.ndarray) -> None:
        for module in network.modules():
            if isinstance(module, models.PiecewiseLinear):
                module.measure(x)
