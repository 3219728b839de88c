"""Settling what 1,234 and 01/02/20 mean in a column: by its other cells, by the rest of the file, or by asking."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from . import dates, numbers
from .errors import DataError, quoted
from .options import TableOptions

Note = Callable[[str], None]


class InDoubt(DataError):
    """A cell has two readings. The message goes on from "column 'x' has"."""

    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(f"{quoted(cell)}, {problem}")
        self.cell = cell


@dataclass
class Conventions:
    """What is known of how one file writes numbers and dates. Its chunks share one, and so agree."""

    options: TableOptions = field(default_factory=TableOptions)
    usual_mark: str | None = "."  # what stands when no cell is proof; a file with semicolons has none
    marks: dict[str, str] = field(default_factory=dict)  # by column
    units: dict[str, str] = field(default_factory=dict)  # by column, for those with any value
    orders: dict[str, str] = field(default_factory=dict)  # by column

    def numbers(self, name: str, texts: np.ndarray, others: Iterable[list[str]], note: Note) -> np.ndarray:
        """The cells of column `name` as numbers. `others` has samples of all columns, for when these leave doubt."""
        if not self.options.decimal and (values := numbers.plain_numbers(texts)) is not None:
            self.units[name] = ""
            return values
        cells, self.units[name] = numbers.without_unit(texts.tolist())
        if self.options.decimal:
            return numbers.parse_numbers(cells, self.options.decimal)
        proofs, doubts = numbers.proven_marks(cells), numbers.in_doubt(cells)
        if not doubts:
            values = numbers.parse_numbers(cells, next(iter(proofs), "."))
            if len(proofs) == 2:
                note(f"has both decimal points ({quoted(proofs['.'])}) and commas ({quoted(proofs[','])})")
                values = np.where(np.isnan(values), numbers.parse_numbers(cells, ","), values)
            return values
        marks = set(proofs) | ({self.marks[name]} if name in self.marks else set())
        if not marks:
            marks = {mark for sample in others for mark in numbers.proven_marks(sample)}
        if not marks and self.usual_mark:
            marks = {self.usual_mark}
            for cell in [cell for cell in doubts if "," in cell][:1]:
                note(f"has {quoted(cell)}, whose comma was taken to group thousands; --decimal , reads it otherwise")
        if len(marks) != 1:
            problem = "whose mark may be a decimal one or may group thousands; pass --decimal . or --decimal ,"
            raise InDoubt(doubts[0], problem)
        self.marks[name] = marks.pop()
        return numbers.parse_numbers(cells, self.marks[name])

    def dates(self, name: str, cells: list[str], hint: str | None, note: Note) -> np.ndarray:
        """The cells of column `name` as days. `hint` is the training file's order, for when they leave doubt."""
        given, found = self.options.date_format, dates.readings(cells)
        if given in dates.ORDERS:
            self.orders[name] = str(given)
            return found[str(given)]
        if given:  # other columns may be written in ways that need no format
            days, agreed = dates.parse_with_format(cells, given), found["dmy"] == found["mdy"]
            if np.isfinite(days).any() or not _disputed(found, found).any():
                return np.where(np.isnan(days) & agreed, found["dmy"], days)
        if not _disputed(found, found).any():
            return found["dmy"]
        orders = dates.likely_orders(found, cells)
        if name in self.orders:
            orders = [self.orders[name]]
        elif hint in orders and _disputed(found, orders).any():
            note(f"was read with the {dates.ORDERS[str(hint)]}, as in training; --date-format overrides that")
            orders = [str(hint)]
        remedy = "pass --date-format " + " or ".join(orders)
        for row in np.flatnonzero(_disputed(found, orders))[:1]:
            raise InDoubt(
                cells[row], f"which may have the {' or the '.join(dates.ORDERS[x] for x in orders)}; {remedy}"
            )
        days, other = found[orders[0]], found["mdy" if orders[0] == "dmy" else "dmy"]
        for row in np.flatnonzero(np.isnan(days) & np.isfinite(other))[:1]:
            raise InDoubt(cells[row], f"though other rows have the {dates.ORDERS[orders[0]]}; write them all one way")
        if len(orders) == 1:
            self.orders[name] = orders[0]
        return days


def _disputed(found: dict[str, np.ndarray], orders: Iterable[str]) -> np.ndarray:
    """Whether these orders differ over each cell."""
    days = np.nan_to_num([found[order] for order in orders], nan=-1e9)
    return (days != days[0]).any(0)
