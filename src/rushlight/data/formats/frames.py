"""Data that is already in Python: a pandas, Polars or Arrow frame, a dict of columns, a list of records, a matrix."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..columns import Column, missing_spellings
from ..errors import DataError, first_line
from ..options import TableOptions
from ..table import Table


def read_frame(data: Any, options: TableOptions) -> Table:
    has_header = True
    if isinstance(data, Mapping):
        is_one_row = all(isinstance(value, str) or not np.iterable(value) for value in data.values())
        columns = {name: [value] if is_one_row else _values(name, value) for name, value in data.items()}
    elif isinstance(data, list | tuple) and all(isinstance(record, Mapping) for record in data):
        names = dict.fromkeys(name for record in data for name in record)
        columns = {name: [record.get(name) for record in data] for name in names}
    elif isinstance(data, list | tuple | np.ndarray):
        matrix = data if isinstance(data, np.ndarray) else np.array(data, object)
        if matrix.ndim != 2:
            raise DataError(f"the data has the shape {matrix.shape}, and a table needs (rows, columns)")
        columns, has_header = {str(i + 1): values for i, values in enumerate(matrix.T)}, False
    else:
        columns = _frame_columns(data, missing_spellings(options.missing))
    table = Table.of(columns, "the data", options)
    table.has_header, table.format = has_header, type(data).__name__
    return table


def _values(name: Any, values: Any) -> Any:
    if isinstance(values, str) or not np.iterable(values) or getattr(values, "ndim", 1) != 1:
        raise DataError(f"column {name!r} of the data is not a list or an array with one value for each row")
    return np.asarray(values) if hasattr(values, "__array__") else values


def _frame_columns(data: Any, missing: frozenset[str]) -> dict[Any, Any]:
    import narwhals as nw

    try:
        frame = nw.from_native(data)
    except TypeError:
        raise DataError(
            f"the data is a {type(data).__name__}; pass a path, a data frame or a dict of columns"
        ) from None
    except nw.exceptions.NarwhalsError as error:
        raise DataError(f"the data frame cannot be read: {first_line(error)}") from None
    columns = {}
    for series in (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).iter_columns():
        dtype, nulls = series.dtype, series.is_null().to_numpy()
        if isinstance(dtype, nw.Datetime) and dtype.time_zone:
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        if dtype.is_integer() and nulls.any():  # as floats, long identifiers would lose digits
            column = Column.of_array(series.fill_null(0).to_numpy())
            column.codes[nulls] = len(column.levels)
            column.levels = np.append(column.levels, np.zeros(1, column.levels.dtype))
            column.absent = np.append(column.absent, True)
        elif dtype.is_integer() or dtype.is_float() or dtype == nw.Datetime:
            column = Column.of(series.to_numpy(), missing)
        else:
            values = np.fromiter(series.to_list(), object, len(series))
            values[nulls] = ""
            column = Column.of(values, missing)
            column.kind = "category" if dtype in (nw.Categorical, nw.Enum, nw.Boolean) else None
        columns[series.name] = column
    return columns
