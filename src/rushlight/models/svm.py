"""Support vector machines (Cortes and Vapnik, 1995)."""

from __future__ import annotations

import math
from itertools import combinations
from typing import Any, Literal, Self

import numpy as np

from ..tensors import Tensor, arange, cat, flush, ones, tensor, where, zeros
from ..training.counts import require_count
from ..training.stepping import native_code
from . import smo
from .classifier import Classifier

KERNELS = ("linear", "polynomial", "gaussian")
_BLOCK = 1 << 22  # elements of the kernel matrix that prediction holds at a time


class SVM(Classifier):
    """The boundary with the widest margin in a kernel's feature space, where `C` is the price of crossing the margin.

    The kernels are a · b, (gamma a · b + 1)^degree and exp(-gamma |a - b|²). By default gamma is
    1 / (features * the variance of all of x). There is a machine for each pair of classes, and they vote.
    """

    def __init__(
        self, features: int, classes: int = 2, kernel: Literal["linear", "polynomial", "gaussian"] = "gaussian",
        C: float = 1.0, gamma: float | None = None, degree: int = 3,
    ) -> None:  # fmt: skip
        super().__init__(features, classes)
        if kernel not in KERNELS:
            raise ValueError(f"the kernel is one of {', '.join(KERNELS)}, not {kernel!r}")
        if not (0 < C < math.inf and (gamma is None or 0 < gamma < math.inf)):
            raise ValueError(f"C and gamma must be positive and finite, and they are {C} and {gamma}")
        require_count("degree", degree, 1)
        self.kernel, self.C, self.gamma, self.degree = kernel, C, gamma, degree
        self.pairs = list(combinations(range(classes), 2))
        self.register_buffer("support", zeros(0).long())  # which training rows the support vectors are
        self.register_buffer("support_vectors", zeros(0, features))
        self.register_buffer("coefficients", zeros(0, len(self.pairs)))
        self.register_buffer("bias", zeros(len(self.pairs)))
        self.register_buffer("centre", zeros(features))
        self.register_buffer("fitted_gamma", ones(()))

    @property
    def weight(self) -> Tensor:
        """With the linear kernel, (pairs, features): each machine is then w · (x - centre) + bias."""
        if self.kernel != "linear":
            raise AttributeError(f"only a linear SVM has weights, and this one's kernel is {self.kernel}")
        return self.coefficients.T @ (self.support_vectors - self.centre)

    def decision_function(self, x: Any) -> Tensor:
        """Each machine's output, as (rows, pairs): positive for the second class of its pair, and ±1 on its margin."""
        if not len(self.support):
            raise RuntimeError("this SVM has no support vectors yet; call fit(x, y) first")
        x = self._rows(x) - self.centre
        if self.kernel == "linear":
            return x @ self.weight.T + self.bias
        vectors, outputs = self.support_vectors - self.centre, []
        for block in x.split(max(_BLOCK // len(vectors), 1)):
            outputs.append(self._kernel(block, vectors) @ self.coefficients + self.bias)
            flush()
        return cat(outputs)

    def forward(self, x: Any) -> Tensor:
        """The votes for each class, as (rows, classes)."""
        first, second = (tensor(self.pairs).T[..., None] == arange(self.classes)).float()
        second_wins = (self.decision_function(x) > 0).float()
        return second_wins @ (second - first) + first.sum(0)

    def fit(self, x: Any, y: Any, tolerance: float = 1e-3, max_steps: int = 10_000_000) -> Self:
        """Solve each machine by SMO, until no row is more than `tolerance` from where the optimum would have it."""
        require_count("max_steps", max_steps, 1)
        x, y = self._examples(x, y)
        members = [np.flatnonzero(np.array(y) == label) for label in range(self.classes)]
        for label in (label for label, rows in enumerate(members) if not len(rows)):
            raise ValueError(f"SVM: no row has class {label}; each of the {self.classes} classes needs an example")
        with native_code():
            # Moving the origin changes nothing for these two kernels, and keeps float32 exact on data far from it.
            self.centre = zeros(self.features) if self.kernel == "polynomial" else x.mean(0)
            variance = x.var(correction=0)
            default = where(variance > 0, 1 / (self.features * variance), 1)
            self.fitted_gamma = default if self.gamma is None else tensor(float(self.gamma))
            found, biases = [], []
            for first, second in self.pairs:
                count = len(members[first]) + len(members[second])
                sizes = len(members[first]), len(members[second]), _rounded_up(count) - count
                rows = np.concatenate([members[first], members[second], np.zeros(sizes[2], np.int64)])
                signs = tensor(np.repeat([-1.0, 1.0, 0.0], sizes))  # padded, so that machines share compiled code
                inputs = x[tensor(rows)] - self.centre
                coefficient, bias = smo.solve(self._kernel, inputs, signs, self.C, tolerance, max_steps)
                values = np.array(coefficient)
                found.append((rows[values != 0], values[values != 0]))
                biases.append(float(bias))
        support = np.unique(np.concatenate([rows for rows, _ in found]))
        coefficients = np.zeros((len(support), len(self.pairs)), np.float32)
        for machine, (rows, values) in enumerate(found):
            coefficients[np.searchsorted(support, rows), machine] = values
        self.support, self.coefficients, self.bias = tensor(support), tensor(coefficients), tensor(biases, x.dtype)
        self.support_vectors = x[self.support]
        return self

    def _kernel(self, a: Tensor, b: Tensor) -> Tensor:
        products = a @ b.T
        if self.kernel == "linear":
            return products
        if self.kernel == "polynomial":
            return (self.fitted_gamma * products + 1) ** self.degree
        squared_distances = a.square().sum(1)[:, None] + b.square().sum(1) - 2 * products
        return (-self.fitted_gamma * squared_distances.relu()).exp()

    def _before_load(self, state: dict[str, Tensor], prefix: str) -> None:
        """How many support vectors there are is known only from the saved state."""
        for name in ("support", "support_vectors", "coefficients"):
            if prefix + name in state:
                own = getattr(self, name)
                setattr(self, name, own.new_zeros(len(state[prefix + name]), *own.shape[1:]))


def _rounded_up(count: int) -> int:
    """The next multiple of a power of two that is at most a quarter of `count`."""
    unit = 1 << max(count.bit_length() - 3, 4)
    return -(-count // unit) * unit
