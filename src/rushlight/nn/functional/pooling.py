"""Pooling. Each kind is a reduction over sliding windows."""

from __future__ import annotations

from ...graph.kinds import Shape
from ...graph.reduction import MAX
from ...tensors import Tensor
from ...tensors.operation import operation
from ...tensors.ops.reductions import first_extreme
from ...tensors.ops.shapes import spread, windows
from .convolution import Sizes, per_axis

__all__ = ["max_pool2d"]


@operation
def _max_pool(x: Tensor, *, size: Shape, stride: Shape, padding: Shape, dilation: Shape) -> Tensor:
    padded = spread(x, before=padding, after=padding, fill=x.dtype.limits[0])
    patches = windows(padded, size=size, stride=stride, dilation=dilation)
    within = tuple(range(x.ndim, patches.ndim))
    return first_extreme(patches, how=MAX, axes=within)[0].squeeze(within)


def max_pool2d(
    input: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0, dilation: Sizes = 1
) -> Tensor:
    size, stride, padding, dilation = (per_axis(x, 2) for x in (kernel_size, stride or kernel_size, padding, dilation))
    return _max_pool(input, size=size, stride=stride, padding=padding, dilation=dilation)
