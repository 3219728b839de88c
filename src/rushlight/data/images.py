"""Sets of images of one size, and the limits on them."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .errors import DataError

LONGEST_SIDE = 64  # larger images are shrunk to this, unless the user asks for another size
MOST_PIXELS = 150_000_000  # in one picture
MOST_BYTES = 8 * 2**30  # of all the images together, in memory
WHITE = 255
LUMA = 0.299, 0.587, 0.114  # the shares of red, green and blue in grey (ITU-R 601), as Pillow has them
Shape = tuple[int, ...]  # (channels, height, width)


@dataclass
class Images:
    name: str
    pixels: np.ndarray  # (images, channels, height, width), uint8 or float32
    labels: np.ndarray | None  # (images,)
    notes: list[str] = field(default_factory=list)  # what the user should know about how they were read
    files: list[str] | None = None  # if each image was a file of its own
    why_unlabelled: str = "it has no labels"

    def __len__(self) -> int:
        return len(self.pixels)


def size_of(shape: Shape) -> str:
    """Width by height, as people give it."""
    return f"{shape[-1]} x {shape[-2]}"


def require_room(name: object, size: int) -> None:
    if size > MOST_BYTES:
        raise DataError(
            f"the images in {name} would take {size / 2**30:,.1f} GiB, and the limit is {MOST_BYTES / 2**30:g}; "
            "use fewer or smaller ones"
        )


def shrunk(height: float, width: float, longest_side: int) -> tuple[int, int]:
    """This size, or a smaller one of the same proportions."""
    scale = min(1, longest_side / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def as_pixels(name: object, array: np.ndarray) -> np.ndarray:
    """Bytes where they hold the values exactly, and otherwise float32. 16-bit white becomes 255, like 8-bit white."""
    if array.dtype.kind not in "buif" or not array.size:
        raise DataError(f"{name} holds an array of {array.dtype.name} with shape {array.shape}, which is not images")
    if array.dtype.kind == "b":
        return array.astype(np.uint8) * np.uint8(WHITE)
    if array.dtype.name == "uint16":
        return array.astype(np.float32) / np.float32(257)
    if array.dtype == np.uint8 or (array.dtype.kind != "f" and array.min() >= 0 and array.max() <= WHITE):
        return np.ascontiguousarray(array, np.uint8)
    with np.errstate(over="ignore"):
        pixels = np.ascontiguousarray(array, np.float32)
    if not np.isfinite(pixels).all():
        raise DataError(f"{name} has pixels that are NaN or infinite")
    return pixels


def conformed(images: Images, shape: Shape) -> Images:
    """The images, resized and turned grey or to colour if `shape` needs it."""
    pixels = images.pixels
    if pixels.shape[1] != shape[0]:
        if {pixels.shape[1], shape[0]} != {1, 3}:
            raise DataError(f"the images in {images.name} have {pixels.shape[1]} channels, and {shape[0]} are needed")
        pixels = pixels.repeat(3, 1) if shape[0] == 3 else _grey(pixels)
    if pixels.shape[2:] != tuple(shape[1:]):
        require_room(images.name, len(pixels) * math.prod(shape) * pixels.itemsize)
        images.notes.append(f"{images.name}: images of {size_of(pixels.shape)} were resized to {size_of(shape)}")
        pixels = _resized(pixels, shape)
    images.pixels = pixels
    return images


def _grey(pixels: np.ndarray) -> np.ndarray:
    grey = np.einsum("nchw,c->nhw", pixels, np.float32(LUMA))[:, None]
    return grey.round().astype(np.uint8) if pixels.dtype == np.uint8 else grey


def _resized(pixels: np.ndarray, shape: Shape) -> np.ndarray:
    from PIL import Image

    result = np.empty((len(pixels), *shape), pixels.dtype)
    for place in np.ndindex(pixels.shape[:2]):
        result[place] = Image.fromarray(pixels[place]).resize((shape[2], shape[1]), Image.Resampling.BILINEAR)
    return result


_IMAGES_FILE = re.compile(r"(?P<part>.*)images(?P<separator>[-._])idx\d(?P<end>[-._]ubyte)(\.gz)?", re.IGNORECASE)
_PARTS = {"train": re.compile("train", re.IGNORECASE), "test": re.compile("t10k|test", re.IGNORECASE)}


def is_images_file(path: Path) -> bool:
    return _IMAGES_FILE.fullmatch(path.name) is not None


def find_images(folder: Path) -> dict[str, Path]:
    """The images file of the "train" part and of the "test" part, for each that the folder has."""
    places = folder, folder / "raw", folder / "MNIST" / "raw"  # the last two as torchvision lays them out
    files = [
        path for place in places for path in sorted(place.glob("[!.]*")) if is_images_file(path) and path.is_file()
    ]
    found = {}
    for part, pattern in _PARTS.items():
        matches = [path for path in files if pattern.search(path.name)]
        if len({path.name.removesuffix(".gz") for path in matches}) > 1:
            raise DataError(f"{folder} has several {part} sets, {matches[0].name} among them; name one images file")
        if matches:
            found[part] = matches[0]
    if not found:
        raise DataError(
            f"{folder} is a folder with no idx files, such as train-images-idx3-ubyte.gz; for a table, name its file"
        )
    return found


def read_images(path: Path) -> Images:
    """An idx file of images, with the labels from the file beside it if that is there."""
    from .idx import read_idx

    pixels = read_idx(path)
    if pixels.ndim != 3 or not pixels.size:
        raise DataError(f"{path} holds an array of shape {pixels.shape}, not one of (images, height, width)")
    if pixels.dtype != np.uint8:
        with np.errstate(over="ignore"):
            pixels = pixels.astype(np.float32)
        if not np.isfinite(pixels).all():
            raise DataError(f"{path} has pixels that are NaN or infinite")
    name = _IMAGES_FILE.sub(r"\g<part>labels\g<separator>idx1\g<end>", path.name).casefold()
    beside = [other for other in sorted(path.parent.iterdir()) if other.name.casefold() in (name, f"{name}.gz")]
    labels = read_idx(beside[0]) if beside else None
    if labels is not None and labels.shape != pixels.shape[:1]:
        raise DataError(f"{path} has {len(pixels)} images, and the labels in {beside[0].name} are {labels.shape}")
    return Images(str(path), pixels[:, None], labels)
