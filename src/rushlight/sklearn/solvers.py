"""Training a multilayer perceptron by scikit-learn's rules for ordering rows, lowering the rate and stopping.

Each solver reads an estimator's parameters, and leaves its results in the estimator's fitted attributes.
"""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import scipy.optimize
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split

from ..nn.utils import parameters_to_vector, vector_to_parameters
from ..tensors import enable_grad, no_grad, tensor
from ..training import alone, fit
from ..training.examples import Examples
from ..training.fitting import History
from ..training.stepping import native_code
from .network import Adam, Momentum, Network, Objective

AUTO_BATCH_SIZE = 200
LOWEST_ADAPTIVE_RATE, ADAPTIVE_DIVISOR = 1e-6, 5


class Descent:
    """The solvers "adam" and "sgd". `data` is x, the encoded targets, and perhaps the rows' weights."""

    def __init__(self, estimator: Any, network: Network, data: list[Any], random: np.random.RandomState) -> None:
        self.estimator, self.network, self.data, self.random = estimator, network, data, random
        self.validation: list[Any] = []
        self.best = network.arrays() if estimator.early_stopping else None
        if estimator.early_stopping:
            strata = data[1] if is_classifier(estimator) and estimator.n_outputs_ == 1 else None
            parts = train_test_split(
                *data, test_size=estimator.validation_fraction, random_state=random, stratify=strata
            )
            self.data, self.validation = parts[::2], parts[1::2]
            if len(self.validation[1]) < 2:
                raise ValueError("The validation set is too small: raise validation_fraction, or give more rows")
        self.order = np.arange(len(self.data[1]))
        settings = {"momentum": float(estimator.momentum), "nesterov": estimator.nesterovs_momentum}
        if estimator.solver == "adam":
            settings = {name: float(getattr(estimator, name)) for name in ("beta_1", "beta_2", "epsilon")}
        rule = Adam if estimator.solver == "adam" else Momentum
        self.optimizer = rule(network.parameters(), {"lr": float(estimator.learning_rate_init), **settings})
        self.converged = False

    def run(self, incremental: bool) -> None:
        estimator, (x, *y) = self.estimator, self.data
        solver, state = estimator._descent
        if incremental and solver == estimator.solver:
            self.optimizer.load_state_dict(state)
        reported = 1 / estimator.n_outputs_ if estimator.out_activation_ == "identity" else 1
        objective = Objective(self.network, estimator.out_activation_, estimator.alpha, reported)
        estimator.n_iter_ = 0
        try:
            with alone():
                fit(
                    self.network, (x, tuple(y)), loss=objective, optimizer=self.optimizer, progress=False,
                    epochs=1 if incremental else estimator.max_iter, batch_size=self._batch_size(),
                    shuffle=self._shuffled if estimator.shuffle else False, on_epoch=self._end_epoch,
                )  # fmt: skip
            if not self.converged and not incremental:
                warnings.warn(
                    f"Stochastic Optimizer: Maximum iterations ({estimator.max_iter}) reached and the optimization "
                    "hasn't converged yet.",  # scikit-learn's words, which users' filters match
                    ConvergenceWarning,
                    stacklevel=4,
                )
        except KeyboardInterrupt:
            warnings.warn("Training interrupted by user.", stacklevel=4)
        estimator._keep(*self.best or self.network.arrays())
        estimator._descent = estimator.solver, self.optimizer.state_dict()

    def _batch_size(self) -> int:
        size, rows = self.estimator.batch_size, len(self.order)
        if size != "auto" and size > rows:
            warnings.warn(f"batch_size is {size} and there are {rows} rows, so it is clipped", stacklevel=5)
        return min(AUTO_BATCH_SIZE if size == "auto" else size, rows)

    def _shuffled(self, epoch: int) -> np.ndarray:
        self.order = self.order[self.random.permutation(len(self.order))]
        return self.order

    def _end_epoch(self, history: History) -> bool:
        """Record the epoch and set the next one's rate. Returns whether to stop."""
        estimator, group = self.estimator, self.optimizer.param_groups[0]
        estimator.n_iter_ += 1
        estimator.t_ += len(self.order)
        estimator.loss_ = history["loss"][-1]
        estimator.loss_curve_.append(estimator.loss_)
        self._say(f"Iteration {estimator.n_iter_}, loss = {estimator.loss_:.8f}")
        estimator._stalled = estimator._stalled + 1 if self._gain() < estimator.tol else 0
        schedule = estimator.learning_rate if estimator.solver == "sgd" else "constant"
        if schedule == "invscaling":
            group["lr"] = float(estimator.learning_rate_init / (estimator.t_ + 1) ** estimator.power_t)
        if estimator._stalled <= estimator.n_iter_no_change:
            return False
        self.converged = schedule != "adaptive" or group["lr"] <= LOWEST_ADAPTIVE_RATE
        if not self.converged:
            group["lr"], estimator._stalled = group["lr"] / ADAPTIVE_DIVISOR, 0
        what = "Validation score" if self.validation else "Training loss"
        action = "Stopping." if self.converged else f"The learning rate is now {group['lr']:g}."
        self._say(f"{what} gained less than tol={estimator.tol:g} in {estimator.n_iter_no_change} epochs. {action}")
        return self.converged

    def _gain(self) -> float:
        """By how much this epoch beats the best one before."""
        estimator = self.estimator
        if not self.validation:
            gain, estimator.best_loss_ = (
                estimator.best_loss_ - estimator.loss_,
                min(estimator.best_loss_, estimator.loss_),
            )
            return gain
        x, *y = self.validation
        score = estimator._score_of(self.network.predict(x, estimator.out_activation_), *y)
        estimator.validation_scores_.append(score)
        self._say(f"Validation score: {score:f}")
        gain = score - estimator.best_validation_score_
        if gain > 0:
            estimator.best_validation_score_, self.best = score, self.network.arrays()
        return gain

    def _say(self, line: str) -> None:
        if self.estimator.verbose:
            print(line)


