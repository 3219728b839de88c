"""What the report works out from a classifier's answers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

CALIBRATION_BINS = 10
ROC_POINTS = 120


class Calibration(NamedTuple):
    """Rows grouped by the confidence of their answer. Empty groups are left out."""

    confidence: np.ndarray  # (groups,), the mean
    accuracy: np.ndarray  # (groups,)
    rows: np.ndarray  # (groups,)

    @property
    def error(self) -> float:
        """The expected calibration error (Naeini, Cooper and Hauskrecht, 2015)."""
        return float(np.average(abs(self.confidence - self.accuracy), weights=self.rows))


class Roc:
    """How well scores set the rows of one class apart from the rest. Both kinds of row must be there."""

    def __init__(self, scores: np.ndarray, is_member: np.ndarray) -> None:
        self.members, self.others = np.sort(scores[is_member]), np.sort(scores[~is_member])

    @property
    def area(self) -> float:
        """The chance that a member scores above another row; a tie counts half."""
        below, not_above = (
            np.searchsorted(self.others, self.members),
            np.searchsorted(self.others, self.members, "right"),
        )
        return float((below + not_above).mean() / (2 * len(self.others)))

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """The false and the true positive rate, from (0, 0) to (1, 1)."""
        groups = self.others, self.members
        picks = [scores[:: len(scores) // (ROC_POINTS // 2) + 1] for scores in groups]
        thresholds = np.sort(np.concatenate([*picks, [np.inf]]))[::-1]
        false, true = (1 - np.searchsorted(scores, thresholds) / len(scores) for scores in groups)
        return false, true


def confusion(truth: np.ndarray, predicted: np.ndarray, shown: np.ndarray, classes: int) -> np.ndarray:
    """counts[true, predicted] of the `shown` classes. The last row and column gather all others, and a truth of -1."""
    size = len(shown) + 1
    place = np.full(classes + 1, len(shown))
    place[shown] = np.arange(len(shown))
    return np.bincount(place[truth] * size + place[predicted], minlength=size * size).reshape(size, size)


def most_mistaken(truth: np.ndarray, predicted: np.ndarray, classes: int, most: int) -> np.ndarray:
    """The `most` classes whose rows were most often wrong, in their own order."""
    mistakes = np.bincount(truth[(truth != predicted) & (truth >= 0)], minlength=classes)
    return np.sort(np.argsort(-mistakes, kind="stable")[:most])


def calibration(confidence: np.ndarray, is_right: np.ndarray) -> Calibration:
    groups = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    rows, confident, right = (np.bincount(groups, weights) for weights in (None, confidence, is_right))
    used = rows > 0
    return Calibration(confident[used] / rows[used], right[used] / rows[used], rows[used])
