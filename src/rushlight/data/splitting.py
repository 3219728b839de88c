"""Holding rows out: in proportion to the classes, by whole groups, or by time."""

from __future__ import annotations

import numpy as np

from .errors import DataError
from .kinds import kind_of
from .table import Table
from .vocabulary import MISSING, Vocabulary

Split = tuple[np.ndarray, np.ndarray]  # the positions to keep and to hold out, each in order


def hold_out(strata: np.ndarray, share: float, random: np.random.Generator) -> Split:
    """About `share` of each stratum is held out, but never all of it."""
    sizes = np.bincount(strata)
    quotas = np.minimum(np.floor(sizes * share), np.maximum(sizes - 1, 0)).astype(int)
    wanted = max(1, round(len(strata) * share))
    # The largest remainders get the rows that rounding down left over.
    by_remainder = np.lexsort((random.random(len(sizes)), quotas - sizes * share))
    quotas[by_remainder[(quotas < sizes - 1)[by_remainder]][: wanted - quotas.sum()]] += 1

    order = np.lexsort((random.random(len(strata)), strata))
    rank = np.arange(len(strata)) - (np.cumsum(sizes) - sizes)[strata[order]]
    held = rank < quotas[strata[order]]
    return np.sort(order[~held]), np.sort(order[held])


def hold_out_groups(groups: np.ndarray, share: float, random: np.random.Generator) -> Split:
    """Whole groups are held out, as near to `share` of the rows as they come, so no group is on both sides."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise DataError("the rows are all in one group, so none can be held out; choose another --group")
    held, room = np.zeros(len(sizes), bool), share * len(groups)
    for group in random.permutation(len(sizes)).tolist():
        if sizes[group] < 2 * room:  # taking it leaves the total nearer to the share than passing it by
            held[group], room = True, room - sizes[group]
        if room <= 0:
            break
    if held.all() or not held.any():
        held = np.arange(len(sizes)) == sizes.argmin()
    return np.flatnonzero(~held[groups]), np.flatnonzero(held[groups])


def hold_out_latest(times: np.ndarray, share: float) -> Split:
    """The latest rows are held out. Each is later than every row that is kept, so a tie is never cut."""
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) < 2:
        raise DataError("the rows all have one time, so none can be held out; choose another --time")
    later = len(times) - np.cumsum(counts)[:-1]
    held = times > moments[np.abs(later - share * len(times)).argmin()]
    return np.flatnonzero(~held), np.flatnonzero(held)


def folds(strata: np.ndarray, count: int, random: np.random.Generator) -> list[Split]:
    """For cross-validation: each row is held out once, and each stratum is dealt evenly among the folds."""
    if not 2 <= count <= len(strata):
        raise DataError(f"{len(strata):,} rows can be cut into 2 to {len(strata):,} folds, not {count}")
    fold = np.lexsort((random.random(len(strata)), strata)).argsort() % count
    return [(np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in range(count)]


def groups_of(table: Table, name: str) -> np.ndarray:
    """A number for each row's group. Rows that name no group might belong together, so they are one."""
    groups = Vocabulary.learn(table, name).codes(table, name)
    for row in np.flatnonzero(groups == MISSING)[:1]:
        table.note(f"{table.where(row)}: column {name!r} has no value; all such rows count as one group")
    return groups - MISSING


def times_of(table: Table, name: str) -> np.ndarray:
    """Each row's date or number. A row with none could be put on the wrong side, so it is an error."""
    times = table.dates(name) if kind_of(table, name).kind == "date" else table.numbers(name)
    for row in np.flatnonzero(np.isnan(times))[:1]:
        raise table.bad_cell(name, row, "a date or a number")
    return times