def quasi_newton(estimator: Any, network: Network, data: list[Any]) -> None:
    """The solver "lbfgs": SciPy's, as in scikit-learn, on gradients over all the rows."""
    x, *y = data
    examples, parameters = Examples.of("X", (x, tuple(y)), network.dtype), list(network.parameters())
    objective = Objective(network, estimator.out_activation_, estimator.alpha)
    total = float(y[1].sum()) if len(y) > 1 else examples.rows

    def loss_and_gradient(vector: np.ndarray) -> tuple[float, np.ndarray]:
        vector_to_parameters(tensor(vector, network.dtype), parameters)
        network.zero_grad()
        loss = objective.penalty()
        loss.backward()
        for rows in network.pieces(examples.rows):
            batch = examples.take(rows)
            term = objective.summed(network(*batch.x), *batch.y)
            term.backward()
            loss = loss.detach() + term.detach()
        with no_grad():
            result = parameters_to_vector([*(p.grad for p in parameters), loss]).numpy().astype(np.float64) / total
        return result[-1], result[:-1]

    start = np.concatenate([p._array().ravel() for p in parameters])
    options = {"maxiter": estimator.max_iter, "maxfun": estimator.max_fun, "gtol": estimator.tol}
    report = (lambda intermediate_result: print(f"loss = {intermediate_result.fun:.8f}")) if estimator.verbose else None
    with native_code(), enable_grad():
        found = scipy.optimize.minimize(
            loss_and_gradient, start, method="L-BFGS-B", jac=True, options=options, callback=report
        )
    if found.status:
        advice = "Raise max_iter, or scale the data."
        warnings.warn(f"lbfgs failed to converge: {found.message}. {advice}", ConvergenceWarning, stacklevel=4)
    vector_to_parameters(tensor(found.x, network.dtype), parameters)
    estimator._keep(*network.arrays())
    estimator.n_iter_, estimator.loss_ = min(found.nit, estimator.max_iter), float(found.fun)
