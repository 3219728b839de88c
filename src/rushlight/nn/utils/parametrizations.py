"""Weight and spectral normalisation as parametrizations. They differ from those in `nn.utils` in their keys."""

from __future__ import annotations

from typing import Any

from ...tensors import Tensor
from ..module import Module
from .parametrize import register_parametrization
from .reparameterisation import SingularVectors, norm_except, scaled_direction


class _WeightNorm(Module):
    def __init__(self, dim: int | None) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, length: Tensor, direction: Tensor) -> Tensor:
        return scaled_direction(length, direction, dim=self.dim)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return norm_except(weight, self.dim), weight


def weight_norm(module: Module, name: str = "weight", dim: int | None = 0) -> Any:
    return register_parametrization(module, name, _WeightNorm(dim), unsafe=True)


class _SpectralNorm(Module):
    def __init__(self, weight: Tensor, search: SingularVectors) -> None:
        super().__init__()
        self.search = search
        for name, vector in zip(("_u", "_v"), search.start(weight)):
            self.register_buffer(name, vector)
        search._replace(steps=15).refine(weight, self._u, self._v)

    def forward(self, weight: Tensor) -> Tensor:
        if self.training:
            self.search.refine(weight, self._u, self._v)
        return self.search.normalised(weight, self._u, self._v)

    def right_inverse(self, weight: Tensor) -> Tensor:
        return weight


def spectral_norm(
    module: Module, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> Any:
    search = SingularVectors.of(module, dim, n_power_iterations, eps, left_first=True)
    return register_parametrization(module, name, _SpectralNorm(getattr(module, name), search), unsafe=True)
