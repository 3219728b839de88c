"""The parts of the report that only a regression has."""

from __future__ import annotations

import numpy as np

from ..findings import Findings
from .charts import Axis, Chart
from .numbers import quantity

MOST_DOTS = 1200


class Regression:
    def __init__(self, findings: Findings) -> None:
        self.truth, self.predicted = findings.truth.astype(float), findings.predicted.astype(float)
        self.residuals = self.truth - self.predicted
        self.unit = float(np.sqrt(np.mean(self.residuals**2)))  # which decides how many decimals are shown
        # A random sample, since every nth row could be in step with the file's order.
        self.drawn = np.random.default_rng(0).permutation(len(self.truth))[:MOST_DOTS]

    @property
    def figures(self) -> dict[str, str]:
        sizes, variance = abs(self.residuals), float(self.truth.var())
        errors = {
            "Root mean square error": self.unit,
            "Mean absolute error": sizes.mean(),
            "Half of the errors are within": np.median(sizes),
            "Nine in ten are within": np.quantile(sizes, 0.9),
            "The largest": sizes.max(),
            "Mean residual (bias)": self.residuals.mean(),
        }
        figures = {name: quantity(float(error), self.unit) for name, error in errors.items()}
        return figures | {"Variance explained (R²)": quantity(1 - self.unit**2 / variance if variance else None, 1)}

    def fit_chart(self) -> Chart:
        both = np.concatenate([self.truth, self.predicted])
        chart = Chart(Axis("predicted", both), Axis("true", both))
        return self._scatter(chart, self.truth).line(chart.x.ends, chart.y.ends, "guide")

    def residual_chart(self) -> Chart:
        chart = Chart(Axis("predicted", self.predicted), Axis("residual", np.append(self.residuals, 0)))
        return self._scatter(chart, self.residuals).line(chart.x.ends, [0, 0], "guide")

    def histogram(self) -> Chart:
        axis = Axis("residual", np.append(self.residuals, 0))
        bins = (len(axis.ticks) - 1) * int(np.clip(np.sqrt(len(self.residuals)) // 5, 1, 10))
        counts, edges = np.histogram(
            self.residuals.clip(*axis.ends), np.linspace(axis.ticks[0], axis.ticks[-1], bins + 1)
        )
        chart = Chart(axis, Axis("rows", [0, counts.max()], whole=True))
        return chart.bars(edges, counts, "colour0").line([0, 0], chart.y.ends, "guide")

    def _scatter(self, chart: Chart, y: np.ndarray) -> Chart:
        is_crowded = len(self.drawn) > 200
        style, radius = ("colour0 faint", 2) if is_crowded else ("colour0", 3)
        return chart.dots(self.predicted[self.drawn], y[self.drawn], style, radius)

    def worst_rows(self) -> np.ndarray:
        return np.argsort(-abs(self.residuals), kind="stable")

    def verdict(self, row: int) -> dict[str, str]:
        values = {"True": self.truth, "Predicted": self.predicted, "Residual": self.residuals}
        return {name: quantity(float(column[row]), self.unit) for name, column in values.items()}
