"""Deciding whether a column holds numbers, categories, dates, text or identifiers."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import get_args

import numpy as np

from .columns import Kind
from .dates import is_date
from .errors import counted, listing
from .numbers import is_number
from .table import PLACEHOLDERS, Table

KINDS: tuple[str, ...] = get_args(Kind)
UNUSED = "unused"
FEW = 20  # distinct values, or rows

_SAMPLE = 300  # rows that show whether the whole column is worth parsing
_SURE = 0.9  # the share of cells that must be numbers, or dates
_ID_WORDS = {"id", "uuid", "guid"}
_ID_IF_UNIQUE = {"no", "nr", "number", "key", "code", "ref", "row", "index", "idx", "unnamed", "phone"}
_CODE_WORDS = {"zip", "zipcode", "postcode", "postal"}
_MEASURE_WORDS = {"t", "x", "time", "step", "hour", "day", "week", "month", "period", "year", "age"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@dataclass(frozen=True)
class Choice:
    kind: str  # one of KINDS, or UNUSED
    reason: str


def kind_of(table: Table, name: str) -> Choice:
    """Judged by the cells, by what the file declares, and for identifiers by the name too."""
    column = table.columns[name]
    filled = np.flatnonzero(~table.missing(name))
    if not len(filled):
        return Choice(UNUSED, "it has no values")
    if column.kind in ("identifier", "category"):
        return Choice(column.kind, "the file says so")
    spread = filled[np.linspace(0, len(filled) - 1, min(len(filled), _SAMPLE)).astype(int)]
    sample = [cell for cell in column.spellings(column.codes[spread]) if cell.casefold() not in PLACEHOLDERS]
    words = [word.lower() for word in _WORD.findall(name)]
    if column.kind == "date":
        return _dates(table, name) or Choice(UNUSED, "it has no values")
    is_numeric = column.kind == "number" or 2 * sum(map(is_number, sample)) > len(sample)
    may_be_date = "date" in words if is_numeric else True  # 20200131 is a number unless its name says otherwise
    if table.conventions.options.date_format and not is_numeric and any(map(str.isdigit, "".join(sample[:5]))):
        may_be_date = True
    else:
        may_be_date = may_be_date and 2 * sum(map(is_date, sample[:50])) > len(sample[:50])
    choice = _dates(table, name) if may_be_date else None
    if choice is None and is_numeric:
        choice = _numbers(table, name, words, sample)
    return choice or _words(table, name, words, sample)


def _dates(table: Table, name: str) -> Choice | None:
    days = table.dates(name)
    known = days[np.isfinite(days)]
    if not len(known) or len(known) < _SURE * (len(known) + len(table.strays(name, days))):
        return None
    first, last = (np.datetime64(int(np.floor(day)), "D") for day in (known.min(), known.max()))
    return Choice("date", f"from {first} to {last}")


def _numbers(table: Table, name: str, words: list[str], sample: list[str]) -> Choice | None:
    values = table.numbers(name)
    rows, strays = np.flatnonzero(np.isfinite(values)), table.strays(name, values)
    known = values[rows]
    if len(strays):
        others = len(np.unique(table.columns[name].codes[strays]))
        is_typo = len(strays) == 1 and len(known) > 3
        if not is_typo and (len(known) < _SURE * (len(known) + len(strays)) or len(np.unique(known)) + others <= 6):
            return None  # as in 1, 2, 3, "4 or more"
    if not len(known):
        return Choice(UNUSED, "it has no values")
    if (known == known.round()).all():
        is_code = bool(_CODE_WORDS.intersection(words)) or _is_named_id(words)
        is_padded = any(len(cell) > 3 and cell[0] == "0" and cell.isdecimal() for cell in sample)
        if is_code or is_padded or (_ID_IF_UNIQUE.intersection(words[-1:] + words[:1]) and _is_unique(known, words)):
            return _codes(table, name, words)
        if _counts_rows(known, table.lines[rows]) and not _MEASURE_WORDS.intersection(words):
            return Choice("identifier", "it numbers the rows")
    return Choice("number", f"from {known.min():.6g} to {known.max():.6g}")


def _is_named_id(words: list[str]) -> bool:
    return bool(_ID_WORDS.intersection(words[:1] + words[-1:]))


def _is_unique(values: np.ndarray, words: list[str]) -> bool:
    """Whether no value repeats. "number of visits" and "price index" may be all different by chance."""
    is_quantity = "of" in words or (len(words) > 1 and words[-1] == "index") or words[0] in ("no", "nr", "number")
    return (len(words) == 1 or not is_quantity) and len(np.unique(values)) == len(values) > 2


def _counts_rows(values: np.ndarray, lines: np.ndarray) -> bool:
    """Whether it goes 1, 2, 3 down the file, of which these rows may be a part."""
    order = np.argsort(lines, kind="stable")
    steps, gaps = np.diff(values[order]), np.diff(lines[order])
    return len(values) >= FEW // 2 and 0 <= values[order[0]] <= lines.min() and all((steps > 0) & (steps <= gaps))


def _codes(table: Table, name: str, words: list[str]) -> Choice:
    """For values that stand for things. One that hardly ever repeats teaches nothing about new rows."""
    tally = table.columns[name].tally()
    rows = sum(tally.values())
    if len(tally) > (0.5 if _is_named_id(words) else 0.9) * rows and (rows >= FEW or len(tally) == rows > 5):
        return Choice("identifier", f"{len(tally):,} distinct values in {counted(rows, 'row')}")
    return category_of(tally)


def category_of(tally: dict[str, int]) -> Choice:
    commonest = sorted(tally, key=lambda cell: -tally[cell])
    return Choice("category", listing(commonest, 3))


def _words(table: Table, name: str, words: list[str], sample: list[str]) -> Choice:
    if sample and not _is_named_id(words):
        length, spaces = np.mean([(len(cell), cell.count(" ")) for cell in sample], axis=0)
        is_phrase = spaces >= 0.8 and np.mean([any(map(str.isalpha, cell)) for cell in sample]) > 0.8
        is_run = length >= 12 and np.mean([cell.isalpha() or not cell.isascii() for cell in sample]) > 0.8  # DNA, Thai
        if is_phrase or is_run:
            tally = table.columns[name].tally()
            rows = sum(tally.values())
            if len(tally) > (0.5 if spaces < 4 else 0.1) * rows and (len(tally) > FEW or spaces >= 4 or length > 30):
                return Choice("text", f"{len(tally):,} distinct, of {length:.0f} characters on average")
    return _codes(table, name, words)
