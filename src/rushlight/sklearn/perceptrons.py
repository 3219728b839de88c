"""`MLPClassifier` and `MLPRegressor`. Rushlight trains them; their parameters and prediction are inherited."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn import neural_network
from sklearn.metrics import accuracy_score, r2_score
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target, unique_labels
from sklearn.utils.validation import validate_data

from ..tensors import get_default_dtype
from .network import Network
from .solvers import Descent, quasi_newton

_FLOATS = (np.float64, np.float32)
LARGE_NETWORK, LARGEST_VALUE = 20_000, 1e6
_DIVERGED = "Solver produced non-finite parameter weights. Scale the data, or lower learning_rate_init."


def _is_stochastic(estimator: Any) -> bool:
    if estimator.solver == "lbfgs":
        raise AttributeError("partial_fit is only available for stochastic optimizers, and lbfgs is not one")
    return True


class _Perceptron:
    """All that is learnt is in `coefs_` and `intercepts_`, as arrays, so users may read, change and pickle them."""

    def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Train from new random weights, or with `warm_start` from the present ones."""
        return self._train(X, y, sample_weight, incremental=False)

    def _train(self: Any, X: Any, y: Any, sample_weight: Any, incremental: bool, classes: Any = None) -> Any:
        self._validate_params()
        hidden = np.ravel(self.hidden_layer_sizes).tolist()
        if not all(isinstance(size, int) and size > 0 for size in hidden):
            raise ValueError(f"hidden_layer_sizes must be > 0 and whole, and they are {hidden}")
        if incremental and self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True")
        fresh = not (hasattr(self, "coefs_") and (self.warm_start or incremental))
        X, y = validate_data(self, X, y, accept_sparse="csr", multi_output=True, dtype=_FLOATS, reset=fresh)
        if y.ndim == 2 and y.shape[1] == 1:
            y = column_or_1d(y, warn=True)
        y, activation = self._encode(y.toarray() if hasattr(y, "toarray") else y, fresh, incremental, classes)
        data = [X, y] if sample_weight is None else [X, y, _row_weights(sample_weight, len(y))]
        random = check_random_state(self.random_state)
        if fresh:
            self._start([X.shape[1], *hidden, y.shape[1]], activation, X.dtype, random)
        elif y.shape[1] != self.n_outputs_:
            raise ValueError(f"y has {y.shape[1]} outputs, and this network was made for {self.n_outputs_}")
        try:
            if self.solver == "lbfgs":
                quasi_newton(self, Network(self.coefs_, self.intercepts_, self.activation), data)
            else:
                self._start_records(fresh)
                dtype = _precision(self.coefs_, data)
                coefs = [coef.astype(dtype, copy=False) for coef in self.coefs_]
                Descent(self, Network(coefs, self.intercepts_, self.activation), data, random).run(incremental)
        except BaseException as error:
            if fresh:  # or it would go on to predict with untrained weights
                del self.coefs_, self.intercepts_
            if isinstance(error, FloatingPointError):
                raise ValueError(_DIVERGED) from None
            raise
        return self

    def _start(self: Any, sizes: list[int], activation: str, dtype: Any, random: np.random.RandomState) -> None:
        """Glorot and Bengio's uniform weights, drawn in scikit-learn's order, so that a seed means the same here."""
        self.n_layers_, self.n_outputs_, self.out_activation_ = len(sizes), sizes[-1], activation
        self.n_iter_ = self.t_ = 0
        self.coefs_, self.intercepts_, self._descent = [], [], (None, None)
        for shape in pairwise(sizes):
            limit = math.sqrt((2 if self.activation == "logistic" else 6) / sum(shape))
            self.coefs_.append(random.uniform(-limit, limit, shape).astype(dtype))
            self.intercepts_.append(random.uniform(-limit, limit, shape[1]).astype(dtype))

    def _start_records(self: Any, fresh: bool) -> None:
        """A warm start keeps the records, except those that a change of solver or of `early_stopping` lacks."""
        if fresh or not hasattr(self, "loss_curve_"):
            self.loss_curve_: list[float] = []
        elif self.early_stopping == (self.best_loss_ is None):
            return
        records: Any = (None, [], -math.inf) if self.early_stopping else (math.inf, None, None)
        self.best_loss_, self.validation_scores_, self.best_validation_score_ = records
        self._stalled = 0  # epochs since the last gain of `tol`

    def _keep(self: Any, coefs: list[np.ndarray], intercepts: list[np.ndarray]) -> None:
        if not all(np.isfinite(array).all() for array in coefs + intercepts):
            raise FloatingPointError
        dtype = self.coefs_[0].dtype
        self.coefs_, self.intercepts_ = ([x.astype(dtype, copy=False) for x in part] for part in (coefs, intercepts))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")


