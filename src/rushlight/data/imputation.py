"""Filling in missing values by expectation-maximisation with naive Bayes (Ghahramani and Jordan, 1994)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

_MOST_CELLS = 1 << 21  # of the one-hot rows that the model is fitted to, or that are filled in at a time
_MOST_CLASSES, _MOST_RUNS, _MOST_ITERATIONS, _TOLERANCE = 32, 10, 40, 1e-3
_PRIOR_ROWS = 1.0  # each class is drawn towards the whole data as if by this many rows
_LEAST_VARIANCE = 0.05  # or a class would collapse onto a value that many rows share


@dataclass
class NaiveBayesMixture:
    """Each row belongs to a hidden class, given which its columns are independent.

    The class is hidden rather than the target, so the target cannot leak into the inputs, and new rows can be filled
    in too. One run of EM ends at a local optimum and is too sure of it, so several run side by side, and their
    guesses are averaged. Numbers are standardised, with NaN for missing; categories are codes, with -1 for missing.
    """

    priors: np.ndarray  # (runs, classes of a run); below, the classes of all runs are in one axis
    means: np.ndarray  # (classes, numbers)
    variances: np.ndarray  # (classes, numbers)
    chances: np.ndarray  # (classes, values of all the categories, one category after another)
    sizes: np.ndarray  # (categories,) how many values each has

    @classmethod
    def fit(cls, numbers: np.ndarray, codes: np.ndarray, sizes: list[int], seed: int = 0) -> NaiveBayesMixture:
        random = np.random.default_rng(seed)
        rows = random.permutation(len(numbers))[
            : max(_MOST_CELLS // (3 * numbers.shape[1] + sum(sizes) + _MOST_CLASSES), 500)
        ]
        widths = np.array(sizes, np.int64)
        statistics = _statistics(numbers[rows], codes[rows], widths)
        classes = int(np.clip(np.sqrt(len(rows)) / 2, 2, _MOST_CLASSES))
        runs = int(np.clip(_MOST_CELLS // max(statistics.size, 1), 2, _MOST_RUNS))
        beliefs, best = random.dirichlet(np.full(classes, 0.1), (len(rows), runs)), -np.inf
        for iteration in range(_MOST_ITERATIONS):
            model = cls._maximise(statistics, beliefs, widths)
            beliefs, likelihood = model._expect(statistics)
            if abs(likelihood - best) < _TOLERANCE and iteration > 10:  # at first the classes are all alike
                break
            best = likelihood
        return model

    def fill(self, numbers: np.ndarray, codes: np.ndarray) -> None:
        """In place: each missing number becomes its expected value, and each missing category its likeliest."""
        incomplete = np.flatnonzero(np.isnan(numbers).any(1) | (codes < 0).any(1))
        step = max(_MOST_CELLS // (3 * numbers.shape[1] + sum(self.chances.shape)), 1)
        for rows in np.split(incomplete, range(step, len(incomplete), step)) if len(incomplete) else ():
            beliefs, _ = self._expect(_statistics(numbers[rows], codes[rows], self.sizes))
            beliefs = beliefs.reshape(len(rows), -1) / len(self.priors)
            numbers[rows] = np.where(np.isnan(numbers[rows]), beliefs @ self.means, numbers[rows])
            for j, chances in enumerate(np.split(self.chances, np.cumsum(self.sizes), axis=1)[:-1]):
                gaps = codes[rows, j] < 0
                codes[rows[gaps], j] = (beliefs[gaps] @ chances).argmax(1)

    def _expect(self, statistics: np.ndarray) -> tuple[np.ndarray, float]:
        """P(class | the row's known cells), and the mean log-likelihood. Both are linear in the statistics."""
        constants = -0.5 * (np.log(2 * np.pi * self.variances) + self.means**2 / self.variances)
        weights = np.hstack([constants, self.means / self.variances, -0.5 / self.variances, np.log(self.chances)])
        joint = (statistics @ weights.T).reshape(-1, *self.priors.shape) + np.log(self.priors)
        top = joint.max(2, keepdims=True)
        beliefs = np.exp(joint - top)
        total = beliefs.sum(2, keepdims=True)
        return beliefs / total, float(np.mean(top + np.log(total)))

    @classmethod
    def _maximise(cls, statistics: np.ndarray, beliefs: np.ndarray, sizes: np.ndarray) -> NaiveBayesMixture:
        """Each row counts towards each class by its belief."""
        totals = beliefs.reshape(len(beliefs), -1).T @ statistics + _PRIOR_ROWS * statistics.mean(0) + 1e-9
        count = (statistics.shape[1] - sizes.sum()) // 3
        known, sums, squares, tallies = np.split(totals, [count, 2 * count, 3 * count], axis=1)
        means = sums / known
        variances = np.maximum(squares / known - means**2, _LEAST_VARIANCE)
        if len(sizes):
            tallies = tallies / np.repeat(np.add.reduceat(tallies, np.cumsum(sizes) - sizes, axis=1), sizes, axis=1)
        priors = beliefs.sum(0) + _PRIOR_ROWS
        return cls(priors / priors.sum(1, keepdims=True), means, variances, tallies, sizes)


def _statistics(numbers: np.ndarray, codes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each row: which numbers are known, their values, their squares, and the categories one-hot."""
    values = np.nan_to_num(numbers.astype(np.float64))
    one_hot = np.zeros((len(codes), sizes.sum()))
    rows, columns = np.nonzero(codes >= 0)
    one_hot[rows, (np.cumsum(sizes) - sizes)[columns] + codes[rows, columns]] = 1
    return np.hstack([~np.isnan(numbers), values, values**2, one_hot])
