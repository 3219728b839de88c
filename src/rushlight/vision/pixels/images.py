"""A batch of images, and the way to it from a PIL image or a tensor and back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ...tensors import Tensor, get_default_dtype, stack
from ...tensors.core import wrap
from ...tensors.engine.tape import local
from ...tensors.engine.values import value_of

ARRAY = "array"  # the mode of a NumPy image, which only a conversion accepts
_MODES_BY_CHANNELS = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


class Images(NamedTuple):
    """Images of one size. Nothing writes to `pixels`, which may be a view of a data set or of a tensor."""

    pixels: np.ndarray  # [images, channels, height, width]
    mode: str | None  # PIL's, or None for tensors
    palette: list[int] | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[2], self.pixels.shape[3]

    @property
    def white(self) -> int:
        return 255 if self.pixels.dtype == np.uint8 else 1

    def having(self, pixels: np.ndarray) -> Images:
        return Images(pixels, self.mode, self.palette)

    def rounded(self, pixels: np.ndarray) -> Images:
        """With new pixels that were computed in floating point."""
        dtype = self.pixels.dtype
        if dtype.kind != "f":
            pixels = np.rint(pixels.clip(0, 255) if dtype == np.uint8 else pixels)
        return self.having(pixels.astype(dtype, copy=False))

    def as_tensor(self) -> Tensor:
        return _tensor_of(self.pixels)

    def sample(self, index: int) -> Any:
        """One image, as the tensor or the PIL image that it stands for."""
        planes = self.pixels[index]
        if self.mode is None:
            return _tensor_of(planes)
        if self.mode in (ARRAY, "1"):
            return planes.transpose(1, 2, 0) if self.mode == ARRAY else Image.fromarray(planes[0])
        picture = Image.frombytes(self.mode, self.size[::-1], planes.transpose(1, 2, 0).tobytes())
        if self.palette is not None:
            picture.putpalette(self.palette)
        return picture


def _tensor_of(pixels: np.ndarray) -> Tensor:
    return wrap(value_of(pixels.copy()))


def images_of(image: Any) -> Images:
    """A PIL image, a tensor [channels, height, width] or an array [height, width, channels], as a batch of one."""
    if isinstance(image, Tensor):
        if image.ndim < 2:
            raise TypeError(f"an image has a height and a width, and this tensor is {tuple(image.shape)}")
        if image.requires_grad and local.thread.grad_enabled:
            raise NotImplementedError("of the transforms, only Normalize and Resize pass gradients; detach() the image")
        return Images(image._array().reshape(1, *(1, *image.shape)[-3:]), None)
    if isinstance(image, Image.Image):
        array, mode, palette = np.asarray(image), image.mode, image.getpalette() if image.mode == "P" else None
    elif isinstance(image, np.ndarray):
        if image.ndim not in (2, 3):
            raise ValueError(f"an image as an array is [height, width] or [height, width, channels], not {image.shape}")
        array, mode, palette = image, ARRAY, None
    else:
        raise TypeError(f"expected a PIL image or a tensor, not {type(image).__name__}")
    planes = array[None] if array.ndim == 2 else np.ascontiguousarray(array.transpose(2, 0, 1))
    return Images(planes[None], mode, palette)


def changed(image: Any, change: Callable[[Images], Images]) -> Any:
    """`change` applied to one image, or to each of a tensor of images."""
    if isinstance(image, Tensor) and image.ndim > 3:
        parts = [changed(part, change) for part in image]
        if not all(isinstance(part, Tensor) for part in parts):
            raise ValueError(f"a PIL image is made from [channels, height, width], not {tuple(image.shape)}")
        return stack(parts)
    out = change(images_of(image)).sample(0)
    return out[0] if isinstance(out, Tensor) and isinstance(image, Tensor) and image.ndim == 2 else out


def scaled(images: Images, dtype: Any) -> Images:
    """In another element type, with white still white."""
    pixels, new = images.pixels, dtype.numpy
    if pixels.dtype == new:
        return images
    if not all(kind.kind in "fb" or kind == np.uint8 for kind in (pixels.dtype, new)):
        raise NotImplementedError(f"images are rescaled between uint8 and floats, not from {pixels.dtype} to {new}")
    if new == np.uint8:
        return images.having((pixels * (256 - 1e-3)).astype(new))
    pixels = pixels.astype(new, order="C")
    if images.white != 1:
        pixels /= images.white
    return images.having(pixels)


def as_tensors(images: Images) -> Images:
    pixels = images.pixels
    return Images(pixels.astype(np.int32) if pixels.dtype in (np.uint16, np.int16) else pixels, None)


def to_tensors(images: Images) -> Images:
    if images.mode is None:
        raise TypeError("ToTensor takes a PIL image or an array, and this is a tensor already")
    tensors = as_tensors(images)
    return scaled(tensors, get_default_dtype()) if images.mode == "1" or images.white == 255 else tensors


def to_pictures(images: Images, mode: str | None) -> Images:
    if images.mode not in (None, ARRAY):
        raise TypeError("ToPILImage takes a tensor or an array, and this is a PIL image already")
    pixels, channels = images.pixels, images.pixels.shape[1]
    if pixels.dtype.kind == "f":
        pixels = pixels.astype(np.float32) if mode == "F" else (pixels * 255).astype(np.uint8)
    natural = {("uint8", n): name for n, name in _MODES_BY_CHANNELS.items()} | {("int32", 1): "I", ("float32", 1): "F"}
    found = natural.get((pixels.dtype.name, channels))
    if found is None or mode not in (None, found, *{"RGB": ("YCbCr", "HSV"), "RGBA": ("CMYK",)}.get(found, ())):
        wanted = f" of mode {mode}" if mode else ""
        raise ValueError(f"{channels} channels of {pixels.dtype} make no PIL image{wanted}")
    return Images(pixels, mode or found)
