"""Weights that are computed from other parameters before each call of their module."""

from __future__ import annotations

from typing import Any, TypeVar

from ...tensors import Tensor, no_grad, randn
from ...tensors.operation import operation, update
from ..functional import normalize
from ..module import Module
from ..parameter import Parameter

__all__ = ["remove_spectral_norm", "remove_weight_norm", "spectral_norm", "weight_norm"]

AnyModule = TypeVar("AnyModule", bound=Module)


class _Computed:
    """A forward pre-hook that sets the attribute `name`, from those that add one of `suffixes` to it."""

    suffixes: tuple[str, ...]

    def __init__(self, name: str) -> None:
        self.name = name

    def weight(self, *sources: Tensor) -> Tensor:
        raise NotImplementedError

    def initial(self, *sources: Tensor) -> Tensor:
        return self.weight(*sources)

    def sources(self, module: Module) -> list[Tensor]:
        return [getattr(module, self.name + suffix) for suffix in self.suffixes]

    def __call__(self, module: Module, inputs: Any) -> None:
        vars(module)[self.name] = self.weight(*self.sources(module))

    def attach(self, module: AnyModule, *sources: Tensor) -> AnyModule:
        delattr(module, self.name)
        for suffix, source in zip(self.suffixes, sources):
            register: Any = module.register_parameter if isinstance(source, Parameter) else module.register_buffer
            register(self.name + suffix, source)
        vars(module)[self.name] = self.initial(*sources).detach()
        module.register_forward_pre_hook(self)
        return module

    @classmethod
    def detach(cls, module: AnyModule, name: str) -> AnyModule:
        for key, (hook, *_) in module._forward_pre_hooks.items():
            if isinstance(hook, cls) and hook.name == name:
                module.register_parameter(name, Parameter(hook.weight(*hook.sources(module)).detach()))
                for suffix in hook.suffixes:
                    delattr(module, name + suffix)
                del module._forward_pre_hooks[key]
                return module
        raise ValueError(f"this normalisation was not applied to {name!r} of {type(module).__name__}")


def _norm_except(x: Tensor, dim: int | None) -> Tensor:
    if dim is None or dim == -1:  # PyTorch's two spellings of "the whole tensor"
        return x.norm()
    others = [axis for axis in range(x.ndim) if axis != dim % x.ndim]
    return x.norm(2, others, keepdim=True) if others else x.abs()


@operation
def _scaled_direction(length: Tensor, direction: Tensor, *, dim: int | None) -> Tensor:
    return direction * (length / _norm_except(direction, dim))


class _WeightNorm(_Computed):
    suffixes = "_g", "_v"

    def __init__(self, name: str, dim: int | None) -> None:
        super().__init__(name)
        self.dim = dim

    def weight(self, *sources: Tensor) -> Tensor:
        return _scaled_direction(*sources, dim=self.dim)


def weight_norm(module: AnyModule, name: str = "weight", dim: int | None = 0) -> AnyModule:
    """weight = weight_g * weight_v / |weight_v|, with a length for each index of `dim` (Salimans and Kingma, 2016)."""
    weight = module.get_parameter(name).detach()
    return _WeightNorm(name, dim).attach(module, Parameter(_norm_except(weight, dim)), Parameter(weight))


def remove_weight_norm(module: AnyModule, name: str = "weight") -> AnyModule:
    return _WeightNorm.detach(module, name)


def _as_matrix(weight: Tensor, dim: int) -> Tensor:
    return weight.movedim(dim, 0).reshape(weight.shape[dim], -1)


@update
def _power_iteration(u: Tensor, v: Tensor, weight: Tensor, *, dim: int, steps: int, eps: float) -> list[Tensor]:
    matrix = _as_matrix(weight, dim)
    for _ in range(steps):
        v = normalize(u @ matrix, dim=0, eps=eps)
        u = normalize(matrix @ v, dim=0, eps=eps)
    return [u, v]


@operation
def _over_spectral_norm(weight: Tensor, u: Tensor, v: Tensor, *, dim: int) -> Tensor:
    return weight / (u @ (_as_matrix(weight, dim) @ v))


class _SpectralNorm(_Computed):
    suffixes = "_orig", "_u", "_v"

    def __init__(self, name: str, dim: int, steps: int, eps: float) -> None:
        super().__init__(name)
        self.dim, self.static = dim, (("dim", dim), ("steps", steps), ("eps", eps))

    def weight(self, *sources: Tensor) -> Tensor:
        return _over_spectral_norm(*sources, dim=self.dim)

    def initial(self, *sources: Tensor) -> Tensor:
        return sources[0]  # shared, so that initialising `module.weight` afterwards reaches the parameter

    def __call__(self, module: Module, inputs: Any) -> None:
        if module.training:
            weight, *vectors = self.sources(module)
            _power_iteration(vectors, (weight,), self.static)
        super().__call__(module, inputs)


def spectral_norm(
    module: AnyModule, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> AnyModule:
    """weight = weight_orig / its largest singular value, which each training call refines (Miyato et al., 2018)."""
    if n_power_iterations < 1:
        raise ValueError(f"n_power_iterations must be positive, not {n_power_iterations}")
    weight = module.get_parameter(name)
    dim = int(getattr(module, "transposed", False)) if dim is None else dim
    with no_grad():
        u, v = (normalize(randn(n, dtype=weight.dtype), dim=0, eps=eps) for n in _as_matrix(weight, dim).shape)
    return _SpectralNorm(name, dim, n_power_iterations, eps).attach(module, weight, u, v)


def remove_spectral_norm(module: AnyModule, name: str = "weight") -> AnyModule:
    return _SpectralNorm.detach(module, name)
