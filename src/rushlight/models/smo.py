"""Sequential minimal optimisation (Platt, 1998), which solves the dual problem of a two-class SVM.

With labels y of +1 and -1, the machine is f(x) = Σ c_i K(x_i, x) + b. The coefficients c maximise c · y - c · Kc / 2,
where they sum to zero and y_i c_i lies in [0, C]. The gradient is the residual y - Kc. Since the sum is fixed, the
smallest possible move raises one coefficient and lowers another, and the best such move has a closed form.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

from ..tensors import Tensor, arange, cat, flush, scan, where, zeros_like
from ..tensors.operation import operation

Kernel = Callable[[Tensor, Tensor], Tensor]  # (m, features) and (n, features) to (m, n)

_WORKING_SET = 512  # rows optimised together: their kernel matrix stays in the processor's cache
_STEPS_IN_A_CALL = 128
_CALLS_IN_A_ROUND = 64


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
    """The coefficients and the bias. The rows are a multiple of four; one whose `y` is 0 is padding, and is ignored.

    The whole kernel matrix is never formed. Each round solves for a working set with the other rows held still, as in
    Joachims (1999), and then brings every residual up to date. Half of the set is the rows that are furthest from
    optimal. The other half is those of the round before, without which the rounds would zigzag.
    """
    y, half, steps = y.double(), min(len(x), _WORKING_SET) // 2, 0
    dual = Dual(zeros_like(y), y, (C * y).clamp(max=0), (C * y).clamp(min=0))

    def newcomers(present: Tensor) -> tuple[Tensor, Tensor]:
        rows = _most_wrong(dual, present, half)
        columns = kernel(x[rows], x)
        flush()  # here and below, so that every round is made of the same few tapes
        return rows, columns

    newer = newcomers(arange(0))
    while (gap := float(dual.gap())) > tolerance and steps < max_steps:
        older, newer = newer, newcomers(newer[0])
        rows = cat([older[0], newer[0]])
        gram, start = cat([older[1][:, rows], newer[1][:, rows]]), Dual(*(field[rows] for field in dual))
        part, goal = start, tolerance if len(rows) == len(x) else max(tolerance, gap / 10)  # finer would be undone
        flush()
        for _ in range(_CALLS_IN_A_ROUND):
            part, steps = Dual(*_steps(gram, *part)), steps + _STEPS_IN_A_CALL
            if float(part.gap()) <= goal or steps >= max_steps:
                break
        change = (part.coefficient - start.coefficient).float()
        residual = dual.residual - change[:half] @ older[1] - change[half:] @ newer[1]
        dual = dual._replace(coefficient=dual.coefficient.index_copy(0, rows, part.coefficient), residual=residual)
    if gap > tolerance:
        warnings.warn(
            f"SMO stopped after {steps} steps at a gap of {gap:.2g}, above the tolerance of {tolerance}; "
            "standardise the features, lower C or raise max_steps", RuntimeWarning, stacklevel=3,
        )  # fmt: skip
    on_margin = (dual.low < dual.coefficient) & (dual.coefficient < dual.high)  # there f(x) = y, so b is the residual
    between = (dual.can_rise().max() + dual.can_fall().min()) / 2
    return dual.coefficient, where(on_margin.any(), (dual.residual * on_margin).sum() / on_margin.sum(), between)


@operation
def _steps(gram: Tensor, *fields: Tensor) -> Dual:
    """Each step raises coefficient i and lowers coefficient j, a pair chosen as in Fan, Chen and Lin (2005)."""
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
    return start._replace(coefficient=coefficient, residual=residual)


def _most_wrong(dual: Dual, present: Tensor, count: int) -> Tensor:
    """`count` rows that are not `present`: half of them those that most want to rise, and half to fall."""
    for wish in (dual.can_rise(), -dual.can_fall()):
        wish = wish.clamp(min=-1e300).index_fill(0, present, -math.inf)
        present = cat([wish.topk(count // 2).indices, present])
    return present[:count]
