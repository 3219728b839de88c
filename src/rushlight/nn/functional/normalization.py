"""Normalisation layers. Most subtract a mean and divide by a standard deviation, and differ only in the axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...graph.kinds import Axes, ShapeError
from ...tensors import Tensor
from ...tensors.operation import operation, pullback_of, update
from ...tensors.ops.reductions import count_along

__all__ = ["batch_norm", "layer_norm"]


def _moments(x: Tensor, axes: Axes) -> tuple[Tensor, Tensor]:
    """The mean and the variance. Over a batch of images they come from each image's own (Chan, Golub and LeVeque),
    so that both passes over an image happen while it is in the cache."""
    if axes[0] == 0 and count_along(x, axes[1:]) >= 16:
        means, variances = _moments(x, axes[1:])
        mean, between = _moments(means, (0,))
        return mean, variances.mean(0, keepdim=True) + between
    share = 1 / max(count_along(x, axes), 1)
    mean = x.sum(axes, keepdim=True) * share
    return mean, (x - mean).square().sum(axes, keepdim=True) * share


def _affine(centred: Tensor, scale: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    if weight is None:
        y = centred * scale
    else:  # fold the two factors into one wherever that is less work
        y = centred * (scale * weight) if (scale * weight).numel() < centred.numel() else centred * scale * weight
    return y if bias is None else y + bias


@operation
def standardise(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, *, axes: Axes, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """(x - mean) / sqrt(variance + eps) * weight + bias over `axes`, then the mean and the variance."""
    mean, variance = _moments(x, axes)
    return _affine(x - mean, (variance + eps).rsqrt(), weight, bias), mean, variance


def _sum_like(x: Tensor, like: Tensor | None) -> Tensor | None:
    if like is None:
        return None
    padded = (1,) * (x.ndim - like.ndim) + tuple(like.shape)
    axes = [axis for axis, size in enumerate(padded) if size == 1]
    return (x.sum(axes, keepdim=True) if axes else x).reshape(like.shape)


@pullback_of(standardise)
def _standardise_pullback(
    g: Tensor, out: Tensor, x: Tensor, weight: Tensor | None, bias: Tensor | None, *, axes: Axes, eps: float
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    mean, variance = _moments(x, axes)
    centred, scale, share = x - mean, (variance + eps).rsqrt(), 1 / max(count_along(x, axes), 1)
    factors_out = weight is None or (scale * weight).shape == scale.shape
    inner = g if factors_out else g * weight
    total, moment = inner.sum(axes, keepdim=True), (inner * centred).sum(axes, keepdim=True)
    outer = scale * weight if factors_out and weight is not None else scale
    gradient = (inner - total * share - centred * (moment * scale.square() * share)) * outer
    if factors_out:
        return gradient, _sum_like(moment * scale, weight), _sum_like(total, bias)
    return gradient, _sum_like(g * (centred * scale), weight), _sum_like(g, bias)


def _by_channel(x: Tensor, *vectors: Tensor | None) -> list[Any]:
    """Vectors with an element for each channel, shaped to broadcast against `x`."""
    for vector in vectors:
        if x.ndim < 2 or (vector is not None and vector.shape != x.shape[1:2]):
            sizes = "" if vector is None else f" with {vector.numel()} channels"
            raise ShapeError(f"expected (batch, channels, ...){sizes}, and the input is {tuple(x.shape)}")
    return [None if vector is None else vector.reshape(-1, *[1] * (x.ndim - 2)) for vector in vectors]


@operation
def _batch_norm(x: Tensor, weight: Any, bias: Any, mean: Any, variance: Any, *, training: bool, eps: float) -> Any:
    weight, bias, mean, variance = _by_channel(x, weight, bias, mean, variance)
    if not training:
        return _affine(x - mean, (variance + eps).rsqrt(), weight, bias)
    axes = (0, *range(2, x.ndim))
    count = count_along(x, axes)
    if count <= 1:
        raise ValueError(
            f"batch_norm needs more than one value per channel to train, and the input is {tuple(x.shape)}"
        )
    y, mean, variance = standardise(x, weight, bias, axes=axes, eps=eps)
    return y, mean.flatten(), variance.flatten() * (count / (count - 1))


@update
def _running_statistics(mean: Tensor, variance: Tensor, new_mean: Tensor, new_variance: Tensor, momentum: Any) -> Any:
    pairs = ((mean, new_mean), (variance, new_variance))
    return [(old * (1 - momentum) + new * momentum).to(old.dtype) for old, new in pairs]


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: Any = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise each channel by the batch's statistics, or by the running ones (Ioffe and Szegedy, 2015)."""
    if not training and (running_mean is None or running_var is None):
        raise ValueError("batch_norm needs running_mean and running_var when it is not training")
    out = _batch_norm(input, weight, bias, running_mean, running_var, training=bool(training), eps=eps)
    if not training:
        return out
    if running_mean is not None:
        _running_statistics((running_mean, running_var), (*out[1:], momentum))
    return out[0]


def trailing_axes(x: Tensor, shape: Sequence[int], *parameters: Tensor | None) -> Axes:
    shapes = [x.shape[x.ndim - len(shape) :], *(p.shape for p in parameters if p is not None)]
    if not shape or any(other != shape for other in shapes):
        raise ShapeError(
            f"the input {tuple(x.shape)} must end in {shape}, which is also the shape of any weight or bias"
        )
    return tuple(range(x.ndim - len(shape), x.ndim))


@operation
def _layer_norm(x: Tensor, weight: Any, bias: Any, *, shape: tuple[int, ...], eps: float) -> Tensor:
    return standardise(x, weight, bias, axes=trailing_axes(x, shape, weight, bias), eps=eps)[0]


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise over the trailing dimensions (Ba, Kiros and Hinton, 2016)."""
    return _layer_norm(input, weight, bias, shape=tuple(normalized_shape), eps=eps)
