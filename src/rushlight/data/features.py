"""What is learnt about one column of each kind, and the values that it then gives for any table."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .errors import counted, quoted
from .ngrams import NGrams
from .table import Table
from .vocabulary import MISSING, UNSEEN, Vocabulary

MOST_VALUES = 1000  # of one category; rarer ones share a code
_ALL_KEPT = 20  # with more values than this, one that occurs once is not worth a code of its own
_MOST_TEXTS = 50_000  # from which the n-grams are chosen
_DATE_PARTS = ("day number", "month", "day of month", "weekday", "hour")


def _report_strays(table: Table, name: str, values: np.ndarray, what: str, is_training: bool) -> None:
    """A few cells of another kind count as missing. In a new file, many mean that the column is the wrong one."""
    strays = table.strays(name, values)
    if not len(strays):
        return
    if len(strays) > np.isfinite(values).sum() and not (is_training and len(strays) < len(values)):
        raise table.bad_cell(name, strays[0], what)
    first = strays[table.lines[strays].argmin()]
    others = f" and {counted(len(strays) - 1, 'more cell')}" if len(strays) > 1 else ""
    text = f"column {name!r} has {quoted(table.cell(name, first))}{others}, read as missing for not being {what}"
    table.note(f"{table.where(first)}: {text}", f"strays {name}")


@dataclass
class NumberFeature:
    """Gives `len(parts)` columns of numbers, with NaN where the cell is missing."""

    parts: list[str]  # their names
    has_missing: bool  # in the training rows, so that it gets an indicator

    @classmethod
    def fit(cls, table: Table, name: str) -> NumberFeature:
        values = table.numbers(name)
        _report_strays(table, name, values, "a number", is_training=True)
        return cls([name] if _varies(values) else [], bool(np.isnan(values).any()))

    def read(self, table: Table, name: str, is_training: bool = False) -> np.ndarray:
        values = table.numbers(name)
        _report_strays(table, name, values, "a number", is_training)
        return values[:, None]

    def select(self, values: np.ndarray) -> np.ndarray:
        return values[:, : len(self.parts)]


@dataclass
class DateFeature(NumberFeature):
    """The date as a day number, and those of its month, day, weekday and hour that vary."""

    chosen: list[int]  # positions in _DATE_PARTS
    order: str | None  # of day and month in the training file, if it mattered

    @classmethod
    def fit(cls, table: Table, name: str) -> DateFeature:
        values = cls([], False, [], None).read(table, name, is_training=True)
        chosen = [i for i, part in enumerate(values.T) if _varies(part)]
        parts = [f"{name}: {_DATE_PARTS[i]}" for i in chosen]
        return cls(parts, bool(np.isnan(values).any()), chosen, table.conventions.orders.get(name))

    def read(self, table: Table, name: str, is_training: bool = False) -> np.ndarray:
        days = table.dates(name, self.order)
        _report_strays(table, name, days, "a date", is_training)
        days = np.round(days * 86_400) / 86_400
        whole = np.floor(np.nan_to_num(days)).astype(np.int64)
        months = whole.astype("datetime64[D]").astype("datetime64[M]")
        day = whole - months.astype("datetime64[D]").astype(np.int64) + 1
        weekday = (whole + 3) % 7  # 1970 began on a Thursday, and Monday is 0
        parts = np.stack([days, months.astype(np.int64) % 12 + 1, day, weekday, np.round(24 * (days - whole), 4)], 1)
        return np.where(np.isnan(days)[:, None], np.nan, parts)

    def select(self, values: np.ndarray) -> np.ndarray:
        return values[:, self.chosen]


def _varies(values: np.ndarray) -> bool:
    return bool(np.fmax.reduce(values) > np.fmin.reduce(values))


@dataclass
class CategoryFeature:
    """Gives a code: 0 for a value that is new or too rare, then one for each label, then perhaps one for missing."""

    labels: list[str]
    has_missing: bool
    has_rare: bool  # whether some training rows have the code 0
    keep_case: bool

    def __post_init__(self) -> None:
        self._vocabulary = Vocabulary(self.labels)

    @classmethod
    def fit(cls, table: Table, name: str) -> CategoryFeature:
        vocabulary = Vocabulary.learn(table, name, most=_ALL_KEPT + 1)
        if len(vocabulary.labels) > _ALL_KEPT:
            vocabulary = Vocabulary.learn(table, name, fewest=2, most=MOST_VALUES)
        codes, keep_case = vocabulary.codes(table, name), table.conventions.options.keep_case
        return cls(vocabulary.labels, bool((codes == MISSING).any()), bool((codes == UNSEEN).any()), keep_case)

    @property
    def varies(self) -> bool:
        return len(self.labels) + self.has_missing + self.has_rare > 1

    def read(self, table: Table, name: str) -> np.ndarray:
        """With -1 where the cell is missing."""
        codes = self._vocabulary.codes(table, name, self.keep_case)
        for row in np.flatnonzero(codes == UNSEEN)[:1] if not self.has_rare else ():
            text = f"column {name!r} has {quoted(table.cell(name, row))}, which training never saw"
            table.note(f"{table.where(row)}: {text}; such rows rest on their other columns", f"unseen {name}")
        return np.where(codes == MISSING, -1, np.maximum(codes + 1, 0))


def texts_of(table: Table, name: str) -> list[str]:
    """The cells, with nothing in place of "NA" and its like."""
    texts = table.text(name)
    for row in np.flatnonzero(table.missing(name)).tolist():
        texts[row] = ""
    return texts


def fit_ngrams(table: Table, name: str, width: int) -> NGrams:
    return NGrams.fit(texts_of(table.take(slice(None, None, len(table) // _MOST_TEXTS + 1)), name), width)
