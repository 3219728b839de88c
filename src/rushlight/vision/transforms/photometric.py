"""Transforms that change pixels where they are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..pixels import colour
from ..pixels.geometry import pair_of
from ..pixels.images import Images
from .compose import Random, Touchup, Transform, probability, sometimes
from .functional import Size
from .geometric import Range, random_box


class Grayscale(Transform):
    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__()
        self.num_output_channels = num_output_channels

    def _batch(self, images: Images, random: Random) -> Images:
        return colour.grey(images, self.num_output_channels)


class RandomGrayscale(Touchup):
    def __init__(self, p: float = 0.1) -> None:
        super().__init__()
        self.p = probability(p)

    def _batch(self, images: Images, random: Random) -> Images:
        count, channels = images.pixels.shape[:2]
        return sometimes(images, np.less(random.random(count), self.p), lambda part: colour.grey(part, channels))


def _jitter_range(name: str, amount: float | Range, neutral: float, bounds: Range) -> Range | None:
    low, high = amount if isinstance(amount, Sequence) else (neutral - amount, neutral + amount)
    if not isinstance(amount, Sequence) and neutral:
        low = max(low, 0)
    if not bounds[0] <= low <= high <= bounds[1]:
        raise ValueError(f"{name}={amount} does not give a range within {bounds}")
    return None if low == high == neutral else (low, high)


class ColorJitter(Touchup):
    """Random changes of brightness, contrast, saturation and hue, in a random order."""

    def __init__(
        self, brightness: float | Range = 0, contrast: float | Range = 0, saturation: float | Range = 0,
        hue: float | Range = 0,
    ) -> None:  # fmt: skip
        super().__init__()
        self.brightness = _jitter_range("brightness", brightness, 1, (0, math.inf))
        self.contrast = _jitter_range("contrast", contrast, 1, (0, math.inf))
        self.saturation = _jitter_range("saturation", saturation, 1, (0, math.inf))
        self.hue = _jitter_range("hue", hue, 0, (-0.5, 0.5))

    def _batch(self, images: Images, random: Random) -> Images:
        ranges = self.brightness, self.contrast, self.saturation, self.hue
        every: list[Any] = [colour.brightness, colour.contrast, colour.saturation, colour.hue]
        changes = [partial(_jitter, change, limits, random) for change, limits in zip(every, ranges) if limits]
        for turn in random.random((len(changes), len(images.pixels))).argsort(0):
            for i, change in enumerate(changes):
                images = sometimes(images, np.equal(turn, i), change)
        return images


def _jitter(change: Any, limits: Range, random: Random, images: Images) -> Images:
    return change(images, random.uniform(*limits, len(images.pixels)))


class GaussianBlur(Touchup):
    def __init__(self, kernel_size: Size, sigma: float | Range = (0.1, 2.0)) -> None:
        super().__init__()
        self.kernel_size, self.sigma = pair_of(kernel_size), pair_of(sigma)
        if not 0 < self.sigma[0] <= self.sigma[1]:
            raise ValueError(f"sigma is a positive number or a range (low, high), not {sigma}")

    def _batch(self, images: Images, random: Random) -> Images:
        sigmas = random.uniform(*self.sigma, len(images.pixels))
        return colour.blur(images, self.kernel_size, (sigmas, sigmas))


class RandomErasing(Touchup):
    """Fill a random box of a tensor with `value`, or with noise if that is "random" (Zhong et al., 2020)."""

    def __init__(
        self, p: float = 0.5, scale: Range = (0.02, 0.33), ratio: Range = (0.3, 3.3), value: Any = 0,
        inplace: bool = False,
    ) -> None:  # fmt: skip
        super().__init__()
        if isinstance(value, str) and value != "random":
            raise ValueError(f"value is a number, one for each channel, or 'random', not {value!r}")
        self.p, self.scale, self.ratio, self.value, self.inplace = probability(p), scale, ratio, value, inplace

    def _batch(self, images: Images, random: Random) -> Images:
        if images.mode is not None:
            raise TypeError("RandomErasing takes tensors; put ToTensor() before it")
        pixels, ratio = images.pixels.copy(), (1 / self.ratio[1], 1 / self.ratio[0])  # here it is height over width
        for i in np.flatnonzero(random.random(len(pixels)) < self.p):
            if box := random_box(images.size, self.scale, ratio, random):
                top, left, height, width = box
                part = pixels[i, :, top : top + height, left : left + width]
                noisy = isinstance(self.value, str)
                part[...] = random.standard_normal(part.shape) if noisy else np.reshape(self.value, (-1, 1, 1))
        return images.having(pixels)

    def forward(self, img: Any) -> Any:
        erased = super().forward(img)
        return img.copy_(erased) if self.inplace else erased
