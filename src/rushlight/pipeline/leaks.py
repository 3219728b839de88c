"""Finding a column that gives the target away, as one that was filled in after the outcome would."""

from __future__ import annotations

import numpy as np

from ..data.encoding import Encoder
from ..data.table import Table
from .examples import Examples

MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 4000, 400_000, 30
# The share of a blind guess's error that a column may leave. For a quantity, errors are squared differences of rank.
CLASS_ERROR, RANK_ERROR = 0.04, 0.005


def giveaways(examples: Examples, encoder: Encoder) -> list[str]:
    """The columns that alone predict the target almost perfectly: sorted by one, neighbouring rows agree on it."""
    if len(examples) < FEWEST_ROWS:
        return []
    size = min(MOST_ROWS, max(200, MOST_CELLS // len(encoder.inputs)))
    sample = examples.take(np.random.default_rng(0).permutation(len(examples))[:size])  # ties stay in random order
    table = sample.source
    names = [name for name in encoder.inputs if name in encoder.numbers or name in encoder.categories]
    assert isinstance(table, Table)
    is_quantity = examples.target.labels is None
    y = np.sort(sample.y).searchsorted(sample.y) if is_quantity else sample.y

    def error(first: np.ndarray, second: np.ndarray) -> float:
        return float(np.square(y[first] - y[second]).mean() if is_quantity else (y[first] != y[second]).mean())

    rows = np.arange(len(sample))
    blind, found = error(rows[:-1], rows[1:]), []
    for name in names:
        values = _values(table, name, encoder.choices[name].kind)
        order = values.argsort(kind="stable")
        first, second = order[:-1], order[1:]
        tied = values[first] == values[second]
        if 2 * tied.sum() > len(tied):  # the next value of a category says nothing of this one
            first, second = first[tied], second[tied]
        elif name in encoder.categories:
            continue
        if error(first, second) < blind * (RANK_ERROR if is_quantity else CLASS_ERROR):
            found.append(name)
    return found


def _values(table: Table, name: str, kind: str) -> np.ndarray:
    """Something to sort by, in which missing is a value too."""
    if kind == "category":
        return np.unique(table.text(name), return_inverse=True)[1]
    return np.nan_to_num(table.dates(name) if kind == "date" else table.numbers(name), nan=np.inf, posinf=np.inf)