def _precision(coefs: list[np.ndarray], data: list[Any]) -> Any:
    """The type that stochastic descent computes in.

    A large network's time goes on arithmetic, which float32 halves, and its batches' noise dwarfs the rounding. So it
    takes Rushlight's default type, unless values are so large that their gradients' squares might overflow.
    """
    if coefs[0].dtype == np.float32 or sum(coef.size for coef in coefs) < LARGE_NETWORK:
        return coefs[0].dtype
    is_moderate = all(part.min() >= -LARGEST_VALUE and part.max() <= LARGEST_VALUE for part in data)
    return get_default_dtype().numpy if is_moderate else coefs[0].dtype


def _row_weights(sample_weight: Any, rows: int) -> np.ndarray:
    given = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(given, ensure_2d=False, dtype=_FLOATS, input_name="sample_weight")
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, and there are {rows} rows")
    if not weights.any():
        raise ValueError("sample_weight must have at least one weight that is not zero")
    return weights


class MLPClassifier(_Perceptron, neural_network.MLPClassifier):
    """`sklearn.neural_network.MLPClassifier`, with the same parameters and attributes, trained by Rushlight.

    With one `random_state` the two start from the same weights and see the same batches.
    """

    @available_if(_is_stochastic)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """One epoch on these rows. The first call names all the `classes` that will ever come."""
        if classes is None and not hasattr(self, "coefs_"):
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return self._train(X, y, sample_weight, incremental=True, classes=classes)

    def _encode(self, y: np.ndarray, fresh: bool, incremental: bool, classes: Any) -> tuple[np.ndarray, str]:
        """A column of booleans for each output, and the outputs' activation."""
        if fresh:
            is_multilabel = y.ndim == 2 and type_of_target(y) == "multilabel-indicator"
            self._label_binarizer = LabelBinarizer().fit(y if classes is None or is_multilabel else classes)
            self.classes_ = self._label_binarizer.classes_
        known = set(self.classes_.tolist())
        if classes is not None and set(unique_labels(classes).tolist()) != known:
            raise ValueError(f"classes is {classes}, which is not the same as on the last call, {self.classes_}")
        activation = "softmax" if self._label_binarizer.y_type_ == "multiclass" else "logistic"
        if y.ndim == 2 or len(known) == 1:
            return self._label_binarizer.transform(y).astype(bool), activation
        found = set(y.tolist())
        if found - known or (found != known and not incremental):
            raise ValueError(f"y has the classes {unique_labels(y)}, and this network was made for {self.classes_}")
        return y[:, None] == (self.classes_ if activation == "softmax" else self.classes_[1:]), activation

    def _score_of(self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> float:
        truth, guesses = (y.argmax(1), outputs.argmax(1)) if self.out_activation_ == "softmax" else (y, outputs > 0.5)
        return accuracy_score(truth, guesses, sample_weight=weights)


class MLPRegressor(_Perceptron, neural_network.MLPRegressor):
    """`sklearn.neural_network.MLPRegressor`, with the same parameters and attributes, trained by Rushlight.

    With one `random_state` the two start from the same weights and see the same batches.
    """

    @available_if(_is_stochastic)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One epoch on these rows."""
        return self._train(X, y, sample_weight, incremental=True)

    def _encode(self, y: np.ndarray, *_: Any) -> tuple[np.ndarray, str]:
        y = check_array(y.reshape(len(y), -1), dtype=_FLOATS, input_name="y")
        if self.loss == "poisson" and (y < 0).any():
            raise ValueError("the Poisson loss is for counts, and y has negative values")
        return y, "exp" if self.loss == "poisson" else "identity"

    def _score_of(self, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> float:
        return r2_score(y, outputs, sample_weight=weights) if np.isfinite(outputs).all() else -math.inf
