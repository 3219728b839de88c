"""`Classifier` and `Regressor`: all that `rushlight train` does between a raw table and a model, as estimators."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import nn
from ..data.errors import DataError
from ..data.reading import read_table
from ..data.table import Table
from ..pipeline import fit_predictor
from ..tensors import Tensor
from ..training import alone


class _Double(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.double()


class _TableEstimator(BaseEstimator):
    """Each parameter is the option of `rushlight.train` with that name, and None leaves it to the model's recipe."""

    def __init__(
        self, model: str = "auto", *, hidden: Any = None, dropout: float | None = None, epochs: int | None = None,
        batch_size: Any = None, lr: float | None = None, weight_decay: float | None = None, bag: int = 1,
        drop: Any = None, types: Any = None, impute: str = "mean", random_state: Any = None,
    ) -> None:  # fmt: skip
        self.model, self.hidden, self.dropout, self.epochs = model, hidden, dropout, epochs
        self.batch_size, self.lr, self.weight_decay, self.bag = batch_size, lr, weight_decay, bag
        self.drop, self.types, self.impute, self.random_state = drop, types, impute, random_state

    def _fit(self, X: Any, y: np.ndarray, **options: Any) -> Self:
        table = self._table(X, reset=True)
        if len(table) != len(y):
            raise DataError(
                f"X has {len(table):,} rows and y has {len(y):,}, which are inconsistent numbers of samples"
            )
        if len(y) < 2:
            raise DataError(f"training needs two or more rows, and there is {len(y)} sample")
        target = "y" if "y" not in table.names else max(table.names, key=len) + "y"
        table = replace(table, columns=table.columns | Table.of({target: y}).columns)
        seed = self.random_state
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        given = {k: v for k, v in self.get_params().items() if k not in ("random_state", "class_weight")}
        with alone():
            self.predictor_ = fit_predictor(table, target, seed=seed, **given, **options)
        self._names = table.names[:-1]
        return self

    def _table(self, X: Any, reset: bool) -> Table:
        """The columns of an array are called x0, x1 and so on, as elsewhere in scikit-learn."""
        if not hasattr(X, "columns"):
            X = np.array(X, object) if isinstance(X, list) and np.asarray(X).dtype.kind == "U" else X
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, skip_check_array=True, reset=reset)
        table = read_table(X if hasattr(X, "columns") else {f"x{i}": column for i, column in enumerate(X.T)})
        if not len(table):
            raise DataError("X has no rows")
        return table if reset else replace(table, columns=dict(zip(self._names, table.columns.values())))

    def _ask(self, method: str, X: Any, *args: Any) -> np.ndarray:
        """In double precision, since scikit-learn wants a row's answer to be the same whatever rows come with it."""
        check_is_fitted(self)
        network = nn.Sequential(_Double(), deepcopy(self.predictor_.network).double())
        return getattr(replace(self.predictor_, network=network), method)(self._table(X, reset=False), *args)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictor_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class Classifier(ClassifierMixin, _TableEstimator):
    """Learns classes from a frame or an array of numbers, categories, dates and text, with gaps, as they are.

    A tenth of the rows choose the epoch and calibrate the probabilities. `predictor_` is the fitted `Predictor`.
    """

    def __init__(
        self, model: str = "auto", *, hidden: Any = None, dropout: float | None = None, epochs: int | None = None,
        batch_size: Any = None, lr: float | None = None, weight_decay: float | None = None, bag: int = 1,
        drop: Any = None, types: Any = None, impute: str = "mean", class_weight: Any = None, random_state: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(
            model, hidden=hidden, dropout=dropout, epochs=epochs, batch_size=batch_size, lr=lr,
            weight_decay=weight_decay, bag=bag, drop=drop, types=types, impute=impute, random_state=random_state,
        )  # fmt: skip
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any) -> Self:
        y = _targets(self, y, None)
        check_classification_targets(y)
        classes, numbers = np.unique(y, return_inverse=True)  # numbers, as a table takes "Yes" and "yes" for one
        if len(classes) < 2:
            raise DataError(f"training needs two or more classes, and y has {len(classes)} class")
        weights = self.class_weight
        if isinstance(weights, dict):
            positions = {label: i for i, label in enumerate(classes.tolist())}
            if strangers := [label for label in weights if label not in positions]:
                raise DataError(f"class_weight names {strangers[0]!r}, and the classes are {classes}")
            weights = {positions[label]: weight for label, weight in weights.items()}
        self._fit(X, numbers, task="classification", class_weights=weights)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The calibrated probability of each of `classes_`."""
        return self._ask("predict_proba", X)

    def predict(self, X: Any) -> np.ndarray:
        probabilities = self.predict_proba(X)
        return self.classes_[probabilities.argmax(1)]


class Regressor(RegressorMixin, _TableEstimator):
    """Learns a quantity from a frame or an array of numbers, categories, dates and text, with gaps, as they are.

    A tenth of the rows choose the epoch and size the intervals. `predictor_` is the fitted `Predictor`.
    """

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, _targets(self, y, np.float64), task="regression")

    def predict(self, X: Any) -> np.ndarray:
        return self._ask("predict", X)

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """(rows, 2) conformal bounds, which hold the truth for a share `level` of rows like the training rows."""
        return self._ask("interval", X, level)


def _targets(estimator: BaseEstimator, y: Any, dtype: Any) -> np.ndarray:
    if y is None:
        raise DataError(f"{type(estimator).__name__} requires y to be passed, but the target y is None")
    return column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)
