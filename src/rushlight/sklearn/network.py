"""scikit-learn's multilayer perceptron as formulas: the network, its objective and its two update rules."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import nn
from ..nn import functional as F
from ..optim.optimizer import Group, RuleOptimizer, Settings
from ..tensors import Tensor, no_grad, tensor, where
from ..training.examples import Stored

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "identity": lambda x: x,
    "logistic": lambda x: x.sigmoid(),
    "tanh": lambda x: x.tanh(),
    "relu": lambda x: x.relu(),
    "softmax": lambda x: x.softmax(1),
    "exp": lambda x: x.exp(),
}
# Each output activation has its loss, here of the values before it: a loss for each row.
LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "identity": lambda z, y: (z - y).square().sum(1) / 2,
    "logistic": lambda z, y: F.binary_cross_entropy_with_logits(z, y, reduction="none").sum(1),
    "softmax": lambda z, y: F.cross_entropy(z, y, reduction="none"),
    "exp": lambda z, y: (y * (where(y > 0, y, 1).log() - z - 1) + z.exp()).sum(1),  # half the Poisson deviance
}
PIECE_ELEMENTS = 1 << 21


class Network(nn.Module):
    """Gives the last layer's values before their activation. `coefs[i]` is (inputs, outputs)."""

    def __init__(self, coefs: Sequence[np.ndarray], intercepts: Sequence[np.ndarray], activation: str) -> None:
        super().__init__()
        self.coefs = nn.ParameterList([nn.Parameter(tensor(coef)) for coef in coefs])
        self.intercepts = nn.ParameterList([nn.Parameter(tensor(b, self.dtype)) for b in intercepts])
        self.activation = activation

    @property
    def dtype(self) -> Any:
        return self.coefs[0].dtype

    def forward(self, x: Tensor) -> Tensor:
        for depth, (coef, intercept) in enumerate(zip(self.coefs, self.intercepts)):
            x = (ACTIVATIONS[self.activation](x) if depth else x) @ coef + intercept
        return x

    def arrays(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Copies of the coefficients and of the intercepts."""
        return [p._array().copy() for p in self.coefs], [p._array().copy() for p in self.intercepts]

    def pieces(self, rows: int) -> Iterator[slice]:
        """Runs of rows for which no layer takes much memory."""
        size = max(1, PIECE_ELEMENTS // max(n for coef in self.coefs for n in coef.shape))
        return (slice(start, start + size) for start in range(0, rows, size))

    @no_grad()
    def predict(self, x: Any, activation: str) -> np.ndarray:
        """For an array or a sparse matrix."""
        rows = Stored(x, self.dtype)
        return np.concatenate([ACTIVATIONS[activation](self(rows[part])).numpy() for part in self.pieces(x.shape[0])])


class Objective(nn.Module):
    """(the weighted sum of the rows' losses + alpha / 2 * the sum of the squared coefficients) / the sum of weights.

    scikit-learn descends the sum of several outputs' squared errors, and reports, and stops by, their mean. So the
    value counts the losses only `reported` times, while the gradient counts them in full.
    """

    def __init__(self, network: Network, activation: str, alpha: float, reported: float = 1) -> None:
        super().__init__()
        self.coefs, self.activation, self.reported = network.coefs, activation, reported
        self.register_buffer("alpha", tensor(alpha, network.dtype))  # a tensor, so that every value shares the code

    def forward(self, outputs: Tensor, y: Tensor, weights: Tensor | None = None) -> Tensor:
        summed = self.summed(outputs, y, weights)
        if self.reported != 1:
            summed = summed + (self.reported - 1) * summed.detach()
        total = len(y) if weights is None else where(weights.sum() == 0, np.inf, weights.sum())
        return (summed + self.penalty()) / total

    def summed(self, outputs: Tensor, y: Tensor, weights: Tensor | None = None) -> Tensor:
        losses = LOSSES[self.activation](outputs, y.to(outputs.dtype))
        return (losses if weights is None else losses * weights).sum()

    def penalty(self) -> Tensor:
        return self.alpha / 2 * sum(coef.square().sum() for coef in self.coefs)


class Adam(RuleOptimizer):
    """In the last form of Kingma and Ba's section 2, where eps is added before the bias is corrected, not after."""

    def settings(self, group: Group) -> Settings:
        return ("mean", "square"), (group["lr"], group["beta_1"], group["beta_2"], group["epsilon"]), ()

    @staticmethod
    def rule(
        p: Tensor, g: Tensor, state: list[Tensor], step: Any, lr: Any, beta_1: Any, beta_2: Any, epsilon: Any
    ) -> list[Tensor]:
        mean, square = beta_1 * state[0] + (1 - beta_1) * g, beta_2 * state[1] + (1 - beta_2) * g.square()
        rate = lr * (1 - beta_2**step).sqrt() / (1 - beta_1**step)
        return [p - rate * (mean / (square.sqrt() + epsilon)), mean, square]


class Momentum(RuleOptimizer):
    """v = momentum * v - lr * g; p = p + v. Unlike PyTorch's, a new rate does not rescale the velocity so far."""

    def settings(self, group: Group) -> Settings:
        return ("velocity",), (group["lr"], group["momentum"]), (group["nesterov"],)

    @staticmethod
    def rule(
        p: Tensor, g: Tensor, state: list[Tensor], step: Any, lr: Any, momentum: Any, nesterov: bool
    ) -> list[Tensor]:
        velocity = momentum * state[0] - lr * g
        return [p + (momentum * velocity - lr * g if nesterov else velocity), velocity]
