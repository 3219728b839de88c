"""Files that hold many images as one array: idx, CIFAR-10's batches, SVHN's MATLAB files and NumPy's archives."""

from __future__ import annotations

import pickle
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from .errors import DataError
from .formats.text import read_text
from .idx import read_idx
from .images import Images, as_pixels, require_room

IDX_IMAGES = re.compile(r"(?P<part>.*)images(?P<separator>[-._])idx\d(?P<end>[-._]ubyte)(\.gz)?", re.IGNORECASE)
CIFAR_BATCH = re.compile(r".*\.bin|data_batch_\d+|test_batch", re.IGNORECASE)
_CIFAR_SHAPE, _CIFAR_PIXELS, _CIFAR_CLASSES = (3, 32, 32), 3072, 10
_LABELS_KEY = re.compile(r"label|target|class|(?<![a-z])y(?![a-z])", re.IGNORECASE)


def read_idx_images(path: Path) -> Images:
    """An idx file of images, with the labels from the file beside it if that is there."""
    pixels = read_idx(path)
    name = IDX_IMAGES.sub(r"\g<part>labels\g<separator>idx1\g<end>", path.name)
    wanted = name.casefold(), f"{name.casefold()}.gz"
    beside = [other for other in sorted(path.parent.iterdir()) if other.name.casefold() in wanted]
    images = Images(str(path), _channels_first(path, pixels), None, why_unlabelled=f"there is no {name} beside it")
    if beside:
        images.labels = read_idx(beside[0])
        if images.labels.shape != (len(images),):
            raise DataError(
                f"{path} has {len(images)} images, and the labels in {beside[0].name} are {images.labels.shape}"
            )
    return images


def _channels_first(name: object, array: np.ndarray) -> np.ndarray:
    """Of four axes, the channels are the second or the last: whichever is shorter."""
    if array.ndim not in (3, 4):
        raise DataError(f"{name} holds an array of shape {array.shape}, not one of (images, height, width)")
    if array.ndim == 3:
        return as_pixels(name, array[:, None])
    return as_pixels(name, array if array.shape[1] < array.shape[3] else array.transpose(0, 3, 1, 2))


class _ArraysOnly(pickle.Unpickler):
    """CIFAR-10's Python version is published as pickles. This builds arrays from them, and calls nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        makers = {"ndarray": np.ndarray, "dtype": np.dtype, "_reconstruct": np.empty(0).__reduce__()[0]}
        if module.partition(".")[0] != "numpy" or name not in makers:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not part of an array")
        return makers[name]


def read_cifar_batch(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Pixels of (images, 3, 32, 32) and class numbers, from the binary version or the Python one."""
    require_room(path, path.stat().st_size)
    try:
        if path.suffix.lower() == ".bin":
            content = np.fromfile(path, np.uint8)
            if not content.size or content.size % (1 + _CIFAR_PIXELS):
                raise ValueError(f"it has {content.size:,} bytes, and each image takes {1 + _CIFAR_PIXELS:,}")
            records = content.reshape(-1, 1 + _CIFAR_PIXELS)
            pixels, labels = records[:, 1:], records[:, 0]
        else:
            with path.open("rb") as file:
                batch = _ArraysOnly(file, encoding="latin1").load()
            pixels, labels = batch["data"], np.array(batch["labels"])
        return pixels.reshape(len(labels), *_CIFAR_SHAPE), labels
    except (ValueError, KeyError, TypeError, EOFError, pickle.UnpicklingError) as error:
        raise DataError(f"{path} is not a whole CIFAR-10 batch: {error}") from None


def read_cifar(paths: list[Path]) -> Images:
    """The batches joined. Classes take their names from batches.meta.txt, if that lies beside them."""
    name = paths[0] if len(paths) == 1 else paths[0].parent
    require_room(name, sum(path.stat().st_size for path in paths))
    pixels, labels = (np.concatenate(parts) for parts in zip(*map(read_cifar_batch, paths)))
    meta = paths[0].with_name("batches.meta.txt")
    if meta.is_file():
        names = [line.strip() for line in read_text(meta).splitlines() if line.strip()]
        if labels.max() >= len(names):
            raise DataError(f"{name} has the class number {labels.max()}, and {meta.name} has only {len(names)} names")
        labels = np.array(names)[labels]
    elif labels.max() >= _CIFAR_CLASSES:
        raise DataError(f"{name} is not in CIFAR-10's format: it has the class number {labels.max()}")
    return Images(str(name), as_pixels(name, pixels), labels)


