"""Pooling. Each kind is a reduction over sliding windows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...graph.kinds import Axes, Shape, ShapeError
from ...graph.reduction import MAX
from ...tensors import Tensor, arange
from ...tensors.operation import operation
from ...tensors.ops.reductions import first_extreme
from ...tensors.ops.scattering import scatter_along
from ...tensors.ops.shapes import spread, windows
from .convolution import Sizes, for_rank, hashable, per_axis

__all__ = [
    "avg_pool1d", "avg_pool2d", "avg_pool3d", "max_pool1d", "max_pool2d", "max_pool3d", "max_unpool1d", "max_unpool2d",
    "max_unpool3d",
]  # fmt: skip


def spatial_size(x: Tensor, rank: int) -> Shape:
    if x.ndim not in (rank + 1, rank + 2) or 0 in x.shape[-rank:]:
        raise ShapeError(
            f"expected channels and {rank} spatial dimension(s), with or without a batch, not {tuple(x.shape)}"
        )
    return x._kind.shape[-rank:]


def along(vector: Tensor, axis: int, rank: int) -> Tensor:
    """`vector`, shaped to broadcast along one of `rank` trailing axes."""
    return vector.reshape(-1, *[1] * (rank - 1 - axis))


class _Axis(NamedTuple):
    """How a window slides along one axis of the input."""

    length: int
    size: int
    stride: int
    padding: int
    dilation: int
    ceil_mode: bool

    @property
    def reach(self) -> int:
        return (self.size - 1) * self.dilation + 1

    @property
    def positions(self) -> int:
        """With `ceil_mode`, a last window may hang over the end, if it starts before the padding."""
        slack = self.length + 2 * self.padding - self.reach
        if not self.ceil_mode:
            return slack // self.stride + 1
        count = -(-slack // self.stride) + 1
        return count - ((count - 1) * self.stride >= self.length + self.padding)

    @property
    def after(self) -> int:
        return max(self.padding, (self.positions - 1) * self.stride + self.reach - self.length - self.padding)

    def starts(self) -> Tensor:
        return arange(self.positions) * self.stride - self.padding

    def covered(self, with_padding: bool) -> Any:
        """The number of elements in each window: one number if they are all alike."""
        margin = self.padding if with_padding else 0
        if self.after == margin:
            return self.size
        return (self.starts() + self.size).clamp(max=self.length + margin) - self.starts().clamp(min=-margin)


def _axes(x: Tensor, rank: int, options: tuple[Any, ...]) -> list[_Axis]:
    size, stride, padding, dilation, ceil_mode = options
    sizes = (per_axis(option, rank) for option in (size, size if stride in (None, ()) else stride, padding, dilation))
    axes = [_Axis(n, k, s, p, d, ceil_mode) for n, k, s, p, d in zip(spatial_size(x, rank), *sizes)]
    if any(min(a.size, a.stride, a.dilation) < 1 or not 0 <= a.padding <= a.size // 2 for a in axes):
        raise ValueError(
            f"the kernel size, stride and dilation must be positive, and the padding at most half of the kernel; "
            f"they are {size}, {stride}, {dilation} and {padding}"
        )
    if min(axis.positions for axis in axes) < 1:
        raise ShapeError(f"a window of {tuple(a.reach for a in axes)} is larger than its input of {tuple(x.shape)}")
    return axes


def _patches(x: Tensor, axes: list[_Axis], fill: float) -> tuple[Tensor, Axes]:
    """The windows, and the axes that run within one."""
    _, size, stride, before, dilation, _ = zip(*axes)
    padded = spread(x, before=before, after=tuple(axis.after for axis in axes), fill=fill)
    return windows(padded, size=size, stride=stride, dilation=dilation), tuple(range(x.ndim, x.ndim + len(axes)))


def winner_indices(first: Tensor, axes: Sequence[tuple[int, Tensor, int, int]]) -> Tensor:
    """From positions within windows to positions within the input, both counted in row-major order.

    Each axis is given as the input's length, the windows' starts, their size and their dilation.
    """
    index: Any = 0
    for i, (length, starts, size, dilation) in enumerate(axes):
        tap = first.long() // math.prod(later[2] for later in axes[i + 1 :]) % size
        index = index * length + (along(starts, i, len(axes)) + tap * dilation).clamp(0, length - 1)
    return index


@operation
def _max_pool(x: Tensor, *, rank: int, options: tuple[Any, ...], indices: bool) -> Any:
    axes = _axes(x, rank, options)
    patches, within = _patches(x, axes, x.dtype.limits[0])
    best, first = (part.squeeze(within) for part in first_extreme(patches, how=MAX, axes=within))
    if not indices:
        return best
    return best, winner_indices(first, [(a.length, a.starts(), a.size, a.dilation) for a in axes])


@operation
def _avg_pool(x: Tensor, *, rank: int, options: tuple[Any, ...], with_padding: bool, divisor: int | None) -> Tensor:
    axes = _axes(x, rank, options)
    if divisor == 0 or not x.dtype.is_floating_point:
        raise RuntimeError(f"an average needs floats and a divisor that is not zero, not {x.dtype.name} and {divisor}")
    patches, within = _patches(x, axes, 0)
    counts = [axis.covered(with_padding) for axis in axes]
    count = divisor or math.prod(n if isinstance(n, int) else along(n, i, rank) for i, n in enumerate(counts))
    return patches.sum(within) * (1 / (count if isinstance(count, int) else count.to(x.dtype)))


@operation
def _max_unpool(x: Tensor, indices: Tensor, *, rank: int, options: tuple[Any, ...]) -> Tensor:
    size, stride, padding, wanted = options
    size, stride, padding = (per_axis(option, rank) for option in (size, stride or size, padding))
    usual = tuple((n - 1) * s + k - 2 * p for n, k, s, p in zip(spatial_size(x, rank), size, stride, padding))
    out = usual if wanted is None else tuple(wanted[-rank:])
    if len(out) != rank or any(abs(a - b) >= s for a, b, s in zip(out, usual, stride)):
        raise ValueError(f"output_size is {out}, and it must be less than a stride away from {usual}")
    if indices.shape != x.shape:
        raise ShapeError(f"the input is {tuple(x.shape)} and the indices are {tuple(indices.shape)}")
    blank = x.new_zeros((*x.shape[:-rank], math.prod(out)))
    placed = scatter_along(blank, indices.flatten(-rank), x.flatten(-rank), axis=blank.ndim - 1, mode="set")
    return placed.unflatten(-1, out)


def _poolings(rank: int) -> tuple[Any, ...]:
    def max_pool(
        input: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0, dilation: Sizes = 1,
        ceil_mode: bool = False, return_indices: bool = False,
    ) -> Any:  # fmt: skip
        """The largest element of each window, and optionally its place in its channel. The first of equals wins."""
        options = hashable(kernel_size, stride, padding, dilation, ceil_mode)
        return _max_pool(input, rank=rank, options=options, indices=return_indices)

    def avg_pool(
        input: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0, ceil_mode: bool = False,
        count_include_pad: bool = True, divisor_override: int | None = None,
    ) -> Tensor:  # fmt: skip
        """The mean of each window."""
        options = hashable(kernel_size, stride, padding, 1, ceil_mode)
        return _avg_pool(input, rank=rank, options=options, with_padding=count_include_pad, divisor=divisor_override)

    def max_unpool(
        input: Tensor, indices: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0,
        output_size: Sequence[int] | None = None,
    ) -> Tensor:  # fmt: skip
        """Zeros, with each element of `input` back at the place from which max pooling took it."""
        return _max_unpool(input, indices, rank=rank, options=hashable(kernel_size, stride, padding, output_size))

    return for_rank(rank, max_pool, avg_pool, max_unpool)


max_pool1d, avg_pool1d, max_unpool1d = _poolings(1)
max_pool2d, avg_pool2d, max_unpool2d = _poolings(2)
max_pool3d, avg_pool3d, max_unpool3d = _poolings(3)
