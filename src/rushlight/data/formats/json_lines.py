"""JSON Lines: an object on each line. A .json file that holds one list of objects is read too, but not in chunks."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from ..columns import Column, missing_spellings
from ..conventions import Conventions
from ..errors import DataError
from ..limits import check_size, chunk_rows
from ..options import TableOptions
from ..table import Table
from .text import File

_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)  # numbers as written
_WORDS = {None: "", True: "true", False: "false"}


def read_json_lines(file: File, options: TableOptions) -> Iterator[Table]:
    """A key that an object lacks is a missing value, and the keys of a nested object are joined with dots."""
    conventions, missing = Conventions(options), missing_spellings(options.missing)
    is_list = next(line for line in file.head if line.strip()).lstrip().startswith("[")
    description, unit = ("JSON", "record") if is_list else ("JSON Lines", "line")
    names: dict[str, None] = {}
    with file.open_text() as stream:
        if is_list:
            records: Iterator[tuple[int, Any]] = enumerate(_decode(file, stream.read(), 1), 1)
        else:
            records = ((i, _decode(file, line, i)) for i, line in enumerate(stream, 1) if not line.isspace())
        while batch := list(islice(records, chunk_rows(max(len(names), 16)))):
            for line, _ in [pair for pair in batch if not isinstance(pair[1], dict)][:1]:
                raise DataError(f'{file.name}, {unit} {line}: it is not an object such as {{"age": 30, "class": "a"}}')
            objects = [record for _, record in batch]
            if not {dict, list}.isdisjoint(map(type, chain.from_iterable(map(dict.values, objects)))):
                objects = list(map(_flat, objects))
            names |= dict.fromkeys(chain(max(objects, key=len), *objects))  # the fullest object has the best order
            check_size(file.name, 0, len(names))
            columns = {name: Column.of_text(_cells(objects, name), missing) for name in names}
            lines = np.array([line for line, _ in batch])
            yield Table(file.name, columns, lines, format=description, unit=unit, conventions=conventions)


def _decode(file: File, text: str, line: int) -> Any:
    try:
        return _DECODER.decode(text.rstrip())
    except json.JSONDecodeError as error:
        place, problem = line + error.lineno - 1, f"{error.msg.removesuffix(' at')} at character {error.colno}"
    except RecursionError:
        place, problem = line, "it is nested too deeply"
    raise DataError(f"{file.name}, line {place}: it is not JSON with a whole object on each line ({problem})")


def _cells(objects: list[dict[str, Any]], name: str) -> list[str]:
    values: list[Any] = list(map(dict.get, objects, repeat(name)))
    return list(map(_WORDS.get, values, values))


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= _flat(value, f"{prefix}{key}.")
        else:
            cells[prefix + key] = ", ".join(map(str, value)) if isinstance(value, list) else value
    return cells
