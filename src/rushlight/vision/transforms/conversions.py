"""Transforms between PIL images and tensors, and between scales of value."""

from __future__ import annotations

from typing import Any

from ...tensors import Tensor
from ..pixels import colour
from ..pixels.images import Images, as_tensors, scaled, to_pictures, to_tensors
from . import functional
from .compose import Random, Transform


class ToTensor(Transform):
    """A PIL image or an array [height, width, channels] as a tensor [channels, height, width]. Bytes become 0 to 1."""

    _takes_arrays = True

    def _batch(self, images: Images, random: Random) -> Images:
        return to_tensors(images)


class PILToTensor(Transform):
    """An image as a tensor [channels, height, width], with its values as they are."""

    _takes_arrays = True

    def _batch(self, images: Images, random: Random) -> Images:
        return as_tensors(images)


class ToPILImage(Transform):
    _takes_arrays = True

    def __init__(self, mode: str | None = None) -> None:
        super().__init__()
        self.mode = mode

    def _batch(self, images: Images, random: Random) -> Images:
        return to_pictures(images, self.mode)

    def forward(self, img: Any) -> Any:
        return functional.to_pil_image(img, self.mode)


class ToDtype(Transform):
    """A tensor in another element type. With `scale`, white stays white. PIL images pass unchanged."""

    def __init__(self, dtype: Any, scale: bool = False) -> None:
        super().__init__()
        self.dtype, self.scale = dtype, scale

    def _batch(self, images: Images, random: Random) -> Images:
        if images.mode is not None:
            return images
        return scaled(images, self.dtype) if self.scale else images.having(images.pixels.astype(self.dtype.numpy))


class ConvertImageDtype(ToDtype):
    def __init__(self, dtype: Any) -> None:
        super().__init__(dtype, scale=True)


class Normalize(Transform):
    """(image - mean) / std, channel by channel."""

    def __init__(self, mean: Any, std: Any, inplace: bool = False) -> None:
        super().__init__()
        self.mean, self.std, self.inplace = mean, std, inplace

    def _batch(self, images: Images, random: Random) -> Images:
        return colour.normalise(images, self.mean, self.std)

    def forward(self, img: Tensor) -> Tensor:
        return functional.normalize(img, self.mean, self.std, self.inplace)
