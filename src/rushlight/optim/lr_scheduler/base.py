"""The base of all schedules."""

from __future__ import annotations

from copy import deepcopy
from typing import Any, ClassVar

from ..optimizer import Optimizer


class LRScheduler:
    """Sets each group's `lr` to what `get_lr` gives for `last_epoch`, the number of steps taken."""

    # Attributes that `state_dict` leaves out, as a checkpoint holds only data.
    _unsaved: ClassVar[tuple[str, ...]] = ("optimizer",)

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer = require_optimizer(optimizer)
        for i, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", group["lr"])
            elif "initial_lr" not in group:
                raise KeyError(
                    f"last_epoch={last_epoch} resumes a schedule, and group {i} has no 'initial_lr'; "
                    "load the optimiser's state first"
                )
        self.base_lrs: list[float] = [group["initial_lr"] for group in optimizer.param_groups]
        self.last_epoch = last_epoch
        self._start()

    def _start(self) -> None:
        self._step_count = 0
        self.step()

    def get_lr(self) -> list[float]:
        """Each group's rate at `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} needs a get_lr method")

    def get_last_lr(self) -> list[float]:
        """Each group's rate, as the last step set it."""
        return list(self._last_lr)

    def step(self, epoch: Any = None) -> None:
        """Move to the next step of the schedule, or jump to `epoch`."""
        self._step_count += 1
        if epoch is None:
            self.last_epoch += 1
            self._set(self.get_lr())
        else:
            self.last_epoch = epoch
            self._set(self._get_closed_form_lr())

    def _get_closed_form_lr(self) -> list[float]:
        """The rates from `base_lrs` alone, for a schedule whose `get_lr` starts from the current ones."""
        return self.get_lr()

    def _set(self, rates: list[float]) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates):
            group["lr"] = rate
        self._last_lr = rates

    def state_dict(self) -> dict[str, Any]:
        return deepcopy({name: value for name, value in vars(self).items() if name not in self._unsaved})

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(deepcopy(state_dict))


def require_optimizer(optimizer: Any) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"a schedule's first argument is an Optimizer, not {type(optimizer).__name__}")
    return optimizer


def per_group(name: str, setting: Any, optimizer: Optimizer) -> list[Any]:
    """One value for each of the optimiser's groups, from one for all or from a list."""
    count = len(require_optimizer(optimizer).param_groups)
    if not isinstance(setting, list | tuple):
        return [setting] * count
    if len(setting) != count:
        raise ValueError(f"{name} has {len(setting)} values and the optimiser has {count} groups")
    return list(setting)


def require_choice(name: str, value: str, *choices: str) -> str:
    if value not in choices:
        raise ValueError(f"{name} is one of {', '.join(map(repr, choices))}, not {value!r}")
    return value
