"""CSV, TSV and UCI's .data files."""

from __future__ import annotations

import csv
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ..conventions import Conventions
from ..errors import DataError
from ..limits import LONGEST_LINE, chunk_rows
from ..numbers import is_number
from ..options import TableOptions
from ..table import Table
from .batches import Batch, PlainBatch, Row
from .grid import Grid
from .layout import SAMPLE_ROWS
from .text import File

_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_COMMA_OUTSIDE_A_NUMBER = re.compile(r"(?<!\d),|,(?!\d)")
_SNIFF = "SELECT Delimiter FROM sniff_csv(?, all_varchar = true, null_padding = true, comment = '')"
_QUOTED = re.compile(r'"[^"]*"')


def read_delimited(file: File, options: TableOptions) -> Iterator[Table]:
    is_one_column = file.head[0].strip(' "') in (options.expected or ())  # so 1,5 below it is one number
    head = [line for line in file.head if not line.startswith(options.comments)] or file.head
    delimiter = options.delimiter or ("\t" if is_one_column else _delimiter(head[:SAMPLE_ROWS]))
    separator = (_DELIMITERS | {" ": "spaces"}).get(delimiter, repr(delimiter))
    conventions = Conventions(options, usual_mark=None if delimiter == ";" else ".")
    grid = Grid(file.name, f"{file.encoding} text separated by {separator}", "line", conventions)
    with file.open_text() as stream:
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in stream) if delimiter == " " else stream
        if options.comments:
            lines = ("\n" if line.startswith(options.comments) else line for line in lines)
        for table in grid.tables(_batches(file.name, lines, delimiter, options.quote or '"')):
            if not table.has_header and (names := _documented_names(file, len(table.columns))):
                table.columns = dict(zip(names, table.columns.values()))
                table.format += f", names from {file.path.name.partition('.')[0]}.names"
            yield table


def _delimiter(lines: list[str]) -> str:
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0]):  # Excel's own hint
        return declared[1]
    bare = [line.strip(" ") for line in _QUOTED.sub("q", "\n".join(lines)).split("\n") if line.strip()]
    body = bare[-max(len(bare) // 2 + 1, 2) :]  # a title is at the top
    candidates = [mark for mark in _DELIMITERS if 2 * sum(mark in line for line in body) > len(body)]
    if {";", "\t"} & set(candidates) and not any(map(_COMMA_OUTSIDE_A_NUMBER.search, body)):
        candidates = [mark for mark in candidates if mark != ","]
    if "," not in candidates and ";" not in candidates and _is_aligned_with_spaces(body):
        return " "
    if len(candidates) < 2:  # there is nothing to choose, and starting DuckDB takes longer than reading most files
        return candidates[0] if candidates else max(reversed(_DELIMITERS), key="".join(bare[:1]).count)
    sniffed = _sniff(lines)
    return sniffed if sniffed in candidates else candidates[0]


def _is_aligned_with_spaces(lines: list[str]) -> bool:
    """Whether they have equal numbers of words, many of them numbers, with more spaces between them than tabs."""
    rows = [line.split() for line in lines]
    cells = [cell for row in rows for cell in row]
    width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    is_regular = width > 1 and count >= 0.9 * len(rows)
    has_few_tabs = 2 * "".join(lines).count("\t") < len(cells) - len(rows)
    return is_regular and has_few_tabs and 3 * sum(map(is_number, cells)) >= len(cells)


def _sniff(lines: list[str]) -> str | None:
    """DuckDB's choice of delimiter. Its other guesses lose rows in silence, so they are not used."""
    import duckdb

    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as database:
        sample = Path(folder, "sample.csv")
        sample.write_text("\n".join(line for line in lines if line.strip()) + "\n", "utf-8")
        try:
            return database.execute(_SNIFF, [str(sample)]).fetchall()[0][0]
        except duckdb.Error:
            return None


def _batches(name: str, stream: Iterator[str], delimiter: str, quote: str) -> Iterator[Batch]:
    first, widest, size = 1, 1, 8  # the size grows once the width is known
    while lines := list(islice(stream, size)):
        text = "".join(lines)
        if (quote == "none" or quote not in text) and "\0" not in text and delimiter.isascii() and delimiter != " ":
            yield PlainBatch(text if text.endswith("\n") else text + "\n", delimiter, first + np.arange(len(lines)))
            count, width = len(lines), lines[-1].count(delimiter) + 1
        else:  # a quoted cell may go on past these lines
            rows, count = _rows(chain(lines, stream), len(lines), delimiter, quote, f"{name}, line", first)
            heights = np.ones(len(rows), np.int64) if count == len(rows) else np.array(list(map(_height, rows)))
            yield Batch(rows, first + np.cumsum(heights) - heights)
            width = len(rows[-1])
        widest = max(width, widest)
        first, size = first + count, min(chunk_rows(widest), 64 * size)


def _rows(lines: Iterable[str], most: int, delimiter: str, quote: str, place: str, first: int) -> tuple[list[Row], int]:
    """Up to `most` rows by Python's strict reader, and how many lines they took."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    quotechar = None if quote == "none" else quote
    reader = csv.reader(lines, delimiter=delimiter, quotechar=quotechar, skipinitialspace=True, strict=True)
    rows: list[Row] = []
    try:
        rows.extend(islice(reader, most))
    except csv.Error as error:
        raise DataError(
            f"{place} {first + sum(map(_height, rows))}: {error}; look for a quotation mark that is not "
            "closed or not at the end of its cell, or pass --quote none"
        ) from None
    return rows, reader.line_num


def _height(row: list[str]) -> int:
    """How many lines the row takes: a quoted cell may hold line breaks."""
    return "".join(row).count("\n") + 1


def _documented_names(file: File, count: int) -> list[str] | None:
    """The names in a C4.5 .names file beside the data: a line of classes, then `name: values.` for each input."""
    path = file.path.with_name(file.path.name.partition(".")[0] + ".names")
    if file.suffix not in (".data", ".test") or not path.is_file():
        return None
    lines = [text for line in path.read_text("latin-1").splitlines() if (text := line.partition("|")[0].strip())]
    entries = [re.fullmatch(r"([^:]+):.*\.", line) for line in lines[1:]]
    names = [entry[1].strip() for entry in entries if entry] + ["class"]
    return names if all(entries) and len(set(names)) == len(names) == count else None
