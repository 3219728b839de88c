"""Parquet files, through DuckDB."""

from __future__ import annotations

import glob
from collections.abc import Iterator

import numpy as np

from ..columns import Column, Kind, missing_spellings
from ..conventions import Conventions
from ..errors import DataError, first_line
from ..limits import check_size, chunk_rows
from ..options import TableOptions
from ..table import Table
from .text import File

_SETTINGS: dict = {"autoinstall_known_extensions": False, "threads": 1}
_FRACTIONS = ("double", "decimal")


def read_parquet(file: File, options: TableOptions) -> Iterator[Table]:
    import duckdb

    conventions, missing, line = Conventions(options), missing_spellings(options.missing), 1
    try:
        with duckdb.connect(config=_SETTINGS) as database:
            source = database.read_parquet(glob.escape(str(file.path.absolute())), hive_partitioning=False)
            check_size(file.name, 0, len(source.columns))
            types = {name: kind.id for name, kind in zip(source.columns, source.types)}
            query = source.select(", ".join(_expression(i + 1, kind) for i, kind in enumerate(types.values())))
            while rows := query.fetchmany(chunk_rows(len(types))):
                columns = {
                    name: Column.of_array(np.array(cells, np.float32 if kind == "float" else np.float64))
                    if kind in (*_FRACTIONS, "float")
                    else Column.of_text(cells, missing, _declared(kind))
                    for (name, kind), cells in zip(types.items(), zip(*rows))
                }
                lines = np.arange(line, line := line + len(rows))
                yield Table(file.name, columns, lines, format="Parquet", unit="row", conventions=conventions)
    except duckdb.Error as error:
        raise DataError(f"{file.name} cannot be read as Parquet: {first_line(error)}") from None


def _expression(position: int, kind: str) -> str:
    """All but fractions travel as text, which keeps every digit of a long identifier."""
    return f"#{position}::DOUBLE" if kind in (*_FRACTIONS, "float") else f"coalesce(#{position}::VARCHAR, '')"


def _declared(kind: str) -> Kind | None:
    return "number" if kind.endswith(("int", "integer")) else "date" if kind.startswith(("date", "timestamp")) else None
