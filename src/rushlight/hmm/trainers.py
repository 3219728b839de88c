"""Three ways to raise the likelihood. Each turns the same gradient into new values, for several starts at once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..autograd import grad
from ..tensors import Tensor, cat, enable_grad, where
from ..tensors.operation import operation
from .emissions import Emissions, Values
from .inference import forward, require_possible
from .lanes import Lanes

TABLES = ("initial", "transition", "emission")  # the values whose rows are probabilities
# Training never takes a probability below this unless it was 0, so that what the data did not show stays possible.
FLOOR = 1e-100


class Expectation(NamedTuple):
    log_likelihood: Tensor  # (models,)
    counts: Values  # how often each entry of each table is expected to have been used
    posteriors: Tensor  # (steps, lanes, models, states)


def log_terms(values: Values, emissions: Emissions, lanes: Lanes, evidence: Tensor | None = None) -> Tensor:
    """Each observation's part of the log-likelihood, as (steps, lanes, models)."""
    evidence = emissions.evidence(values, lanes.observations) if evidence is None else evidence
    masks = lanes.starts, lanes.ends, lanes.used
    return forward(values["initial"], values["transition"], evidence, *masks, in_logs=emissions.in_logs)


@enable_grad()
def expect(values: Values, emissions: Emissions, lanes: Lanes) -> Expectation:
    """The E step, by backpropagation. A part of the result that the caller lets go of is never computed."""
    tables = {name: values[name].detach().requires_grad_() for name in TABLES if name in values}
    evidence = emissions.evidence(values | tables, lanes.observations).requires_grad_()
    total = log_terms(tables, emissions, lanes, evidence).sum((0, 1))
    by_evidence, *by_tables = grad(total.sum(), [evidence, *tables.values()])
    counts = {name: values[name] * gradient for name, gradient in zip(tables, by_tables)}
    posteriors = by_evidence if emissions.in_logs else by_evidence * evidence.detach()
    return Expectation(total.detach(), counts, posteriors)


def _row_sums(table: Tensor) -> Tensor:
    return table.sum(-1, keepdim=True)


@operation
def _shares(counts: Tensor, unvisited: Tensor) -> Tensor:
    visits = _row_sums(counts)
    return where(visits > 0, counts / visits, unvisited)


@operation
def _floored(new: Tensor, old: Tensor) -> Tensor:
    return where(old > 0, new.clamp(min=FLOOR), 0)


class Trainer:
    """Holds the state of one run. A subclass gives `improve`."""

    def __init__(self, emissions: Emissions, lanes: Lanes) -> None:
        self.emissions, self.lanes = emissions, lanes
        self.history: dict[str, list[Tensor]] = {"log_likelihood": []}  # each figure is (models,)

    def improve(self, values: Values, expected: Expectation) -> Values:
        raise NotImplementedError

    def has_settled(self, tolerance: float) -> bool:
        totals = self.history["log_likelihood"]
        return len(totals) > 1 and bool(np.all(abs(totals[-1].numpy() - totals[-2].numpy()) < tolerance))

    def log_likelihoods(self, values: Values) -> Tensor:
        values = {name: value / _row_sums(value) if name in TABLES else value for name, value in values.items()}
        return log_terms(values, self.emissions, self.lanes).sum((0, 1))

    def run(self, values: Values, iterations: int, tolerance: float | None) -> Values:
        for _ in range(iterations):
            expected = expect(values, self.emissions, self.lanes)
            total, improved = expected.log_likelihood, self.improve(values, expected)
            del expected  # so that the posteriors are not stored
            self.history["log_likelihood"].append(total)
            if not np.isfinite(total.numpy()).all():
                require_possible(log_terms(values, self.emissions, self.lanes).amin(-1), self.lanes)
            values = improved
            if tolerance is not None and self.has_settled(tolerance):
                break
        return values


class BaumWelch(Trainer):
    """Each row becomes its expected counts, normalised. The row of a state that is never visited stays as it is."""

    def improve(self, values: Values, expected: Expectation) -> Values:
        new = self.emissions.reestimate(values, self.lanes, expected.posteriors)
        for name, counts in expected.counts.items():
            new[name] = _floored(_shares(counts, values[name]), values[name])
        return new


class GradientAscent(Trainer):
    """Stamp's rule: with A = softmax(tau W), w_ij += (rho / C) (E_ij - a_ij sum_k E_ik), where C = -log P.

    The logits tau W therefore step by `rate` / C, where `rate` is tau rho. Without a `rate` they step by 3 / N, for the
    most visits N to a state: the expected log-likelihood curves by at most N / 2, so any step below 4 / N is uphill.
    `share` is the part of all the data so far that these sequences make up, and scales the step.
    """

    def __init__(self, emissions: Emissions, lanes: Lanes, rate: float | None, share: float = 1.0) -> None:
        super().__init__(emissions, lanes)
        self.rate, self.share = rate, share

    def improve(self, values: Values, expected: Expectation) -> Values:
        if self.rate is None:
            rate = 3 / _row_sums(expected.counts["emission"]).amax((1, 2))
        else:
            rate = self.rate / (-expected.log_likelihood).clamp(min=1e-6)
        new = {}
        for name, counts in expected.counts.items():
            table, step = values[name], self.share * rate.reshape(-1, *[1] * (counts.ndim - 1))
            new[name] = _floored((table.log() + step * (counts - table * _row_sums(counts))).softmax(-1), table)
        return new


class Lagrangian(Trainer):
    """Seeks the saddle point of L = log P - sum over rows of N λ (the row's sum - 1).

    The entries are free: they ascend and are projected onto the positive numbers, while the multipliers λ descend
    from 0. A row's constraint is weighted by its expected count N, and an entry x steps by x / N times ∂L/∂x, so that
    one rate suits rare and common events. That also damps the circling for which L would otherwise be augmented.
    """

    ASCENT, DESCENT, FEASIBLE = 0.5, 0.25, 1e-7

    def __init__(self, emissions: Emissions, lanes: Lanes) -> None:
        super().__init__(emissions, lanes)
        self.multipliers: dict[str, Tensor | float] = dict.fromkeys(TABLES, 0.0)
        self.history["row_error"] = []

    def improve(self, values: Values, expected: Expectation) -> Values:
        new, errors = {}, []
        for name, counts in expected.counts.items():
            table = values[name]
            step = _shares(counts, table / _row_sums(table)) - self.multipliers[name] * table  # x / N ∂L/∂x
            new[name] = _floored(table + self.ASCENT * step, table)
            excess = _row_sums(new[name]) - 1  # -∂L/∂λ / N
            self.multipliers[name] += self.DESCENT * excess
            errors.append(excess.flatten(1))
        self.history["row_error"].append(cat(errors, 1).abs().amax(1))
        return new

    def has_settled(self, tolerance: float) -> bool:
        return super().has_settled(tolerance) and bool(self.history["row_error"][-1].max() < self.FEASIBLE)
