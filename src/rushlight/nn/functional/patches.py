"""Moving patches of an image into its channels, and back."""

from __future__ import annotations

import math
from typing import Any

from ...graph import movement
from ...graph.kinds import Shape, ShapeError, kind_of
from ...graph.node import Node
from ...tensors import Tensor
from ...tensors.operation import graph_operation, operation
from ...tensors.ops.shapes import spread, windows
from .convolution import Sizes, hashable, per_axis
from .pooling import spatial_size

__all__ = ["fold", "pixel_shuffle", "pixel_unshuffle", "unfold"]


def _window_options(options: tuple[Any, ...]) -> list[Shape]:
    size, dilation, padding, stride = sizes = [per_axis(option, 2) for option in options]
    if min(*size, *dilation, *stride) < 1 or min(padding) < 0:
        raise ValueError("kernel_size, dilation and stride must be positive, and padding must not be negative")
    return sizes


@operation
def _unfold(x: Tensor, *, options: tuple[Any, ...]) -> Tensor:
    spatial_size(x, 2)
    size, dilation, padding, stride = _window_options(options)
    patches = windows(spread(x, before=padding, after=padding), size=size, stride=stride, dilation=dilation)
    return patches.movedim((-2, -1), (-4, -3)).flatten(-2).flatten(-4, -2)


def unfold(input: Tensor, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1) -> Tensor:
    """Each sliding window of (batch, channels, height, width) as a column: (batch, channels * taps, windows)."""
    return _unfold(input, options=hashable(kernel_size, dilation, padding, stride))


@graph_operation
def _overlap(patches: Node, *, sliding: tuple[movement.Sliding, ...], shape: Shape) -> Node:
    """The transpose of `windows`."""
    return Node(movement.FOLD, (patches,), (sliding,), kind_of(shape, patches.dtype))


@operation
def _fold(x: Tensor, *, out: Shape, options: tuple[Any, ...]) -> Tensor:
    size, dilation, padding, stride = _window_options(options)
    sliding = tuple(map(movement.Sliding, size, stride, dilation))
    padded = tuple(n + 2 * p for n, p in zip(out, padding))
    positions = tuple((n - s.reach) // s.stride + 1 for n, s in zip(padded, sliding))
    if (
        x.ndim not in (2, 3)
        or x.shape[-2] % math.prod(size)
        or x.shape[-1] != math.prod(positions)
        or min(positions) < 1
    ):
        raise ShapeError(
            f"an output of {out} has {positions} windows of {size}, so the input must end in "
            f"(channels * {math.prod(size)}, {math.prod(positions)}), and it is {tuple(x.shape)}"
        )
    patches = x.unflatten(-2, (-1, *size)).unflatten(-1, positions).movedim((-2, -1), (-4, -3))
    crop = tuple(-p for p in padding)
    return spread(_overlap(patches, sliding=sliding, shape=(*patches.shape[:-4], *padded)), before=crop, after=crop)


def fold(
    input: Tensor, output_size: Sizes, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
) -> Tensor:
    """Put the columns that `unfold` gives back in their places, adding where they overlap."""
    return _fold(input, out=per_axis(output_size, 2), options=hashable(kernel_size, dilation, padding, stride))


@operation
def _pixel_shuffle(x: Tensor, *, factor: int) -> Tensor:
    if x.ndim < 3 or factor < 1 or x.shape[-3] % factor**2:
        raise ShapeError(f"expected (..., channels, height, width) with a multiple of {factor}^2 channels: {x._kind}")
    return x.unflatten(-3, (-1, factor, factor)).movedim((-4, -3), (-3, -1)).flatten(-2).flatten(-3, -2)


def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """(..., C * r^2, H, W) to (..., C, H * r, W * r) (Shi et al., 2016)."""
    return _pixel_shuffle(input, factor=upscale_factor)


@operation
def _pixel_unshuffle(x: Tensor, *, factor: int) -> Tensor:
    if x.ndim < 3 or factor < 1 or x.shape[-2] % factor or x.shape[-1] % factor:
        raise ShapeError(f"expected (..., channels, height, width) with sides that divide by {factor}: {x._kind}")
    return x.unflatten(-2, (-1, factor)).unflatten(-1, (-1, factor)).movedim((-3, -1), (-4, -3)).flatten(-5, -3)


def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    """The inverse of `pixel_shuffle`."""
    return _pixel_unshuffle(input, factor=downscale_factor)
