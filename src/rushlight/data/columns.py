"""A column as its distinct cells and a code for each row, so that each spelling is examined once."""

from __future__ import annotations

import datetime
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from typing import Any, Literal

import numpy as np

Kind = Literal["number", "category", "date", "text", "sequence", "identifier"]
TEXT = np.dtypes.StringDType()

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SPELLINGS = ["", "?", "NA", "N/A", "#N/A", "#NA", "<NA>", "N.A.", "NaN", "NaT", "NULL", "\\N"]
_SPREADSHEET_ERRORS = ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
MISSING = frozenset(
    {form for cell in _SPELLINGS for form in (cell, cell.lower(), cell.upper())} | {"Null", *_SPREADSHEET_ERRORS}
)


def missing_spellings(given: Sequence[str] | None) -> frozenset[str]:
    return MISSING if given is None else frozenset({"", *given})


@cache
def _sure_starts(missing: frozenset[str]) -> np.ndarray:
    """For each byte, whether a cell that starts with it has a value."""
    return np.array([32 < byte < 128 and not any(x.startswith(chr(byte)) for x in missing) for byte in range(256)])


@dataclass
class Column:
    """Row i holds `levels[codes[i]]`. A level may occur twice, or in no row."""

    levels: np.ndarray  # (levels,) text as written, or numbers or dates if the source has types
    absent: np.ndarray  # (levels,) whether the level stands for a missing value
    codes: np.ndarray  # (rows,)
    kind: Kind | None = None  # what the source declares
    declared: tuple[str, ...] = ()  # a category's values, if the source lists them
    parsed: dict[str, np.ndarray] = field(default_factory=dict)  # the levels as numbers or dates; subsets share it

    @classmethod
    def of_text(cls, cells: Sequence[str], missing: frozenset[str] = MISSING, kind: Kind | None = None) -> Column:
        index: dict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(index.__getitem__, cells), np.int32, len(cells))
        levels = list(map(str.strip, index))
        if missing.isdisjoint(levels):
            absent = np.zeros(len(levels), bool)
        else:
            absent = np.fromiter(map(missing.__contains__, levels), bool, len(levels))
        return cls(np.array(levels, TEXT), absent, codes, kind)

    @classmethod
    def of_words(cls, words: np.ndarray, missing: frozenset[str]) -> Column:
        """From each cell's UTF-8, padded with zeros, as eight-byte words of shape (cells, words)."""
        keys = words[:, 0]
        for more in words.T[1:]:
            keys = (keys ^ keys >> np.uint64(32)) * _MIXER + more
        keys, codes = np.unique(keys, return_inverse=True)
        distinct = np.empty((len(keys), words.shape[1]), words.dtype)
        distinct[codes] = words
        if words.shape[1] > 1 and (distinct[codes] != words).any():  # two cells have one key
            distinct, codes = words, np.arange(len(words))
        written = distinct.view(f"S{distinct.itemsize * words.shape[1]}")[:, 0]
        levels = np.strings.strip(written.astype(TEXT))
        # Only those that start as a spelling of "missing" does, or with a space, are looked at one by one.
        suspect = np.flatnonzero(~_sure_starts(missing)[distinct.view(np.uint8)[:, 0]])
        absent = np.zeros(len(levels), bool)
        absent[suspect] = list(map(missing.__contains__, levels[suspect].tolist()))
        return cls(levels, absent, codes.astype(np.int32))

    @classmethod
    def of_array(cls, values: np.ndarray) -> Column:
        """From numbers or dates, in which NaN and NaT are missing."""
        levels, codes = np.unique(values, return_inverse=True)
        return cls(levels, np.isnan(levels), codes.astype(np.int32), "date" if values.dtype.kind == "M" else "number")

    @classmethod
    def of(cls, values: Any, missing: frozenset[str] = MISSING) -> Column:
        """From an array, or from any Python values."""
        if isinstance(values, np.ndarray) and values.dtype.kind in "iufM":
            return cls.of_array(values)
        cells = values.tolist() if isinstance(values, np.ndarray) else list(values)
        return cls.of_text(cells if {str}.issuperset(map(type, cells)) else list(map(spelling, cells)), missing)

    @classmethod
    def joined(cls, parts: Sequence[Column]) -> Column:
        """The parts' rows, one part after another."""
        if len(parts) == 1:
            return parts[0]
        starts = np.cumsum([0] + [len(part.levels) for part in parts]).tolist()
        levels, absent = np.concatenate([p.levels for p in parts]), np.concatenate([p.absent for p in parts])
        codes = np.concatenate([part.codes + start for part, start in zip(parts, starts)])
        if levels.dtype.kind == "T" and 4 * len(levels) < len(codes):  # few values, which every part repeats
            merged = cls.of_text(levels.tolist())
            merged.absent[merged.codes] = absent
            levels, absent, codes = merged.levels, merged.absent, merged.codes[codes]
        return replace(parts[0], levels=levels, absent=absent, codes=codes, parsed={})

    @property
    def is_text(self) -> bool:
        return self.levels.dtype.kind == "T"

    def take(self, rows: np.ndarray | slice) -> Column:
        return replace(self, codes=self.codes[rows])

    def spellings(self, which: np.ndarray | slice = slice(None)) -> list[str]:
        """These levels as text."""
        levels = self.levels[which]
        if self.is_text:
            return levels.tolist()
        text = np.datetime_as_string(levels, "auto") if levels.dtype.kind == "M" else levels.astype(str)
        return [cell.removesuffix(".0") for cell in np.where(self.absent[which], "", text).tolist()]

    def counts(self) -> np.ndarray:
        """How many rows have each level; missing values count for nothing."""
        return np.bincount(self.codes, minlength=len(self.levels)) * ~self.absent

    def tally(self) -> dict[str, int]:
        """How many rows have each spelling, missing values apart."""
        counts = self.counts()
        used = np.flatnonzero(counts)
        tally: dict[str, int] = defaultdict(int)
        for cell, rows in zip(self.spellings(used), counts[used].tolist()):
            tally[cell] += rows
        return dict(tally)


def spelling(value: Any) -> str:
    """A Python value as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, datetime.timedelta):
        return spelling(value.total_seconds())
    return "" if value is None else str(value)
