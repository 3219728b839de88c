"""The format of homework 0 in Jude Shavlik's CS540, at the University of Wisconsin-Madison.

In order: the number of features; `name - value value` for each; the class labels; the number of examples; and
`name label value ...` for each example. `//` starts a comment.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from ..columns import Column
from ..conventions import Conventions
from ..errors import DataError, counted, listing, quoted
from ..limits import check_size, chunk_rows
from ..options import TableOptions
from ..table import Table, folded
from .text import File

Line = tuple[int, list[str]]  # its number and its words


def _meaningful(lines: Iterable[str]) -> Iterator[Line]:
    return ((i, words) for i, line in enumerate(lines, 1) if (words := line.partition("//")[0].split()))


def is_hw0(lines: list[str]) -> bool:
    match [words for _, words in islice(_meaningful(lines), 2)]:
        case [[count], [_, "-", _, *_]]:
            return count.isdecimal()
    return False


def read_hw0(file: File, options: TableOptions) -> Iterator[Table]:
    """The columns are "example", the features, and "class"."""
    conventions = Conventions(options)
    with file.open_text() as stream:
        lines = _meaningful(stream)
        declared, count, first = _preamble(file.name, lines)
        lines = chain([first], lines)
        for done in range(0, count, size := chunk_rows(len(declared))):
            batch = list(islice(lines, min(size, count - done)))
            if len(batch) < min(size, count - done):
                raise DataError(f"{file.name} says that it has {count:,} examples, and has {done + len(batch):,}")
            table = _examples(file.name, batch, declared)
            table.conventions = conventions
            if done + size >= count and (extra := sum(1 for _ in lines)):
                table.note(
                    f"{file.name} says that it has {count:,} examples, so {counted(extra, 'more line')} went unread"
                )
            yield table


def _preamble(name: str, lines: Iterator[Line]) -> tuple[dict[str, tuple[str, ...]], int, Line]:
    """The values of each feature and of the class, the number of examples, and the first example."""

    def expect(what: str) -> Line:
        line = next(lines, None)
        if line is None:
            raise DataError(f"{name} ends where {what} should be")
        return line

    def refuse(line: Line, what: str) -> DataError:
        return DataError(f"{name}, line {line[0]}: it has {quoted(' '.join(line[1]))} where {what} should be")

    declared: dict[str, tuple[str, ...]] = {}
    features = int(expect("the number of features")[1][0])
    check_size(name, 0, features)
    for _ in range(features):
        line = expect(what := "a new feature, as `name - value value`,")
        if line[1][1:2] != ["-"] or len(line[1]) < 3 or line[1][0] in (*declared, "example", "class"):
            raise refuse(line, what)
        declared[line[1][0]] = tuple(line[1][2:])
    words: list[str] = []
    while len((line := expect("the first example"))[1]) <= max(features, 1):  # an example has more words than that
        words += line[1]
    if len(words) < 3 or not words[-1].isdecimal():
        raise refuse(line, "the class labels, one a line, and then the number of examples")
    return declared | {"class": tuple(words[:-1])}, int(words[-1]), line


def _examples(name: str, batch: list[Line], declared: dict[str, tuple[str, ...]]) -> Table:
    for line, words in batch:
        if len(words) != len(declared) + 1:
            raise DataError(
                f"{name}, line {line}: it has {counted(len(words), 'word')}, and an example has a name, a label and "
                f"{counted(len(declared) - 1, 'value')}"
            )
    examples, labels, *features = zip(*(words for _, words in batch))
    columns = {"example": Column.of_text(examples, kind="identifier")}
    table = Table(name, columns, np.array([line for line, _ in batch]), format="CS540 HW0")
    for (feature, values), cells in zip(declared.items(), [*features, labels]):
        column = columns[feature] = Column.of_text(cells, frozenset({"?"}) - set(values), "category")
        column.declared, allowed = values, set(map(folded, values))
        for cell in [cell for cell in column.tally() if folded(cell) not in allowed][:1]:
            raise table.bad_cell(feature, cells.index(cell), f"one of {listing(values)}")
    return table
