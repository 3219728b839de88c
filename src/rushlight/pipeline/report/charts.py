"""Charts as inline SVG, since importing a plotting library takes longer than a small job's training.

A chart holds numbers and our own words only; users' text goes in the page around it. page.css gives the colours.
"""

from __future__ import annotations

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from .numbers import round_ticks, tick_labels

WIDTH, HEIGHT = 440, 270
TOP, RIGHT, BOTTOM = 10, 18, 42  # margins; the left one fits the labels


class Axis:
    def __init__(self, title: str, values: ArrayLike, whole: bool = False) -> None:
        """An axis with round ends, on which all of `values` fit."""
        finite = np.extract(np.isfinite(values), values)
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 1)
        self.title, self.ticks = title, round_ticks(low, high, whole)
        self.labels = tick_labels(self.ticks)

    @classmethod
    def of_shares(cls, title: str) -> Axis:
        axis = cls(title, [0, 1])
        axis.labels = [f"{tick:.0%}" for tick in axis.ticks]
        return axis

    @property
    def ends(self) -> list[float]:
        return [self.ticks[0], self.ticks[-1]]


class Chart:
    """Each method draws and returns the chart. A `style` is a list of CSS classes."""

    def __init__(self, x: Axis, y: Axis) -> None:
        self.x, self.y = x, y
        self.left = 28 + 7 * max(map(len, y.labels))
        self.parts: list[str] = []
        for tick, label in zip(y.ticks, y.labels):
            self.line(x.ends, [tick, tick], "grid")
            self._text(label, self.left - 7, float(self._down(tick)) + 4, "end")
        every = 1 + 7 * sum(map(len, x.labels)) // (WIDTH - 150)
        for tick, label in list(zip(x.ticks, x.labels))[::every]:
            self._text(label, float(self._across(tick)), HEIGHT - BOTTOM + 17, "middle")
        self._text(x.title, (self.left + WIDTH - RIGHT) / 2, HEIGHT - 5, "middle")
        self._text(y.title, -(TOP + HEIGHT - BOTTOM) / 2, 12, "middle upright")

    def line(self, x: ArrayLike, y: ArrayLike, style: str) -> Chart:
        points = " ".join(f"{a:.1f},{b:.1f}" for a, b in self._points(x, y))
        self.parts.append(f'<polyline class="{style}" points="{points}"/>')
        return self

    def dots(self, x: ArrayLike, y: ArrayLike, style: str, radius: ArrayLike = 3) -> Chart:
        points = self._points(x, y)
        radii = np.broadcast_to(radius, len(points)).tolist()
        circles = (f'<circle cx="{a:.1f}" cy="{b:.1f}" r="{r:.2g}"/>' for (a, b), r in zip(points, radii))
        self.parts.append(f'<g class="{style}">{"".join(circles)}</g>')
        return self

    def bars(self, edges: np.ndarray, heights: np.ndarray, style: str) -> Chart:
        across, floor = self._across(edges), self._down(0)
        for left, right, top in zip(across, across[1:], self._down(heights)):
            size = f'width="{0.9 * (right - left):.1f}" height="{floor - top:.1f}"'
            self.parts.append(f'<rect class="{style}" x="{left:.1f}" y="{top:.1f}" {size}/>')
        return self

    def __html__(self) -> Markup:
        frame = Markup('<svg viewBox="0 0 {} {}" role="img" aria-label="{} against {}">{}</svg>')
        return frame.format(WIDTH, HEIGHT, self.y.title, self.x.title, Markup("".join(self.parts)))

    def _text(self, text: str, x: float, y: float, style: str) -> None:
        self.parts.append(Markup('<text class="{}" x="{:.1f}" y="{:.1f}">{}</text>').format(style, x, y, text))

    def _across(self, x: ArrayLike) -> np.ndarray:
        return np.interp(np.asarray(x, float), self.x.ends, [self.left, WIDTH - RIGHT])

    def _down(self, y: ArrayLike) -> np.ndarray:
        return np.interp(np.asarray(y, float), self.y.ends, [HEIGHT - BOTTOM, TOP])

    def _points(self, x: ArrayLike, y: ArrayLike) -> list[list[float]]:
        points = np.stack([self._across(x), self._down(y)], 1)
        return points[np.isfinite(points).all(1)].tolist()
