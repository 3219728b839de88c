"""Schedules that multiply the rate by a factor."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from inspect import isroutine
from typing import Any

from ..optimizer import Optimizer
from .base import LRScheduler, per_group

Factors = Callable[[int], float] | Sequence[Callable[[int], float]]


class _Factor(LRScheduler):
    """lr = base_lr * factor(step). Each step scales the rate that it finds, so that schedules can be chained."""

    def _factor(self, step: int) -> float:
        raise NotImplementedError

    def _change(self, step: int) -> float:
        """factor(step) / factor(step - 1)."""
        now, before = self._factor(step), self._factor(step - 1)
        return 1.0 if now == before else now / before

    def get_lr(self) -> list[float]:
        if self.last_epoch == 0:
            change = self._factor(0)
        else:  # a schedule made with `last_epoch` finds that step's rate already there
            change = 1.0 if self._step_count == 1 else self._change(self.last_epoch)
        return [group["lr"] * change for group in self.optimizer.param_groups]

    def _get_closed_form_lr(self) -> list[float]:
        return [base * self._factor(self.last_epoch) for base in self.base_lrs]


class StepLR(_Factor):
    """Multiply the rate by `gamma` every `step_size` steps."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1) -> None:
        if step_size <= 0:
            raise ValueError(f"step_size must be positive, and it is {step_size}")
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self, step: int) -> float:
        return self.gamma ** (step // self.step_size)

    def _change(self, step: int) -> float:
        return 1.0 if step % self.step_size else self.gamma


class MultiStepLR(_Factor):
    """Multiply the rate by `gamma` at each of the `milestones`."""

    def __init__(
        self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones, self.gamma = sorted(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self, step: int) -> float:
        return self.gamma ** sum(milestone <= step for milestone in self.milestones)

    def _change(self, step: int) -> float:
        return self.gamma ** self.milestones.count(step)


class ExponentialLR(_Factor):
    """Multiply the rate by `gamma` at every step."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self, step: int) -> float:
        return self.gamma**step

    def _change(self, step: int) -> float:
        return self.gamma


class ConstantLR(_Factor):
    """Scale the rate by `factor` for the first `total_iters` steps."""

    def __init__(self, optimizer: Optimizer, factor: float = 1 / 3, total_iters: int = 5, last_epoch: int = -1) -> None:
        if not 0 < factor <= 1:
            raise ValueError(f"factor must be above 0 and at most 1, and it is {factor}")
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _factor(self, step: int) -> float:
        return self.factor if step < self.total_iters else 1.0


class LinearLR(_Factor):
    """Scale the rate by a factor that goes from `start_factor` to `end_factor` in `total_iters` steps."""

    def __init__(
        self, optimizer: Optimizer, start_factor: float = 1 / 3, end_factor: float = 1.0, total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:  # fmt: skip
        if not (0 < start_factor <= 1 and 0 <= end_factor <= 1):
            raise ValueError(
                f"start_factor must be in (0, 1] and end_factor in [0, 1], and they are {start_factor} and {end_factor}"
            )
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _factor(self, step: int) -> float:
        done = min(step / self.total_iters, 1) if self.total_iters else 0
        return self.start_factor + (self.end_factor - self.start_factor) * done


class PolynomialLR(_Factor):
    """Scale the rate by (1 - step / total_iters) ^ power, down to zero."""

    def __init__(self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1) -> None:
        if total_iters <= 0:
            raise ValueError(f"total_iters must be positive, and it is {total_iters}")
        self.total_iters, self.power = total_iters, power
        super().__init__(optimizer, last_epoch)

    def _factor(self, step: int) -> float:
        return math.pow(1 - min(step / self.total_iters, 1), self.power)


class _UserFactor(LRScheduler):
    _unsaved = ("optimizer", "lr_lambdas")

    def __init__(self, optimizer: Optimizer, lr_lambda: Factors, last_epoch: int = -1) -> None:
        self.lr_lambdas = per_group("lr_lambda", lr_lambda, optimizer)
        super().__init__(optimizer, last_epoch)

    def state_dict(self) -> dict[str, Any]:
        """A function is not saved; the attributes of a callable object are."""
        attributes = [None if isroutine(f) else deepcopy(getattr(f, "__dict__", None)) for f in self.lr_lambdas]
        return super().state_dict() | {"lr_lambdas": attributes}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for function, attributes in zip(self.lr_lambdas, state_dict["lr_lambdas"]):
            if attributes:
                vars(function).update(deepcopy(attributes))
        super().load_state_dict({name: value for name, value in state_dict.items() if name != "lr_lambdas"})


class LambdaLR(_UserFactor):
    """lr = base_lr * lr_lambda(step)."""

    def get_lr(self) -> list[float]:
        return [base * factor(self.last_epoch) for base, factor in zip(self.base_lrs, self.lr_lambdas)]


class MultiplicativeLR(_UserFactor):
    """Multiply the rate by lr_lambda(step) at every step."""

    def get_lr(self) -> list[float]:
        pairs = zip(self.optimizer.param_groups, self.lr_lambdas)
        return [group["lr"] * (factor(self.last_epoch) if self._step_count > 1 else 1) for group, factor in pairs]
