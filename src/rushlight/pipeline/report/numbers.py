"""Numbers as a reader wants to see them."""

from __future__ import annotations

import math

ABSENT = "\N{EN DASH}"
_PREFIXES = (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")


def percent(share: float | None, decimals: int = 1) -> str:
    """Only all is 100%."""
    if share is None:
        return ABSENT
    return f"{min(share, 1 - 0.01 / 10**decimals) if share < 1 else share:.{decimals}%}"


def quantity(value: float | None, unit: float | None = None) -> str:
    """With the decimals that four digits of `unit` need, or else four of its own."""
    if value is None or not math.isfinite(value):
        return ABSENT
    size = abs(unit or value)
    if size and not (size >= 1e-5 and abs(value) < 1e15):
        return f"{value:.4g}"
    return f"{value:z,.{max(0, 3 - math.floor(math.log10(size))) if size else 0}f}"


def round_ticks(low: float, high: float, whole: bool = False) -> list[float]:
    """About five multiples of 1, 2 or 5 times a power of ten, which reach from `low` to `high` or beyond."""
    if high - low <= 1e-9 * max(abs(low), abs(high)):
        margin = 1.0 if whole else abs(low) / 10 or 1.0
        low, high = low - margin, high + margin
    least = max((high - low) / 6, whole)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    return [i * step for i in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]


def tick_labels(ticks: list[float]) -> list[str]:
    """As short as they can be while they differ."""
    largest, step = max(map(abs, ticks)), ticks[1] - ticks[0]
    scale, prefix = next(((s, p) for s, p in _PREFIXES if largest >= 1e4 and largest >= s and step >= s / 100), (1, ""))
    return [f"{tick / scale:z,.10g}{prefix if tick else ''}" for tick in ticks]
