"""Training from several starts side by side, since any one of them may end in a poor optimum."""

from __future__ import annotations

from collections.abc import Callable, Collection

import numpy as np

from ..tensors import tensor
from .emissions import Values
from .trainers import Trainer

Start = dict[str, np.ndarray]
RESTARTS = 8
SPREAD = 0.15  # the deviation of a random start's logits
MOST_CELLS = 1 << 24  # of (observations, starts, states): more starts than fit in this take turns


def starts_from(
    now: Start, untouched: Collection[str], count: int | None, guess: Callable[[], Start], random: np.random.Generator
) -> list[Start]:
    """The model as it is `now`, and random starts that keep its zeros.

    `guess` draws the numbers that must suit the data. Where those are `untouched`, the first start takes a guess too.
    """
    starts = [now | {name: numbers for name, numbers in guess().items() if name in untouched}]
    for number in range(1, count or (RESTARTS if len(untouched) == len(now) else 1)):
        start = guess()
        for name in [name for name in now if name not in start]:
            weights = random.lognormal(0, SPREAD, now[name].shape)
            if name == "transition" and number % 2 and (number > 1 or name in untouched):
                # Whether states begin by lingering or by alternating largely decides the optimum, so try both.
                weights = 1 / starts[-1][name].clip(min=1e-9)
            weights *= now[name] > 0
            start[name] = weights / weights.sum(-1, keepdims=True)
        starts.append(start)
    return starts


def best_of(
    starts: list[Start], cells: int, begin: Callable[[], Trainer], iterations: int, tolerance: float | None
) -> tuple[Values, dict[str, list[float]]]:
    """The likeliest model that training reaches, and its history. One start needs arrays of `cells` numbers."""
    together, results = max(1, MOST_CELLS // cells), []
    for first in range(0, len(starts), together):
        group, trainer = starts[first : first + together], begin()
        values = {name: tensor(np.stack([start[name] for start in group])) for name in group[0]}
        values = trainer.run(values, iterations, tolerance)
        totals = trainer.log_likelihoods(values).tolist() if len(starts) > 1 else [0.0]
        results += [(total, values, trainer.history, number) for number, total in enumerate(totals)]
    _, values, history, number = max(results, key=lambda result: result[0])
    figures = {name: [float(figure.numpy()[number]) for figure in figures] for name, figures in history.items()}
    return {name: value[number] for name, value in values.items()}, figures
