"""The parts of the report that only a classifier has."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..findings import Findings
from .charts import Axis, Chart
from .measures import Roc, calibration, confusion, most_mistaken
from .numbers import percent

MOST_CLASSES_SHOWN = 20
COLOURS = 10  # in page.css


class ClassRow(NamedTuple):
    label: str
    rows: int
    precision: float | None  # None where it would divide by zero
    recall: float | None
    auc: float | None
    colour: str


class Classification:
    def __init__(self, findings: Findings) -> None:
        assert findings.labels is not None
        self.labels, self.truth, self.predicted = findings.labels, findings.truth, findings.predicted
        self.probabilities = findings.probabilities
        self.shown = most_mistaken(self.truth, self.predicted, len(self.labels), MOST_CLASSES_SHOWN)
        self.counts = confusion(self.truth, self.predicted, self.shown, len(self.labels))
        self.rocs = {
            i: Roc(self.probabilities[:, i], self.truth == i)
            for i, rows in zip(self.shown.tolist(), self.counts.sum(1))
            if self.probabilities is not None and 0 < rows < len(self.truth)
        }
        self.classes = [self._class_row(place, i) for place, i in enumerate(self.shown.tolist())]
        self.confidence = None if self.probabilities is None else self.probabilities.max(1)
        is_right = self.truth == self.predicted
        self.calibration = None if self.confidence is None else calibration(self.confidence, is_right)

    def _class_row(self, place: int, i: int) -> ClassRow:
        right, rows, said = self.counts[place, place], self.counts[place].sum(), self.counts[:, place].sum()
        precision, recall = (right / total if total else None for total in (said, rows))
        auc = self.rocs[i].area if i in self.rocs else None
        return ClassRow(self.labels[i], rows, precision, recall, auc, f"colour{place % COLOURS}")

    @property
    def mean_auc(self) -> float | None:
        areas = [row.auc for row in self.classes if row.auc is not None]
        return sum(areas) / len(areas) if areas else None

    def matrix(self) -> tuple[list[str], list[tuple[str, list[tuple[int, float]]]]]:
        """The columns' names; and each row's name with its cells, which are a count and its share of the row."""
        names = [row.label for row in self.classes] + ["(others)"]
        height, width = (len(self.shown) + bool(rest.any()) for rest in (self.counts[-1], self.counts[:, -1]))
        counts = self.counts[:height, :width]
        shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
        return names[:width], [(name, list(zip(*row))) for name, *row in zip(names, counts.tolist(), shares.tolist())]

    def roc_chart(self) -> Chart:
        chart = Chart(Axis.of_shares("false alarms"), Axis.of_shares("recall")).line([0, 1], [0, 1], "guide")
        for i, row in zip(self.shown.tolist(), self.classes):
            if i in self.rocs:
                chart.line(*self.rocs[i].curve(), row.colour)
        return chart

    def calibration_chart(self) -> Chart:
        assert self.calibration is not None
        confidence, accuracy, rows = self.calibration
        chart = Chart(Axis.of_shares("confidence"), Axis.of_shares("share right")).line([0, 1], [0, 1], "guide")
        radius = 2.5 + 6.5 * np.sqrt(rows / rows.max())
        return chart.dots(confidence, accuracy, "colour0", radius)

    def worst_rows(self) -> np.ndarray:
        """The wrong answers, the most confident first."""
        wrong = np.flatnonzero(self.truth != self.predicted)
        return wrong if self.confidence is None else wrong[np.argsort(-self.confidence[wrong], kind="stable")]

    def verdict(self, row: int) -> dict[str, str]:
        truth = self.labels[self.truth[row]] if self.truth[row] >= 0 else "(not in training)"
        sureness = {} if self.confidence is None else {"Confidence": percent(float(self.confidence[row]), 0)}
        return {"True": truth, "Predicted": self.labels[self.predicted[row]], **sureness}
