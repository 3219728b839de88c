"""Sequential minimal optimisation (Platt, 1998), which solves the dual problem of a two-class SVM.

With labels y of +1 and -1, the machine is f(x) = Σ c_i K(x_i, x) + b. The coefficients c maximise c · y - c · Kc / 2,
where they sum to zero and y_i c_i lies in [0, C]. The gradient is the residual y - Kc. Since the sum is fixed, the
smallest possible move raises one coefficient and lowers another, and the best such move has a closed form.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from ..tensors import Tensor, arange, cat, flush, scan, where, zeros_like
from ..tensors.operation import operation

Kernel = Callable[[Tensor, Tensor], Tensor]  # (m, features) and (n, features) to (m, n)

_WORKING_SET = 512  # rows optimised together: their kernel matrix stays in the processor's cache
_STEPS_IN_A_CALL = 128
_STEPS_IN_A_ROUND = 8192


class Dual(NamedTuple):
    coefficient: Tensor  # (rows,)
    residual: Tensor  # (rows,)
    low: Tensor  # (rows,): the bounds of each coefficient
    high: Tensor  # (rows,)

    def can_rise(self) -> Tensor:
        """The residuals of the coefficients that are free to rise, and minus infinity for the others."""
        return where(self.coefficient < self.high, self.residual, -math.inf)

    def can_fall(self) -> Tensor:
        return where(self.coefficient > self.low, self.residual, math.inf)

    def gap(self) -> Tensor:
        """The steepest slope of any move. At the optimum it is not positive."""
        return self.can_rise().max() - self.can_fall().min()


def solve(kernel: Kernel, x: Tensor, y: Tensor, C: float, tolerance: float, max_steps: int) -> tuple[Tensor, Tensor]:
    """The coefficients and the bias. A row whose `y` is 0 is padding, and is ignored."""
    dual = Dual(*_start(y, float(C)))
    if len(x) <= _WORKING_SET:
        dual, gap, _ = _optimise(kernel(x, x), dual, tolerance, max_steps)
    else:
        dual, gap = _optimise_in_rounds(kernel, x, dual, tolerance, max_steps)
    if gap > tolerance:
        warnings.warn(
            f"SMO stopped after {max_steps:,} steps at a gap of {gap:.2g}, above the tolerance of {tolerance}; "
            "standardise the features, lower C or raise max_steps", RuntimeWarning, stacklevel=3,
        )  # fmt: skip
    return dual.coefficient, _bias(*dual)


@operation
def _start(y: Tensor, C: Any) -> Dual:
    y = y.double()
    return Dual(zeros_like(y), y, (C * y).clamp(max=0), (C * y).clamp(min=0))


@operation
def _bias(*fields: Tensor) -> Tensor:
    dual = Dual(*fields)
    on_margin = (dual.low < dual.coefficient) & (dual.coefficient < dual.high)  # there f(x) = y, so b is the residual
    between = (dual.can_rise().max() + dual.can_fall().min()) / 2
    return where(on_margin.any(), (dual.residual * on_margin).sum() / on_margin.sum(), between)


def _optimise(gram: Tensor, dual: Dual, goal: float, max_steps: int) -> tuple[Dual, float, int]:
    """Step until the gap is at most `goal`, given the kernel matrix. Also returns that gap, and the steps taken."""
    flush()  # so that every call below is the same tape
    gap, steps = math.inf, 0
    while gap > goal and steps < max_steps:
        coefficient, residual, left = _steps(gram, *dual)
        dual, gap = dual._replace(coefficient=coefficient, residual=residual), float(left)
        steps += _STEPS_IN_A_CALL
    return dual, gap, steps


def _optimise_in_rounds(kernel: Kernel, x: Tensor, dual: Dual, tolerance: float, max_steps: int) -> tuple[Dual, float]:
    """The same for many rows, without ever forming the whole kernel matrix (Joachims, 1999).

    Each round solves for a working set with the other rows held still, and then brings every residual up to date.
    Half of the set is the rows that are furthest from optimal. The other half is those of the round before, without
    which the rounds would zigzag.
    """

    def newcomers(present: Tensor) -> tuple[Tensor, Tensor]:
        rows = _most_wrong(dual, present, _WORKING_SET // 2)
        similarities = kernel(x[rows], x)
        flush()
        return rows, similarities

    rows, similarities = newcomers(arange(0))
    while (gap := float(dual.gap())) > tolerance and max_steps > 0:
        old_rows, old_similarities = rows, similarities
        rows, similarities = newcomers(old_rows)
        working = cat([old_rows, rows])
        gram, before = cat([old_similarities[:, working], similarities[:, working]]), [part[working] for part in dual]
        goal = max(tolerance, gap / 10)  # the next round would undo finer work
        after, _, steps = _optimise(gram, Dual(*before), goal, min(max_steps, _STEPS_IN_A_ROUND))
        old_change, change = (after.coefficient - before[0]).float().chunk(2)
        residual = dual.residual - old_change @ old_similarities - change @ similarities
        dual = dual._replace(coefficient=dual.coefficient.index_copy(0, working, after.coefficient), residual=residual)
        max_steps -= steps
    return dual, gap


@operation
def _steps(gram: Tensor, *fields: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each step raises coefficient i and lowers coefficient j, a pair chosen as in Fan, Chen and Lin (2005).

    Returns the new coefficients, residuals and gap.
    """
    start, diagonal, index = Dual(*fields), gram.diagonal().double(), arange(len(gram))

    def step(moving: tuple[Tensor, Tensor], _: None) -> tuple[tuple[Tensor, Tensor], None]:
        dual = start._replace(coefficient=moving[0], residual=moving[1])
        top, i = dual.can_rise().max(0)
        slope = (top - dual.can_fall()).relu()
        curvature = (diagonal[i] + diagonal - 2 * gram[i]).clamp(min=1e-12)
        j = (slope.square().float() / curvature.float()).argmax()  # the move that gains most
        room = (dual.high[i] - dual.coefficient[i]).minimum(dual.coefficient[j] - dual.low[j])
        size = (slope[j] / curvature[j]).minimum(room)
        coefficient = dual.coefficient + where(index == i, size, 0) - where(index == j, size, 0)
        return (coefficient, dual.residual - size * (gram[i].double() - gram[j])), None

    (coefficient, residual), _ = scan(step, (start.coefficient, start.residual), None, length=_STEPS_IN_A_CALL)
    return coefficient, residual, start._replace(coefficient=coefficient, residual=residual).gap()


def _most_wrong(dual: Dual, present: Tensor, count: int) -> Tensor:
    """`count` rows that are not `present`: half of them those that most want to rise, and half to fall."""
    for wish in (dual.can_rise(), -dual.can_fall()):
        wish = wish.clamp(min=-1e300).index_fill(0, present, -math.inf)
        present = cat([wish.topk(count // 2).indices, present])
    return present[:count]
