"""A search along one direction for a step that meets the strong Wolfe conditions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

DECREASE, CURVATURE = 1e-4, 0.9


class Trial(NamedTuple):
    step: float
    loss: float
    slope: float  # along the direction
    gradient: np.ndarray


def _cubic_minimum(a: Trial, b: Trial, low: float, high: float) -> float:
    """Where the cubic through two trials is least, kept within [low, high]; the middle if it has no minimum."""
    bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.step - b.step)
    discriminant = bend * bend - a.slope * b.slope
    if 0 <= discriminant < math.inf:
        root = math.copysign(math.sqrt(discriminant), b.step - a.step)
        if denominator := b.slope - a.slope + 2 * root:
            return min(max(b.step - (b.step - a.step) * (b.slope + root - bend) / denominator, low), high)
    return (low + high) / 2


def strong_wolfe(evaluate: Callable[[float], Trial], start: Trial, step: float, budget: int, narrowest: float) -> Trial:
    """Lengthen the step until a minimum is enclosed, then close in (Nocedal and Wright, algorithms 3.5 and 3.6).

    After `budget` evaluations, or when the interval is `narrowest` wide, it settles for the best trial so far.
    """
    best, far = start, None  # once there is a far end, an acceptable step lies between the two
    for _ in range(budget):
        trial, previous = evaluate(step), best
        if not trial.loss <= start.loss + DECREASE * step * start.slope or (
            best is not start and trial.loss >= best.loss
        ):
            far = trial
        elif abs(trial.slope) <= -CURVATURE * start.slope:
            return trial
        else:
            if trial.slope * (trial.step - best.step) >= 0:
                far = best
            best = trial
        if far is None:
            step = _cubic_minimum(previous, best, step + 0.01 * (step - previous.step), 10 * step)
            continue
        low, high = sorted((best.step, far.step))
        if high - low <= narrowest:
            break
        margin = 0.1 * (high - low)  # a trial at either end would teach nothing
        step = _cubic_minimum(best, far, low + margin, high - margin)
    return best