def read_svhn(path: Path) -> Images:
    """A MATLAB file with `X` of (height, width, channels, images) and labels `y`, in which 10 means the digit 0."""
    try:
        from scipy.io import loadmat
        from scipy.io.matlab import MatReadError
    except ImportError:
        raise DataError(f"{path} is a MATLAB file, which needs SciPy: pip install scipy") from None
    try:
        content = loadmat(path, variable_names=["X", "y"])
    except NotImplementedError:
        raise DataError(f"{path} is in MATLAB's format 7.3; save it with -v7") from None
    except (MatReadError, IndexError, OSError, TypeError, ValueError, zlib.error) as error:
        raise DataError(f"{path} is not a whole MATLAB file: {error}") from None
    if "X" not in content or content["X"].ndim not in (3, 4):
        raise DataError(f"{path} has no array X of (height, width, channels, images), as SVHN's files do")
    pixels = content["X"] if content["X"].ndim == 4 else content["X"][:, :, None]
    images = Images(str(path), as_pixels(path, pixels.transpose(3, 2, 0, 1)), None, why_unlabelled="it has no array y")
    if "y" in content:
        labels = _one_label_each(path, "y", content["y"], len(images))
        is_digits = labels.dtype.kind in "iu" and labels.min() >= 1 and labels.max() <= 10
        images.labels = labels % 10 if is_digits else labels
    return images


def npz_keys(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            require_room(path, sum(member.file_size for member in archive.infolist()))
            return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
    except zipfile.BadZipFile:
        raise DataError(f"{path} is not a whole .npz file, as numpy.savez writes them") from None


def read_npz(path: Path, keys: list[str]) -> Images:
    """Of these arrays, the one with three or four axes holds the images, and one with as many rows the labels."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = {key: archive[key] for key in keys}
    except (EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        reason = "it holds Python objects; save text as str" if "allow_pickle" in str(error) else error
        raise DataError(f"{path} cannot be read: {reason}") from None
    stacks = [array for array in arrays.values() if array.ndim in (3, 4)]
    if len(stacks) != 1:
        found = ", ".join(f"{key} {array.shape}" for key, array in arrays.items()) or "none"
        raise DataError(f"{path} needs one array of (images, height, width), with or without channels; it has {found}")
    images = Images(str(path), _channels_first(path, stacks[0]), None, why_unlabelled="it has no array of labels")
    vectors = [key for key, array in arrays.items() if array.ndim in (1, 2)]
    fitting = [key for key in vectors if len(images) in arrays[key].shape] or vectors
    candidates = list(filter(_LABELS_KEY.search, fitting)) or fitting
    if len(candidates) > 1:
        images.why_unlabelled = f"any of {', '.join(candidates)} could be its labels; call only one of them 'labels'"
    elif candidates:
        images.labels = _one_label_each(path, candidates[0], arrays[candidates[0]], len(images))
    return images


def _one_label_each(path: Path, key: str, labels: np.ndarray, count: int) -> np.ndarray:
    """From a vector, a row, a column or one-hot rows."""
    if labels.size == count:
        labels = labels.ravel()
        if labels.dtype.kind == "S":
            return np.char.decode(labels, "utf-8", "replace")
        is_whole = labels.dtype.kind == "f" and (abs(labels) < 2**53).all() and (labels == labels.round()).all()
        return labels.astype(np.int64) if is_whole else labels
    is_table = labels.ndim == 2 and len(labels) == count and labels.dtype.kind in "buif"
    if is_table and ((labels == 1).sum(1) == 1).all() and ((labels != 0).sum(1) == 1).all():
        return labels.argmax(1)
    raise DataError(f"{path} has {count} images, and {key} of shape {labels.shape} is not one label for each")
