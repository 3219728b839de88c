"""CIFAR-10, from its binary files or its Python ones."""

from __future__ import annotations

import pickle
import tarfile
import warnings
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ...data.errors import DataError
from ...serialization.atomic import write_atomically
from .base import Change, ImagesInMemory, Root
from .files import fetch, first_file, not_found, places

_TRAIN, _TEST = [f"data_batch_{i}" for i in range(1, 6)], ["test_batch"]
_PIXELS = 3 * 32 * 32


class CIFAR10(ImagesInMemory):
    """60,000 colour pictures, 32 by 32, of ten kinds of animal and vehicle (Krizhevsky, 2009)."""

    url = "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz"
    tgz_md5 = "c58f30108f718f92721af3b95e74349a"
    base_folder = "cifar-10-batches-py"
    classes: ClassVar[list[str]] = [
        "airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck",
    ]  # fmt: skip

    def __init__(
        self, root: Root, train: bool = True, transform: Change = None, target_transform: Change = None,
        download: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.train, self.class_to_idx = train, {name: i for i, name in enumerate(self.classes)}
        names = _TRAIN if train else _TEST
        folders = places(self.root, [self.base_folder, "cifar-10-batches-bin", "cifar10"], "cifar10")
        paths = max((_batch_files(folder, names) for folder in folders), key=len)
        if not paths:
            if not download:
                raise not_found("CIFAR-10", folders)
            self._download(folders[0])
            paths = _batch_files(folders[0], names)
        if len(paths) < len(names):
            warnings.warn(f"{paths[0].parent} has only {len(paths)} of CIFAR-10's {len(names)} batches", stacklevel=2)
        pixels, labels = (np.concatenate(parts) for parts in zip(*map(_read_batch, paths)))
        self.data, self.targets = pixels.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), labels.tolist()

    def _download(self, folder: Path) -> None:
        archive = fetch([self.url], self.tgz_md5, folder.with_name(self.url.rpartition("/")[2]))
        folder.mkdir(exist_ok=True)
        with tarfile.open(archive) as members:
            for member in members:
                name = member.name.rpartition("/")[2]
                if name in (*_TRAIN, *_TEST, "batches.meta") and (file := members.extractfile(member)):
                    write_atomically(folder / name, file.read())


def _batch_files(folder: Path, names: list[str]) -> list[Path]:
    return [path for name in names if (path := first_file([folder], f"{name}.bin", name))]


class _ArraysOnly(pickle.Unpickler):
    """The Python version is published as pickles. This builds arrays from them, and calls nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        makers = {"ndarray": np.ndarray, "dtype": np.dtype, "_reconstruct": np.empty(0).__reduce__()[0]}
        if module.partition(".")[0] != "numpy" or name not in makers:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not part of an array")
        return makers[name]


def _read_batch(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Rows of pixels, and their labels."""
    try:
        if path.suffix == ".bin":
            records = np.fromfile(path, np.uint8).reshape(-1, 1 + _PIXELS)
            return records[:, 1:], records[:, 0]
        with path.open("rb") as file:
            batch = _ArraysOnly(file, encoding="latin1").load()
        return batch["data"].reshape(len(batch["labels"]), _PIXELS), np.array(batch["labels"])
    except (ValueError, KeyError, EOFError, pickle.UnpicklingError) as error:
        raise DataError(f"{path} is not a whole CIFAR-10 batch: {error}") from None
