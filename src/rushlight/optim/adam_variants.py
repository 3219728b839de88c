"""Adam's descendants. Every update is fused, so `foreach` changes nothing."""

from __future__ import annotations

from typing import Any

from ..tensors import Tensor, maximum, where
from .adam import require_betas, running_means
from .optimizer import Group, Parameters, RuleOptimizer, Settings, descent_gradient, require_non_negative, unless_zero


class _Variant(RuleOptimizer):
    names: tuple[str, ...] = ("exp_avg", "exp_avg_sq")

    def __init__(self, params: Parameters, **defaults: Any) -> None:
        require_non_negative(**{name: defaults[name] for name in ("lr", "eps", "weight_decay")})
        require_betas(defaults["betas"])
        super().__init__(params, defaults)

    def settings(self, group: Group) -> Settings:
        numbers = group["lr"], *group["betas"], group["eps"], unless_zero(group["weight_decay"])
        flags = group.get("decoupled_weight_decay", False), group["maximize"]
        return self.names, (*numbers, group.get("momentum_decay")), flags


class Adamax(_Variant):
    """Adam with a decaying maximum of |g| in place of sqrt(v) (Kingma and Ba, 2015)."""

    names = ("exp_avg", "exp_inf")

    def __init__(
        self, params: Parameters, lr: float = 2e-3, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8,
        weight_decay: float = 0, foreach: bool | None = None, *, maximize: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, maximize=maximize)

    @staticmethod
    def rule(p: Tensor, g: Tensor, state: list[Tensor], step: Any, *settings: Any) -> list[Tensor]:
        lr, beta1, beta2, eps, decay, _, _, maximize = settings
        g = descent_gradient(p, g, decay, maximize)
        mean, highest = beta1 * state[0] + (1 - beta1) * g, maximum(beta2 * state[1], g.abs() + eps)
        return [p - lr / (1 - beta1**step) * (mean / highest), mean, highest]


class NAdam(_Variant):
    """Adam with Nesterov's momentum, which rises on a schedule (Dozat, 2016)."""

    names = ("exp_avg", "exp_avg_sq", "mu_product")

    def __init__(
        self, params: Parameters, lr: float = 2e-3, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8,
        weight_decay: float = 0, momentum_decay: float = 4e-3, decoupled_weight_decay: bool = False, *,
        foreach: bool | None = None, maximize: bool = False,
    ) -> None:  # fmt: skip
        require_non_negative(momentum_decay=momentum_decay)
        super().__init__(
            params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, momentum_decay=momentum_decay,
            decoupled_weight_decay=decoupled_weight_decay, maximize=maximize,
        )  # fmt: skip

    def initial_state(self, name: str, p: Tensor, group: Group) -> Tensor:
        return p.new_ones(()) if name == "mu_product" else super().initial_state(name, p, group)

    @staticmethod
    def rule(p: Tensor, g: Tensor, state: list[Tensor], step: Any, *settings: Any) -> list[Tensor]:
        lr, beta1, beta2, eps, decay, rise, decoupled, maximize = settings
        p, g, mean, square = running_means(p, g, state, lr, beta1, beta2, decay, decoupled, maximize)
        mu, following = (beta1 * (1 - 0.5 * 0.96 ** (t * rise)) for t in (step, step + 1))
        product = state[2] * mu
        ahead = (1 - mu) / (1 - product) * g + following / (1 - product * following) * mean
        return [p - lr * ahead / ((square / (1 - beta2**step)).sqrt() + eps), mean, square, product]


class RAdam(_Variant):
    """Adam whose steps are damped, or are plain momentum, while v rests on few gradients (Liu et al., 2020)."""

    def __init__(
        self, params: Parameters, lr: float = 1e-3, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8,
        weight_decay: float = 0, decoupled_weight_decay: bool = False, *, foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(
            params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay,
            decoupled_weight_decay=decoupled_weight_decay, maximize=maximize,
        )  # fmt: skip

    @staticmethod
    def rule(p: Tensor, g: Tensor, state: list[Tensor], step: Any, *settings: Any) -> list[Tensor]:
        lr, beta1, beta2, eps, decay, _, decoupled, maximize = settings
        p, g, mean, square = running_means(p, g, state, lr, beta1, beta2, decay, decoupled, maximize)
        longest = 2 / (1 - beta2) - 1
        length = longest - 2 * step * beta2**step / (1 - beta2**step)  # of the plain mean that v resembles
        damping = (length - 4) * (length - 2) * longest / ((longest - 4) * (longest - 2) * length)
        scale = where(length > 5, (damping * (1 - beta2**step)).sqrt() / (square.sqrt() + eps), 1)
        return [p - lr / (1 - beta1**step) * mean * scale, mean, square]
