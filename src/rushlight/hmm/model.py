"""`HMM`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any, Self

import numpy as np

from ..nn import Module, Parameter
from ..tensors import Tensor, default_generator, no_grad, scan, stack, tensor
from ..training.counts import require_count
from .emissions import Emissions, Gaussians, Scores, Symbols, Values
from .inference import require_possible, viterbi
from .lanes import Lanes
from .observations import Joined
from .starts import SPREAD, best_of, starts_from
from .stored import FORMS, Numbers, is_still, restored, store
from .trainers import TABLES, BaumWelch, GradientAscent, Lagrangian, Trainer, expect, log_terms


class HMM(Module):
    """A hidden Markov model whose states emit one of `symbols` symbols, a Gaussian vector of `features` numbers, or
    what a `network` scores: that maps a sequence to its (steps, states) log-densities.

    Each method takes one sequence or a list of them, of any lengths. Calling the model gives the log-likelihood
    with its gradient, so that any optimiser can train the model and its network together.

    >>> coin = HMM(2, 2)
    >>> coin.initial, coin.transition, coin.emission = [1, 0], [[0.9, 0.1], [0.1, 0.9]], [[0.9, 0.1], [0.1, 0.9]]
    >>> coin.decode([0, 1, 0, 0, 1, 1, 1]).tolist()
    [0, 0, 0, 0, 1, 1, 1]
    """

    initial, transition, emission, means, variances = Numbers(), Numbers(), Numbers(), Numbers(), Numbers()

    def __init__(
        self, states: int, symbols: int | None = None, *, features: int | None = None,
        network: Callable[[Tensor], Tensor] | None = None, seed: int | None = None,
    ) -> None:  # fmt: skip
        super().__init__()
        if [symbols, features, network].count(None) != 2:
            raise TypeError("say what the states emit with exactly one of symbols, features and network")
        _require_counts(states=states, symbols=symbols, features=features)
        self.states, self.symbols, self.features = states, symbols, features
        self.emissions: Emissions = (
            Symbols(states, symbols)
            if symbols
            else Gaussians(states, features)
            if features
            else Scores(states, network)
        )
        self.history: dict[str, list[float]] = {}  # of the last training: a figure for each iteration of the best start
        self._random = default_generator.numpy() if seed is None else np.random.default_rng(seed)
        shapes = {"initial": (states,), "transition": (states, states), **self.emissions.shapes}
        self._drawn = {name: self._random.normal(0, SPREAD, shape) for name, shape in shapes.items()}
        for name, numbers in self._drawn.items():
            setattr(self, FORMS[name].parameter, Parameter(tensor(numbers)))
        self.register_buffer("seen", tensor(0))  # observations trained on

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={n}" for name in ("states", "symbols", "features") if (n := getattr(self, name)))

    def forward(self, sequences: Any) -> Tensor:
        """The log-likelihood of all the sequences."""
        return log_terms(self._values(), self.emissions, self._read(sequences)[1]).sum()

    @no_grad()
    def score(self, sequences: Any) -> float:
        """The log-likelihood of all the sequences, which is -inf if the model cannot emit one of them."""
        return self(sequences).item()

    @no_grad()
    def posteriors(self, sequences: Any) -> Any:
        """P(state | the whole sequence) as (steps, states), or a list with that for each sequence."""
        values, (joined, lanes) = self._values(), self._read(sequences)
        total, posteriors = expect(values, self.emissions, lanes)[::2]
        if not total.isfinite().item():
            require_possible(log_terms(values, self.emissions, lanes)[..., 0], lanes)
        return _like(joined, lanes.joined(posteriors[:, :, 0]))

    @no_grad()
    def decode(self, sequences: Any) -> Any:
        """The most probable path of states (Viterbi), or a list with that for each sequence."""
        values, (joined, lanes) = self._values(), self._read(sequences)
        logs = {name: value.log() if name in TABLES else value for name, value in values.items()}
        evidence = self.emissions.evidence(logs, lanes.observations)[:, :, 0]
        path, scores = viterbi(logs["initial"][0], logs["transition"][0], evidence, lanes.starts, lanes.ends)
        require_possible(scores, lanes)
        return _like(joined, lanes.joined(path))

    @no_grad()
    def sample(self, length: int, *, seed: int | None = None) -> tuple[Tensor, Tensor]:
        """A random sequence of observations, and the states that emitted it."""
        _require_counts(length=length)
        random = self._random if seed is None else np.random.default_rng(seed)
        bounds = stack([*self.transition, self.initial]).cumsum(1)  # the last row is a state before the first step
        bounds = bounds / bounds[:, -1:]

        def step(state: Tensor, chance: Tensor) -> tuple[Tensor, Tensor]:
            state = (bounds[state] <= chance).sum(-1)
            return state, state

        states = scan(step, tensor([self.states]), tensor(random.random(length)))[1][:, 0]
        return tensor(self.emissions.sample(self._values(), states.numpy(), random)), states

    @no_grad()
    def fit(
        self, sequences: Any, method: str = "baum-welch", iterations: int = 300, restarts: int | None = None,
        tolerance: float | None = 1e-4, *, tau: float | None = None, rho: float | None = None,
    ) -> Self:  # fmt: skip
        """Raise the likelihood by "baum-welch", "gradient" (with Stamp's `tau` and `rho`) or "lagrangian".

        `restarts` starts run side by side, and the best is kept. The first is the model as it is, and the others are
        random, with the same probabilities at 0. The default is 8 for a new model, and 1 once it was set or trained.
        Training ends when no start's log-likelihood changes by `tolerance`, or after `iterations`.
        """
        trainer = self._trainer(method, tau, rho)
        joined, lanes = self._read(sequences)
        self._train(partial(trainer, self.emissions, lanes), joined, iterations, restarts, tolerance)
        self.seen.fill_(len(joined.rows))
        return self

    @no_grad()
    def partial_fit(
        self, sequences: Any, iterations: int = 100, restarts: int | None = None, tolerance: float | None = None,
        *, tau: float | None = None, rho: float | None = None, memory: int | None = None,
    ) -> Self:  # fmt: skip
        """The gradient method, online: learn from new sequences without the old ones.

        Each step is scaled by the new sequences' share of all the observations so far, of which at most `memory`
        old ones count. So a short sequence cannot undo what a long one taught.
        """
        trainer = self._trainer("gradient", tau, rho)
        if memory is not None and memory < 0:
            raise ValueError(f"memory is a number of observations, not {memory}")
        joined, lanes = self._read(sequences)
        share = len(joined.rows) / (len(joined.rows) + min(self.seen.item(), inf if memory is None else memory))
        self._train(partial(trainer, self.emissions, lanes, share=share), joined, iterations, restarts, tolerance)
        self.seen.add_(len(joined.rows))
        return self

    def _trainer(self, method: str, tau: float | None, rho: float | None) -> Callable[..., Trainer]:
        if method not in ("baum-welch", "gradient", "lagrangian"):
            raise ValueError(f"method is 'baum-welch', 'gradient' or 'lagrangian', not {method!r}")
        if method != "baum-welch" and not self.symbols:
            raise ValueError(
                f"the {method} method trains models of symbols; use Baum-Welch, or an optimiser on -model(sequences)"
            )
        if method != "gradient":
            if (tau, rho) != (None, None):
                raise ValueError(f"tau and rho belong to the gradient method, not to {method}")
            return BaumWelch if method == "baum-welch" else Lagrangian
        if (tau, rho) == (None, None):
            return partial(GradientAscent, rate=None)
        tau, rho = 2.5 if tau is None else tau, 12.0 if rho is None else rho
        if not (0 < tau < inf and 0 < rho < inf):
            raise ValueError(f"tau and rho must be positive, and they are {tau} and {rho}")
        return partial(GradientAscent, rate=tau * rho)

    def _train(
        self, begin: Callable[[], Trainer], joined: Joined, iterations: int, restarts: int | None,
        tolerance: float | None,
    ) -> None:  # fmt: skip
        _require_counts(iterations=iterations, restarts=restarts)
        if tolerance is not None and not tolerance >= 0:
            raise ValueError(f"tolerance is a change of the log-likelihood from 0 up, or None; it is {tolerance}")
        now = {name: getattr(self, name).numpy() for name in self._drawn}
        untouched = [name for name, drawn in self._drawn.items() if is_still(self, name, drawn)]
        guess = partial(self.emissions.guess, joined.rows, self._random)
        starts = starts_from(now, untouched, restarts, guess, self._random)
        values, self.history = best_of(starts, len(joined.rows) * self.states, begin, iterations, tolerance)
        for name, value in values.items():
            store(self, name, value)

    def _values(self) -> Values:
        return {name: restored(self, name)[None] for name in self._drawn}

    def _read(self, sequences: Any) -> tuple[Joined, Lanes]:
        joined = self.emissions.read(sequences)
        return joined, Lanes(joined.rows, joined.lengths)


def _like(joined: Joined, rows: Tensor) -> Any:
    return list(rows.split(joined.lengths)) if joined.is_list else rows


def _require_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None:
            require_count(name, count, 1)
