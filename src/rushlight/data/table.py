"""Delimited text files, as named columns of cells."""

from __future__ import annotations

import csv
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from .errors import DataError
from .idx import GZIP_MAGIC
from .numbers import AmbiguousNumber, decimal_mark, is_missing, is_number, parse_numbers

_DELIMITERS = "\t;|,"  # of those that fit equally well the first wins, since commas also occur inside numbers
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE = 200  # rows from which the delimiter and the header are judged
Row = tuple[int, list[str]]  # a line number and its cells


@dataclass(frozen=True)
class TableOptions:
    """What a file may leave in doubt. None means that it is worked out from the file."""

    header: bool | None = None
    decimal: str | None = None


@dataclass
class Table:
    name: str
    columns: dict[str, list[str]]  # without a header, named "1", "2" and so on
    lines: list[int]  # where each row is in the file
    has_header: bool
    decimal: str
    notes: list[str]  # what the user should know about how it was read

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, wanted: str | int) -> str:
        """The column with this name, or else at this position: 1 is the first and -1 the last."""
        names, wanted = list(self.columns), str(wanted).strip()
        matches = [wanted] if wanted in names else [name for name in names if name.casefold() == wanted.casefold()]
        if len(matches) == 1:
            return matches[0]
        if wanted.removeprefix("-").isdecimal() and 0 < abs(int(wanted)) <= len(names):
            return names[int(wanted) - (int(wanted) > 0)]
        if not self.has_header:
            raise DataError(
                f"{self.name} has no column {wanted!r}: it has {len(names)} columns and no header. "
                "Give a position, or --header if the first line does hold names"
            )
        raise DataError(f"{self.name} has no column {wanted!r}; it has {listing(names)}")

    def only(self, name: str) -> Table:
        return replace(self, columns={name: self.columns[name]}, notes=[])

    def numbers(self, names: list[str]) -> np.ndarray:
        """These columns as float64, of shape (rows, columns)."""
        values = np.stack([parse_numbers(self.columns[name], self.decimal) for name in names], axis=1)
        for row, column in np.argwhere(~np.isfinite(values))[:1]:
            raise self.bad_cell(names[column], row, "a number")
        return values

    def bad_cell(self, name: str, row: int, expected: str) -> DataError:
        cell = self.columns[name][row]
        problem = f"has no value ({cell!r})" if is_missing(cell) else f"has {cell[:40]!r}, which is not {expected}"
        return DataError(
            f"{self.name}, line {self.lines[row]}: column {name!r} {problem}; correct it, or remove that row or column"
        )


def listing(names: list[str], most: int = 8) -> str:
    return ", ".join(map(repr, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


def read_table(path: Path, options: TableOptions) -> Table:
    """A CSV or TSV file, plain or gzipped. No row is ever left out without a note."""
    text = _text(path)
    delimiter = max(_DELIMITERS, key=lambda delimiter: _regularity(text, delimiter))
    try:
        rows = list(_rows(text, delimiter))
    except DataError as error:
        raise DataError(f"{path}, {error}") from None
    if not rows:
        raise DataError(f"{path} is empty")
    notes = [f"line {rows.pop(0)[0]} is above the table, and was skipped" for _ in range(_titles(rows))]
    columns = _columns(path, rows)
    has_header = _has_header(columns) if options.header is None else options.header
    if len(rows) == has_header:
        raise DataError(f"{path} has a header and no rows")
    if has_header:
        names = [column.pop(0) for column in columns]
        if not names[0] and len(names) > 1:  # as pandas and R write row numbers
            notes.append("the first column has no name, so it was taken for row numbers and left out")
            del names[0], columns[0]
        for name, _ in [pair for pair in Counter(names).items() if pair[1] > 1][:1]:
            raise DataError(f"{path}, line {rows[0][0]}: several columns are named {name!r}; give each its own name")
    else:
        names = [str(i + 1) for i in range(len(columns))]
        notes.append(f"line {rows[0][0]} was read as data; pass --header if it holds the names of the columns")
    try:
        decimal = options.decimal or decimal_mark(columns, usual=None if delimiter == ";" else ".")
    except AmbiguousNumber as error:
        raise DataError(f"{path}: {error}; pass --decimal . or --decimal ,") from None
    lines = [line for line, _ in rows[has_header:]]
    return Table(str(path), dict(zip(names, columns)), lines, has_header, decimal, [f"{path}: {x}" for x in notes])


def _text(path: Path) -> str:
    from charset_normalizer import from_bytes

    content = path.read_bytes()
    if content.startswith(GZIP_MAGIC):
        try:
            content = gzip.decompress(content)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise DataError(f"{path} is not a whole gzip file: {error}") from None
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0)
    # A table has too little prose to rank them by, and hardly any text is valid UTF-8 by chance.
    match = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if match is None or "\0" in str(match):
        raise DataError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV in UTF-8")
    return str(match).replace("\u00a0", " ")  # a no-break space looks like any other


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"line {line}: {error}; look for a quotation mark that is not closed, or not at the end of its cell"
        ) from None


def _regularity(text: str, delimiter: str) -> int:
    """How many of the first rows this delimiter cuts into the same number of cells."""
    widths: Counter[int] = Counter()
    with suppress(DataError):
        widths.update(len(cells) for _, cells in islice(_rows(text[: 1 << 20], delimiter), _SAMPLE))
    width, count = widths.most_common(1)[0] if widths else (1, 0)
    return count if width > 1 or widths.total() == 2 < max(widths) else 0


def _titles(rows: list[Row]) -> int:
    """How many rows at the top are a title or comments: one piece of text, where the table has several columns."""
    for count, (_, cells) in enumerate(rows[:_SAMPLE]):
        filled = [cell for cell in cells if cell]
        is_comment = cells[0].startswith("#") and len(cells) != len(rows[-1][1])
        is_title = len(filled) == 1 < len(rows[-1][1]) and not is_number(filled[0]) and (cells[0] or len(cells) > 2)
        if not (is_comment or is_title):
            return count
    return 0


def _columns(path: Path, rows: list[Row]) -> list[list[str]]:
    """The columns that are not wholly empty."""
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    for line, cells in rows:
        if len(cells) != width:
            # A delimiter at the end of every line but the header's, or of the header's alone, means nothing.
            if any(cells[width:]) or any(any(other[len(cells) :]) for _, other in rows if len(cells) < width):
                raise DataError(
                    f"{path}, line {line}: it has {len(cells)} cell{'s' * (len(cells) > 1)} and most lines have "
                    f"{width}; correct or remove it"
                )
            cells += [""] * (width - len(cells))
    return [list(column) for column in zip(*(cells for _, cells in rows)) if any(column)]


def _has_header(columns: list[list[str]]) -> bool:
    """Whether the first row has text where the others have numbers, or counts the columns as pandas does."""
    first = [column[0] for column in columns]
    if len(first) > 2 and first == [str(i) for i in range(len(first))]:
        return True
    if not any(map(is_number, first)):
        return True
    return any(
        not (is_number(name) or is_missing(name)) and 2 * sum(map(is_number, cells)) > len(cells)
        for name, *cells in (column[:_SAMPLE] for column in columns)
    )
