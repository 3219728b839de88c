"""The search for the m-of-n split that tells most about the model's answers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..tensors import tensor
from .tree import Attribute, Literal, Split

THRESHOLDS = 24  # tried for each number
MOST_LITERALS = 256  # the best alone, which alone may be combined
BEAM = 2
SIGNIFICANT = 10.8  # the G statistic, which is twice the gain, that chance exceeds once in a thousand times


def gains(passing: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The information gain times the rows, for splits that (..., classes) rows of the `totals` pass."""

    def entropy(counts: np.ndarray) -> np.ndarray:
        shares = counts / np.maximum(counts.sum(-1, keepdims=True), 1)
        return -(counts * np.log(np.maximum(shares, 1e-300))).sum(-1)

    return entropy(totals) - entropy(passing) - entropy(totals - passing)


def best_split(
    x: np.ndarray, answers: np.ndarray, attributes: Sequence[Attribute | None], most_conditions: int, price: float
) -> Split | None:
    """A beam search from the best single condition, in which m of n becomes m or m + 1 of n + 1.

    Each further condition must add `price` to the gain.
    """
    answers = np.unique(answers, return_inverse=True)[1]
    totals, x = np.bincount(answers), np.asfortranarray(x)
    ranked = sorted(_literals(x, answers, totals, attributes), key=lambda pair: -pair[0])[:MOST_LITERALS]
    if not ranked or 2 * ranked[0][0] < SIGNIFICANT:
        return None
    literals = [literal for _, literal in ranked]
    truth = tensor(np.array([literal.holds(x) for literal in literals])).float()  # (literals, rows)
    classes = np.eye(len(totals), dtype=np.float32)[answers]

    def extensions(gain: float, split: Split) -> Iterator[tuple[float, Split]]:
        tally = split.tally(x)
        for m in (split.m, split.m + 1):
            # Rows one short of m pass if the new condition holds, so one product counts them for every condition.
            undecided = tensor(classes * (tally == m - 1)[:, None])
            passing = (truth @ undecided).numpy() + np.bincount(answers[tally >= m], minlength=len(totals))
            scores = gains(passing, totals)
            order = (i for i in np.argsort(-scores, kind="stable") if literals[i] not in split.literals)
            for i, _ in zip(order, range(BEAM)):
                if scores[i] - gain > max(SIGNIFICANT / 2, price):
                    yield float(scores[i]), Split(m, tuple(sorted([*split.literals, literals[i]])))

    # A condition and its opposite gain the same, and grow into different splits.
    beam = [(gain, Split(1, (literal,))) for gain, literal in ranked[:BEAM]]
    best = beam[0]
    for _ in range(most_conditions - 1):
        grown = {pair for gain, split in beam for pair in extensions(gain, split)}
        beam = sorted(grown, reverse=True)[:BEAM]
        best = max([best, *beam], key=lambda pair: pair[0])
    return _without_idle_conditions(best[1], x, answers, totals, price)


def _without_idle_conditions(
    split: Split, x: np.ndarray, answers: np.ndarray, totals: np.ndarray, price: float
) -> Split:
    """Later conditions can leave an earlier one not worth its price."""

    def worth(split: Split) -> float:
        passing = np.bincount(answers[split.holds(x)], minlength=len(totals))
        return float(gains(passing, totals)) - price * len(split.literals)

    for literal in split.literals:
        rest = tuple(other for other in split.literals if other != literal)
        split = max([*(Split(m, rest) for m in (split.m - 1, split.m) if 1 <= m <= len(rest)), split], key=worth)
    return split


def _literals(
    x: np.ndarray, answers: np.ndarray, totals: np.ndarray, attributes: Sequence[Attribute | None]
) -> Iterator[tuple[float, Literal]]:
    """Each condition on one column that divides these rows, with its gain."""

    def counts(bins: np.ndarray, size: int) -> np.ndarray:
        return np.bincount(bins * len(totals) + answers, minlength=size * len(totals)).reshape(size, -1)

    for column, (attribute, cells) in enumerate(zip(attributes, x.T)):
        if attribute is None:
            continue
        if attribute.values is not None:
            equal = counts(cells.astype(np.int64), len(attribute.values))
            seen = np.flatnonzero(equal.any(1))
            tests = [("=", seen, equal[seen])] + [("!=", seen, totals - equal[seen])] * (len(seen) > 2)
        else:
            cuts = _thresholds(cells[~np.isnan(cells)], attribute.is_date)
            table = counts(np.where(np.isnan(cells), len(cuts) + 1, np.searchsorted(cuts, cells)), len(cuts) + 2)
            below, missing = table[:-2].cumsum(0), table[-1:]
            tests = [("<=", cuts, below), (">", cuts, totals - missing - below), ("is missing", np.zeros(1), missing)]
        for operator, values, passing in tests:
            for value, gain in zip(values.tolist(), gains(passing, totals).tolist()):
                if gain > 1e-9:
                    yield gain, Literal(column, operator, value)


def _thresholds(cells: np.ndarray, is_date: bool) -> np.ndarray:
    """Values that occur, or quantiles with no more digits than a reader needs. What is printed is what is tested."""
    ordered = np.sort(cells)
    distinct = ordered[np.diff(ordered, append=np.inf) > 0]
    if len(distinct) <= THRESHOLDS:
        return np.unique(np.floor(distinct[:-1])) if is_date else distinct[:-1]
    cuts = np.unique(ordered[np.arange(1, THRESHOLDS + 1) * len(ordered) // (THRESHOLDS + 1)])
    cuts = cuts if len(cuts) > 2 else distinct[:: len(distinct) // THRESHOLDS]  # nearly all cells have one value
    digits = 0 if is_date else -math.floor(math.log10(np.diff(cuts).min()))
    return np.unique(np.round(cuts, digits))
