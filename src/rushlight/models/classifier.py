"""What the classical classifiers share: a `fit` of their own, and the checks on what it is given."""

from __future__ import annotations

import math
from typing import Any

from .. import nn
from ..graph.kinds import ShapeError, float32
from ..tensors import Tensor, as_tensor, no_grad
from ..training.counts import require_count


class Classifier(nn.Module):
    """Maps rows of `features` numbers to a score for each of `classes`. The class with the highest score wins."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        require_count("features", features, 1)
        require_count("classes", classes, 2)
        self.features, self.classes = features, classes
        self.units = 1 if classes == 2 else classes  # one output unit tells two classes apart

    def predict(self, x: Any) -> Tensor:
        """The class of each row of `x`, counting from 0."""
        with no_grad():
            return self(x).argmax(1)

    def accuracy(self, x: Any, y: Any) -> float:
        """The share of the rows of `x` whose class is `y`."""
        x, y = self._examples(x, y)
        return (self.predict(x) == y).sum().item() / len(y)

    def extra_repr(self) -> str:
        return f"features={self.features}, classes={self.classes}"

    def _rows(self, x: Any) -> Tensor:
        x = as_tensor(x)
        if x.ndim < 2 or math.prod(x.shape[1:]) != self.features:
            raise ShapeError(
                f"{type(self).__name__}: x is {tuple(x.shape)}; it needs a row of {self.features} features "
                "for each example"
            )
        return x.flatten(1).to(float32)

    def _examples(self, x: Any, y: Any) -> tuple[Tensor, Tensor]:
        """(rows, features) of finite floats, and (rows,) of class numbers."""
        name, x, y = type(self).__name__, self._rows(x).detach(), as_tensor(y)
        if y.shape != x.shape[:1] or not len(x):
            raise ShapeError(
                f"{name}: x has {len(x)} rows and y is {tuple(y.shape)}; y needs one class for each row, "
                "and there must be at least one"
            )
        if not x.sum().isfinite() and not x.isfinite().all():  # the sum is quicker, but could overflow
            row = (~x.isfinite()).any(1).nonzero()[0].item()
            raise ValueError(f"{name}: row {row} of x holds NaN or infinity; fill it in, or leave the row out")
        wrong = (y < 0) | (y >= self.classes) | (y != y.long())
        if wrong.any():
            raise ValueError(f"{name}: y holds {y[wrong][0].item()}; number the classes from 0 to {self.classes - 1}")
        return x, y.long()


def class_scores(outputs: Tensor) -> Tensor:
    """A score for each class along the last axis. A single unit scores the second class against the first."""
    return nn.functional.pad(outputs, (1, 0)) if outputs.shape[-1] == 1 else outputs
