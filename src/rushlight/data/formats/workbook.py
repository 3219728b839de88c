"""Excel and OpenDocument workbooks."""

from __future__ import annotations

import io
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from ..columns import spelling
from ..conventions import Conventions
from ..errors import DataError, first_line, listing
from ..limits import check_size, chunk_rows
from ..options import TableOptions
from ..table import Table, folded
from .batches import Batch
from .grid import Grid
from .text import File


def read_workbook(file: File, options: TableOptions) -> Iterator[Table]:
    """The sheet that `options` names, or else the visible one with the most cells."""
    import python_calamine as calamine

    try:
        with file.open() as stream:
            content = stream.read()
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        is_excel = b"META-INF/manifest.xml" not in content  # calamine knows only Excel's merged cells
        visible = [x.name for x in book.sheets_metadata if x.visible == calamine.SheetVisibleEnum.Visible]
        names = visible if options.sheet is None else [_find_sheet(file.name, book.sheet_names, options.sheet)]
        sheets = [sheet for name in names if (sheet := book.get_sheet_by_name(name, load_merged_cells=is_excel)).height]
    except calamine.CalamineError as error:
        remedy = "unpack it" if file.suffix == ".zip" else "save the table alone as CSV"
        raise DataError(f"{file.name} cannot be opened as a workbook ({first_line(error)}); {remedy}") from None
    if not sheets:
        raise DataError(f"{file.name} is empty" if options.sheet is None else f"{file.name}: {names[0]!r} is empty")
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    check_size(file.name, sheet.height, sheet.width)
    grid = Grid(file.name, f"workbook, sheet {sheet.name!r}", "row", Conventions(options))
    if others := [other.name for other in sheets if other is not sheet]:
        grid.notes.append(f"{file.name}: the largest sheet, {sheet.name!r}, was read; --sheet picks {listing(others)}")
    yield from grid.tables(_batches(sheet, sheet.merged_cell_ranges if is_excel else []))


def _find_sheet(name: str, sheets: list[str], wanted: str | int) -> str:
    for sheet in sheets:
        if folded(sheet) == folded(str(wanted)):
            return sheet
    if str(wanted).isdecimal() and 0 < int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise DataError(f"{name} has no sheet {wanted!r}; it has {listing(sheets)}")


def _batches(sheet: Any, merged: list) -> Iterator[Batch]:
    cells, (top, left) = sheet.to_python(), sheet.start
    for (first, column), (last, right) in merged:
        if column == right and first >= top and 0 <= column - left < sheet.width:  # one value for a run of rows
            for row in cells[first - top + 1 : last - top + 1]:
                row[column - left] = cells[first - top][column - left]
    rows, line = iter(cells), top + 1
    while batch := [list(map(_spelling, row)) for row in islice(rows, chunk_rows(sheet.width))]:
        yield Batch(batch, np.arange(line, line + len(batch)))
        line += len(batch)


def _spelling(value: Any) -> str:
    """A stored 1.234 is written so that its point cannot be taken to group thousands, whatever text cells do."""
    text = spelling(value)
    return text + "0" if isinstance(value, float) and text[-4:-3] == "." and "e" not in text else text
