"""Pooling layers. `nn.functional` has their formulas."""

from __future__ import annotations

from . import functional as F
from .functional.convolution import Sizes
from .layer import Layer

__all__ = ["MaxPool2d"]


class MaxPool2d(Layer):
    _function = staticmethod(F.max_pool2d)

    def __init__(
        self, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0, dilation: Sizes = 1
    ) -> None:
        super().__init__(kernel_size=kernel_size, stride=stride or kernel_size, padding=padding, dilation=dilation)
