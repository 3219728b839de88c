"""Normalisation layers. Most subtract a mean and divide by a standard deviation, and differ only in the axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph.kinds import Axes, ShapeError
from ...tensors import Tensor
from ...tensors.operation import operation, pullback_of, update
from ...tensors.ops.reductions import count_along
from ...tensors.ops.shapes import spread, windows

__all__ = ["batch_norm", "group_norm", "instance_norm", "layer_norm", "local_response_norm", "rms_norm"]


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


def _require_one_type(x: Tensor, *parameters: Tensor | None) -> None:
    types = [tensor.dtype.name for tensor in (x, *parameters) if tensor is not None]
    if len(set(types)) > 1 or not x.dtype.is_floating_point:
        raise RuntimeError(
            f"the input and the layer's tensors need one floating point type, and they are {', '.join(types)}; "
            f"convert the input, for example with .float()"
        )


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
    _require_one_type(x, *vectors)
    for vector in vectors:
        if x.ndim < 2 or (vector is not None and vector.shape != x.shape[1:2]):
            sizes = "" if vector is None else f" with {vector.numel()} channels"
            raise ShapeError(f"expected (batch, channels, ...){sizes}, and the input is {tuple(x.shape)}")
    return [None if vector is None else vector.reshape(-1, *[1] * (x.ndim - 2)) for vector in vectors]


def _channel_norm(
    x: Tensor, weight: Any, bias: Any, mean: Any, variance: Any, *, first_axis: int, training: bool, eps: float
) -> Any:
    """Over the spatial axes, and over the batch too if `first_axis` is 0. Training also gives the statistics."""
    weight, bias, mean, variance = _by_channel(x, weight, bias, mean, variance)
    if not training:
        return _affine(x - mean, (variance + eps).rsqrt(), weight, bias)
    axes = tuple(axis for axis in range(first_axis, x.ndim) if axis != 1)
    count = count_along(x, axes)
    if count <= 1:
        raise ValueError(f"training needs more than one value per channel, and the input is {tuple(x.shape)}")
    y, mean, variance = standardise(x, weight, bias, axes=axes, eps=eps)
    if first_axis:
        mean, variance = mean.mean(0), variance.mean(0)
    return y, mean.flatten(), variance.flatten() * (count / (count - 1))


@operation
def _batch_norm(*operands: Any, training: bool, eps: float) -> Any:
    return _channel_norm(*operands, first_axis=0, training=training, eps=eps)


@operation
def _instance_norm(*operands: Any, training: bool, eps: float) -> Any:
    return _channel_norm(*operands, first_axis=2, training=training, eps=eps)


@update
def _running_statistics(*operands: Any) -> list[Tensor]:
    """Move the mean and the variance towards new ones, and count the batch if there is a counter.

    Without a momentum, each becomes the plain average over the batches counted.
    """
    mean, variance, *counter, new_mean, new_variance, momentum = operands
    counter = [count + 1 for count in counter]
    share = 1 / counter[0].to(mean.dtype) if momentum is None else momentum
    pairs = (mean, new_mean), (variance, new_variance)
    return [(old * (1 - share) + new * share).to(old.dtype) for old, new in pairs] + counter


def normalise_channels(
    input: Tensor, running: tuple[Any, ...], weight: Any, bias: Any, training: bool, momentum: Any, eps: float,
    per_instance: bool = False,
) -> Tensor:  # fmt: skip
    """`running` holds the running mean and variance, or two Nones, and then may hold a counter of batches."""
    mean, variance = running[:2]
    if (mean is None) != (variance is None) or (mean is None and not training):
        raise ValueError("running_mean and running_var go together, and are needed when not training")
    norm = _instance_norm if per_instance else _batch_norm
    out = norm(input, weight, bias, mean, variance, training=bool(training), eps=eps)
    if not training:
        return out
    if mean is not None:
        if momentum is None and len(running) == 2:
            raise TypeError("momentum must be a number here; only the BatchNorm modules can count batches")
        _running_statistics(running, (out[1], out[2], momentum))
    return out[0]


def batch_norm(
    input: Tensor, running_mean: Tensor | None, running_var: Tensor | None, weight: Tensor | None = None,
    bias: Tensor | None = None, training: bool = False, momentum: float = 0.1, eps: float = 1e-5,
) -> Tensor:  # fmt: skip
    """Standardise each channel by the batch's statistics, or by the running ones (Ioffe and Szegedy, 2015)."""
    return normalise_channels(input, (running_mean, running_var), weight, bias, training, momentum, eps)


def instance_norm(
    input: Tensor, running_mean: Tensor | None = None, running_var: Tensor | None = None, weight: Tensor | None = None,
    bias: Tensor | None = None, use_input_stats: bool = True, momentum: float = 0.1, eps: float = 1e-5,
) -> Tensor:  # fmt: skip
    """Standardise each channel of each sample on its own (Ulyanov, Vedaldi and Lempitsky, 2016)."""
    return normalise_channels(input, (running_mean, running_var), weight, bias, use_input_stats, momentum, eps, True)


@operation
def _group_norm(x: Tensor, weight: Any, bias: Any, *, groups: int, eps: float) -> Tensor:
    parameters = _by_channel(x, weight, bias)
    if groups < 1 or x.shape[1] % groups:
        raise ShapeError(f"{x.shape[1]} channels do not divide into {groups} groups")
    sizes = groups, x.shape[1] // groups
    weight, bias = (None if p is None else p.unflatten(0, sizes) for p in parameters)
    return standardise(x.unflatten(1, sizes), weight, bias, axes=tuple(range(2, x.ndim + 1)), eps=eps)[0].flatten(1, 2)


def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """Standardise each group of channels of each sample (Wu and He, 2018)."""
    return _group_norm(input, weight, bias, groups=num_groups, eps=eps)


def trailing_axes(x: Tensor, shape: Sequence[int], *parameters: Tensor | None) -> Axes:
    _require_one_type(x, *parameters)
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


@operation
def _rms_norm(x: Tensor, weight: Any, *, shape: tuple[int, ...], eps: float | None) -> Tensor:
    power = x.square().mean(trailing_axes(x, shape, weight), keepdim=True)
    return _affine(x, (power + (float(np.finfo(x.dtype.numpy).eps) if eps is None else eps)).rsqrt(), weight, None)


def rms_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    """x / sqrt(mean(x^2) + eps) * weight, over the trailing dimensions (Zhang and Sennrich, 2019)."""
    return _rms_norm(input, weight, shape=tuple(normalized_shape), eps=eps)


@operation
def _local_response_norm(x: Tensor, *, size: int, alpha: float, beta: float, k: float) -> Tensor:
    if x.ndim < 3 or size < 1:
        raise ShapeError(f"expected (batch, channels, ...) and a positive size, not {tuple(x.shape)} and {size}")
    squares = spread(x.square().movedim(1, -1), before=(size // 2,), after=((size - 1) // 2,))
    base = k + alpha * windows(squares, size=(size,), stride=(1,), dilation=(1,)).mean(-1).movedim(-1, 1)
    return x * (base.log() * -beta).exp()  # exp and log are vectorised; a general power is not


def local_response_norm(input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> Tensor:
    """x / (k + alpha * mean of x^2 over `size` nearby channels)^beta (Krizhevsky, Sutskever and Hinton, 2012)."""
    return _local_response_norm(input, size=size, alpha=alpha, beta=beta, k=k)
