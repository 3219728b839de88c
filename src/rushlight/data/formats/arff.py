"""Weka's ARFF files, dense and sparse, through liac-arff."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from ..columns import Column
from ..conventions import Conventions
from ..errors import DataError, first_line
from ..limits import check_size, chunk_rows
from ..options import TableOptions
from ..table import Table
from .text import File

_DECLARATION = re.compile(r"""(@attribute)\s+('.*?'|".*?"|[^\s{]+)\s*(.*)""", re.IGNORECASE)


def is_arff(lines: list[str]) -> bool:
    first = next((text for line in lines if (text := line.strip()) and not text.startswith("%")), "")
    return first.lower().startswith("@relation")


class _Lines:
    """The file's lines as liac-arff can take them: it has no dates, and cuts 1.6 to 1 if the type is `integer`."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.lines, self.count = lines, 0

    def __iter__(self) -> Iterator[str]:
        for line in map(str.strip, self.lines):
            self.count += 1
            if line[:9].lower() == "@relation":
                line = "@relation table"
            elif match := _DECLARATION.fullmatch(line):
                kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", match[3])
                line = f"@attribute {match[2]} " + re.sub(r"(?i)^date\b.*", "string", kind)
            yield line


def read_arff(file: File, options: TableOptions) -> Iterator[Table]:
    import arff

    conventions = Conventions(options)
    with file.open_text() as stream:
        lines = _Lines(stream)
        try:
            content = arff.load(lines, return_type=arff.DENSE_GEN)
            check_size(file.name, 0, len(content["attributes"]))
            numbered = ((lines.count, *row) for row in content["data"])
            while rows := list(islice(numbered, chunk_rows(len(content["attributes"])))):
                places, *cells = zip(*rows)
                columns = {name: _column(kind, x) for (name, kind), x in zip(content["attributes"], cells)}
                yield Table(file.name, columns, np.array(places), format="ARFF", conventions=conventions)
        except (arff.ArffException, IndexError, ValueError) as error:
            if isinstance(error, DataError | UnicodeError):
                raise
            raise DataError(f"{file.name}, line {lines.count}: it is not valid ARFF ({_problem(error)})") from None


def _problem(error: Exception) -> str:
    """liac-arff's messages are templates for a line number, and fail on a row that has a percent sign."""
    text = getattr(error, "message", None) or first_line(error)
    return re.sub(r",? (at|in) line %d\.?", "", text)[:120]


def _column(kind: str | list[str], cells: Sequence[Any]) -> Column:
    if kind == "NUMERIC":
        return Column.of_array(np.array(cells, np.float64))
    if None in cells:
        cells = [cell or "" for cell in cells]
    column = Column.of_text(cells, frozenset({""}))  # only ? is missing, and the library has seen to that
    if isinstance(kind, list):
        column.kind, column.declared = "category", tuple(kind)
    return column
