"""Parquet files, through DuckDB."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator

import numpy as np

from ..columns import Column, missing_spellings
from ..conventions import Conventions
from ..errors import DataError, first_line
from ..limits import check_size, chunk_rows
from ..options import TableOptions
from ..table import Table
from .text import File

_SETTINGS: dict = {"autoinstall_known_extensions": False, "threads": 1}
_SOURCE = "read_parquet(?, hive_partitioning = false)"
_FRACTION = re.compile(r"FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)")


def read_parquet(file: File, options: TableOptions) -> Iterator[Table]:
    import duckdb

    conventions, missing, line = Conventions(options), missing_spellings(options.missing), 1
    try:
        with duckdb.connect(config=_SETTINGS) as database:
            path = [glob.escape(str(file.path.absolute()))]
            types = {row[0]: row[1] for row in database.execute(f"DESCRIBE SELECT * FROM {_SOURCE}", path).fetchall()}
            check_size(file.name, 0, len(types))
            selected = ", ".join(_expression(i + 1, kind) for i, kind in enumerate(types.values()))
            query = database.execute(f"SELECT {selected} FROM {_SOURCE}", path)
            while rows := query.fetchmany(chunk_rows(len(types))):
                columns = {name: _column(types[name], cells, missing) for name, cells in zip(types, zip(*rows))}
                # pandas stores an unnamed index last, where it would be taken for the target.
                columns = {name: x for name, x in columns.items() if not name.startswith("__index_level_")}
                lines = np.arange(line, line := line + len(rows))
                yield Table(file.name, columns, lines, format="Parquet", unit="row", conventions=conventions)
    except duckdb.Error as error:
        raise DataError(f"{file.name} cannot be read as Parquet: {first_line(error)}") from None


def _expression(position: int, kind: str) -> str:
    """All but fractions travel as text, which keeps every digit of a long identifier."""
    return f"#{position}::DOUBLE" if _FRACTION.fullmatch(kind) else f"coalesce(#{position}::VARCHAR, '')"


def _column(kind: str, cells: tuple, missing: frozenset[str]) -> Column:
    if _FRACTION.fullmatch(kind):
        return Column.of_array(np.array(cells, np.float32 if kind == "FLOAT" else np.float64))
    is_whole, is_date = kind.endswith(("INT", "INTEGER")), re.fullmatch(r"DATE|TIMESTAMP[\w ]*", kind)
    return Column.of_text(cells, missing, "number" if is_whole else "date" if is_date else None)
