"""Schedules that move between a low rate and a high one."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from ..optimizer import Group, Optimizer
from .base import LRScheduler, per_group, require_choice

Setting = float | Sequence[float]  # for all groups, or for each


def _cosine(start: float, end: float, done: float) -> float:
    return end + (start - end) / 2 * (1 + math.cos(math.pi * done))


def _linear(start: float, end: float, done: float) -> float:
    return start + (end - start) * done


def _set_momentum(group: Group, momentum: float) -> None:
    if "betas" in group:
        group["betas"] = (momentum, *group["betas"][1:])
    else:
        group["momentum"] = momentum


def _add_momentum_range(optimizer: Optimizer, base: Setting, highest: Setting) -> None:
    if "momentum" not in optimizer.defaults and "betas" not in optimizer.defaults:
        raise ValueError(f"{type(optimizer).__name__} has no momentum to cycle; pass cycle_momentum=False")
    ranges = per_group("base_momentum", base, optimizer), per_group("max_momentum", highest, optimizer)
    for group, low, high in zip(optimizer.param_groups, *ranges):
        group.update(base_momentum=low, max_momentum=high)


class CosineAnnealingLR(LRScheduler):
    """Half a cosine from the base rate down to `eta_min` in `T_max` steps (Loshchilov and Hutter, 2017)."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        if T_max <= 0:
            raise ValueError(f"T_max must be positive, and it is {T_max}")
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        """From the current rates, so that schedules can be chained."""
        rates = [group["lr"] for group in self.optimizer.param_groups]
        if self._step_count == 1:
            return rates
        now, before = (_cosine(1, 0, step / self.T_max) for step in (self.last_epoch, self.last_epoch - 1))
        if before == 0:  # no factor leads up from the trough
            return [rate + (base - self.eta_min) * now for rate, base in zip(rates, self.base_lrs)]
        return [self.eta_min + (rate - self.eta_min) * now / before for rate in rates]

    def _get_closed_form_lr(self) -> list[float]:
        return [_cosine(base, self.eta_min, self.last_epoch / self.T_max) for base in self.base_lrs]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Cosine annealing that starts again after `T_0` steps, each period `T_mult` times as long as the last.

    `step` also takes a fractional epoch.
    """

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        if not (isinstance(T_0, int) and isinstance(T_mult, int) and T_0 > 0 and T_mult > 0):
            raise ValueError(f"T_0 and T_mult must be positive integers, and they are {T_0} and {T_mult}")
        self.T_0, self.T_mult, self.eta_min = T_0, T_mult, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        if self.last_epoch < 0:
            raise ValueError(f"the epoch must not be negative, and it is {self.last_epoch}")
        self.T_i = self.T_0
        self.T_cur = self.last_epoch % self.T_0 if self.T_mult == 1 else self.last_epoch
        while self.T_cur >= self.T_i:
            self.T_cur -= self.T_i
            self.T_i *= self.T_mult
        return [_cosine(base, self.eta_min, self.T_cur / self.T_i) for base in self.base_lrs]


class CyclicLR(LRScheduler):
    """Triangular waves between `base_lr` and `max_lr`, with momentum moving the other way (Smith, 2017)."""

    _unsaved = ("optimizer", "scale_fn")

    def __init__(
        self, optimizer: Optimizer, base_lr: Setting, max_lr: Setting, step_size_up: int = 2000,
        step_size_down: int | None = None, mode: str = "triangular", gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None, scale_mode: str = "cycle", cycle_momentum: bool = True,
        base_momentum: Setting = 0.8, max_momentum: Setting = 0.9, last_epoch: int = -1,
    ) -> None:  # fmt: skip
        self.mode = mode if scale_fn else require_choice("mode", mode, "triangular", "triangular2", "exp_range")
        self.scale_mode = require_choice("scale_mode", scale_mode, "cycle", "iterations")
        self.gamma, self.scale_fn, self.cycle_momentum = gamma, scale_fn, cycle_momentum
        self.max_lrs = per_group("max_lr", max_lr, optimizer)
        self.total_size = step_size_up + (step_size_up if step_size_down is None else step_size_down)
        if not 0 < step_size_up <= self.total_size:
            raise ValueError(f"a cycle cannot have {step_size_up} steps up and {step_size_down} down")
        self.step_ratio = step_size_up / self.total_size
        base_lrs = per_group("base_lr", base_lr, optimizer)
        if cycle_momentum:
            _add_momentum_range(optimizer, base_momentum, max_momentum)
        if last_epoch == -1:
            for group, rate in zip(optimizer.param_groups, base_lrs):
                group["lr"] = group["initial_lr"] = rate
        super().__init__(optimizer, last_epoch)

    def _amplitude(self, cycle: int) -> float:
        if self.scale_fn is not None:
            return self.scale_fn(cycle + 1 if self.scale_mode == "cycle" else self.last_epoch)
        if self.mode == "exp_range":
            return self.gamma**self.last_epoch
        return 0.5**cycle if self.mode == "triangular2" else 1.0

    def get_lr(self) -> list[float]:
        cycle, done = divmod(self.last_epoch / self.total_size, 1)
        height = done / self.step_ratio if done <= self.step_ratio else (1 - done) / (1 - self.step_ratio)
        height *= self._amplitude(int(cycle))
        if self.cycle_momentum:
            for group in self.optimizer.param_groups:
                _set_momentum(group, _linear(group["max_momentum"], group["base_momentum"], height))
        return [_linear(low, high, height) for low, high in zip(self.base_lrs, self.max_lrs)]


class OneCycleLR(LRScheduler):
    """Warm up to `max_lr`, then anneal to almost nothing, with momentum moving the other way (Smith and Topin, 2018).

    Step it after every batch: `total_steps` times, or `epochs * steps_per_epoch`.
    """

    def __init__(
        self, optimizer: Optimizer, max_lr: Setting, total_steps: int | None = None, epochs: int | None = None,
        steps_per_epoch: int | None = None, pct_start: float = 0.3, anneal_strategy: str = "cos",
        cycle_momentum: bool = True, base_momentum: Setting = 0.85, max_momentum: Setting = 0.95,
        div_factor: float = 25.0, final_div_factor: float = 1e4, three_phase: bool = False, last_epoch: int = -1,
    ) -> None:  # fmt: skip
        if total_steps is None:
            if epochs is None or steps_per_epoch is None:
                raise ValueError("OneCycleLR needs total_steps, or both epochs and steps_per_epoch")
            total_steps = epochs * steps_per_epoch
        if total_steps <= 0:
            raise ValueError(f"the number of steps must be positive, and it is {total_steps}")
        if not 0 <= pct_start <= 1:
            raise ValueError(f"pct_start must be between 0 and 1, and it is {pct_start}")
        self.total_steps, self.cycle_momentum = total_steps, cycle_momentum
        self.anneal_strategy = require_choice("anneal_strategy", anneal_strategy, "cos", "linear")
        # The corners of the schedule: a step, and the keys under which a group holds its rate and momentum there.
        self._corners: list[tuple[float, str, str]] = [
            (0, "initial_lr", "max_momentum"),
            (pct_start * total_steps - 1, "max_lr", "base_momentum"),
            (total_steps - 1, "min_lr", "max_momentum"),
        ]
        if three_phase:
            self._corners.insert(2, (2 * pct_start * total_steps - 2, "initial_lr", "max_momentum"))
        max_lrs = per_group("max_lr", max_lr, optimizer)
        if cycle_momentum:
            _add_momentum_range(optimizer, base_momentum, max_momentum)
        if last_epoch == -1:
            for group, top in zip(optimizer.param_groups, max_lrs):
                group.update(initial_lr=top / div_factor, max_lr=top, min_lr=top / div_factor / final_div_factor)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        step, corners = self.last_epoch, self._corners
        if step > self.total_steps:
            raise ValueError(f"OneCycleLR was stepped {step} times, and total_steps is {self.total_steps}")
        phase = 1
        while step > corners[phase][0] and phase < len(corners) - 1:
            phase += 1
        start, end = corners[phase - 1], corners[phase]
        done = (step - start[0]) / (end[0] - start[0]) if end[0] != start[0] else 1.0
        anneal = _cosine if self.anneal_strategy == "cos" else _linear
        rates = []
        for group in self.optimizer.param_groups:
            rates.append(anneal(group[start[1]], group[end[1]], done))
            if self.cycle_momentum:
                _set_momentum(group, anneal(group[start[2]], group[end[2]], done))
        return rates
