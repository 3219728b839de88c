"""Sliding windows, which turn a sequence of any length into examples of one size."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np


def sliding_windows(sequences: Iterable[Any], width: int, padding: Any = None, before: int | None = None) -> np.ndarray:
    """The windows of each sequence in turn, as (windows, width, ...). No window spans two sequences.

    With `padding`, which fills the places beyond either end, each element has a window. The element is in its middle,
    or has `before` others before it: `width - 1` gives only the past. Without, there are only the windows that fit.

    >>> sliding_windows([[1, 2, 3], [4]], 3, padding=0).tolist()
    [[0, 1, 2], [1, 2, 3], [2, 3, 0], [0, 4, 0]]
    """
    if width < 1:
        raise ValueError(f"a window is at least 1 wide, not {width}")
    if before is not None and (padding is None or not 0 <= before < width):
        raise ValueError(f"before={before} needs padding, and must be from 0 to {width - 1}")
    before = width // 2 if before is None else before
    windows = []
    for sequence in sequences:
        elements = np.asarray(list(sequence) if isinstance(sequence, str) else sequence)
        if padding is not None and len(elements):
            kind = np.result_type(elements, padding) if isinstance(padding, int | float) else None  # float32 stays so
            border = np.full((width - 1, *elements.shape[1:]), padding, kind)
            elements = np.concatenate([border[:before], elements, border[before:]])
        if len(elements) >= width:
            windows.append(elements[np.arange(len(elements) - width + 1)[:, None] + np.arange(width)])
    if not windows:
        raise ValueError(f"no sequence is long enough for a window of {width}")
    return np.concatenate(windows)
