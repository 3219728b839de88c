"""What is learnt about one column of each kind, and the values that it then gives for any table."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from .columns import TEXT, Column
from .dates import SECONDS_A_DAY
from .errors import counted, quoted
from .ngrams import NGrams
from .table import Table
from .vocabulary import MISSING, UNSEEN, Vocabulary

MOST_VALUES = 1000  # of one category; rarer ones share a code
_ALL_KEPT = 20  # with more values than this, one that occurs once is not worth a code of its own
_MOST_TEXTS = 50_000  # from which the n-grams are chosen


@dataclass
class NumberFeature:
    """Gives `len(parts)` columns of numbers, with NaN where the cell is missing."""

    parts: list[str]  # their names
    has_missing: bool  # in the training rows, so that it gets an indicator
    has_strays: bool  # whether some of those had text in place of a value
    notation: str | None  # in the training file: the unit typed after numbers, or the order of day and month

    noun: ClassVar[str] = "a number"

    @classmethod
    def fit(cls, table: Table, name: str) -> NumberFeature:
        values = table.numbers(name)
        return cls._fitted(table, name, values, [name] * _varies(values), table.conventions.units.get(name, ""))

    def read(self, table: Table, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The values, of shape (rows, parts), and whether each row's cell is missing."""
        values = table.numbers(name)
        if table.conventions.units.get(name) not in (None, "", self.notation):
            expected = f"in {self.notation!r}" if self.notation else "a plain number"
            raise table.bad_cell(name, int(np.isfinite(values).argmax()), f"{expected} as in training")
        self._report_strays(table, name, values)
        return values[:, None][:, : len(self.parts)], np.isnan(values)

    @classmethod
    def _fitted(cls, table: Table, name: str, values: np.ndarray, parts: list[str], notation: str | None) -> Self:
        strays = table.strays(name, values)
        if len(strays) and np.isnan(values).all():
            raise table.bad_cell(name, strays[0], cls.noun)
        feature = cls(parts, bool(np.isnan(values).any()), bool(len(strays)), notation)
        feature._report_strays(table, name, values)
        return feature

    def _report_strays(self, table: Table, name: str, values: np.ndarray) -> None:
        """A few cells of another kind count as missing. Many, where training had none, mean the wrong column."""
        strays = table.strays(name, values)
        if not len(strays):
            return
        first, column = strays[table.lines[strays].argmin()], table.columns[name]
        is_mostly_read = any(2 * np.isfinite(x).sum() > (~column.absent).sum() for x in column.parsed.values())
        if len(strays) > np.isfinite(values).sum() and not (self.has_strays or is_mostly_read):
            raise table.bad_cell(name, first, self.noun)
        others = f" and {counted(len(strays) - 1, 'more cell')}" if len(strays) > 1 else ""
        text = f"has {quoted(table.cell(name, first))}{others}, read as missing for not being {self.noun}"
        table.note(f"{table.where(first)}: column {name!r} {text}", f"strays {name}")


class DateFeature(NumberFeature):
    """The date as a day number, and those of its month, day, weekday and hour that vary."""

    noun = "a date"

    @classmethod
    def fit(cls, table: Table, name: str) -> DateFeature:
        days = table.dates(name)
        parts = [f"{name}: {part}" for part, values in _date_parts(days).items() if _varies(values)]
        return cls._fitted(table, name, days, parts, table.conventions.orders.get(name))

    def read(self, table: Table, name: str) -> tuple[np.ndarray, np.ndarray]:
        days = table.dates(name, hint=self.notation)
        self._report_strays(table, name, days)
        parts = _date_parts(days)
        chosen = [parts[part.rpartition(": ")[2]] for part in self.parts]
        return np.reshape(chosen, (len(chosen), len(days))).T, np.isnan(days)


def _date_parts(days: np.ndarray) -> dict[str, np.ndarray]:
    days, rows = np.unique(np.round(days * SECONDS_A_DAY) / SECONDS_A_DAY, return_inverse=True)
    whole = np.floor(np.nan_to_num(days)).astype(np.int64)
    months = whole.astype("datetime64[D]").astype("datetime64[M]")
    parts = {
        "day number": days,
        "month": months.astype(np.int64) % 12 + 1,
        "day of month": whole - months.astype("datetime64[D]").astype(np.int64) + 1,
        "weekday": (whole + 3) % 7,  # 1970 began on a Thursday, and Monday is 0
        "hour": np.round(24 * (days - whole), 4),
    }
    return {part: np.where(np.isnan(days), np.nan, values)[rows] for part, values in parts.items()}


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


def position_names(name: str, length: int) -> list[str]:
    return [f"{name}[{i + 1}]" for i in range(length)]


def positions_of(table: Table, name: str, length: int) -> Table:
    """A column of aligned sequences as a table with a column for each position, in lower case."""
    texts, missing = [text.lower() for text in texts_of(table, name)], table.missing(name)
    for row in np.flatnonzero((np.fromiter(map(len, texts), int) != length) & ~missing)[:1]:
        raise table.bad_cell(name, row, f"a sequence of {length} letters")
    letters, which = np.unique(np.array(texts, f"U{length}").view(np.uint32), return_inverse=True)
    levels, codes = letters.view("U1").astype(TEXT), which.astype(np.int32).reshape(-1, length)
    columns = [Column(levels, levels == "", codes[:, i]) for i in range(length)]
    return replace(table, columns=dict(zip(position_names(name, length), columns)))


def texts_of(table: Table, name: str) -> list[str]:
    """The cells, with nothing in place of "NA" and its like."""
    texts = table.text(name)
    for row in np.flatnonzero(table.missing(name)).tolist():
        texts[row] = ""
    return texts


def fit_ngrams(table: Table, name: str, width: int) -> NGrams:
    return NGrams.fit(texts_of(table.take(slice(None, None, len(table) // _MOST_TEXTS + 1)), name), width)
