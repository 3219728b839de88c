"""Adam and AdamW."""

from __future__ import annotations

from typing import Any

from ..tensors import Tensor, maximum
from .optimizer import Group, Parameters, RuleOptimizer, Settings, descent_gradient, require_non_negative, unless_zero


def require_betas(betas: tuple[float, float]) -> None:
    if not all(0 <= beta < 1 for beta in betas):
        raise ValueError(f"each of betas must be at least 0 and below 1, and they are {betas}")


def running_means(
    p: Tensor, g: Tensor, state: list[Tensor], lr: Any, beta1: Any, beta2: Any, decay: Any, decoupled: bool,
    maximize: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:  # fmt: skip
    """The parameter and the gradient after weight decay, and the new means of g and of g^2."""
    g = descent_gradient(p, g, None if decoupled else decay, maximize)
    if decoupled and decay is not None:
        p = p * (1 - lr * decay)
    return p, g, beta1 * state[0] + (1 - beta1) * g, beta2 * state[1] + (1 - beta2) * g.square()


class Adam(RuleOptimizer):
    """p = p - lr * m / (sqrt(v) + eps), m and v being unbiased running means of g and g^2 (Kingma and Ba, 2015).

    Every update is fused, so `foreach` and `fused` change nothing.
    """

    def __init__(
        self, params: Parameters, lr: float = 1e-3, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8,
        weight_decay: float = 0, amsgrad: bool = False, *, maximize: bool = False, foreach: bool | None = None,
        fused: bool | None = None, decoupled_weight_decay: bool = False,
    ) -> None:  # fmt: skip
        require_non_negative(lr=lr, eps=eps, weight_decay=weight_decay)
        require_betas(betas)
        defaults = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay, "amsgrad": amsgrad}
        super().__init__(params, defaults | {"maximize": maximize, "decoupled_weight_decay": decoupled_weight_decay})

    def settings(self, group: Group) -> Settings:
        names = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq") if group["amsgrad"] else ("exp_avg", "exp_avg_sq")
        numbers = group["lr"], *group["betas"], group["eps"], unless_zero(group["weight_decay"])
        return names, numbers, (group["decoupled_weight_decay"], group["maximize"])

    @staticmethod
    def rule(
        p: Tensor, g: Tensor, state: list[Tensor], step: Any, lr: Any, beta1: Any, beta2: Any, eps: Any, decay: Any,
        decoupled: bool, maximize: bool,
    ) -> list[Tensor]:  # fmt: skip
        p, g, mean, square = running_means(p, g, state, lr, beta1, beta2, decay, decoupled, maximize)
        squares = [square, *(maximum(highest, square) for highest in state[2:])]
        correction = (1 - beta2**step).sqrt()  # moved off the tensors and onto the rate and eps
        rate = lr * correction / (1 - beta1**step)
        return [p - rate * (mean / (squares[-1].sqrt() + eps * correction)), mean, *squares]


class AdamW(Adam):
    """Adam with weight decay applied to the parameters, not added to the gradient (Loshchilov and Hutter, 2019)."""

    def __init__(
        self, params: Parameters, lr: float = 1e-3, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8,
        weight_decay: float = 1e-2, amsgrad: bool = False, **options: Any,
    ) -> None:  # fmt: skip
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad, decoupled_weight_decay=True, **options)
