"""Writing CSV that a spreadsheet opens as it was meant: a user's text never becomes a formula."""

from __future__ import annotations

import csv
import re
from collections.abc import Mapping, Sequence
from typing import Any, TextIO

import numpy as np

from .columns import spelling
from .numbers import is_number

_FORMULA = r"[\t\r]|\s*[-=+@\uff1d\uff0b\uff0d\uff20]"  # the last four are full-width forms of the first
_STARTS_A_FORMULA = re.compile(_FORMULA)
_ANY_FORMULA = re.compile(rf"\0(?:{_FORMULA})")


def inert(cell: str) -> str:
    """With an apostrophe first if a spreadsheet would evaluate it. Numbers and a lone + or - are left as they are."""
    return f"'{cell}" if _STARTS_A_FORMULA.match(cell) and cell not in ("+", "-") and not is_number(cell) else cell


class CsvWriter:
    """Writes a table in chunks, with the header before the first."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._has_header = stream, False

    def write(self, columns: Mapping[str, Sequence[Any] | np.ndarray]) -> None:
        if not self._has_header:
            self._rows([[inert(name)] for name in columns])
            self._has_header = True
        self._rows(list(map(_cells, columns.values())))

    def _rows(self, columns: list[list[str]]) -> None:
        # Python quotes only its own line ending and commas. A carriage return would start a new row, and where Excel
        # splits at semicolons or tabs, those would start a new cell, which could then be a formula.
        is_plain = not any(re.search("[\r;\t]", "".join(cells)) for cells in columns)
        writer = csv.writer(self._stream, lineterminator="\n", quoting=csv.QUOTE_MINIMAL if is_plain else csv.QUOTE_ALL)
        writer.writerows(zip(*columns, strict=True))


def _cells(values: Sequence[Any] | np.ndarray) -> list[str]:
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        return np.where(np.isnan(values), "", values.astype(str)).tolist()  # the fewest digits that tell it apart
    cells = list(map(spelling, values))
    return list(map(inert, cells)) if _ANY_FORMULA.search("\0" + "\0".join(cells)) else cells
