"""Sums of exponentials, computed without overflow."""

from __future__ import annotations

from typing import Any

from ...graph.kinds import Axes
from ..core import Tensor, method
from ..operation import operation, pullback_of
from .arguments import Dims, axes_of, axis_of
from .arithmetic import where
from .reductions import count_along, dims_and_keepdim

__all__ = ["log_softmax", "logsumexp", "softmax"]


def _peak(x: Tensor, axes: Axes) -> Tensor:
    """What to subtract so that no exponential overflows."""
    return x.detach().amax(axes, keepdim=True) if count_along(x, axes) else x.new_zeros(())


@operation
def _logsumexp(x: Tensor, *, axes: Axes, keepdim: bool) -> Tensor:
    x = x if x.dtype.is_floating_point else x * 1.0
    peak = _peak(x, axes)
    peak = where(peak.isinf(), 0, peak)
    out = (x - peak).exp().sum(axes, keepdim=True).log() + peak
    return out if keepdim else out.squeeze(axes)


@method
def logsumexp(input: Tensor, dim: Dims = None, keepdim: bool = False, **aliases: Any) -> Tensor:
    """log(sum(exp(x))), without overflow."""
    axes, keepdim = dims_and_keepdim(input, dim, keepdim, **aliases)
    return _logsumexp(input, axes=axes, keepdim=keepdim)


@operation
def _softmax(x: Tensor, *, axis: int) -> Tensor:
    weights = (x - _peak(x, axes_of(axis, x.ndim))).exp()
    return weights * weights.sum(axis, keepdim=True).reciprocal()


@pullback_of(_softmax)
def _softmax_pullback(g: Tensor, out: Tensor, x: Tensor, *, axis: int) -> Tensor:
    return out * (g - (g * out).sum(axis, keepdim=True))


@operation
def _log_softmax(x: Tensor, *, axis: int) -> Tensor:
    shifted = x - _peak(x, axes_of(axis, x.ndim))
    return shifted - shifted.exp().sum(axis, keepdim=True).log()


def _scores(name: str, x: Tensor, dtype: Any) -> Tensor:
    x = x if dtype is None else x.to(dtype)
    if not x._kind.dtype.is_floating_point:
        raise RuntimeError(f"{name} needs floating point numbers, not {x.dtype.name}; convert with .float()")
    return x


@method
def softmax(input: Tensor, dim: Any = None, dtype: Any = None, *, axis: Any = None) -> Tensor:
    """exp(x) / sum(exp(x)) along `dim`."""
    return _softmax(_scores("softmax", input, dtype), axis=axis_of(dim if axis is None else axis, input.ndim))


@method
def log_softmax(input: Tensor, dim: Any = None, dtype: Any = None, *, axis: Any = None) -> Tensor:
    """x - log(sum(exp(x))) along `dim`."""
    return _log_softmax(_scores("log_softmax", input, dtype), axis=axis_of(dim if axis is None else axis, input.ndim))
