"""Whitening: the linear map after which inputs are uncorrelated, and each has variance one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .errors import DataError

METHODS = ("pca", "zca")
_FLAT = 1e-10  # a direction with less than this share of the largest variance holds only rounding errors


@dataclass
class Whitening:
    """(x - mean) @ matrix. With covariance U diag(v) U', PCA's matrix is U diag(v)^-1/2, and ZCA's is that times U'.

    PCA's outputs are the principal components, largest first. ZCA turns them back, so each output stays as close to
    its input as whitening allows (Kessy, Lewin and Strimmer, 2018). Directions with no variance are left out.
    """

    mean: np.ndarray  # (inputs,)
    matrix: np.ndarray  # (inputs, outputs)

    @classmethod
    def fit(cls, x: np.ndarray, method: str = "zca", components: int | None = None) -> Whitening:
        """From `x` of shape (rows, inputs), keeping at most `components` directions."""
        if method not in METHODS:
            raise DataError(f"--whiten is {' or '.join(METHODS)}, not {method!r}")
        mean = x.mean(0, dtype=np.float64)
        centred = x - mean
        variances, directions = np.linalg.eigh(centred.T @ centred / len(x))
        kept = np.flatnonzero(variances > _FLAT * variances.max(initial=0))[::-1][:components]
        variances, directions = variances[kept], directions[:, kept]
        if len(kept):  # an eigenvector's sign is arbitrary, and differs among libraries
            directions *= np.sign(directions[np.abs(directions).argmax(0), np.arange(len(kept))])
        matrix = directions / np.sqrt(variances)
        return cls(mean, matrix if method == "pca" else matrix @ directions.T)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (x - self.mean) @ self.matrix
