"""What is predicted: one of some classes, or a quantity."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .. import nn
from ..data.errors import DataError
from ..data.numbers import is_missing, is_number, parse_numbers
from ..data.table import Table, listing

MOST_NUMBERED_CLASSES = 20  # whole numbers with more distinct values than this are a quantity
MOST_CLASSES = 10_000


def _identities(cells: list[str], decimal: str) -> dict[str, float | str]:
    """What makes each distinct label the class that it is: 1 and 1.0 are one class."""
    distinct = list(Counter(cells))
    numbers = parse_numbers(distinct, decimal).tolist()
    return {cell: number if abs(number) < 2**53 else cell for cell, number in zip(distinct, numbers)}


@dataclass
class Classes:
    labels: list[str]  # as the user wrote them, one for each output
    decimal: str = "."
    task: ClassVar[str] = "classification"

    @classmethod
    def of(cls, answers: Table) -> Classes:
        [(name, cells)] = answers.columns.items()
        spellings = {identity: cell for cell, identity in reversed(_identities(cells, answers.decimal).items())}
        labels = [spellings[key] for key in sorted(spellings, key=lambda key: (isinstance(key, str), key))]
        target = cls([label for label in labels if not is_missing(label)], answers.decimal)
        if len(target.labels) == 1:
            raise DataError(f"every row of {answers.name} has the class {target.labels[0]!r}; it needs two or more")
        for folded, _ in [pair for pair in Counter(map(str.casefold, labels)).items() if pair[1] > 1][:1]:
            alike = [label for label in labels if label.casefold() == folded]
            answers.notes.append(f"{answers.name}: {listing(alike)} differ only in case, and are separate classes")
        if len(labels) > min(MOST_CLASSES, max(MOST_NUMBERED_CLASSES, len(cells) // 2)):
            raise DataError(
                f"column {name!r} of {answers.name} has {len(labels)} distinct values in {len(cells)} rows "
                f"({listing(labels, 3)}), too many for classes; choose the target with --target"
            )
        return target

    @property
    def outputs(self) -> int:
        return len(self.labels)

    def read(self, answers: Table) -> np.ndarray:
        """Each row's class number, or -1 for a label that training never saw."""
        [(name, cells)] = answers.columns.items()
        known = {identity: i for i, identity in enumerate(_identities(self.labels, self.decimal).values())}
        codes = {cell: known.get(identity, -1) for cell, identity in _identities(cells, answers.decimal).items()}
        for cell in filter(is_missing, codes):
            raise answers.bad_cell(name, cells.index(cell), "a class")
        unseen = [cell for cell, code in codes.items() if code < 0]
        if len(unseen) == len(codes):
            raise DataError(
                f"the labels of {answers.name} ({listing(unseen, 3)}) are not those of the training data "
                f"({listing(self.labels, 3)}); spell them the same way"
            )
        if unseen:
            answers.notes.append(f"{answers.name}: training never saw {listing(unseen)}, so those rows count as wrong")
        return np.array([codes[cell] for cell in cells])

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def fitted(self, y: np.ndarray) -> Classes:
        return self

    def encode(self, y: np.ndarray) -> np.ndarray:
        return y

    def loss(self, smoothing: float) -> nn.Module:
        return nn.CrossEntropyLoss(label_smoothing=smoothing)

    def decode(self, outputs: np.ndarray) -> list[Any]:
        return [self.labels[i] for i in outputs.argmax(1)]

    def score(self, outputs: np.ndarray, y: np.ndarray) -> dict[str, float]:
        return {"accuracy": float(np.mean(outputs.argmax(1) == y))}


@dataclass
class Quantity:
    """The network predicts (y - mean) / deviation."""

    mean: float = 0.0
    deviation: float = 1.0
    task: ClassVar[str] = "regression"
    outputs: ClassVar[int] = 1

    def __post_init__(self) -> None:
        if not (math.isfinite(self.mean) and 0 < self.deviation < math.inf):
            raise DataError(f"a target with mean {self.mean} and deviation {self.deviation} cannot be standardised")

    def read(self, answers: Table) -> np.ndarray:
        return answers.numbers(list(answers.columns))

    def strata(self, y: np.ndarray) -> np.ndarray:
        """Bands of equal size, from the lowest values to the highest."""
        ranks = y[:, 0].argsort(kind="stable").argsort()
        return ranks * min(10, math.ceil(len(y) / 10)) // len(y)

    def fitted(self, y: np.ndarray) -> Quantity:
        if not np.ptp(y):
            raise DataError(f"the target is {y[0, 0]:g} in every training row, so there is nothing to learn")
        return Quantity(float(y.mean()), float(y.std()))

    def encode(self, y: np.ndarray) -> np.ndarray:
        return ((y - self.mean) / self.deviation).astype(np.float32)

    def loss(self, smoothing: float) -> nn.Module:
        return nn.MSELoss()

    def decode(self, outputs: np.ndarray) -> list[Any]:
        """Rounded to the digits that the network's float32 can hold."""
        digits = 6 - math.floor(math.log10(self.deviation))
        return [round(y * self.deviation + self.mean, digits) for y in outputs[:, 0].tolist()]

    def score(self, outputs: np.ndarray, y: np.ndarray) -> dict[str, float]:
        return {"rmse": float(np.sqrt(np.mean(np.square(np.array(self.decode(outputs)) - y[:, 0]))))}


Target = Classes | Quantity
TARGETS: dict[str, type[Target]] = {Classes.task: Classes, Quantity.task: Quantity}


def target_of(answers: Table, task: str | None) -> Target:
    """Classes for text and for a few whole numbers that repeat, unless `task` says otherwise."""
    if task is None:
        [cells] = answers.columns.values()
        distinct = [cell for cell in set(cells) if not is_missing(cell)]
        values = np.unique(parse_numbers(list(filter(is_number, distinct)), answers.decimal))
        is_text = 4 * sum(map(is_number, distinct)) <= len(distinct)
        is_few = len(values) <= min(MOST_NUMBERED_CLASSES, len(cells) // 2) and (values == values.round()).all()
        task = Classes.task if is_text or is_few else Quantity.task
    if task not in TARGETS:
        raise DataError(f"--task is {' or '.join(TARGETS)}, not {task!r}")
    return Classes.of(answers) if task == Classes.task else Quantity()
