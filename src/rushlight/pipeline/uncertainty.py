"""How sure a model may be: of its probabilities, of each prediction, and of its own score."""

from __future__ import annotations

import math

import numpy as np

from ..data.errors import DataError

Z_95 = 1.959964
TEMPERATURE_PRIOR = 0.4  # the deviation of its logarithm, which keeps a few tuning rows from moving it far


def best_temperature(logits: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """The T for which softmax(logits / T) makes these classes most probable (Guo, Pleiss, Sun and Weinberger, 2017)."""
    logits, weights = (logits - logits.max(1, keepdims=True))[y >= 0], weights[y >= 0]
    right = logits[np.arange(len(logits)), y[y >= 0]]
    low, high = -4.0, 4.0
    for _ in range(14):  # bisect on the slope of the loss in log T
        middle = (low + high) / 2
        odds = np.exp(logits * math.exp(-middle))
        expected = (odds * logits).sum(1) / odds.sum(1)
        slope = (weights / weights.mean()) @ (right - expected) * math.exp(-middle) + middle / TEMPERATURE_PRIOR**2
        low, high = (low, middle) if slope > 0 else (middle, high)
    return math.exp((low + high) / 2)


def conformal_bound(errors: np.ndarray, level: float) -> float:
    """What a new row's error is at most, with probability `level`, given the sorted `errors` of held-out rows.

    This is split conformal prediction. It asks only that new rows come from where the held-out ones did.
    """
    if not 0 < level < 1:
        raise DataError(f"--interval is a probability between 0 and 1, such as 0.9, not {level}")
    rank = math.ceil(round((len(errors) + 1) * level, 9))
    if rank > len(errors):
        raise DataError(
            f"an interval of {level:g} needs {math.ceil(round(level / (1 - level), 9)):,} tuning rows, and this model "
            f"had {len(errors):,}; ask for a lower level, or train with more rows in --tune"
        )
    return float(errors[rank - 1])


def wilson_interval(right: int, rows: int) -> tuple[float, float]:
    """The 95% interval for a share, which stays within 0 and 1 however few the rows."""
    middle = (right + Z_95**2 / 2) / (rows + Z_95**2)
    half = Z_95 * math.sqrt(right * (rows - right) / rows + Z_95**2 / 4) / (rows + Z_95**2)
    return max(0.0, middle - half), min(1.0, middle + half)
