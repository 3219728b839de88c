"""Finding the training file's columns in another table."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from .columns import Column
from .errors import DataError, counted, listing
from .table import Table, folded


def _loose(name: str) -> str:
    """The same for "Unit Price" and "unit_price"."""
    return re.sub(r"[ _.-]", "", folded(name))


@dataclass
class Schema:
    """Columns are matched by name if both tables have names, and otherwise by position."""

    names: list[str]  # all that the training file had, in its order
    target: str | None
    has_header: bool

    def match(self, table: Table) -> dict[str, str]:
        """The table's name for each of our columns that it has."""
        if table.has_header and (self.has_header or self._is_named_in(table)):
            return self._by_name(table)
        inputs = [name for name in self.names if name != self.target]
        for names in (self.names, inputs):
            if len(names) == len(table.columns):
                if self.has_header:
                    table.note(f"{table.name} has no header, so its columns were taken in the training file's order")
                return dict(zip(names, table.columns))
        raise DataError(
            f"{table.name} has {counted(len(table.columns), 'column')}, and without names to match them by it needs "
            f"{len(inputs)}" + (f", or {len(self.names)} with the target" if self.target else "")
        )

    def align(self, table: Table, needed: list[str]) -> tuple[Table, dict[str, str]]:
        """`match`, with an error unless all of `needed` are there. A sparse file omits columns of zeros."""
        found = self.match(table)
        lacking = [name for name in needed if name not in found]
        if not lacking:
            return table, found
        if table.is_sparse and all(re.fullmatch(r"x\d+", name) for name in lacking):
            zeros = Column.of_array(np.zeros(len(table)))
            table = replace(table, columns=table.columns | dict.fromkeys(lacking, zeros))
            return table, found | dict(zip(lacking, lacking))
        others = [name for name in table.columns if name not in found.values()]
        raise DataError(
            f"{table.name} lacks the column{'s' * (len(lacking) > 1)} {listing(lacking)}, which the model needs"
            + (f"; it has {listing(others)} besides" if others else "")
        )

    def _is_named_in(self, table: Table) -> bool:
        """Names may have come from elsewhere than a header."""
        return self.names[0] != "1" and 2 * len(self._by_name(table)) > len(self.names)

    def _by_name(self, table: Table) -> dict[str, str]:
        found = {name: name for name in self.names if name in table.columns}
        if len(found) < len(self.names):
            ours, theirs = ([name for name in names if name not in found] for names in (self.names, table.columns))
            counts = Counter(map(_loose, ours + theirs))
            others = {_loose(name): name for name in theirs if counts[_loose(name)] == 2}
            found |= {name: others[_loose(name)] for name in ours if _loose(name) in others}
        return found
