"""LIBSVM's sparse format: on each line a label, then `index:value` for each input that is not zero."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from ..columns import Column
from ..conventions import Conventions
from ..errors import DataError, quoted
from ..limits import check_size, chunk_rows
from ..options import TableOptions
from ..table import Table
from .text import File

_PAIR = re.compile(r"\d{1,9}:[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)


def _tokens(line: str) -> list[str]:
    tokens = line.partition("#")[0].split()
    return tokens[:1] + tokens[2:] if tokens[1:2] and tokens[1].startswith("qid:") else tokens


def is_libsvm(lines: list[str]) -> bool:
    rows = [tokens for line in lines[:50] if (tokens := _tokens(line))]
    fit = [row for row in rows if row[1:] and not set(row[0]) & set(":,;") and all(map(_PAIR.fullmatch, row[1:]))]
    return 2 * len(fit) > len(rows) and not any(rows[0][1:] and ":" not in token for token in rows[0][1:2])


def read_libsvm(file: File, options: TableOptions) -> Iterator[Table]:
    """The columns are x1, x2 and so on up to the highest index so far, then the label."""
    conventions, lowest, highest, size = Conventions(options), 1, 0, 64
    with file.open_text() as stream:
        numbered = ((i, tokens) for i, line in enumerate(stream, 1) if (tokens := _tokens(line)))
        while batch := list(islice(numbered, size)):
            lines, rows = zip(*batch)
            indices, values, owners = _entries(file, lines, rows)
            lowest, highest = int(indices.min(initial=lowest)), int(indices.max(initial=highest))
            check_size(file.name, 0, highest)
            matrix = np.zeros((highest + 1, len(rows)))
            matrix[indices, owners] = values
            columns = {f"x{i}": Column.of_array(matrix[i]) for i in range(lowest, highest + 1)}
            columns["label"] = Column.of_text([row[0] for row in rows])
            yield Table(file.name, columns, np.array(lines), format="LIBSVM", is_sparse=True, conventions=conventions)
            size = chunk_rows(highest)


def _entries(file: File, lines: tuple[int, ...], rows: tuple[list[str], ...]) -> tuple[np.ndarray, ...]:
    """Each pair's index and value, and the row that it is in."""
    pairs = list(chain.from_iterable(row[1:] for row in rows))
    owners = np.repeat(np.arange(len(rows)), [len(row) - 1 for row in rows])
    if not all(map(_PAIR.fullmatch, pairs)):
        bad = next(i for i, pair in enumerate(pairs) if not _PAIR.fullmatch(pair))
        raise DataError(f"{file.name}, line {lines[owners[bad]]}: {quoted(pairs[bad])} is not LIBSVM's index:value")
    for line, row in [(line, row) for line, row in zip(lines, rows) if ":" in row[0]][:1]:
        raise DataError(f"{file.name}, line {line}: it starts with {quoted(row[0])}, where LIBSVM has a label")
    indices, values = np.array(" ".join(pairs).replace(":", " ").split(), np.float64).reshape(-1, 2).T
    keys = np.sort(owners << 32 | indices.astype(np.int64))
    for key in keys[1:][keys[1:] == keys[:-1]][:1]:
        raise DataError(f"{file.name}, line {lines[key >> 32]}: it gives index {key & 0xFFFFFFFF} twice")
    return indices.astype(np.int64), values, owners
