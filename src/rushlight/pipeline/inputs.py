"""What a network is fed, and how that is found again in another file."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..data.errors import DataError
from ..data.images import Images
from ..data.sources import Source
from ..data.table import Table, listing


@dataclass
class Columns:
    """Columns of numbers. They are matched by name if both files have a header, and otherwise by position."""

    names: list[str]  # in the training file's order, the target included
    target: str
    has_header: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.names) - 1,)

    def read(self, source: Source) -> np.ndarray:
        table = self._table(source)
        found = self._match(table)
        missing = [name for name in self.names if name not in found and name != self.target]
        if missing:
            raise DataError(f"{table.name} lacks the column{'s' * (len(missing) > 1)} {listing(missing)}")
        return table.numbers([found[name] for name in self.names if name != self.target])

    def answers(self, source: Source) -> Table:
        """The target column alone."""
        table = self._table(source)
        found = self._match(table)
        if self.target not in found:
            raise DataError(f"{table.name} lacks the target column {self.target!r}, so it cannot be scored")
        return table.only(found[self.target])

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return x.mean(0), np.where(np.ptp(x, axis=0) > 0, x.std(0), 1.0)

    def _table(self, source: Source) -> Table:
        if not isinstance(source, Table):
            raise DataError(f"{source.name} holds images, and this model takes a table")
        return source

    def _match(self, table: Table) -> dict[str, str]:
        """The table's name for each of our columns that it has."""
        if self.has_header and table.has_header:
            by_case = {name.casefold(): name for name in table.columns if name not in self.names}
            found = {name: name if name in table.columns else by_case.get(name.casefold()) for name in self.names}
            return {ours: theirs for ours, theirs in found.items() if theirs is not None}
        for names in (self.names, [name for name in self.names if name != self.target]):
            if len(names) == len(table.columns):
                return dict(zip(names, table.columns))
        raise DataError(
            f"{table.name} has {len(table.columns)} columns, and without headers to match them by it needs "
            f"{len(self.names) - 1}, or {len(self.names)} with the target"
        )


@dataclass
class Pixels:
    """Images of one size. A table will do too: a column for each pixel, row by row, and perhaps the label last."""

    shape: tuple[int, ...]  # (channels, height, width)

    def __post_init__(self) -> None:
        self.shape = tuple(self.shape)

    def read(self, source: Source) -> np.ndarray:
        wanted = " x ".join(map(str, self.shape[1:]))
        if isinstance(source, Table):
            names = [name for name in source.columns if name != self._label(source)]
            if len(names) != math.prod(self.shape):
                raise DataError(
                    f"{source.name} has {len(source.columns)} columns, and this model takes {wanted} pixels"
                )
            return source.numbers(names).astype(np.float32).reshape(-1, *self.shape)
        if source.pixels.shape[1:] != self.shape:
            found = " x ".join(map(str, source.pixels.shape[2:]))
            raise DataError(f"the images in {source.name} are {found}, and this model takes {wanted}")
        return source.pixels

    def answers(self, source: Source) -> Table:
        """The labels, as a table of one column."""
        if isinstance(source, Images) and source.labels is not None:
            labels = list(map(str, source.labels.tolist()))
            return Table(source.name, {"label": labels}, list(range(1, len(labels) + 1)), True, ".", [])
        if isinstance(source, Table) and (label := self._label(source)) is not None:
            return source.only(label)
        raise DataError(f"{source.name} has no labels; those of X-images-idx3-ubyte belong in X-labels-idx1-ubyte")

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Over all pixels of about a thousand images, which is exact enough."""
        sample = x[:: len(x) // 1000 + 1].astype(np.float32)
        return np.array(sample.mean()), np.array(sample.std() or 1, np.float32)

    def _label(self, table: Table) -> str | None:
        if len(table.columns) != math.prod(self.shape) + 1:
            return None
        return next((name for name in table.columns if name.casefold() in ("label", "target")), list(table.columns)[-1])


Inputs = Columns | Pixels
INPUTS: dict[str, type[Inputs]] = {"columns": Columns, "pixels": Pixels}


def inputs_of(source: Source, target: str | int | None) -> Inputs:
    if isinstance(source, Images):
        if target is not None:
            raise DataError(f"--target chooses a column of a table, and {source.name} holds images with their labels")
        return Pixels(source.pixels.shape[1:])
    if len(source.columns) < 2:
        raise DataError(
            f"{source.name} has one column; it needs inputs and a target, separated by commas, semicolons or tabs"
        )
    name = list(source.columns)[-1] if target is None else source.find(target)
    return Columns(list(source.columns), name, source.has_header)
