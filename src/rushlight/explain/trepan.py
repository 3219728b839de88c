"""TREPAN (Craven and Shavlik, 1996): a decision tree that is grown by asking a classifier questions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..nn import Module
from ..tensors import Tensor, get_default_dtype, no_grad, tensor
from ..training.stepping import mode
from .splits import best_split
from .tree import Attribute, Node, Split, Tree

SAMPLES, MIXING = 4000, 0.25
MOST_SPLITS = 100
# What a condition costs the reader. It must gain this many nats a query, and right half this share of the queries.
PRICE = 0.001
MOST_DRAWS = 40  # for each query that a leaf needs: one that is harder to reach makes do with fewer


def trepan(
    classifier: Callable[[Any], Any], x: Any, names: Sequence[str] | None = None, *,
    categories: Mapping[str, Sequence[str]] | None = None, labels: Sequence[str] | None = None, max_splits: int = 15,
    max_conditions: int = 7, samples: int = SAMPLES, seed: int = 0,
) -> Tree:  # fmt: skip
    """A tree that imitates `classifier` on rows like `x`, which is (rows, columns) with NaN for missing numbers.

    `classifier` is a `Module`, or a function of a NumPy array. It gives a score for each class, or a class number.
    A column named in `categories` holds positions among the values given there. Each split is chosen on `samples`
    queries, and has at most `max_conditions` conditions.

    >>> x = np.random.default_rng(0).integers(2, size=(200, 4))
    >>> print(trepan(lambda x: x[:, :3].sum(1) >= 2, x, "abcd", labels=["no", "yes"]))
    if at least 2 of {a > 0, b > 0, c > 0}: yes
    else: no
    """
    x, categories = np.array(x.detach().clone().numpy() if isinstance(x, Tensor) else x, np.float64), categories or {}
    if x.ndim != 2 or not x.size or np.isinf(x).any():
        raise ValueError(f"x must be (rows, columns), neither empty nor infinite, and its shape is {x.shape}")
    names = [f"x{i}" for i in range(x.shape[1])] if names is None else list(names)
    if len(names) != x.shape[1]:
        raise ValueError(f"x has {x.shape[1]} columns, and there are {len(names)} names")
    for name, values in categories.items():
        if name not in names or not np.isin(x[:, names.index(name)], range(len(values))).all():
            raise ValueError(f"the category {name!r} must be a column of whole numbers from 0 to {len(values) - 1}")

    def ask(donors: np.ndarray) -> np.ndarray:
        return _classes(classifier, np.take_along_axis(x, donors, 0))

    attributes = [Attribute(name, categories.get(name)) for name in names]
    return Tree(grow(Oracle(ask, x, samples, seed), attributes, max_splits, max_conditions), attributes, labels)


@no_grad()
def _classes(classifier: Callable[[Any], Any], x: np.ndarray) -> np.ndarray:
    if isinstance(classifier, Module):
        with mode(classifier, training=False):
            scores = classifier(tensor(x, next((p.dtype for p in classifier.parameters()), get_default_dtype())))
    else:
        scores = classifier(x)
    scores = np.asarray(scores)
    if scores.ndim == 2 and len(scores) == len(x) and scores.shape[1] > 1 and not np.isnan(scores).any():
        return scores.argmax(1)
    if (
        scores.shape in ((len(x),), (len(x), 1))
        and scores.dtype.kind in "biuf"
        and (abs(scores).round() == scores).all()
    ):
        return scores.astype(np.int64).ravel()
    raise ValueError(
        f"for {len(x)} rows the classifier must give (rows, classes) scores without NaN, or class numbers from 0, and "
        f"it gave {scores.dtype} of shape {scores.shape}; for one score, pass lambda x: score(x) > threshold"
    )


@dataclass
class Leaf:
    node: Node
    path: list[tuple[Split, bool]]  # the splits above it, each with its outcome
    reach: float  # the share of all queries that come here
    x: np.ndarray  # (queries, columns)
    answers: np.ndarray  # (queries,)


class Oracle:
    """Makes up rows like those of `x`, and has the classifier label them.

    A query is a real row in which each cell, with the probability `MIXING`, comes from another row. Craven draws
    all the cells independently; that spends splits on combinations that never occur. `ask` gets the queries as
    (queries, columns) numbers of the rows that the cells come from, so a column may be of any type.
    """

    def __init__(self, ask: Callable[[np.ndarray], np.ndarray], x: np.ndarray, samples: int, seed: int) -> None:
        if samples < 1:
            raise ValueError(f"samples must be at least 1, not {samples}")
        self.ask, self.x, self.samples, self.random = ask, x, samples, np.random.default_rng(seed)

    def leaf(self, path: list[tuple[Split, bool]], reach: float, x: np.ndarray, answers: np.ndarray) -> Leaf:
        """With these queries, and new ones that follow the path until there are enough."""
        missing = self.samples - len(x)
        if missing > 0:
            donors = self._draw(path, int(missing * min(MOST_DRAWS, 1.2 / reach)))[:missing]
            if len(donors):
                x = np.concatenate([x, np.take_along_axis(self.x, donors, 0)])
                answers = np.concatenate([answers, self.ask(donors)])
        votes = np.bincount(answers)
        return Leaf(Node(int(votes.argmax()), reach * (1 - votes.max() / len(answers))), path, reach, x, answers)

    def _draw(self, path: list[tuple[Split, bool]], count: int) -> np.ndarray:
        """Rejection sampling. Only the columns that the path tests are drawn for the queries that it rejects."""
        rows, columns = self.random.integers(len(self.x), size=count), self.x.shape[1]

        def mixed(rows: np.ndarray, width: int) -> np.ndarray:
            others = self.random.integers(len(self.x), size=(len(rows), width))
            return np.where(self.random.random(others.shape) < MIXING, others, rows[:, None])

        tested = sorted({literal.column for split, _ in path for literal in split.literals})
        some, follows = mixed(rows, len(tested)), np.ones(count, bool)
        cells = self.x[some, tested]
        for split, outcome in path:
            narrow = tuple(literal._replace(column=tested.index(literal.column)) for literal in split.literals)
            follows &= Split(split.m, narrow).holds(cells) == outcome
        donors = mixed(rows[follows], columns)
        donors[:, tested] = some[follows]
        return donors


def grow(oracle: Oracle, attributes: Sequence[Attribute | None], max_splits: int, max_conditions: int) -> Node:
    """Best first: always split the leaf with the most mistakes. A column whose attribute is None is never tested."""
    if not (0 <= max_splits <= MOST_SPLITS and 1 <= max_conditions <= 100):
        raise ValueError(f"max_splits is from 0 to {MOST_SPLITS}, and max_conditions from 1 to 100")
    leaves = [oracle.leaf([], 1.0, oracle.x[:0], np.zeros(0, np.int64))]
    root, splits = leaves[0].node, 0
    while leaves and splits < max_splits:
        leaves.sort(key=lambda leaf: leaf.node.mistakes)
        leaf = leaves.pop()
        if leaf.node.mistakes < PRICE / 2:
            break
        split = best_split(leaf.x, leaf.answers, attributes, max_conditions, PRICE * len(leaf.x) / leaf.reach)
        if split is None:
            continue
        holds = split.holds(leaf.x)
        for outcome, rows in ((True, holds), (False, ~holds)):
            path, reach = [*leaf.path, (split, outcome)], leaf.reach * rows.mean()
            leaves.append(oracle.leaf(path, reach, leaf.x[rows], leaf.answers[rows]))
        leaf.node.split, leaf.node.branches, splits = split, (leaves[-2].node, leaves[-1].node), splits + 1
    root.prune(PRICE / 2)
    return root
