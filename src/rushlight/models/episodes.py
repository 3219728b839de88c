"""Small tasks and pairs, drawn at random from labelled rows, for meta-learning and for verification."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..graph.kinds import ShapeError
from ..tensors import Tensor, arange, as_tensor, randint, tensor


class Tasks(NamedTuple):
    """A learner adapts to a task on its support rows, and is judged on its query rows."""

    support_x: Tensor  # (tasks, shots, ...)
    support_y: Tensor  # (tasks, shots, ...)
    query_x: Tensor  # (tasks, queries, ...)
    query_y: Tensor  # (tasks, queries, ...)


def floats(x: Any) -> Tensor:
    """A tensor as it is; NumPy's float64 as float32, which is what networks hold."""
    values = as_tensor(x)
    return values.float() if values is not x and values.is_floating_point() else values


def numpy_generator() -> np.random.Generator:
    """A new one, which `manual_seed` decides."""
    return np.random.default_rng(int(randint(1 << 62, ())))


def _different(sizes: np.ndarray, count: int) -> np.ndarray:
    """For each of `sizes`, `count` different numbers below it, in a random order."""
    random = numpy_generator()
    picks = np.zeros((count, *sizes.shape), np.int64)
    for i, last in enumerate(sizes - count + k for k in range(count)):  # Floyd's algorithm
        pick = random.integers(last + 1)
        picks[i] = np.where((picks[:i] == pick).any(0), last, pick)
    return random.permuted(np.moveaxis(picks, 0, -1), axis=-1)


class Groups:
    """The rows that share each label."""

    def __init__(self, labels: Any, rows: int, fewest: int = 1) -> None:
        if np.shape(labels) != (rows,):
            raise ShapeError(f"{rows} rows need as many labels, not labels of shape {tuple(np.shape(labels))}")
        names, self.codes, self.sizes = np.unique(np.asarray(labels), return_inverse=True, return_counts=True)
        for i in np.flatnonzero(self.sizes < fewest)[:1]:
            raise ValueError(f"a task takes {fewest} rows of a label, and {names.tolist()[i]!r} has {self.sizes[i]}")
        self.order, self.starts = np.argsort(self.codes, kind="stable"), self.sizes.cumsum() - self.sizes

    def choose(self, count: int, ways: int, among: np.ndarray | None = None) -> np.ndarray:
        """(count, ways) groups, different along the last axis."""
        among = np.arange(len(self.sizes)) if among is None else among
        if len(among) < ways:
            raise ValueError(f"{ways} different labels are needed, and there are only {len(among)} to choose from")
        return among[_different(np.full(count, len(among)), ways)]

    def rows(self, groups: np.ndarray, count: int) -> Tensor:
        """(*groups.shape, count) different rows of each group."""
        return tensor(self.order[self.starts[groups][..., None] + _different(self.sizes[groups], count)])

    def in_twos(self, epoch: int = 0) -> np.ndarray:
        """All rows in a random order, but two by two of a group, so that a batch has matches however many groups."""
        random, rows = numpy_generator(), len(self.codes)
        order = np.lexsort((random.random(rows), self.codes))
        first = np.arange(rows) - (np.arange(rows) - self.starts[self.codes[order]]) % 2
        return order[np.argsort(random.permutation(rows)[first], kind="stable")]


class ClassTasks:
    """Called with a count, gives that many `Tasks` of telling `ways` classes apart, from `shots` rows of each.

    Each task numbers its classes from 0 in a random order, so the labels cannot be learnt by heart.
    """

    def __init__(self, x: Any, labels: Any, ways: int = 5, shots: int = 1, queries: int = 5) -> None:
        self.x, self.ways, self.shots, self.queries = floats(x), ways, shots, queries
        self.groups = Groups(labels, len(self.x), shots + queries)

    def __call__(self, count: int) -> Tasks:
        rows = self.groups.rows(self.groups.choose(count, self.ways), self.shots + self.queries)
        y = arange(self.ways)[:, None].expand_as(rows)
        support, query = (
            (self.x[rows[..., part].flatten(1)], y[..., part].flatten(1))
            for part in (slice(self.shots), slice(self.shots, None))
        )
        return Tasks(*support, *query)


class GroupTasks:
    """Called with a count, gives that many `Tasks`, each from the rows of one group: a patient, a user or a machine."""

    def __init__(self, x: Any, y: Any, groups: Any, shots: int = 5, queries: int = 5) -> None:
        self.x, self.y, self.shots, self.queries = floats(x), floats(y), shots, queries
        if len(self.x) != len(self.y):
            raise ShapeError(f"x has {len(self.x)} rows and y has {len(self.y)}")
        self.groups = Groups(groups, len(self.x), shots + queries)

    def __call__(self, count: int) -> Tasks:
        rows = self.groups.rows(self.groups.choose(count, 1)[:, 0], self.shots + self.queries)
        support, query = rows[:, : self.shots], rows[:, self.shots :]
        return Tasks(self.x[support], self.y[support], self.x[query], self.y[query])


def sample_pairs(labels: Any, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The first row of each of `count` pairs, the second, and whether they have one label, as every other pair does.

    Labels are equally likely, whatever their numbers of rows. No row is paired with itself.
    """
    groups = Groups(labels, len(labels))
    if groups.sizes.max(initial=0) < 2:
        raise ValueError("no two rows have the same label, so there is no matching pair")
    pairs = np.zeros((count, 2), np.int64)
    pairs[::2] = groups.rows(groups.choose(len(pairs[::2]), 1, np.flatnonzero(groups.sizes > 1))[:, 0], 2).numpy()
    pairs[1::2] = groups.rows(groups.choose(len(pairs[1::2]), 2), 1)[..., 0].numpy()
    return tensor(pairs[:, 0]), tensor(pairs[:, 1]), tensor(np.arange(count) % 2 == 0)
