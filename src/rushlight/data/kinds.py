"""Deciding whether a column holds numbers, categories, dates, text, aligned sequences or identifiers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from .columns import Kind
from .dates import is_date, parse_with_format
from .errors import DataError, counted, listing
from .limits import LONGEST_SEQUENCE
from .numbers import is_number, without_unit
from .table import PLACEHOLDERS, Table

KINDS: tuple[str, ...] = get_args(Kind)
UNUSED = "unused"
FEW = 20  # distinct values, or rows

_SAMPLE = 300  # rows that show whether the whole column is worth parsing
_SHORTEST_SEQUENCE = 8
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


def choose_kinds(
    table: Table, target: str | None, drop: Iterable[str | int], types: Mapping[Any, str]
) -> dict[str, Choice]:
    """For each column but the target: what the user said, or else what its cells suggest."""
    for kind in set(types.values()) - set(KINDS):
        raise DataError(f"a column's type is one of {', '.join(KINDS)}, not {kind!r}")
    told = {table.find(name): Choice(kind, "as asked") for name, kind in types.items()}
    dropped = {table.find(name): Choice(UNUSED, "as asked") for name in ([drop] if isinstance(drop, str) else drop)}
    if target in dropped:
        raise DataError(f"column {target!r} is the target, so it cannot be dropped")
    told |= dropped
    return {name: told.get(name) or kind_of(table, name) for name in table.names if name != target}


def describe(choices: Mapping[str, Choice]) -> list[str]:
    """A line for each kind. Columns that the model does not use come with the reason."""
    lines = []
    for kind in (*KINDS, UNUSED):
        names = [name for name, choice in choices.items() if choice.kind == kind]
        shown = listing(names, 20)
        if kind in ("identifier", UNUSED):
            shown = ", ".join(f"{name!r} ({choices[name].reason})" for name in names[:5])
            shown += f" and {len(names) - 5:,} more" * (len(names) > 5)
        lines += [f"{kind}: {shown}"] if names else []
    return lines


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
    distinct = list(dict.fromkeys(sample))
    is_numeric = column.kind == "number" or _mostly(is_number, distinct) or _mostly(is_number, sample)
    codes = table.conventions.options.date_format or ""
    if is_numeric:  # 20200131 and 43861 are numbers, unless the name says otherwise
        may_be_date = "date" in words and _mostly(is_date, distinct)
    else:
        may_be_date = _mostly(is_date, distinct) or (
            "%" in codes and bool(np.isfinite(parse_with_format(distinct[:50], codes)).any())
        )
    choice = _dates(table, name) if may_be_date else None
    if choice is None and (is_numeric or (len(distinct) > FEW // 2 and without_unit(distinct)[1])):
        choice = _numbers(table, name, words, distinct)
    return choice or _words(table, name, words, sample)


def _mostly(test: Callable[[str], bool], cells: list[str]) -> bool:
    return 2 * sum(map(test, cells[:50])) > len(cells[:50])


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
        others, distinct = len(table.take(strays).columns[name].tally()), len(np.unique(known))
        is_typo = len(strays) == 1 and len(known) > 3 and distinct > 2
        is_measured = distinct > 5 and (others <= 3 or (known != known.round()).any())
        if not (is_typo or is_measured or (distinct > 5 and len(known) >= _SURE * (len(known) + len(strays)))):
            return None  # as in 1, 2, 3, "4 or more"; or ticket numbers, some with letters
    if not len(known):
        return Choice(UNUSED, "it has no values")
    if (known == known.round()).all():
        is_code = bool(_CODE_WORDS.intersection(words)) or _is_named_id(words)
        is_padded = any(len(cell) > 3 and cell[0] == "0" and cell.isdecimal() for cell in sample)
        if is_code or is_padded or (_ID_IF_UNIQUE.intersection(words[-1:] + words[:1]) and _is_unique(known, words)):
            return _codes(table, name, words)
        if (
            _counts_rows(known, table.lines[rows])
            and not _MEASURE_WORDS & {word.removesuffix("s") for word in words}
            and len(table.columns) > 2
        ):
            return Choice("identifier", "it numbers the rows")
    return Choice(
        "number", f"from {known.min():.6g} to {known.max():.6g} {table.conventions.units.get(name, '')}".rstrip()
    )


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
    return Choice("category", listing(sorted(tally, key=lambda cell: -tally[cell]), 3))


def _words(table: Table, name: str, words: list[str], sample: list[str]) -> Choice:
    if sample and not _is_named_id(words):
        length, spaces = np.mean([(len(cell), cell.count(" ")) for cell in sample], axis=0)
        is_phrase = spaces >= 0.8 and np.mean([any(map(str.isalpha, cell)) for cell in sample]) > 0.8
        is_run = length >= 12 and np.mean([cell.isalpha() or not cell.isascii() for cell in sample]) > 0.8  # DNA, Thai
        if _is_aligned(table, name, sample):
            return Choice("sequence", f"{len(sample[0])} letters in every row, each read as a category")
        if is_phrase or is_run:
            tally = table.columns[name].tally()
            rows = sum(tally.values())
            if len(tally) > (0.5 if spaces < 4 else 0.1) * rows and (len(tally) > FEW or spaces >= 4 or length > 30):
                return Choice("text", f"{len(tally):,} distinct, of {length:.0f} characters on average")
    return _codes(table, name, words)


def _is_aligned(table: Table, name: str, sample: list[str]) -> bool:
    """Whether the cells are like aligned DNA or peptides: of one length, in a small alphabet, and mostly distinct."""
    letters = "".join(sample).replace("-", "")  # a gap in an alignment
    if not (_SHORTEST_SEQUENCE <= len(sample[0]) <= LONGEST_SEQUENCE and letters.isalpha() and letters.isascii()):
        return False
    if len(set(letters.lower())) > 25 or len(set(sample)) <= min(FEW, len(sample) // 2):
        return False
    return set(map(len, table.columns[name].tally())) == {len(sample[0])}
