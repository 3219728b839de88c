"""A run's history as a CSV file."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..serialization.atomic import write_atomically


class Log:
    """A line for each epoch of `columns`, which grow as training goes on.

    The file starts from the columns as they are, so a resumed run has no line twice, and none from its lost work.
    """

    def __init__(self, path: str | os.PathLike[str], columns: Mapping[str, list[float]]) -> None:
        self.path, self.columns = Path(path), columns
        self.path.parent.mkdir(parents=True, exist_ok=True)
        rows = ([epoch, *row] for epoch, row in enumerate(zip(*columns.values()), 1))
        write_atomically(self.path, _lines([["epoch", *columns], *rows]))

    def add(self, epoch: int) -> None:
        with self.path.open("ab") as file:
            file.write(_lines([[epoch, *(column[-1] for column in self.columns.values())]]))


def _lines(rows: Iterable[list[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
