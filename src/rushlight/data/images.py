"""Sets of images of one size, from idx files."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .errors import DataError
from .idx import read_idx

_IMAGES_FILE = re.compile(r"(?P<part>.*)images(?P<separator>[-._])idx\d(?P<end>[-._]ubyte)(\.gz)?", re.IGNORECASE)
_PARTS = {"train": re.compile("train", re.IGNORECASE), "test": re.compile("t10k|test", re.IGNORECASE)}


@dataclass
class Images:
    name: str
    pixels: np.ndarray  # (images, channels, height, width)
    labels: np.ndarray | None  # (images,)
    notes: list[str] = field(default_factory=list)  # what the user should know about how they were read

    def __len__(self) -> int:
        return len(self.pixels)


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
