"""Logistic and softmax regression, with L1 and L2 penalties."""

from __future__ import annotations

import math
import warnings
from typing import Any, NamedTuple, Self

from .. import nn, optim
from ..func import grad
from ..nn.functional import binary_cross_entropy_with_logits, cross_entropy, linear, pad
from ..tensors import Tensor, enable_grad, flush, no_grad, ones, scan, where, zeros
from ..tensors.operation import operation
from ..training.counts import require_count
from ..training.stepping import native_code
from .classifier import Classifier, class_scores

_STEPS_IN_A_CALL = 25
_LONG_STEP = 2_000_000  # multiply-adds. From here L-BFGS, which takes fewer steps, repays running Python at each.


class LogisticRegression(Classifier):
    """P(class | x) = softmax(W x + b). For two classes that is one sigmoid unit, and W has one row.

    `fit` minimises the mean cross-entropy + `l1` Σ|w| + `l2` Σw² / 2. The biases are not penalised.
    """

    def __init__(self, features: int, classes: int = 2, l1: float = 0.0, l2: float = 0.0) -> None:
        super().__init__(features, classes)
        if not (0 <= l1 < math.inf and 0 <= l2 < math.inf):
            raise ValueError(f"the penalties must be numbers from 0 up, and they are l1={l1} and l2={l2}")
        self.l1, self.l2 = l1, l2
        self.weight = nn.Parameter(zeros(self.units, features))
        self.bias = nn.Parameter(zeros(self.units))

    def forward(self, x: Any) -> Tensor:
        """Logits, as (rows, classes)."""
        return class_scores(linear(self._rows(x), self.weight, self.bias))

    def probabilities(self, x: Any) -> Tensor:
        with no_grad():
            return self(x).softmax(1)

    def penalty(self) -> Tensor:
        return self.l1 * self.weight.abs().sum() + self.l2 / 2 * self.weight.square().sum()

    def fit(self, x: Any, y: Any, tolerance: float = 1e-4, max_steps: int = 10_000) -> Self:
        """Descend from zero until no slope exceeds `tolerance`. The loss is convex, so that is the minimum.

        The solvers see centred features of like size, where they need far fewer steps and `tolerance` does not depend
        on the user's units. The penalties stay those of the weights in the user's units.
        """
        require_count("max_steps", max_steps, 1)
        x, y = self._examples(x, y)
        with native_code(), enable_grad():
            centre = x.mean(0)
            spread = ((x - centre).square().mean(0) + 4 * self.l2).sqrt()  # 4: a sigmoid's slope is at most 1/4
            scale = where(spread > 1e-6 * centre.abs(), 1 / spread, 0)  # a constant feature is left out
            inputs = pad((x - centre) * scale, (0, 1), value=1.0)  # the bias is the weight of an input that is always 1
            l1, l2 = pad(self.l1 * scale, (0, 1)), pad(self.l2 * scale.square(), (0, 1))
            start = zeros(self.units, self.features + 1)
            flush()  # so that the solver's first step is the same tape as the others
            if self.l1 or len(x) * start.numel() < _LONG_STEP:
                weight, slope = _proximal_descent(start, (inputs, y, l2), l1, tolerance, max_steps)
            else:
                weight, slope = _quasi_newton(start, (inputs, y, l2), tolerance, max_steps)
        if slope > tolerance:
            warnings.warn(
                f"LogisticRegression stopped at a slope of {slope:.2g}, above the tolerance of {tolerance}; "
                "raise max_steps, the tolerance or l2", RuntimeWarning, stacklevel=2,
            )  # fmt: skip
        with no_grad():
            self.weight.copy_(weight[:, :-1] * scale)
            self.bias.copy_(weight[:, -1] - self.weight @ centre)
        return self


@operation
def _smooth_loss(weight: Tensor, inputs: Tensor, y: Tensor, l2: Tensor) -> Tensor:
    """All but the L1 penalty. It is summed in float64, since a line search compares losses that barely differ."""
    logits = linear(inputs, weight)
    if len(weight) == 1:
        losses = binary_cross_entropy_with_logits(logits[:, 0], y.float(), reduction="none")
    else:
        losses = cross_entropy(logits, y, reduction="none")
    return losses.double().mean() + (l2 * weight.square()).double().sum() / 2


def _quasi_newton(start: Tensor, problem: tuple[Tensor, ...], tolerance: float, max_steps: int) -> tuple[Tensor, float]:
    """The minimum of the smooth loss by L-BFGS, and the largest slope that is left there."""
    weight = nn.Parameter(start)
    optimizer = optim.LBFGS(
        [weight], max_iter=max_steps, tolerance_grad=tolerance, tolerance_change=1e-14, history_size=10,
        line_search_fn="strong_wolfe",
    )  # fmt: skip

    def evaluate() -> Tensor:
        optimizer.zero_grad()
        value = _smooth_loss(weight, *problem)
        value.backward()
        return value.detach()

    optimizer.step(evaluate)
    evaluate()
    flush()
    return weight.detach(), float(weight.grad.abs().max())


class _Descent(NamedTuple):
    weight: Tensor  # (units, features + 1)
    ahead: Tensor  # (units, features + 1): where the momentum leads, and the next gradient is taken
    before: Tensor  # (units, features + 1): where the last one was taken
    gradient: Tensor  # (units, features + 1): that gradient
    rate: Tensor  # ()
    run: Tensor  # (): steps since the momentum was last dropped
    slope: Tensor  # (): the largest at the last step


def _proximal_descent(
    start: Tensor, problem: tuple[Tensor, ...], l1: Tensor, tolerance: float, max_steps: int
) -> tuple[Tensor, float]:
    """The minimum of the smooth loss + Σ l1 |w|, and the largest slope that is left there."""
    first_rate, never_run = ones(()) / start.shape[1], -ones(())
    state = _Descent(start, start, start, start, first_rate, never_run, slope=ones(()))
    flush()
    for done in range(0, max_steps, _STEPS_IN_A_CALL):
        state = _Descent(*_proximal_steps(*problem, l1, *state, count=min(_STEPS_IN_A_CALL, max_steps - done)))
        if float(state.slope) <= tolerance:
            break
    return state.weight, float(state.slope)


@operation
def _proximal_steps(inputs: Tensor, y: Tensor, l2: Tensor, l1: Tensor, *fields: Tensor, count: int) -> _Descent:
    """A gradient step on the smooth loss, and then each weight shrinks towards zero, where it stops.

    That is why L1 gives exact zeros. The momentum is FISTA's (Beck and Teboulle, 2009), dropped whenever it leads
    uphill, and the rate follows the curvature that the last step met.
    """

    def step(state: _Descent, _: None) -> tuple[_Descent, None]:
        gradient = grad(_smooth_loss)(state.ahead, inputs, y, l2)
        change = (gradient - state.gradient).norm()
        safe = where(change > 0, (state.ahead - state.before).norm() / change, state.rate)
        rate = where(state.run < 0, state.rate, (1.2 * state.rate).minimum(0.8 * safe))
        moved = state.ahead - rate * gradient
        weight = moved.sign() * (moved.abs() - rate * l1).relu()
        slope = (state.ahead - weight) / rate
        run = where((slope * (weight - state.weight)).sum() > 0, 0, state.run + 1)
        ahead = weight + run / (run + 3) * (weight - state.weight)
        return _Descent(weight, ahead, state.ahead, gradient, rate, run, slope.abs().max()), None

    return scan(step, _Descent(*fields), None, length=count)[0]
