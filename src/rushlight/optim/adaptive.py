"""Adam's forerunners, which divide each element's step by the size of its past gradients.

Every update is fused, so `foreach` and `fused` change nothing.
"""

from __future__ import annotations

from typing import Any

from ..tensors import Tensor, full_like
from .optimizer import Group, Parameters, RuleOptimizer, Settings, descent_gradient, require_non_negative, unless_zero


class Adagrad(RuleOptimizer):
    """s = s + g^2; p = p - lr * g / (sqrt(s) + eps) (Duchi, Hazan and Singer, 2011)."""

    def __init__(
        self, params: Parameters, lr: float = 1e-2, lr_decay: float = 0, weight_decay: float = 0,
        initial_accumulator_value: float = 0, eps: float = 1e-10, foreach: bool | None = None, *,
        maximize: bool = False, fused: bool | None = None,
    ) -> None:  # fmt: skip
        defaults = {"lr": lr, "lr_decay": lr_decay, "eps": eps, "weight_decay": weight_decay}
        defaults["initial_accumulator_value"] = initial_accumulator_value
        require_non_negative(**defaults)
        super().__init__(params, defaults | {"maximize": maximize})

    def settings(self, group: Group) -> Settings:
        numbers = group["lr"], group["lr_decay"], group["eps"], unless_zero(group["weight_decay"])
        return ("sum",), numbers, (group["maximize"],)

    def initial_state(self, name: str, p: Tensor, group: Group) -> Tensor:
        return full_like(p, group["initial_accumulator_value"])

    @staticmethod
    def rule(
        p: Tensor, g: Tensor, state: list[Tensor], step: Any, lr: Any, lr_decay: Any, eps: Any, decay: Any,
        maximize: bool,
    ) -> list[Tensor]:  # fmt: skip
        g = descent_gradient(p, g, decay, maximize)
        total = state[0] + g.square()
        return [p - lr / (1 + (step - 1) * lr_decay) * (g / (total.sqrt() + eps)), total]


class Adadelta(RuleOptimizer):
    """d = g * sqrt(u + eps) / sqrt(v + eps); p = p - lr * d, u and v being means of d^2 and g^2 (Zeiler, 2012)."""

    def __init__(
        self, params: Parameters, lr: float = 1.0, rho: float = 0.9, eps: float = 1e-6, weight_decay: float = 0,
        foreach: bool | None = None, *, maximize: bool = False,
    ) -> None:  # fmt: skip
        require_non_negative(lr=lr, eps=eps, weight_decay=weight_decay)
        if not 0 <= rho <= 1:
            raise ValueError(f"rho must be between 0 and 1, and it is {rho}")
        super().__init__(params, {"lr": lr, "rho": rho, "eps": eps, "weight_decay": weight_decay, "maximize": maximize})

    def settings(self, group: Group) -> Settings:
        numbers = group["lr"], group["rho"], group["eps"], unless_zero(group["weight_decay"])
        return ("square_avg", "acc_delta"), numbers, (group["maximize"],)

    @staticmethod
    def rule(
        p: Tensor, g: Tensor, state: list[Tensor], step: Any, lr: Any, rho: Any, eps: Any, decay: Any, maximize: bool
    ) -> list[Tensor]:
        g = descent_gradient(p, g, decay, maximize)
        squares = rho * state[0] + (1 - rho) * g.square()
        delta = g * ((state[1] + eps) / (squares + eps)).sqrt()
        return [p - lr * delta, squares, rho * state[1] + (1 - rho) * delta.square()]


class RMSprop(RuleOptimizer):
    """p = p - lr * g / (sqrt(v) + eps), v being a running mean of g^2 (Tieleman and Hinton, 2012).

    With `centered`, v is the running variance (Graves, 2013).
    """

    def __init__(
        self, params: Parameters, lr: float = 1e-2, alpha: float = 0.99, eps: float = 1e-8, weight_decay: float = 0,
        momentum: float = 0, centered: bool = False, *, foreach: bool | None = None, maximize: bool = False,
    ) -> None:  # fmt: skip
        defaults = {"lr": lr, "momentum": momentum, "alpha": alpha, "eps": eps, "weight_decay": weight_decay}
        require_non_negative(**defaults)
        super().__init__(params, defaults | {"centered": centered, "maximize": maximize})

    def settings(self, group: Group) -> Settings:
        momentum = unless_zero(group["momentum"])
        names = ("square_avg", "grad_avg") if group["centered"] else ("square_avg",)
        numbers = group["lr"], group["alpha"], group["eps"], momentum, unless_zero(group["weight_decay"])
        return (
            names if momentum is None else (*names, "momentum_buffer"),
            numbers,
            (group["centered"], group["maximize"]),
        )

    @staticmethod
    def rule(
        p: Tensor, g: Tensor, state: list[Tensor], step: Any, lr: Any, alpha: Any, eps: Any, momentum: Any, decay: Any,
        centered: bool, maximize: bool,
    ) -> list[Tensor]:  # fmt: skip
        g = descent_gradient(p, g, decay, maximize)
        variance = alpha * state[0] + (1 - alpha) * g.square()
        new = [variance]
        if centered:
            new.append(alpha * state[1] + (1 - alpha) * g)
            variance = variance - new[1].square()
        change = g / (variance.sqrt() + eps)
        if momentum is not None:
            change = momentum * state[-1] + change
            new.append(change)
        return [p - lr * change, *new]
