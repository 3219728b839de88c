"""Stochastic gradient descent."""

from __future__ import annotations

from typing import Any

from ..tensors import Tensor, where
from .optimizer import Group, Parameters, RuleOptimizer, Settings, descent_gradient, require_non_negative, unless_zero


class SGD(RuleOptimizer):
    """v = momentum * v + (1 - dampening) * g; p = p - lr * v. With `nesterov`, p = p - lr * (g + momentum * v).

    Every update is fused, so `foreach` and `fused` change nothing.
    """

    def __init__(
        self, params: Parameters, lr: float = 1e-3, momentum: float = 0, dampening: float = 0, weight_decay: float = 0,
        nesterov: bool = False, *, maximize: bool = False, foreach: bool | None = None, fused: bool | None = None,
    ) -> None:  # fmt: skip
        require_non_negative(lr=lr, momentum=momentum, weight_decay=weight_decay)
        if nesterov and (momentum == 0 or dampening != 0):
            raise ValueError("Nesterov momentum needs a momentum and no dampening")
        defaults = {"lr": lr, "momentum": momentum, "dampening": dampening, "weight_decay": weight_decay}
        super().__init__(params, defaults | {"nesterov": nesterov, "maximize": maximize})

    def settings(self, group: Group) -> Settings:
        momentum = unless_zero(group["momentum"])
        numbers = group["lr"], momentum, unless_zero(group["dampening"]), unless_zero(group["weight_decay"])
        return () if momentum is None else ("momentum_buffer",), numbers, (group["nesterov"], group["maximize"])

    @staticmethod
    def rule(
        p: Tensor, g: Tensor, state: list[Tensor], step: Any, lr: Any, momentum: Any, dampening: Any, decay: Any,
        nesterov: bool, maximize: bool,
    ) -> list[Tensor]:  # fmt: skip
        g = descent_gradient(p, g, decay, maximize)
        if momentum is None:
            return [p - lr * g]
        velocity = momentum * state[0] + (g if dampening is None else where(step == 1, g, (1 - dampening) * g))
        return [p - lr * (g + momentum * velocity if nesterov else velocity), velocity]
