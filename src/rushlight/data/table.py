"""A table as it was read: named columns of cells, which become numbers or dates on request."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .columns import TEXT, Column, missing_spellings
from .conventions import Conventions, InDoubt
from .dates import days_of
from .errors import DataError, counted, listing, quoted
from .numbers import is_number
from .options import TableOptions

# Among numbers or dates these mean "no value". Among categories they are values like any other.
PLACEHOLDERS = frozenset({"-", "--", "\u2013", "\u2014", ".", "none", "nil", "missing", "unknown", "na", "n/a"})
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---", "\u200b\ufeff")
_SAMPLE = 1000  # levels of each other column that are searched for the decimal mark


def normalised(text: str) -> str:
    """The same for texts that look alike: they differ in spaces, curly quotes, or how a letter is encoded."""
    return " ".join((text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)).split())


def folded(text: str) -> str:
    return normalised(text).casefold()


@dataclass
class Table:
    name: str
    columns: dict[str, Column]  # without a header, named "1", "2" and so on
    lines: np.ndarray  # (rows,) where each row is in the source, from 1
    has_header: bool = True
    format: str = ""  # how it was read, for the user to check
    unit: str = "line"  # what `lines` counts
    is_sparse: bool = False  # whether a column that the file never mentions is all zeros
    conventions: Conventions = field(default_factory=Conventions)
    notes: list[str] = field(default_factory=list)  # what the user should know; subsets share the list
    topics: set[str] = field(default_factory=set)  # of the notes so far, those of earlier chunks included

    @classmethod
    def of(cls, columns: Mapping[Any, Any], name: str = "the data", options: TableOptions | None = None) -> Table:
        """From a list, an array or a `Column` under each name."""
        options = options or TableOptions()
        missing = missing_spellings(options.missing)
        made = {str(key): x if isinstance(x, Column) else Column.of(x, missing) for key, x in columns.items()}
        sizes = sorted({len(column.codes) for column in made.values()})
        if len(sizes) > 1:
            raise DataError(f"the columns of {name} have from {sizes[0]:,} to {sizes[-1]:,} rows; they must be equal")
        return cls(name, made, np.arange(1, sum(sizes) + 1), unit="row", conventions=Conventions(options))

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def find(self, wanted: str | int) -> str:
        """The column with this name, or else at this position: 1 is the first and -1 the last."""
        names, wanted = self.names, str(wanted).strip()
        matches = [wanted] if wanted in names else [name for name in names if folded(name) == folded(wanted)]
        if len(matches) == 1:
            return matches[0]
        if wanted.removeprefix("-").isdecimal() and 0 < abs(int(wanted)) <= len(names):
            return names[int(wanted) - (int(wanted) > 0)]
        if not self.has_header and names[0] == "1":
            raise DataError(
                f"{self.name} has no column {wanted!r}: it has {counted(len(names), 'column')} and no header. "
                "Give a position, or --header-row if a line does hold names"
            )
        raise DataError(f"{self.name} has no column {wanted!r}; it has {listing(names, 20)}")

    def take(self, rows: np.ndarray | slice) -> Table:
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def where(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.lines[row]}"

    def note(self, text: str, topic: str | None = None) -> None:
        """Tell the user, once for each topic however many chunks raise it."""
        if (topic or text) not in self.topics:
            self.topics.add(topic or text)
            self.notes.append(text)

    def text(self, name: str) -> list[str]:
        """The cells as they were written."""
        return self.columns[name].spellings(self.columns[name].codes)

    def missing(self, name: str) -> np.ndarray:
        return self.columns[name].absent[self.columns[name].codes]

    def numbers(self, name: str, strict: bool = False) -> np.ndarray:
        """float64, with NaN where a cell is missing. A cell that is no number is NaN too, or an error if `strict`."""
        column = self.columns[name]
        if column.is_text:
            values = self._parse(name, "number", lambda x, note: self.conventions.numbers(name, x, self._rest(), note))
        else:
            values = np.full(len(column.levels), np.nan) if column.kind == "date" else column.levels.astype(np.float64)
            values[column.absent | np.isinf(values)] = np.nan
        values = values.take(column.codes)
        for row in self.strays(name, values)[:1] if strict else ():
            raise self.bad_cell(name, row, "a number")
        return values

    def dates(self, name: str, hint: str | None = None) -> np.ndarray:
        """Days since 1970, with NaN where a cell is missing or no date. `hint` is an order, used only in doubt."""
        column = self.columns[name]
        if column.levels.dtype.kind == "M":
            return days_of(column.levels)[column.codes]
        return self._parse(name, "date", lambda x, note: self.conventions.dates(name, x.tolist(), hint, note))[
            column.codes
        ]

    def strays(self, name: str, values: np.ndarray) -> np.ndarray:
        """The rows that have something written in this column, and yet no value in `values`."""
        column = self.columns[name]
        rows = np.flatnonzero(np.isnan(values))
        rows = rows[~column.absent[column.codes[rows]]]
        levels, which = np.unique(column.codes[rows], return_inverse=True)
        return rows[np.array([cell.casefold() not in PLACEHOLDERS for cell in column.spellings(levels)], bool)[which]]

    def cell(self, name: str, row: int) -> str:
        return self.columns[name].spellings(self.columns[name].codes[row : row + 1])[0]

    def bad_cell(self, name: str, row: int, expected: str) -> DataError:
        cell = quoted(self.cell(name, row))
        problem = f"has no value ({cell})" if self.missing(name)[row] else f"has {cell}, which is not {expected}"
        return DataError(f"{self.where(row)}: column {name!r} {problem}; correct it, or remove that row")

    def _parse(self, name: str, kind: str, parse: Callable[..., np.ndarray]) -> np.ndarray:
        """A value for each level. All the levels have their say in what a doubtful one means, even in a subset."""
        column = self.columns[name]
        if kind not in column.parsed:
            values = np.full(len(column.levels), np.nan)
            texts = column.levels if column.is_text else np.array(column.spellings(), TEXT)
            cells = texts[~column.absent] if column.absent.any() else texts
            try:
                if len(cells):
                    values[~column.absent] = parse(
                        cells, lambda text: self.note(f"{self.name}: column {name!r} {text}", f"{kind} {name}")
                    )
            except InDoubt as doubt:
                written = self.text(name)
                place = self.where(written.index(doubt.cell)) if doubt.cell in written else self.name
                raise DataError(f"{place}: column {name!r} has {doubt}") from None
            values[np.isinf(values)] = np.nan
            column.parsed[kind] = values
        return column.parsed[kind]

    def _rest(self) -> Iterator[list[str]]:
        """A sample of each column that is mostly numbers written as text."""
        for column in self.columns.values():
            if column.is_text and column.kind is None:
                cells = column.spellings(np.flatnonzero(~column.absent)[:_SAMPLE])
                if 2 * sum(map(is_number, cells[:20])) > len(cells[:20]):
                    yield cells


def join_chunks(chunks: Sequence[Table]) -> Table:
    """One table with the rows of all. A column that a chunk lacks is missing there, or zero if the file is sparse."""
    filler = Column.of_array(np.zeros(1)) if chunks[0].is_sparse else Column.of_text([""])
    widest = max(chunks, key=lambda chunk: len(chunk.columns))
    columns = {
        name: Column.joined([c.columns.pop(name, filler.take(np.zeros(len(c), np.int32))) for c in chunks])
        for name in widest.names
    }
    notes = [note for chunk in chunks for note in chunk.notes]
    return replace(chunks[0], columns=columns, lines=np.concatenate([chunk.lines for chunk in chunks]), notes=notes)
