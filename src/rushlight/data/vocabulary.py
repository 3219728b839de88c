"""The values of a category or the labels of a class, and how other spellings of them are recognised."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import cached_property

import numpy as np

from .errors import quoted
from .numbers import is_number, parse_numbers
from .table import Table, folded, normalised

MISSING, UNSEEN = -1, -2
Key = str | Decimal


def _key(cell: str, keep_case: bool = False) -> Key:
    """What makes a value the one that it is: 1 is 1.0, Yes is yes, and UCI's ">50K." is ">50K"."""
    text = cell.replace(",", ".", 1) if cell.count(",") == 1 and cell[-4:-3] != "," else cell
    if is_number(text) and not (text[0] == "0" and text[1:2].isdigit()):  # 007 is a code, and not 7
        try:
            return Decimal(text)
        except InvalidOperation:
            pass
    return (normalised(cell) if keep_case else folded(cell)).removesuffix(".") or cell


def _order(label: str) -> tuple[bool, float, str]:
    number = float(parse_numbers([label], ".")[0]) if is_number(label) else np.nan
    return (True, 0.0, folded(label)) if np.isnan(number) else (False, number, label)


@dataclass
class Vocabulary:
    labels: list[str]  # as the user wrote them

    @classmethod
    def learn(cls, table: Table, name: str, fewest: int = 1, most: int | None = None) -> Vocabulary:
        """Numbers in order, then text. Each has its commonest spelling, and occurs at least `fewest` times."""
        tally, keep_case = table.columns[name].tally(), table.conventions.options.keep_case
        if most is not None and len(tally) > 20 * most:  # the rarest cannot matter, and there may be millions
            tally = dict(sorted(tally.items(), key=lambda item: (-item[1], item[0]))[: 20 * most])
        groups: dict[Key, list[str]] = defaultdict(list)
        for cell in sorted(tally, key=lambda cell: (-tally[cell], cell)):
            groups[_key(cell, keep_case)].append(cell)
        sizes = {cells[0]: sum(map(tally.__getitem__, cells)) for cells in groups.values()}
        kept = sorted((label for label in sizes if sizes[label] >= fewest), key=lambda label: -sizes[label])[:most]
        return cls(sorted(kept, key=_order))

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {label: i for i, label in enumerate(self.labels)}

    @cached_property
    def _loose(self) -> dict[bool, dict[Key, int]]:
        return {keep: {_key(label, keep): i for i, label in enumerate(self.labels)} for keep in (False, True)}

    def codes(self, table: Table, name: str, keep_case: bool = False) -> np.ndarray:
        """Each row's position among the labels, or MISSING or UNSEEN. A note tells of other spellings."""
        column = table.columns[name]
        used = np.flatnonzero(column.counts())
        codes = np.full(len(column.levels), MISSING)
        codes[used] = self._find(table, name, column.spellings(used), keep_case or table.conventions.options.keep_case)
        return codes[column.codes]

    def _find(self, table: Table, name: str, cells: Sequence[str], keep_case: bool) -> list[int]:
        codes = [self._exact.get(cell, UNSEEN) for cell in cells]
        for i in [i for i, code in enumerate(codes) if code == UNSEEN]:
            key = _key(cells[i], keep_case)
            codes[i] = self._loose[keep_case].get(key, UNSEEN)
            if codes[i] != UNSEEN and isinstance(key, str):
                label = self.labels[codes[i]]
                remedy = "; --keep-case tells them apart" if _key(label, True) != _key(cells[i], True) else ""
                text = f"{table.name}: in column {name!r}, {quoted(cells[i])} was taken for {quoted(label)}{remedy}"
                table.note(text, f"spelling {name}")
        return codes
