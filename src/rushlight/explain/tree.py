"""A decision tree whose splits ask that at least m of n conditions hold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

_COMPARISONS = {"=": np.equal, "!=": np.not_equal, "<=": np.less_equal, ">": np.greater}


class Attribute(NamedTuple):
    """A column. A category's cells are positions among its `values`; a number's are NaN where missing."""

    name: str
    values: Sequence[str] | None = None
    is_date: bool = False  # then its numbers are days since 1970


class Literal(NamedTuple):
    column: int
    operator: str  # one of = != <= >, or "is missing"
    value: float = 0.0

    def holds(self, x: np.ndarray) -> np.ndarray:
        """A comparison is false for a missing number."""
        cells = x[:, self.column]
        return np.isnan(cells) if self.operator == "is missing" else _COMPARISONS[self.operator](cells, self.value)

    def text(self, attributes: Sequence[Attribute]) -> str:
        name, values, is_date = attributes[self.column]
        if self.operator == "is missing":
            return f"{name} is missing"
        if values is not None:
            return f"{name} {self.operator} {values[int(self.value)]}"
        return f"{name} {self.operator} " + (
            str(np.datetime64(int(self.value), "D")) if is_date else f"{self.value:.12g}"
        )


class Split(NamedTuple):
    m: int
    literals: tuple[Literal, ...]

    def tally(self, x: np.ndarray) -> np.ndarray:
        """How many of the literals hold in each row."""
        return sum((literal.holds(x) for literal in self.literals), np.zeros(len(x), np.int8))

    def holds(self, x: np.ndarray) -> np.ndarray:
        return self.tally(x) >= self.m

    def text(self, attributes: Sequence[Attribute]) -> str:
        texts = [literal.text(attributes) for literal in self.literals]
        if self.m in (1, len(texts)):
            return (" or " if self.m == 1 else " and ").join(texts)
        return f"at least {self.m} of {{{', '.join(texts)}}}"


@dataclass
class Node:
    answer: int  # the class that the model most often gives here
    mistakes: float  # the share of all queries that come here and get another: reach * (1 - fidelity)
    split: Split | None = None
    branches: tuple[Node, ...] = ()  # where the split holds, and where it does not

    def walk(self) -> Iterator[Node]:
        yield self
        for branch in self.branches:
            yield from branch.walk()

    def prune(self, price: float) -> float:
        """Remove the subtrees that do not save `price` in mistakes for each condition. Returns the cost left."""
        if self.split:
            cost = price * len(self.split.literals) + sum(branch.prune(price) for branch in self.branches)
            if cost < self.mistakes and any(node.answer != self.answer for node in self.walk()):
                return cost
        self.split, self.branches = None, ()
        return self.mistakes


@dataclass
class Tree:
    """Print it to read it."""

    root: Node
    attributes: Sequence[Attribute]
    labels: Sequence[str] | None = None

    @property
    def splits(self) -> int:
        return sum(node.split is not None for node in self.root.walk())

    def predict(self, x: Any) -> np.ndarray:
        """A class number for each row."""
        x = np.asarray(x, np.float64)
        answers, waiting = np.empty(len(x), np.int64), [(self.root, np.arange(len(x)))]
        while waiting:
            node, rows = waiting.pop()
            answers[rows] = node.answer
            if node.split:
                holds = node.split.holds(x[rows])
                waiting += zip(node.branches, (rows[holds], rows[~holds]))
        return answers

    def as_data(self, node: Node | None = None) -> dict[str, Any]:
        """Nested dictionaries, for JSON."""
        node = node or self.root
        if not node.split:
            return {"class": self._label(node)}
        conditions = [literal.text(self.attributes) for literal in node.split.literals]
        then, otherwise = map(self.as_data, node.branches)
        return {"at_least": node.split.m, "of": conditions, "then": then, "else": otherwise}

    def __str__(self) -> str:
        return "\n".join(self._lines(self.root)) if self.root.split else f"always {self._label(self.root)}"

    def _label(self, node: Node) -> str:
        return self.labels[node.answer] if self.labels else str(node.answer)

    def _lines(self, node: Node) -> Iterator[str]:
        keyword = "if"
        while node.split:
            yield from self._branch(f"{keyword} {node.split.text(self.attributes)}:", node.branches[0])
            keyword, node = "elif", node.branches[1]
        yield from self._branch("else:", node)

    def _branch(self, opening: str, node: Node) -> list[str]:
        if not node.split:
            return [f"{opening} {self._label(node)}"]
        return [opening, *(f"    {line}" for line in self._lines(node))]
