"""CIFAR-10, from its binary files or its Python ones."""

from __future__ import annotations

import tarfile
import warnings
from pathlib import Path
from typing import ClassVar

import numpy as np

from ...data.image_arrays import read_cifar_batch
from ...serialization.atomic import write_atomically
from .base import Change, ImagesInMemory, Root
from .files import fetch, first_file, not_found, places

_TRAIN, _TEST = [f"data_batch_{i}" for i in range(1, 6)], ["test_batch"]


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
        pixels, labels = (np.concatenate(parts) for parts in zip(*map(read_cifar_batch, paths)))
        self.data, self.targets = pixels.transpose(0, 2, 3, 1), labels.tolist()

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
