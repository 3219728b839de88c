"""Muon: momentum, orthogonalised."""

from __future__ import annotations

import math
from typing import Any

from ..tensors import Tensor
from .optimizer import Group, Parameters, RuleOptimizer, Settings, require_non_negative, unless_zero

Coefficients = tuple[float, float, float]


def orthogonalised(matrix: Tensor, coefficients: Coefficients, steps: int, eps: Any) -> Tensor:
    """`matrix` with its singular values pushed towards one, by a quintic Newton-Schulz iteration."""
    a, b, c = coefficients
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.t() if tall else matrix  # so that the Gram matrix is the smaller of the two
    x = x / x.square().sum().sqrt().clamp(min=eps)
    for _ in range(steps):
        gram = x @ x.t()
        x = a * x + (b * gram + c * (gram @ gram)) @ x
    return x.t() if tall else x


class Muon(RuleOptimizer):
    """p = (1 - lr * weight_decay) * p - lr * scale * orthogonalised(momentum), for matrices (Jordan et al., 2024).

    The iteration runs in the parameter's own type, where PyTorch's runs in bfloat16.
    """

    def __init__(
        self, params: Parameters, lr: float = 1e-3, weight_decay: float = 0.1, momentum: float = 0.95,
        nesterov: bool = True, ns_coefficients: Coefficients = (3.4445, -4.775, 2.0315), eps: float = 1e-7,
        ns_steps: int = 5, adjust_lr_fn: str | None = None,
    ) -> None:  # fmt: skip
        defaults = {"lr": lr, "weight_decay": weight_decay, "momentum": momentum, "eps": eps, "ns_steps": ns_steps}
        require_non_negative(**defaults)
        if adjust_lr_fn not in (None, "original", "match_rms_adamw"):
            raise ValueError(f"adjust_lr_fn is None, 'original' or 'match_rms_adamw', not {adjust_lr_fn!r}")
        choices = {"nesterov": nesterov, "ns_coefficients": ns_coefficients, "adjust_lr_fn": adjust_lr_fn}
        super().__init__(params, defaults | choices)

    def add_param_group(self, param_group: Group) -> None:
        super().add_param_group(param_group)
        for p in param_group["params"]:
            if p.ndim != 2:
                self.param_groups.pop()
                raise ValueError(f"Muon updates matrices, and one parameter is {tuple(p.shape)}; give that to AdamW")

    def settings(self, group: Group) -> Settings:
        numbers = group["lr"], group["momentum"], group["eps"], unless_zero(group["weight_decay"])
        flags = group["nesterov"], tuple(group["ns_coefficients"]), group["ns_steps"], group["adjust_lr_fn"]
        return ("momentum_buffer",), numbers, flags

    @staticmethod
    def rule(
        p: Tensor, g: Tensor, state: list[Tensor], step: Any, lr: Any, momentum: Any, eps: Any, decay: Any,
        nesterov: bool, coefficients: Coefficients, steps: int, adjust: str | None,
    ) -> list[Tensor]:  # fmt: skip
        mean = momentum * state[0] + (1 - momentum) * g
        direction = orthogonalised(momentum * mean + (1 - momentum) * g if nesterov else mean, coefficients, steps, eps)
        rows, columns = p.shape
        scale = (
            0.2 * math.sqrt(max(rows, columns)) if adjust == "match_rms_adamw" else math.sqrt(max(1, rows / columns))
        )
        return [(p if decay is None else p * (1 - lr * decay)) - lr * scale * direction, mean]
