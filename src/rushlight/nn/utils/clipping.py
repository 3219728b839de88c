"""Gradient clipping. It is recorded like any other operation, so the step that follows still runs in one call."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import reduce
from operator import add
from typing import Any

from ...tensors import Tensor, no_grad, stack, tensor
from ...tensors.operation import operation, update

__all__ = ["clip_grad_norm", "clip_grad_norm_", "clip_grad_value_", "clip_grads_with_norm_", "get_total_norm"]

Tensors = Tensor | Iterable[Tensor]


def _listed(tensors: Tensors) -> Iterable[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else tensors


def _gradients(parameters: Tensors) -> list[Tensor]:
    return [gradient for parameter in _listed(parameters) if (gradient := parameter.grad) is not None]


@operation
def _total_norm(*tensors: Tensor, p: float) -> Tensor:
    if p == 2:
        return reduce(add, [x.square().sum() for x in tensors]).sqrt()
    return stack([x.norm(p) for x in tensors]).norm(p)


@update
def _clip_norm(*operands: Any) -> list[Tensor]:
    *gradients, max_norm, norm = operands
    factor = (max_norm / (norm + 1e-6)).clamp(max=1)
    return [(gradient * factor).to(gradient.dtype) for gradient in gradients]


@update
def _clip_value(*operands: Any) -> list[Tensor]:
    *gradients, bound = operands
    return [gradient.clamp(-bound, bound) for gradient in gradients]


def get_total_norm(
    tensors: Tensors, norm_type: float = 2.0, error_if_nonfinite: bool = False, foreach: bool | None = None
) -> Tensor:
    """The norm of all the elements of `tensors` together. All work is fused, so `foreach` changes nothing."""
    tensors = list(_listed(tensors))
    with no_grad():
        norm = _total_norm(*tensors, p=float(norm_type)) if tensors else tensor(0.0)
    if error_if_nonfinite and not math.isfinite(norm.item()):
        raise RuntimeError(f"the total norm is {norm.item()}, so the gradients cannot be clipped")
    return norm


def clip_grads_with_norm_(
    parameters: Tensors, max_norm: float, total_norm: Tensor, foreach: bool | None = None
) -> None:
    """Scale the gradients by max_norm / total_norm, if that is less than one."""
    if gradients := _gradients(parameters):
        _clip_norm(gradients, (max_norm, total_norm))


def clip_grad_norm_(
    parameters: Tensors, max_norm: float, norm_type: float = 2.0, error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:  # fmt: skip
    """Scale the gradients so that their joint norm is at most `max_norm`, and return the norm that they had."""
    gradients = _gradients(parameters)
    norm = get_total_norm(gradients, norm_type, error_if_nonfinite)
    if gradients:
        _clip_norm(gradients, (max_norm, norm))
    return norm


clip_grad_norm = clip_grad_norm_  # its older name


def clip_grad_value_(parameters: Tensors, clip_value: float, foreach: bool | None = None) -> None:
    """Clamp each element of the gradients to [-clip_value, clip_value]."""
    if gradients := _gradients(parameters):
        _clip_value(gradients, (float(clip_value),))
