"""Resizing: adaptive pooling and interpolation. Each output is made of a few inputs, chosen along each axis."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...graph.kinds import Shape, ShapeError
from ...graph.movement import put
from ...graph.reduction import MAX
from ...tensors import Tensor, tensor, where
from ...tensors.operation import operation
from ...tensors.ops.indexing import take_rows
from ...tensors.ops.reductions import first_extreme
from .convolution import Sizes, for_rank, hashable, per_axis
from .pooling import _avg_pool, _max_pool, spatial_size, winner_indices

__all__ = [
    "adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "adaptive_max_pool1d", "adaptive_max_pool2d",
    "adaptive_max_pool3d", "interpolate", "upsample",
]  # fmt: skip

_RANKS = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}


class _Taps(NamedTuple):
    sources: np.ndarray  # (outputs, taps)
    weights: np.ndarray  # (outputs, taps)

    def mixed(self, x: Tensor, axis: int) -> Tensor:
        """The weighted sums along `axis`, a tap at a time, so that no array is larger than the result."""
        total: Any = None
        for sources, weights in zip(self.sources.T, self.weights.T):
            factor = tensor(weights, dtype=x.dtype).reshape(-1, *[1] * (x.ndim - 1 - axis))
            term = take_rows(x, tensor(sources), axis) * factor
            term = term if weights.all() else where(factor == 0, 0, term)  # zero times infinity is not zero
            total = term if total is None else total + term
        return total


def _bins(length: int, count: int) -> _Taps:
    """`count` windows that cover `length` elements evenly. A short one repeats its last element, with no weight."""
    starts = np.arange(count)[:, None] * length // count
    stops = -(-np.arange(1, count + 1)[:, None] * length // count)
    sources = starts + np.arange((stops - starts).max())
    return _Taps(np.minimum(sources, stops - 1), (sources < stops) / (stops - starts))


def _gathered(x: Tensor, bins: list[_Taps]) -> tuple[Tensor, tuple[int, ...]]:
    """The windows of adaptive pooling, and the axes that run within one."""
    lead = x.ndim - len(bins)
    for i, taps in enumerate(bins):
        x = take_rows(x, tensor(taps.sources), lead + 2 * i)
    return x, tuple(range(lead + 1, x.ndim, 2))


def _pooled_size(x: Tensor, rank: int, size: Any) -> tuple[Shape, Any]:
    """The output's size, and the options of the ordinary pooling that gives it, if there is one."""
    lengths = spatial_size(x, rank)
    out = per_axis([n if m is None else m for m, n in zip(size, lengths)] if isinstance(size, tuple) else size, rank)
    if min(out) < 1 or (isinstance(size, tuple) and len(size) != rank):
        raise ValueError(f"output_size must be one positive size or {rank}, not {size}")
    even = all(n % m == 0 for n, m in zip(lengths, out))
    return out, (tuple(n // m for n, m in zip(lengths, out)), None, 0, 1, False) if even else None


@operation
def _adaptive_avg_pool(x: Tensor, *, rank: int, size: Any) -> Tensor:
    out, options = _pooled_size(x, rank, size)
    if options:
        return _avg_pool(x, rank=rank, options=options, with_padding=True, divisor=None)
    for axis, count in zip(range(x.ndim - rank, x.ndim), out):
        x = _bins(x.shape[axis], count).mixed(_floating(x), axis)
    return x


@operation
def _adaptive_max_pool(x: Tensor, *, rank: int, size: Any, indices: bool) -> Any:
    out, options = _pooled_size(x, rank, size)
    if options:
        return _max_pool(x, rank=rank, options=options, indices=indices)
    bins = list(map(_bins, x.shape[-rank:], out))
    patches, within = _gathered(x, bins)
    best, first = (part.squeeze(within) for part in first_extreme(patches, how=MAX, axes=within))
    axes = [(n, tensor(taps.sources[:, 0]), taps.sources.shape[1], 1) for n, taps in zip(x.shape[-rank:], bins)]
    return (best, winner_indices(first, axes)) if indices else best


def _adaptive_poolings(rank: int) -> tuple[Any, ...]:
    def adaptive_avg_pool(input: Tensor, output_size: Any) -> Tensor:
        """Average pooling with the windows that give `output_size`, in which None keeps a size."""
        return _adaptive_avg_pool(input, rank=rank, size=hashable(output_size)[0])

    def adaptive_max_pool(input: Tensor, output_size: Any, return_indices: bool = False) -> Any:
        """Max pooling with the windows that give `output_size`, in which None keeps a size."""
        return _adaptive_max_pool(input, rank=rank, size=hashable(output_size)[0], indices=return_indices)

    return for_rank(rank, adaptive_avg_pool, adaptive_max_pool)


adaptive_avg_pool1d, adaptive_max_pool1d = _adaptive_poolings(1)
adaptive_avg_pool2d, adaptive_max_pool2d = _adaptive_poolings(2)
adaptive_avg_pool3d, adaptive_max_pool3d = _adaptive_poolings(3)


def _floating(x: Tensor) -> Tensor:
    if not x.dtype.is_floating_point:
        raise RuntimeError(f"mixing neighbours needs floating point numbers, not {x.dtype.name}; convert with .float()")
    return x


def _nearest(x: Tensor, axis: int, count: int, step: float, exact: bool) -> Tensor:
    length = x.shape[axis]
    centres = np.arange(count, dtype=np.float32) + np.float32(0.5 * exact)  # PyTorch rounds this in float32
    sources = np.minimum((centres * np.float32(step)).astype(np.int64), length - 1)
    if count % length or not np.array_equal(sources, np.arange(length).repeat(count // length)):
        return take_rows(x, tensor(sources), axis)
    repeated = x.unsqueeze(axis + 1)  # a view, whose gradient is a sum and not a scatter
    return repeated.expand(put(repeated.shape, axis + 1, count // length)).flatten(axis, axis + 1)


def _cubic(distance: np.ndarray, a: float) -> np.ndarray:
    """The convolution kernel of Keys (1981)."""
    near, far = ((a + 2) * distance - (a + 3)) * distance**2 + 1, (((distance - 5) * distance + 8) * distance - 4) * a
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def _smooth(length: int, count: int, step: float, cubic: bool, align_corners: bool, antialias: bool) -> _Taps:
    """Beyond the ends the edge repeats. Antialiasing widens the kernel and drops what is outside, as in Pillow."""
    if align_corners:
        step = (length - 1) / (count - 1) if count > 1 else 0
    outputs = np.arange(count)[:, None]
    centres = outputs * step if align_corners and not antialias else (outputs + 0.5) * step - 0.5
    width = max(step, 1) if antialias else 1
    radius = math.ceil((2 if cubic else 1) * width)
    sources = np.floor(centres).astype(np.int64) + np.arange(1 - radius, radius + 1)
    distance = np.abs(sources - centres) / width
    weights = _cubic(distance, -0.5 if antialias else -0.75) if cubic else np.maximum(1 - distance, 0)
    if antialias:
        weights = weights * ((sources >= 0) & (sources < length))
        weights /= weights.sum(1, keepdims=True)
    return _Taps(sources.clip(0, length - 1), weights)


def _resized(lengths: Shape, size: Any, scale: Any, recompute: bool | None) -> tuple[Shape, list[float]]:
    """The output's size, and the distance in the input from one output to the next."""
    if (size is None) == (scale is None) or (size is not None and recompute):
        raise ValueError("give either size, or scale_factor with or without recompute_scale_factor")
    if size is None:
        scale = scale if isinstance(scale, tuple) else (scale,) * len(lengths)
        if len(scale) != len(lengths):
            raise ValueError(f"the input has {len(lengths)} spatial dimension(s), and scale_factor is {scale}")
        size = tuple(math.floor(n * factor) for n, factor in zip(lengths, scale))
    out = per_axis(size, len(lengths))
    if min(out) < 1:
        raise ShapeError(f"resizing {lengths} would give the size {out}")
    return out, [n / m for n, m in zip(lengths, out)] if scale is None or recompute else [
        1 / factor for factor in scale
    ]


@operation
def _interpolate(x: Tensor, *, options: tuple[Any, ...]) -> Tensor:
    size, scale, mode, align_corners, recompute, antialias = options
    if mode not in (modes := ("nearest", "nearest-exact", "area", *_RANKS)):
        raise ValueError(f"mode must be one of {', '.join(modes)}, not {mode!r}")
    rank = _RANKS.get(mode, max(x.ndim - 2, 1))
    if x.ndim != rank + 2:
        raise ShapeError(f"{mode} takes (batch, channels) and {rank} more dimension(s), not {tuple(x.shape)}")
    if (align_corners is not None and mode not in _RANKS) or (antialias and _RANKS.get(mode) != 2):
        raise ValueError(f"{mode} takes no {'antialias' if antialias else 'align_corners'}; bilinear and bicubic do")
    out, steps = _resized(spatial_size(x, rank), size, scale, recompute)
    if mode == "area":
        return _adaptive_avg_pool(x, rank=rank, size=out)
    for axis, count, step in zip(range(2, x.ndim), out, steps):
        if mode not in _RANKS:
            x = _nearest(x, axis, count, step, mode == "nearest-exact")
        elif count != x.shape[axis] or (mode == "bicubic" and step != 1):
            x = _smooth(x.shape[axis], count, step, mode == "bicubic", align_corners, antialias).mixed(
                _floating(x), axis
            )
    return x


def interpolate(
    input: Tensor, size: Sizes | None = None, scale_factor: Any = None, mode: str = "nearest",
    align_corners: bool | None = None, recompute_scale_factor: bool | None = None, antialias: bool = False,
) -> Tensor:  # fmt: skip
    """Resize the spatial dimensions of (batch, channels, ...) to `size`, or by `scale_factor`.

    With `align_corners`, the centres of the corner pixels stay where they are; without it, their outer edges do.
    """
    options = hashable(size, scale_factor, mode, align_corners, recompute_scale_factor, antialias)
    return _interpolate(input, options=options)


upsample = interpolate
