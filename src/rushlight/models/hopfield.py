"""A memory that is addressed by its content (Hopfield, 1982)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self

from .. import nn
from ..graph.kinds import ShapeError, float32
from ..tensors import Tensor, arange, as_tensor, randperm, scan, where, zeros
from ..training.counts import require_count


class Hopfield(nn.Module):
    """`units` units, each +1 or -1 and linked to every other. About 0.14 `units` random patterns fit.

    Patterns and states are (..., units), so many can be stored or recalled at once.
    """

    weight: Tensor

    def __init__(self, units: int) -> None:
        super().__init__()
        require_count("units", units, 1)
        self.units = units
        self.register_buffer("weight", zeros(units, units))  # whole numbers, so that a tie is exactly zero

    def store(self, patterns: Any) -> Self:
        """Hebb's rule: each pattern adds 1 to the link between units that agree in it, and -1 to the others."""
        rows, index = self._states(patterns).reshape(-1, self.units), arange(self.units)
        self.weight = self.weight + where(index[:, None] == index, 0, rows.T @ rows)
        return self

    def energy(self, states: Any) -> Tensor:
        """-s · Ws / 2. No update raises it, so recall always comes to rest."""
        states = self._states(states)
        return -((states @ self.weight) * states).sum(-1) / 2

    def sweeps(self, cues: Any) -> Iterator[Tensor]:
        """The states after each sweep, up to the first that changes nothing.

        A sweep visits the units one at a time, in a random order. A unit flips if its input has the opposite sign.
        """
        states, index = self._states(cues), arange(self.units)

        def update(states: Tensor, unit: Tensor) -> tuple[Tensor, None]:
            flips = (states @ self.weight[unit]) * states[..., unit] < 0
            return where(flips[..., None] & (index == unit), -states, states), None

        while True:
            before, (states, _) = states, scan(update, states, randperm(self.units))
            yield states
            if states.equal(before):
                return

    def recall(self, cues: Any) -> Tensor:
        """The state in which the network comes to rest from each cue."""
        *_, states = self.sweeps(cues)
        return states

    def forward(self, cues: Any) -> Tensor:
        return self.recall(cues)

    def _states(self, states: Any) -> Tensor:
        states = as_tensor(states, float32)
        if states.shape[-1:] != (self.units,):
            raise ShapeError(f"Hopfield: a state has {self.units} units, and these are {tuple(states.shape)}")
        if not (states.abs() == 1).all():
            raise ValueError("Hopfield: every unit is +1 or -1; turn bits of 0 and 1 into 2 * bits - 1")
        return states
