"""Rows that have a target, and the ways to cut them into parts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data import splitting
from ..data.errors import DataError, counted
from ..data.sources import Source
from ..data.splitting import Split
from ..data.table import Table
from .inputs import Inputs, read
from .settings import Settings
from .targets import Target


@dataclass
class Examples:
    source: Source
    target: Target
    y: np.ndarray  # (rows,)
    groups: np.ndarray | None = None  # (rows,): no split cuts a group in two
    times: np.ndarray | None = None  # (rows,): what is held out is later than what is kept
    unlabelled: Source | None = None  # the rows that were left out for having no target

    @classmethod
    def of(cls, source: Source, answers: Table, name: str, target: Target) -> Examples:
        """The rows of `source` that have a value in the column `name` of `answers`."""
        y, is_known = target.read(answers, name)
        if not is_known.any():
            raise DataError(f"column {name!r} of {source.name} has no values, so there is nothing to score or learn")
        if not is_known.all():
            rows, first = counted(int((~is_known).sum()), "row"), answers.lines[is_known.argmin()]
            answers.note(
                f"{source.name}: left out {rows} with no value for {name!r}, the first at {answers.unit} {first}"
            )
        examples = cls(source, target, y, unlabelled=None if is_known.all() else source.take(np.flatnonzero(~is_known)))
        return examples if is_known.all() else examples.take(np.flatnonzero(is_known))

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> Examples:
        groups, times = (None if part is None else part[rows] for part in (self.groups, self.times))
        return replace(self, source=self.source.take(rows), y=self.y[rows], groups=groups, times=times)

    def hold_out(self, share: float, random: np.random.Generator) -> Split:
        """The positions to keep and to hold out. Without groups or times, each class or band gives its share."""
        if self.groups is not None:
            return splitting.hold_out_groups(self.groups, share, random)
        if self.times is not None:
            return splitting.hold_out_latest(self.times, share)
        return splitting.hold_out(self.target.strata(self.y), share, random)

    def folds(self, count: int | str, random: np.random.Generator) -> list[Split]:
        """For cross-validation. "loo" leaves out one row at a time, or one group."""
        if self.times is not None:
            return _folds_in_time(self.times, count)
        if self.groups is not None:
            return _folds_of_groups(self.groups, count, random)
        return splitting.folds(self.target.strata(self.y), len(self) if count == "loo" else int(count), random)


def read_examples(data: Any, part: str, settings: Settings, inputs: Inputs, target: Target) -> Examples:
    """Tuning or test rows from data of their own."""
    source = read(data, part, inputs, settings.reading)
    return Examples.of(source, *inputs.answers(source), target)


def _folds_of_groups(groups: np.ndarray, count: int | str, random: np.random.Generator) -> list[Split]:
    """Each group, the largest first, joins the fold that has the fewest rows so far."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    count = len(sizes) if count == "loo" else int(count)
    if not 2 <= count <= len(sizes):
        raise DataError(f"--group gives {counted(len(sizes), 'group')}, too few for {max(count, 2)} folds")
    fold, filled = np.empty(len(sizes), int), np.zeros(count, int)
    for group in np.lexsort((random.random(len(sizes)), -sizes)).tolist():
        fold[group] = filled.argmin()
        filled[fold[group]] += sizes[group]
    return [(np.flatnonzero(fold[groups] != i), np.flatnonzero(fold[groups] == i)) for i in range(count)]


def _folds_in_time(times: np.ndarray, count: int | str) -> list[Split]:
    """The rows are cut into `count + 1` periods, and each but the first is predicted from all that came before it."""
    if count == "loo":
        raise DataError("--cv loo would learn from rows later than the one it predicts; with --time give a number")
    period = np.sort(times).searchsorted(times) * (int(count) + 1) // len(times)
    if len(np.unique(period)) <= int(count):
        raise DataError(f"--time has too few distinct values for {count} folds")
    return [(np.flatnonzero(period < i), np.flatnonzero(period == i)) for i in range(1, int(count) + 1)]
