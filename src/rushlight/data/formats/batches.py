"""Runs of rows on their way to becoming columns."""

from __future__ import annotations

from functools import cached_property
from itertools import chain, compress

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..columns import Column

Row = list[str]
_WIDEST_CELL = 128  # bytes; padding every cell to the size of a longer one would cost more than it saves
_WORD = 8


class Batch:
    def __init__(self, rows: list[Row], lines: np.ndarray) -> None:
        self.rows, self.lines = rows, lines  # each row's cells, and the line that it starts on

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, part: slice) -> Batch:
        return Batch(self.rows[part], self.lines[part])

    def __add__(self, other: Batch) -> Batch:
        return Batch(self.rows + other.rows, np.concatenate([self.lines, other.lines]))

    def where(self, keep: np.ndarray) -> Batch:
        return Batch(list(compress(self.rows, keep.tolist())), self.lines[keep])

    def columns(self, width: int, missing: frozenset[str]) -> list[Column] | None:
        """None unless every row has `width` cells."""
        if not {width}.issuperset(map(len, self.rows)):
            return None
        cells = list(chain.from_iterable(self.rows))
        return [Column.of_text(cells[i::width], missing) for i in range(width)]


class PlainBatch(Batch):
    """Whole lines with no quotation mark, so every delimiter ends a cell.

    They are cut as one array of bytes. That makes no Python object for each cell, and is several times as fast.
    """

    def __init__(self, text: str, delimiter: str, lines: np.ndarray) -> None:
        self.text, self.delimiter, self.lines = text, delimiter, lines

    @cached_property
    def rows(self) -> list[Row]:  # type: ignore[override]
        return [line.split(self.delimiter) if line else [] for line in self.text.split("\n")[:-1]]

    def columns(self, width: int, missing: frozenset[str]) -> list[Column] | None:
        data = np.frombuffer(self.text.encode() + bytes(_WIDEST_CELL), np.uint8)
        ends = np.flatnonzero((data == ord(self.delimiter)) | (data == ord("\n")))
        if len(ends) != len(self) * width or (data[ends[width - 1 :: width]] != ord("\n")).any():
            return None
        sizes = np.diff(ends, prepend=-1) - 1
        if sizes.max() > _WIDEST_CELL:
            return super().columns(width, missing)
        starts, sizes = (np.ascontiguousarray(x.reshape(-1, width).T) for x in (ends - sizes, sizes))
        return [Column.of_words(_words(data, *column), missing) for column in zip(starts, sizes)]


_MASKS = np.array([(1 << 8 * size) - 1 for size in range(_WORD + 1)], "<u8")


def _words(data: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each cell's bytes as eight-byte words, padded with zeros: (cells, words)."""
    offsets = np.arange(0, max(sizes.max(), 1), _WORD)
    from_each_byte = sliding_window_view(data, _WORD).view("<u8")[:, 0]
    return from_each_byte[starts[:, None] + offsets] & _MASKS.take(sizes[:, None] - offsets, mode="clip")
