"""What is predicted: one of some classes, or a quantity. Each turns a network's outputs into answers, and scores them.

The answers for some rows are an array of shape (rows, outputs): probabilities, or one value in the target's units.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from .. import nn
from ..data.errors import DataError, counted, listing
from ..data.kinds import kind_of
from ..data.limits import MOST_CLASSES
from ..data.table import Table
from ..data.vocabulary import MISSING, UNSEEN, Vocabulary
from ..tensors import Tensor, tensor
from .uncertainty import Z_95, best_temperature, wilson_interval

MOST_NUMBERED_CLASSES = 20  # whole numbers with more distinct values than this are a quantity
ClassWeights = str | dict[str, float] | None


@dataclass
class Classes:
    """y is each row's class number, or -1 for a label that training never saw."""

    name: str
    labels: list[str]  # as the user wrote them, one for each output
    numbered: bool = False  # whether the source holds them as numbers, and not as text
    weights: list[float] | None = None  # of each class in the loss
    temperature: float = 1.0  # divides the logits, which calibrates the probabilities

    task: ClassVar[str] = "classification"
    metric: ClassVar[str] = "accuracy"
    baseline: ClassVar[str] = "majority"

    @classmethod
    def of(cls, table: Table, name: str, is_asked_for: bool) -> Classes:
        labels, rows = Vocabulary.learn(table, name).labels, int((~table.missing(name)).sum())
        if len(labels) == 1:
            raise DataError(f"every row of {table.name} has the class {labels[0]!r}; training needs two or more")
        if len(labels) > MOST_CLASSES or (len(labels) > max(MOST_NUMBERED_CLASSES, rows // 2) and not is_asked_for):
            raise DataError(
                f"column {name!r} of {table.name} has {len(labels):,} distinct values in {rows:,} rows "
                f"({listing(labels, 3)}), too many for classes; choose the target with --target"
            )
        return cls(name, labels, table.columns[name].levels.dtype.kind in "iuf")

    @property
    def outputs(self) -> int:
        return len(self.labels)

    def read(self, table: Table, name: str) -> tuple[np.ndarray, np.ndarray]:
        """y, and whether each row has one."""
        codes = Vocabulary(self.labels).codes(table, name)
        if len(strangers := np.flatnonzero(codes == UNSEEN)):
            unseen = listing(sorted(set(table.take(strangers).text(name))), 3)
            if not (codes >= 0).any():
                raise DataError(
                    f"the labels of {table.name} ({unseen}) are not those of the training data "
                    f"({listing(self.labels, 3)}); spell them the same way"
                )
            table.note(f"{table.name}: training never saw {unseen}, so {counted(len(strangers), 'row')} must be wrong")
        return np.maximum(codes, -1).astype(np.int64), codes != MISSING

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def fitted(self, y: np.ndarray, weights: ClassWeights) -> Classes:
        """With the weights that the user asked for. "balanced" gives every class of these rows the same total."""
        if weights is None:
            return self
        if isinstance(weights, str):
            sizes = np.bincount(y, minlength=self.outputs)
            return replace(self, weights=(len(y) / self.outputs / np.maximum(sizes, 1)).tolist())
        each = [1.0] * self.outputs
        codes = Vocabulary(self.labels).codes(Table.of({"label": list(weights)}), "label")
        for code, (label, weight) in zip(codes, weights.items()):
            if code < 0:
                raise DataError(f"--class-weights names {label!r}, and the classes are {listing(self.labels)}")
            each[code] = weight
        return replace(self, weights=each)

    def encode(self, y: np.ndarray) -> np.ndarray:
        return y

    def loss(self, smoothing: float) -> nn.Module:
        weights = None if self.weights is None else tensor(self.weights)
        return nn.CrossEntropyLoss(weights, ignore_index=-1, label_smoothing=smoothing)

    def calibrated(self, outputs: np.ndarray, y: np.ndarray) -> Classes:
        return replace(self, temperature=best_temperature(outputs, y, np.array(self.weights or [1] * self.outputs)[y]))

    def answers(self, outputs: Tensor) -> Tensor:
        return (outputs / self.temperature).softmax(-1)

    def guess(self, y: np.ndarray) -> np.ndarray:
        """The best answer for one who has seen these targets and no inputs."""
        return np.bincount(y, minlength=self.outputs) / len(y)

    def decide(self, answers: np.ndarray) -> np.ndarray:
        return answers.argmax(1)

    def written(self, answers: np.ndarray) -> np.ndarray:
        return np.array(self.labels, object)[self.decide(answers)]

    def errors(self, answers: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The probability that each row's class was not given."""
        return 1 - np.where(y >= 0, answers[np.arange(len(y)), y], 0).astype(np.float64)

    def measures(self, answers: np.ndarray, y: np.ndarray) -> dict[str, float]:
        surprise = -np.log(np.maximum(1 - self.errors(answers, y), 1e-7))
        return {"accuracy": float(np.mean(self.decide(answers) == y)), "log_loss": float(surprise.mean())}

    def interval(self, answers: np.ndarray, y: np.ndarray) -> tuple[float, float]:
        return wilson_interval(int((self.decide(answers) == y).sum()), len(y))


@dataclass
class Quantity:
    """y is each row's value. The network predicts (y - mean) / deviation."""

    name: str
    mean: float = 0.0
    deviation: float = 1.0

    task: ClassVar[str] = "regression"
    metric: ClassVar[str] = "rmse"
    baseline: ClassVar[str] = "mean"
    labels: ClassVar[None] = None
    outputs: ClassVar[int] = 1

    def read(self, table: Table, name: str) -> tuple[np.ndarray, np.ndarray]:
        """y, and whether each row has one."""
        values = table.numbers(name, strict=True)
        return values, ~np.isnan(values)

    def strata(self, y: np.ndarray) -> np.ndarray:
        """Bands of equal size, from the lowest values to the highest."""
        return y.argsort(kind="stable").argsort() * min(10, math.ceil(len(y) / 10)) // len(y)

    def fitted(self, y: np.ndarray, weights: ClassWeights) -> Quantity:
        if weights is not None:
            raise DataError(f"--class-weights needs classes, and {self.name!r} is read as a quantity; see --task")
        with np.errstate(all="ignore"):
            mean, deviation = float(y.mean()), float(y.std())
        if not math.isfinite(deviation):
            raise DataError(
                f"column {self.name!r} has values up to {np.abs(y).max():g}, too large to learn; rescale it"
            )
        return replace(self, mean=mean, deviation=deviation or 1.0)

    def encode(self, y: np.ndarray) -> np.ndarray:
        return ((y[:, None] - self.mean) / self.deviation).astype(np.float32)

    def loss(self, smoothing: float) -> nn.Module:
        return nn.MSELoss()

    def calibrated(self, outputs: np.ndarray, y: np.ndarray) -> Quantity:
        return self

    def answers(self, outputs: Tensor) -> Tensor:
        return outputs.double() * self.deviation + self.mean

    def guess(self, y: np.ndarray) -> np.ndarray:
        """The best answer for one who has seen these targets and no inputs."""
        return np.array([y.mean()])

    def decide(self, answers: np.ndarray) -> np.ndarray:
        return answers[:, 0]

    def written(self, answers: np.ndarray) -> np.ndarray:
        """Rounded to the digits that the network's float32 can hold."""
        return answers[:, 0].round(5 - math.floor(math.log10(self.deviation)))

    def errors(self, answers: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.abs(answers[:, 0] - y)

    def measures(self, answers: np.ndarray, y: np.ndarray) -> dict[str, float]:
        errors = self.errors(answers, y)
        squared = float(np.square(errors).mean())
        explained = {"r2": 1 - squared / float(y.var())} if y.var() else {}
        return {"rmse": math.sqrt(squared), "mae": float(errors.mean()), **explained}

    def interval(self, answers: np.ndarray, y: np.ndarray) -> tuple[float, float]:
        """From the standard error of the mean square, on a scale of logarithms, which keeps both ends above zero."""
        squares = np.square(self.errors(answers, y) / self.deviation)
        rmse, spread = math.sqrt(squares.mean()) * self.deviation, squares.std() / (squares.mean() or 1)
        factor = math.exp(Z_95 * spread / math.sqrt(len(y)) / 2)
        return rmse / factor, rmse * factor


Target = Classes | Quantity
TARGETS: dict[str, type[Target]] = {Classes.task: Classes, Quantity.task: Quantity}


def target_of(table: Table, name: str, task: str | None) -> Target:
    """Classes for text, for two values and for a few whole numbers that repeat, unless `task` says otherwise."""
    if table.missing(name).all():
        raise DataError(f"column {name!r} of {table.name} has no values; choose the target with --target")
    if task == Classes.task:
        return Classes.of(table, name, is_asked_for=True)
    if task is None and kind_of(table, name).kind == "date":
        raise DataError(f"column {name!r} of {table.name} holds dates; choose another target with --target")
    if task is None and not _is_quantity(table, name):
        return Classes.of(table, name, is_asked_for=False)
    values = table.numbers(name, strict=True)
    if len(values := values[~np.isnan(values)]) > 1 and values.min() == values.max():
        raise DataError(f"column {name!r} is {values[0]:g} in every row of {table.name}, so there is nothing to learn")
    return Quantity(name)


def _is_quantity(table: Table, name: str) -> bool:
    if table.columns[name].kind in ("category", "text"):
        return False
    values, present = table.numbers(name), int((~table.missing(name)).sum())
    distinct = np.unique(values := values[~np.isnan(values)])
    if 2 * len(values) <= present:
        return False
    is_few = len(distinct) <= min(MOST_NUMBERED_CLASSES, present // 2) and (distinct == distinct.round()).all()
    return not (is_few or len(distinct) == 2)
