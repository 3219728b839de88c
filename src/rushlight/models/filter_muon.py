"""One optimiser for all of a convolutional network: Muon for its filters, and Adam for the rest."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from ..optim import Adam
from ..optim.muon import orthogonalised
from ..optim.optimizer import Group, RuleOptimizer, Settings, require_non_negative
from ..tensors import Tensor

QUINTIC, ITERATIONS = (3.4445, -4.775, 2.0315), 3


class FilterMuon(RuleOptimizer):
    """w = w * sqrt(filters) / |w| - lr * orthogonalised(momentum), with each filter as a row (Jordan, 2024).

    Batch normalisation makes the scale of w irrelevant, and holding it fixed does the work of weight decay.
    Other parameters are a second group, with AdamW at `other_lr` and `weight_decay`.
    """

    def __init__(
        self, params: Iterable[Tensor], lr: float = 0.09, momentum: float = 0.6, other_lr: float = 0.01,
        weight_decay: float = 0.0,
    ) -> None:  # fmt: skip
        require_non_negative(lr=lr, momentum=momentum, other_lr=other_lr, weight_decay=weight_decay)
        parameters = list(params)
        filters: Group = {"params": [p for p in parameters if p.ndim > 2]}
        others: Group = {
            "params": [p for p in parameters if p.ndim <= 2],
            "lr": other_lr,
            "momentum": 0.9,
            "muon": False,
        }
        super().__init__(
            [filters, others], {"lr": lr, "momentum": momentum, "weight_decay": weight_decay, "muon": True}
        )

    def settings(self, group: Group) -> Settings:
        names = ("momentum_buffer",) if group["muon"] else ("exp_avg", "exp_avg_sq")
        return names, (group["lr"], group["momentum"], group["weight_decay"]), (group["muon"],)

    @staticmethod
    def rule(
        p: Tensor, g: Tensor, state: list[Tensor], step: Any, lr: Any, momentum: Any, decay: Any, muon: bool
    ) -> list[Tensor]:
        if not muon:
            return Adam.rule(p, g, state, step, lr, momentum, 0.99, 1e-8, decay, True, False)
        velocity = momentum * state[0] + g
        direction = orthogonalised((g + momentum * velocity).flatten(1), QUINTIC, ITERATIONS, 1e-7)
        return [p * (math.sqrt(len(p)) * p.square().sum().rsqrt()) - lr * direction.reshape(p.shape), velocity]
