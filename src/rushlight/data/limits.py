"""The largest tables that are read. A file is refused as soon as it passes one of these."""

from .errors import DataError

MOST_ROWS = 50_000_000  # held in memory; reading in chunks has no limit on rows or cells
MOST_CELLS = 1_000_000_000
MOST_COLUMNS = 100_000
MOST_CLASSES = 10_000
LONGEST_SEQUENCE = 2000  # letters; longer ones are read as text
LONGEST_LINE = 1 << 24  # characters

CHUNK_CELLS = 1 << 16  # small enough for a chunk's Python strings to stay in the processor's cache


def check_size(name: str, rows: int, columns: int) -> None:
    sizes = {"columns": (columns, MOST_COLUMNS), "rows": (rows, MOST_ROWS), "cells": (rows * columns, MOST_CELLS)}
    for what, (size, most) in sizes.items():
        if size > most:
            raise DataError(f"{name} has more than {most:,} {what}, which is the limit; use a part of it")


def chunk_rows(columns: int) -> int:
    """Wide tables get more cells in a chunk, since each column of each chunk has a fixed cost."""
    return max(CHUNK_CELLS // max(columns, 8), min(512, 64 * CHUNK_CELLS // max(columns, 1)), 1)
