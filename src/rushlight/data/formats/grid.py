"""From rows of cells, as a CSV file or a sheet has them, to tables. No row is left out or changed without a note."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..columns import Column, missing_spellings
from ..conventions import Conventions
from ..errors import DataError, counted, quoted
from ..limits import check_size, chunk_rows
from ..numbers import is_number
from ..table import Table
from .batches import Batch, Row
from .layout import SAMPLE_ROWS, Layout, find_layout, is_units

_LONGEST_FOOTER = 30  # rows; a chunk is held back until it is known that more than these follow
_MOST_NAMED = 5  # odd rows of one kind; the rest are counted
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|(sum|mean|average):?", re.IGNORECASE)


def _texts(row: Row) -> Row:
    return [text for cell in row if (text := cell.strip())]


@dataclass
class Grid:
    name: str
    format: str
    unit: str  # "line" or "row"
    conventions: Conventions
    notes: list[str] = field(default_factory=list)  # since the last chunk
    oddities: Counter[str] = field(default_factory=Counter)

    def tables(self, batches: Iterator[Batch]) -> Iterator[Table]:
        pending = Batch([], np.zeros(0, np.int64))
        wanted = (self.conventions.options.header_row or 0) + 2 * SAMPLE_ROWS
        for batch in batches:
            pending += batch
            check_size(self.name, 0, max(map(len, batch.rows)))
            if len(pending.rows) >= wanted and any(map(_texts, pending.rows[-SAMPLE_ROWS:])):
                break
        layout, pending = self._start(pending, wanted)
        for batch in batches:
            if 2 * len(pending) >= chunk_rows(layout.width) and len(batch) > _LONGEST_FOOTER:
                yield self._table(pending, layout)
                pending = batch
            else:
                pending += batch
        table = self._table(self._without_footer(pending, layout), layout)
        for fate, count in self.oddities.items():
            if count > _MOST_NAMED:
                table.notes.append(
                    f"{self.name}: {counted(count - _MOST_NAMED, 'more ' + self.unit)} like that: {fate}"
                )
        yield table

    def _odd(self, line: int, fate: str, text: str = "") -> None:
        self.oddities[fate] += 1
        if self.oddities[fate] <= _MOST_NAMED:
            self.notes.append(f"{self.name}, {self.unit} {line}{f' ({quoted(text)})' if text else ''}: {fate}")

    def _start(self, batch: Batch, wanted: int) -> tuple[Layout, Batch]:
        """The layout, and the rows below the header."""
        filled = [i for i, row in enumerate(batch.rows) if any(map(str.strip, row))][: wanted - SAMPLE_ROWS]
        if not filled:
            raise DataError(f"{self.name} is empty")
        rows, lines = [list(map(str.strip, batch.rows[i])) for i in filled], batch.lines[filled].tolist()
        layout = find_layout(rows, lines, self.conventions.options, f"{self.name}, {self.unit}")
        for row, line in zip(rows[: layout.titles], lines):
            self._odd(line, "above the table, so it was skipped", _texts(row)[0])
        line = lines[layout.titles]
        self.format += f", header on {self.unit} {line}" if layout.header else ", no header"
        if not layout.header and self.conventions.options.header is None:
            self._odd(line, f"read as data; pass --header-row {line} if it holds the names of the columns")
        if layout.header and is_units(rows[layout.titles + 1 :] or [[]]):
            self._odd(lines[layout.titles + 1], "units, so it was skipped", _texts(rows[layout.titles + 1])[0])
            return layout, batch[filled[layout.titles + 1] + 1 :]
        return layout, batch[filled[layout.titles] + bool(layout.header) :]

    def _without_footer(self, batch: Batch, layout: Layout) -> Batch:
        """Less the remarks and totals at the end."""
        filled = [i for i, row in enumerate(batch.rows) if any(map(str.strip, row))]
        end = len(filled)
        while end > max(1, len(filled) - _LONGEST_FOOTER) and len(layout.names) > 1:
            above = [batch.rows[i] for i in filled[max(0, end - 1 - SAMPLE_ROWS) : end - 1]]
            if not _is_footer(batch.rows[filled[end - 1]], above, filled[end - 1] > filled[end - 2] + 1, layout):
                break
            end -= 1
        for i in filled[end:]:
            self._odd(batch.lines[i], "below the table, so it was skipped", _texts(batch.rows[i])[0])
        return batch[: filled[end - 1] + 1 if filled else 0]

    def _table(self, batch: Batch, layout: Layout) -> Table:
        missing = missing_spellings(self.conventions.options.missing)
        while (columns := batch.columns(layout.width, missing)) is None:
            batch = self._evened(batch, layout)
        for i in set(range(layout.width)) - set(layout.names):
            for row in np.flatnonzero((columns[i].levels != "")[columns[i].codes])[:1]:
                raise self._too_long(batch.lines[row], batch.rows[row][i], layout)
        named = {name: columns[i] for i, name in layout.names.items()}
        table = Table(self.name, named, batch.lines, bool(layout.header), self.format, self.unit)
        if len(skipped := self._not_data(batch, columns, layout)):
            table = table.take(np.delete(np.arange(len(table)), skipped))
        table.conventions, table.notes, self.notes = self.conventions, self.notes, []
        return table

    def _evened(self, batch: Batch, layout: Layout) -> Batch:
        """With the same number of cells in every row."""
        widths = np.fromiter(map(len, batch.rows), np.int64, len(batch.rows))
        keep = np.ones(len(widths), bool)
        for i in np.flatnonzero(widths != layout.width).tolist():
            row, line = batch.rows[i], batch.lines[i]
            if extra := _texts(row[layout.width :]):
                raise self._too_long(line, extra[0], layout)
            if not (texts := _texts(row)):
                keep[i] = False
                if row or len(layout.names) == 1:
                    self._odd(line, "blank, so it was skipped")
            elif len(row) == 1 and texts[0].startswith(("#", "//")) and len(layout.names) > 1:
                keep[i] = False
                self._odd(line, "a comment, so it was skipped", texts[0])
            elif len(row) <= max(layout.names):
                self._odd(
                    line, f"fewer than {max(layout.names) + 1} cells, so the last ones count as missing", texts[0]
                )
            batch.rows[i] = (row + [""] * layout.width)[: layout.width]
        return batch.where(keep)

    def _not_data(self, batch: Batch, columns: list[Column], layout: Layout) -> list[int]:
        """The rows of empty cells, and the header again where files were joined."""
        header = (layout.header or []) + [""] * layout.width
        found = []
        for fate, cells in {"blank": [""] * layout.width, "the header again": header}.items():
            rows = np.arange(len(batch) if fate == "blank" or len(_texts(header)) > 1 else 0)
            for column, cell in zip(columns, cells):
                rows = rows[(column.levels == cell)[column.codes[rows]]] if len(rows) else rows
            for i in rows.tolist():
                self._odd(batch.lines[i], f"{fate}, so it was skipped")
                found.append(i)
        return found

    def _too_long(self, line: int, cell: str, layout: Layout) -> DataError:
        return DataError(
            f"{self.name}, {self.unit} {line}: it has a cell ({quoted(cell.strip())}) outside the table's "
            f"{counted(len(layout.names), 'column')}; remove it, or put quotation marks round a cell with a separator"
        )


def _is_footer(row: Row, above: list[Row], is_set_off: bool, layout: Layout) -> bool:
    texts = _texts(row)
    position = next(i for i, cell in enumerate(row) if cell.strip())
    if is_number(texts[0]) or position > min(layout.names) or texts[0] in missing_spellings(None):
        return False
    column = [text for other in above if position < len(other) and (text := other[position].strip())]
    is_foreign = 2 * sum(map(is_number, column)) > len(column)
    is_emptier = 2 * sum(len(_texts(other)) > len(texts) for other in above) > len(above)
    if _SUMMARY.fullmatch(texts[0]):  # "Average" may also be a rating
        is_sure = is_foreign or is_set_off or "total" in texts[0].lower() or len(set(column)) == len(column) > 10
        return is_sure and texts[0] not in column
    if not is_emptier:
        return False
    if len(row) <= max(layout.names):
        return len(texts) == 1 or is_set_off or is_foreign
    is_sentence = " " in texts[0] and 2 * sum(" " in cell for cell in column) < len(column)
    return len(texts) == 1 and (is_set_off or is_foreign or is_sentence)
