"""Reading a table in any format, whole or in chunks."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterator
from typing import Any

from .errors import DataError
from .formats.arff import is_arff, read_arff
from .formats.delimited import read_delimited
from .formats.frames import read_frame
from .formats.hw0 import is_hw0, read_hw0
from .formats.json_lines import read_json_lines
from .formats.libsvm import is_libsvm, read_libsvm
from .formats.parquet import read_parquet
from .formats.text import File, opened
from .formats.workbook import read_workbook
from .limits import check_size
from .options import TableOptions
from .table import Table, join_chunks

Reader = Callable[[File, TableOptions], Iterator[Table]]
_MAGIC: dict[bytes, Reader] = {b"PAR1": read_parquet, b"PK\x03\x04": read_workbook, b"\xd0\xcf\x11\xe0": read_workbook}


def read_table(source: Any, options: TableOptions | None = None) -> Table:
    """The whole of a file, or of a frame, a dict of columns, a list of records or a matrix."""
    chunks, rows = [], 0
    for chunk in read_chunks(source, options):
        chunks.append(chunk)
        check_size(chunk.name, rows := rows + len(chunk), len(chunk.columns))
    return chunks[0] if len(chunks) == 1 else join_chunks(chunks)


def read_chunks(source: Any, options: TableOptions | None = None) -> Iterator[Table]:
    """The same rows as tables that are never empty, in memory that does not grow with the file."""
    options = options or TableOptions()
    if isinstance(source, str | os.PathLike):
        name, chunks = os.fspath(source), _read_file(os.fspath(source), options)
    else:
        table = source if isinstance(source, Table) else read_frame(source, options)
        name, chunks = table.name, iter([table])
    held, notes, topics = None, [], set[str]()
    while (chunk := _next_without_collecting(chunks)) is not None:
        if not len(chunk) or not chunk.columns:
            notes += chunk.notes
            continue
        if held is not None:  # each waits for the next, so that the last can carry the notes on what follows it
            yield held
        topics |= chunk.topics
        chunk.notes[:0], chunk.topics, held, notes = notes, topics, chunk, []
    if held is None:
        raise DataError(f"{name} has no rows; if its only line is data, pass --no-header")
    held.notes += notes
    yield held


def _next_without_collecting(chunks: Iterator[Table]) -> Table | None:
    """A list for each row would set Python's cycle collector off many times a chunk, and it would find nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return next(chunks, None)
    finally:
        if was_enabled:
            gc.enable()


def _read_file(name: str, options: TableOptions) -> Iterator[Table]:
    with opened(name, options.encoding) as file:
        yield from _reader(file, options)(file, options)


def _reader(file: File, options: TableOptions) -> Reader:
    """By the content, since a .data file may be CSV or HW0, and an .xls file is often text."""
    with file.open() as stream:
        if reader := _MAGIC.get(stream.read(4)):
            return reader
    if options.sheet is not None and options.expected is None:
        raise DataError(f"--sheet chooses a sheet of a workbook, and {file.name} is not one")
    start = "".join(line.strip() for line in file.head[:50])[:100].replace(" ", "")
    if options.delimiter:
        return read_delimited
    if start.lower().startswith(("<!doctype", "<html", "<?xml", "<table", "%pdf-")):
        raise DataError(f"{file.name} is a web page or a document, not a table; save the table as CSV")
    if start.startswith(('{"', '[{"')) or (start and file.suffix in (".json", ".jsonl", ".ndjson")):
        return read_json_lines
    if is_arff(file.head) or (start and file.suffix == ".arff"):
        return read_arff
    if is_hw0(file.head):
        return read_hw0
    return read_libsvm if is_libsvm(file.head) else read_delimited
