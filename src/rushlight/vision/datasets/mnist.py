"""MNIST, and the data set made to replace it."""

from __future__ import annotations

from pathlib import Path
from typing import ClassVar

import numpy as np

from ...data.errors import DataError
from ...data.idx import read_idx
from ...tensors import tensor
from .base import Change, ImagesInMemory, Root
from .files import fetch, first_file, not_found, places

_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


class MNIST(ImagesInMemory):
    """70,000 handwritten digits, 28 by 28 (LeCun, Cortes and Burges)."""

    mirrors: ClassVar[list[str]] = ["https://ossci-datasets.s3.amazonaws.com/mnist/"]
    resources: ClassVar[list[tuple[str, str]]] = [
        ("train-images-idx3-ubyte.gz", "f68b3c2dcbeaaa9fbdd348bbdeb94873"),
        ("train-labels-idx1-ubyte.gz", "d53e105ee54ea40749a09fcbcd1e9432"),
        ("t10k-images-idx3-ubyte.gz", "9fb629c4189551a2d022fa330f9573f3"),
        ("t10k-labels-idx1-ubyte.gz", "ec29112dd5afa0611ce80d1b7f02629c"),
    ]
    classes: ClassVar[list[str]] = [f"{digit} - {name}" for digit, name in enumerate(_DIGITS)]
    _folder, _shared_folder = "MNIST", "mnist"
    train_data = test_data = property(lambda self: self.data)  # the names that older scripts use
    train_labels = test_labels = property(lambda self: self.targets)

    def __init__(
        self, root: Root, train: bool = True, transform: Change = None, target_transform: Change = None,
        download: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.train, self.class_to_idx = train, {name: i for i, name in enumerate(self.classes)}
        paths = [self._file(*resource, download) for resource in (self.resources[:2] if train else self.resources[2:])]
        images, labels = map(read_idx, paths)
        if images.ndim != 3 or labels.shape != images.shape[:1]:
            raise DataError(f"{paths[0]} holds {images.shape}, which does not go with {labels.shape} in {paths[1]}")
        self.data, self.targets = tensor(images), tensor(labels.astype(np.int64))

    def _file(self, name: str, md5: str, download: bool) -> Path:
        folders = places(self.root, [f"{self._folder}/raw", self._shared_folder], self._shared_folder)
        if found := first_file(folders, name.removesuffix(".gz"), name):
            return found
        if not download:
            raise not_found(f"{self._folder}'s {name}", folders)
        return fetch([mirror + name for mirror in self.mirrors], md5, folders[0] / name)


class FashionMNIST(MNIST):
    """70,000 pictures of clothes, in MNIST's format (Xiao, Rasul and Vollgraf, 2017)."""

    mirrors: ClassVar[list[str]] = ["http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"]
    resources: ClassVar[list[tuple[str, str]]] = [
        ("train-images-idx3-ubyte.gz", "8d4fb7e6c68d591d4c3dfef9ec88bf0d"),
        ("train-labels-idx1-ubyte.gz", "25c81989df183df01b3e8a0aad5dffbe"),
        ("t10k-images-idx3-ubyte.gz", "bef4ecab320f06d8554ea6380940ec79"),
        ("t10k-labels-idx1-ubyte.gz", "bb300cfdad3c16e7a12a480ee83cd310"),
    ]
    classes: ClassVar[list[str]] = [
        "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot",
    ]  # fmt: skip
    _folder, _shared_folder = "FashionMNIST", "fashion-mnist"
