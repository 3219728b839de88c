"""All of a model's parameters as one vector."""

from __future__ import annotations

from collections.abc import Iterable

from ...graph.kinds import ShapeError
from ...tensors import Tensor, cat

__all__ = ["parameters_to_vector", "vector_to_parameters"]


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    return cat([parameter.reshape(-1) for parameter in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Give each parameter a copy of its part of `vec`."""
    parameters = list(parameters)
    sizes = [parameter.numel() for parameter in parameters]
    if vec.shape != (sum(sizes),):
        raise ShapeError(f"the parameters have {sum(sizes)} elements, and the vector is {tuple(vec.shape)}")
    for parameter, part in zip(parameters, vec.detach().split(sizes)):
        parameter.detach().copy_(part.reshape(parameter.shape))
