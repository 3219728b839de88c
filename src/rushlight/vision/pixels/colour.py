"""Changing pixels where they are. A setting is one number for all the images, or an array with one for each."""

from __future__ import annotations

from typing import Any

import numpy as np

from .images import Images


def _each(setting: Any) -> np.ndarray:
    return np.asarray(setting, np.float32).reshape(-1, 1, 1, 1)


def _require_colour(images: Images) -> None:
    if images.pixels.shape[1] not in (1, 3) or images.mode not in (None, "L", "RGB"):
        found = f"mode {images.mode}" if images.mode else f"{images.pixels.shape[1]} channels"
        raise TypeError(f"this transform takes grey or RGB images, not {found}; convert them with .convert('RGB')")


def _luma(images: Images) -> np.ndarray:
    """The brightness, by ITU-R 601."""
    _require_colour(images)
    pixels = images.pixels
    if pixels.shape[1] == 1:
        return pixels
    red, green, blue = np.array([0.299, 0.587, 0.114], np.float32)
    return red * pixels[:, :1] + green * pixels[:, 1:2] + blue * pixels[:, 2:]


def grey(images: Images, channels: int) -> Images:
    if channels not in (1, 3):
        raise ValueError(f"num_output_channels is 1 or 3, not {channels}")
    if images.mode not in (None, "L", "RGB"):
        pictures = [images.sample(i).convert("L") for i in range(len(images.pixels))]
        images = Images(np.array([np.asarray(picture) for picture in pictures])[:, None], "L")
    pixels = images.rounded(_luma(images)).pixels.repeat(channels, 1)
    return Images(pixels, images.mode and ("L" if channels == 1 else "RGB"))


def _blend(images: Images, other: Any, factor: Any) -> Images:
    _require_colour(images)
    if np.min(factor) < 0:
        raise ValueError(f"the factor must not be negative, and it is {factor}")
    mixed = other + _each(factor) * (images.pixels.astype(np.result_type(images.pixels, np.float32)) - other)
    mixed = mixed + 0.5 if images.mode else mixed  # PIL rounds, and torchvision truncates tensors
    return images.having(mixed.clip(0, images.white).astype(images.pixels.dtype))


def brightness(images: Images, factor: Any) -> Images:
    return _blend(images, 0, factor)


def contrast(images: Images, factor: Any) -> Images:
    return _blend(images, images.rounded(_luma(images).mean((1, 2, 3), keepdims=True)).pixels, factor)


def saturation(images: Images, factor: Any) -> Images:
    return _blend(images, images.rounded(_luma(images)).pixels, factor)


def hue(images: Images, turns: Any) -> Images:
    """Turn the colour wheel, keeping each pixel's highest and lowest channel values."""
    _require_colour(images)
    if np.max(np.abs(turns)) > 0.5:
        raise ValueError(f"a shift of hue must be between -0.5 and 0.5, and it is {turns}")
    if images.pixels.shape[1] == 1:
        return images
    pixels = images.pixels.astype(np.float32)
    red, green, blue = pixels[:, :1], pixels[:, 1:2], pixels[:, 2:]
    high = pixels.max(1, keepdims=True)
    spread = high - pixels.min(1, keepdims=True)
    angle = np.where(
        high == red, green - blue, np.where(high == green, blue - red + 2 * spread, red - green + 4 * spread)
    )
    sixths = (
        angle / np.where(spread == 0, 1, spread) + 6 * _each(turns) + np.array([5, 3, 1], np.float32)[:, None, None]
    )
    sixths -= 6 * np.floor(sixths / 6)
    return images.rounded(high - spread * np.minimum(sixths, 4 - sixths).clip(0, 1))


def blur(images: Images, kernel_size: tuple[int, int], sigmas: tuple[Any, Any]) -> Images:
    """With a Gaussian along x and then one along y, reflecting at the edges."""
    if any(size <= 0 or size % 2 == 0 for size in kernel_size):
        raise ValueError(f"kernel_size must be odd and positive, and it is {kernel_size}")
    pixels: Any = images.pixels
    for size, sigma in zip(kernel_size, sigmas):
        weights = [np.exp(-0.5 * ((tap - size // 2) / _each(sigma)) ** 2) for tap in range(size)]
        padded, length = np.pad(pixels, [(0, 0)] * 3 + [(size // 2, size // 2)], "reflect"), pixels.shape[3]
        pixels = sum(weight * padded[..., tap : tap + length] for tap, weight in enumerate(weights)) / sum(weights)
        pixels = pixels.swapaxes(2, 3)
    return images.rounded(pixels)


def channel_statistics(mean: Any, std: Any, channels: int, dtype: np.dtype[Any]) -> np.ndarray:
    """The means and the deviations, as [2, channels, 1, 1]."""
    if dtype.kind != "f":
        raise TypeError(f"Normalize takes floating point tensors, not {dtype}; put ToTensor() before it")
    statistics = np.empty((2, channels), dtype)
    try:
        statistics[0], statistics[1] = mean, std
    except ValueError:
        raise ValueError(f"mean {mean} and std {std} do not fit an image with {channels} channels") from None
    if 0 in statistics[1].tolist():
        raise ValueError(f"std must not be zero, and it is {std}")
    return statistics[:, :, None, None]


def normalise(images: Images, mean: Any, std: Any) -> Images:
    if images.mode is not None:
        raise TypeError("Normalize takes tensors, not PIL images or arrays; put ToTensor() before it")
    statistics = channel_statistics(mean, std, images.pixels.shape[1], images.pixels.dtype)
    pixels = images.pixels - statistics[0]
    pixels /= statistics[1]
    return images.having(pixels)
