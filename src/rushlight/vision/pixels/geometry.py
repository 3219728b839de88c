"""Moving pixels about: padding, cropping, resizing and warping."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import Any

import numpy as np
from PIL import Image

from .images import Images, images_of

Pair = tuple[int, int]


class InterpolationMode(Enum):
    NEAREST = "nearest"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


def interpolation_of(mode: Any) -> InterpolationMode:
    """Older scripts pass PIL's constants."""
    return InterpolationMode[Image.Resampling(mode).name] if isinstance(mode, int) else InterpolationMode(mode)


def pair_of(size: Any) -> tuple[Any, Any]:
    sizes = tuple(size) if isinstance(size, Sequence) else (size,)
    if len(sizes) not in (1, 2):
        raise ValueError(f"expected one number, or a height and a width, not {size}")
    return sizes[0], sizes[-1]


def _colour(fill: Any, images: Images) -> np.ndarray:
    colour = np.asarray(0 if fill is None else fill).astype(images.pixels.dtype).reshape(-1, 1, 1)
    if len(colour) not in (1, images.pixels.shape[1]):
        raise ValueError(f"the fill {fill} does not fit an image with {images.pixels.shape[1]} channels")
    return colour


def pad(images: Images, padding: int | Sequence[int], fill: Any = 0, mode: str = "constant") -> Images:
    """`padding` is for all sides, (left and right, top and bottom), or (left, top, right, bottom). Negative crops."""
    sides = tuple(padding) if isinstance(padding, Sequence) else (padding,)
    if len(sides) not in (1, 2, 4):
        raise ValueError(f"padding is 1, 2 or 4 numbers, not {padding}")
    if mode not in ("constant", "edge", "reflect", "symmetric"):
        raise ValueError(f"padding_mode is 'constant', 'edge', 'reflect' or 'symmetric', not {mode!r}")
    left, top, right, bottom = (sides * 4)[:4]
    pixels = images.pixels
    if min(sides) < 0:
        pixels = pixels[:, :, max(-top, 0) : min(bottom, 0) or None, max(-left, 0) : min(right, 0) or None]
        left, top, right, bottom = (max(side, 0) for side in (left, top, right, bottom))
    if mode != "constant":
        return images.having(np.pad(pixels, ((0, 0), (0, 0), (top, bottom), (left, right)), mode))  # type: ignore[call-overload]
    count, channels, height, width = pixels.shape
    out = np.zeros((count, channels, top + height + bottom, left + width + right), pixels.dtype)
    if fill != 0:
        out[...] = _colour(fill, images)
    out[:, :, top : top + height, left : left + width] = pixels
    return images.having(out)


def crop(images: Images, top: int, left: int, height: int, width: int) -> Images:
    """What lies outside the image is black."""
    padding = (-left, -top, left + width - images.size[1], top + height - images.size[0])
    if max(padding) > 0:
        images, top, left = pad(images, [max(side, 0) for side in padding]), max(top, 0), max(left, 0)
    return images.having(images.pixels[:, :, top : top + height, left : left + width])


