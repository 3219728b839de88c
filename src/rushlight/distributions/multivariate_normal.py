"""The normal distribution over vectors."""

from __future__ import annotations

from collections.abc import Sequence

from ..graph.kinds import ShapeError, broadcast_shapes
from ..linalg import cholesky, inv, solve_triangular
from ..tensors import Tensor, zeros_like
from .distribution import Distribution
from .normal import Normal


class MultivariateNormal(Distribution):
    """loc + L z for a standard normal z, where L L^T is the covariance. Give exactly one of the three matrices."""

    has_rsample = True
    _shown = ("loc", "scale_tril")

    def __init__(
        self, loc: Tensor, covariance_matrix: Tensor | None = None, precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None, validate_args: bool | None = None,
    ) -> None:  # fmt: skip
        given = [matrix for matrix in (covariance_matrix, precision_matrix, scale_tril) if matrix is not None]
        if len(given) != 1:
            raise ValueError("give exactly one of covariance_matrix, precision_matrix and scale_tril")
        (matrix,) = given
        if loc.ndim == 0 or matrix.shape[-2:] != (loc.shape[-1],) * 2:
            raise ShapeError(f"loc is {tuple(loc.shape)}, and the matrix {tuple(matrix.shape)} must be square to match")
        super().__init__(broadcast_shapes(loc.shape[:-1], matrix.shape[:-2]), loc.shape[-1:], validate_args)
        self.loc = loc.expand(self._extended_shape())
        self._factor = matrix if matrix is scale_tril else cholesky(matrix if precision_matrix is None else inv(matrix))

    @property
    def scale_tril(self) -> Tensor:
        return self._factor.expand(*self.loc.shape, -1)

    @property
    def covariance_matrix(self) -> Tensor:
        return self.scale_tril @ self.scale_tril.mT

    @property
    def precision_matrix(self) -> Tensor:
        return inv(self.covariance_matrix)

    @property
    def mean(self) -> Tensor:
        return self.loc

    mode = mean

    @property
    def variance(self) -> Tensor:
        return self.scale_tril.square().sum(-1)

    def _standard(self) -> Normal:
        return Normal(zeros_like(self.loc), 1.0)

    def _whitened(self, columns: Tensor) -> Tensor:
        return solve_triangular(self._factor, columns, upper=False)

    def _log_volume(self) -> Tensor:
        return self._factor.diagonal(0, -2, -1).log().sum(-1)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.loc + (self._factor @ self._standard().sample(sample_shape).unsqueeze(-1)).squeeze(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        z = self._whitened((value - self.loc).unsqueeze(-1)).squeeze(-1)
        return self._standard().log_prob(z).sum(-1) - self._log_volume()

    def entropy(self) -> Tensor:
        return self._standard().entropy().sum(-1) + self._log_volume()
