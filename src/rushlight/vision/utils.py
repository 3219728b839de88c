"""Laying images out in a grid, and saving one. The module's name is torchvision's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from ..tensors import Tensor, stack
from ..tensors import tensor as tensor_of


def _stretched(pixels: np.ndarray, value_range: tuple[float, float] | None, each: bool) -> np.ndarray:
    axes = (1, 2, 3) if each else None
    low, high = value_range or (pixels.min(axes, keepdims=True), pixels.max(axes, keepdims=True))
    stretched = (pixels.clip(low, high) - low) / np.maximum(high - low, 1e-5)
    return stretched.astype(np.result_type(pixels, np.float32))


def make_grid(
    tensor: Tensor | Sequence[Tensor], nrow: int = 8, padding: int = 2, normalize: bool = False,
    value_range: tuple[float, float] | None = None, scale_each: bool = False, pad_value: float = 0.0,
) -> Tensor:  # fmt: skip
    """One picture [3, height, width] of images [count, channels, height, width], `nrow` to a row.

    With `normalize`, `value_range` is stretched to 0 to 1; by default that is the range of all the values.
    """
    pixels = (tensor if isinstance(tensor, Tensor) else stack(list(tensor)))._array()
    if not 2 <= pixels.ndim <= 4:
        raise ValueError(f"a grid is made of images [count, channels, height, width], not {pixels.shape}")
    pixels = pixels.reshape((1, 1, *pixels.shape)[-4:])
    if pixels.shape[1] == 1:
        pixels = pixels.repeat(3, 1)
    if normalize:
        pixels = _stretched(pixels, value_range, scale_each)
    count, channels, height, width = pixels.shape
    if count == 1:
        return tensor_of(pixels[0])
    columns, down, across = min(nrow, count), height + padding, width + padding
    grid = np.full(
        (channels, -(-count // columns) * down + padding, columns * across + padding), pad_value, pixels.dtype
    )
    for i, image in enumerate(pixels):
        top, left = i // columns * down + padding, i % columns * across + padding
        grid[:, top : top + height, left : left + width] = image
    return tensor_of(grid)


def save_image(tensor: Tensor | Sequence[Tensor], fp: Any, format: str | None = None, **options: Any) -> None:
    """Write an image with values from 0 to 1, or a grid of several, to a path or file. `options` are `make_grid`'s."""
    pixels = (make_grid(tensor, **options)._array() * 255.0 + 0.5).clip(0, 255).astype(np.uint8)
    Image.fromarray(pixels.transpose(1, 2, 0)).save(fp, format=format)
