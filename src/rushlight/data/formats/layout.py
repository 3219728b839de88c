"""Where a table starts in a grid of cells, and what its columns are called, judged from the first rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from ..columns import MISSING
from ..dates import is_date
from ..errors import DataError, counted
from ..numbers import is_number
from ..options import TableOptions
from ..table import PLACEHOLDERS, folded
from .batches import Row

SAMPLE_ROWS = 200
_MOST_TITLES = 50
_JUDGED_COLUMNS = 64  # from each end of a wide table


@dataclass
class Layout:
    titles: int  # how many rows are above the table
    header: Row | None
    width: int  # cells in a whole row
    names: dict[int, str]  # by position; columns with no name and no value are left out


def find_layout(rows: list[Row], lines: list[int], options: TableOptions, place: str) -> Layout:
    """`rows` are the first that are not empty, stripped of spaces. `place` is as in "sales.csv, line"."""
    width = _usual_width(rows)
    if options.header_row is None:
        titles = _count_titles(rows, lines, width, options)
        has_header = _is_header(rows[titles:], options) if options.header is None else options.header
    elif options.header_row in lines:
        titles, has_header = lines.index(options.header_row), True
    else:
        raise DataError(f"{place} {options.header_row}: --header-row names it, and no row starts there")
    width = _usual_width(rows[titles:])
    body = rows[titles + has_header :]
    used = [any(cells) for cells in zip_longest(*body, [""] * width, fillvalue="")][:width]
    if not has_header:
        is_expected = options.expected is not None and len(options.expected) - width in (0, 1)
        first, last = (0, width) if is_expected else (used.index(True), width - used[::-1].index(True))
        return Layout(titles, None, width, {i: str(i - first + 1) for i in range(first, last)})

    header = [" ".join(name.split()) for name in rows[titles]]
    header[0] = header[0].removeprefix("# ") if len(header[0]) > 2 and " of " not in header[0] else header[0]
    if len(header) == width - 1 and used[-1] and [row[0] for row in body] == [str(i + 1) for i in range(len(body))]:
        header = ["", *header]  # R's write.table has no cell above the row numbers
    if any(used[len(header) :]):
        raise DataError(
            f"{place} {lines[titles]}: the header has {counted(len(header), 'name')} and most rows have {width} "
            "cells; correct it, or pass --header-row or --delimiter"
        )
    named = [i for i, (name, is_used) in enumerate(zip_longest(header, used)) if name or is_used]
    names = {i: header[i] or ("row" if i == 0 and "row" not in header else f"column {i + 1}") for i in named}
    for name, _ in [pair for pair in Counter(names.values()).items() if pair[1] > 1][:1]:
        raise DataError(
            f"{place} {lines[titles]}: several columns are named {name!r}; give each its own name, "
            "or pass --no-header if that row is data"
        )
    return Layout(titles, rows[titles], max(width, named[-1] + 1), names)


def _usual_width(rows: list[Row]) -> int:
    """Of equally common widths, the first. Titles and footers have one cell, and do not count against wider rows."""
    widths = Counter(len(row) for row in rows)
    if len(widths) > 1 and 2 * widths[1] <= len(rows) + 2:
        del widths[1]
    return widths.most_common(1)[0][0]


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _count_titles(rows: list[Row], lines: list[int], width: int, options: TableOptions) -> int:
    """How many rows at the top are a title, a comment or a line such as `Exported by:,Ann`."""
    span = max(_filled(row) for row in rows if len(row) <= width)

    def is_lone_text(i: int) -> bool:
        row = rows[i]
        is_corner = span == 2 and len(row) > 1 and not row[0]  # as in the header ",price"
        is_apart = len(row) < width or rows[i + 1][0] == "" or not _is_value(max(row))
        return _filled(row) == 1 < span and not is_corner and is_apart

    def may_be_title(i: int) -> bool:
        is_comment = rows[i][0].startswith(("#", "%", "//")) and rows[i][0] not in MISSING
        is_set_off = lines[i + 1] > lines[i] + 1 and not any(map(_is_value, rows[i + 1]))
        is_narrow = 2 * _filled(rows[i]) <= span or (len(rows[i]) != width and _filled(rows[i]) != span)
        return is_lone_text(i) or is_comment or is_narrow or (is_set_off and _names_values(rows[i + 1 :]))

    most = min(len(rows) - 1, _MOST_TITLES)
    sure = next((i for i in range(most) if not is_lone_text(i)), most)
    # Anything more than a lone text might be a row of data, so it goes only if a header follows.
    possible = next((i for i in range(sure, most) if not may_be_title(i)), most)
    for start in range(possible, sure, -1) if options.header is not False else ():
        if 2 * _filled(rows[start]) > span and _is_header(rows[start:], options, tie=False):
            return start
    comments = (i for i in range(sure, most) if not (rows[i][0].startswith("#") and len(rows[i]) != width))
    return next(comments, most)


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _is_blank(cell: str) -> bool:
    return cell in MISSING or cell.casefold() in PLACEHOLDERS


def _judged(rows: list[Row]) -> list[tuple[str, list[str]]]:
    """For each column, its first cell and the values below. A header may be repeated, where files were joined."""
    first, width = rows[0], len(rows[0])
    body = [row for row in rows[1:] if row != first] or rows[1:]
    positions = [i for i in range(width) if min(i, width - 1 - i) < _JUDGED_COLUMNS and not _is_blank(first[i])]
    return [(first[i], [row[i] for row in body if i < len(row) and not _is_blank(row[i])]) for i in positions]


def _holds_values(cells: list[str]) -> bool:
    return 5 * sum(map(_is_value, cells[:20])) > 3 * len(cells[:20])


def _names_values(rows: list[Row]) -> bool:
    """Whether the first row has text above a column of numbers or dates."""
    return any(not _is_value(top) and _holds_values(below) for top, below in _judged(rows))


def _is_header(rows: list[Row], options: TableOptions, tie: bool = True) -> bool:
    """Each column votes on whether its first cell is a name or one more value."""
    first = [cell for cell in rows[0] if cell]
    if options.expected:
        known = {folded(name) for name in options.expected if not name.isdecimal()}
        if known and 2 * len(known.intersection(map(folded, first))) >= min(len(first), len(known)):
            return True
    if _counts_columns(rows):
        return True
    names = values = numbers = repeats = 0
    is_certain = False
    for top, below in _judged(rows):
        if _is_value(top):
            numbers, repeats = numbers + 1, repeats + (top in below)
        elif _holds_values(below):
            names, is_certain = names + 1, True
        elif folded(top) in map(folded, below):
            values += 1
        elif below and 2 * len(set(below)) <= len(below):  # a category that never comes again
            names += 1
    if is_certain:  # but for a typing slip in a first row of data; "0,1,2,target" is a header
        return names >= values + repeats * (not _is_even(_whole_numbers(first)))
    values += numbers + len(first) - len(set(first))
    return names > values or (tie and not values and (len(rows) > 1 or not options.expected))


def is_units(rows: list[Row]) -> bool:
    """Whether the first of these rows, which are below a header, has only words such as "kg" above numbers."""
    words = [(top, below) for top, below in _judged(rows) if top.casefold() not in ("unit", "units")]
    fits = [not _is_value(top) and _holds_values(below) and top not in below for top, below in words]
    return bool(fits) and all(fits) and (len(fits) > 1 or _filled(rows[0]) < _filled(rows[1]) > 2)


def _counts_columns(rows: list[Row]) -> bool:
    """Whether the first row numbers the columns as pandas does, or lists years or wavelengths in equal steps."""
    first = [cell for cell in rows[0] if cell]
    if len(first) > 2 and first == [str(i) for i in range(len(first))]:
        return len(rows) > 1 and rows[0] not in rows[1:]
    steps = _whole_numbers(first)
    is_years = len(steps) > 1 and all(1900 <= year <= 2100 for year in steps)
    return (is_years or len(steps) > 5) and _is_even(steps) and all(_far(rows, step) for step in steps[:3])


def _whole_numbers(cells: list[str]) -> list[int]:
    return [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]


def _is_even(steps: Sequence[int]) -> bool:
    gaps = {b - a for a, b in pairwise(steps)}
    return len(gaps) == 1 and gaps != {0}


def _far(rows: list[Row], step: int) -> bool:
    """Whether the numbers below `step` are of another size than it, as sales are than a year."""
    i = rows[0].index(str(step)) if str(step) in rows[0] else 0
    below = [row[i] for row in rows[1:] if i < len(row) and row[i]]
    alike = [number for number in _whole_numbers(below) if abs(number - step) <= step / 10]
    return 2 * len(alike) < len(below)