def crop_centre(images: Images, size: Pair) -> Images:
    top, left = (round((old - new) / 2) if old >= new else -((new - old) // 2) for old, new in zip(images.size, size))
    return crop(images, top, left, *size)


def crop_each(images: Images, corners: Sequence[Sequence[int]], size: Pair) -> Images:
    """Each image from a (top, left) of its own."""
    out = np.empty((*images.pixels.shape[:2], *size), images.pixels.dtype)
    for i, (top, left) in enumerate(corners):
        out[i] = images.pixels[i, :, top : top + size[0], left : left + size[1]]
    return images.having(out)


def flip(images: Images, axis: int) -> Images:
    return images.having(images.pixels[..., ::-1] if axis == 3 else images.pixels[:, :, ::-1])


def fitted_size(old: Sequence[int], size: int | Sequence[int], max_size: int | None) -> Pair:
    """One number is the new length of the shorter side, and the longer keeps its proportion."""
    if isinstance(size, Sequence) and len(size) != 1:
        if max_size is not None:
            raise ValueError(f"max_size goes with one size, that of the shorter side, not with {size}")
        return pair_of(size)
    short = pair_of(size)[0]
    long = int(short * max(old) / min(old))
    if max_size is not None and long > max_size:
        short, long = int(max_size * short / long), max_size
    return (long, short) if old[1] <= old[0] else (short, long)


def resize(images: Images, size: Pair, interpolation: InterpolationMode) -> Images:
    """As PIL does, with antialiasing. PIL filters the rows and then the columns, so it can take all images at once."""
    if images.size == size:
        return images
    method = Image.Resampling[interpolation.name]
    if images.mode is not None and len(images.pixels) == 1:
        return images_of(images.sample(0).resize(size[::-1], method))
    pixels = images.pixels if images.mode in ("L", "RGB") else images.pixels.astype(np.float32, copy=False)
    for length in size[::-1]:
        pixels = resize_rows(pixels, length, interpolation, images.mode is None).swapaxes(2, 3)
    return images.having(pixels) if pixels.dtype == images.pixels.dtype else images.rounded(pixels)


def resize_rows(pixels: np.ndarray, length: int, interpolation: InterpolationMode, of_tensor: bool) -> np.ndarray:
    old = pixels.shape[-1]
    if of_tensor and interpolation is InterpolationMode.NEAREST:  # PyTorch samples at the corner, PIL at the centre
        return pixels[..., np.arange(length) * old // length]
    rows = Image.fromarray(np.ascontiguousarray(pixels).reshape(-1, old))
    rows = rows.resize((length, rows.height), Image.Resampling[interpolation.name])
    return np.asarray(rows).reshape(*pixels.shape[:-1], length)


def inverse_affine(angle: Any, shift: Any, scale: Any, shear: Any, centre: Sequence[float]) -> np.ndarray:
    """Matrices [images, 2, 3] from a new pixel's (x, y) to where it comes from; each setting has a row per image.

    The image is sheared, turned clockwise by `angle` degrees and scaled, all about `centre`, and then shifted.
    """
    turn, (along_x, along_y) = np.radians(angle), np.tan(np.radians(shear)).T
    cos, sin = np.cos(turn) / scale, np.sin(turn) / scale
    unturn = np.array([[cos, sin], [-sin, cos]])
    unshear = np.array([[1 + along_x * along_y, along_x], [along_y, np.ones_like(along_y)]])
    linear = np.einsum("ijn,jkn->nik", unshear, unturn)
    offset = centre - np.einsum("nik,nk->ni", linear, np.add(shift, centre))
    return np.concatenate([linear, offset[:, :, None]], 2)


def warp(images: Images, matrices: np.ndarray, interpolation: InterpolationMode, fill: Any) -> Images:
    """Resample each image through its matrix. Pixel centres are at halves."""
    if interpolation not in (InterpolationMode.NEAREST, InterpolationMode.BILINEAR):
        raise NotImplementedError(f"images are turned and sheared with NEAREST or BILINEAR, not {interpolation.name}")
    count, channels, height, width = images.pixels.shape
    terms = matrices.astype(np.float32)[:, :, :, None, None]
    columns, rows = (np.arange(n, dtype=np.float32) + 0.5 for n in (width, height))
    # Measured in an image with a border of one pixel, on which everything from outside lands.
    x, y = (terms[:, i, 0] * columns + (terms[:, i, 1] * rows[:, None] + (terms[:, i, 2] + 1)) for i in range(2))
    flat = pad(images, 1, fill).pixels.ravel()
    planes = np.arange(0, flat.size, (height + 2) * (width + 2)).reshape(count, channels, 1, 1)

    def at(y: np.ndarray, x: np.ndarray) -> np.ndarray:
        inside = y.clip(0, height + 1).astype(np.int32) * (width + 2) + x.clip(0, width + 1).astype(np.int32)
        return flat.take(planes + inside[:, None])

    if interpolation is InterpolationMode.NEAREST or images.mode in ("1", "P"):
        return images.having(at(y, x))
    (top, down), (left, across) = np.divmod(y - 0.5, 1), np.divmod(x - 0.5, 1)
    upper, lower = (
        at(row, left) * (1 - across[:, None]) + at(row, left + 1) * across[:, None] for row in (top, top + 1)
    )
    return images.rounded(upper + (lower - upper) * down[:, None])


def affine(
    images: Images, angle: Any, shift: Any, scale: Any, shear: Any, interpolation: InterpolationMode, fill: Any,
    centre: Sequence[float] | None,
) -> Images:  # fmt: skip
    centre = (images.size[1] / 2, images.size[0] / 2) if centre is None else centre
    return warp(images, inverse_affine(angle, shift, scale, shear, centre), interpolation, fill)


def rotate(
    images: Images, angles: Any, interpolation: InterpolationMode, fill: Any, centre: Sequence[float] | None
) -> Images:
    """Anticlockwise, in degrees."""
    still = np.zeros((len(angles), 2))
    return affine(images, np.negative(angles), still, 1, still, interpolation, fill, centre)
