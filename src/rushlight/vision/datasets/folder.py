"""Data sets with a folder for each class and a file for each sample."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from PIL import Image

from .base import Change, Root, VisionDataset

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")


def default_loader(path: Root) -> Image.Image:
    with Image.open(path) as picture:
        return picture.convert("RGB")


pil_loader = default_loader


class DatasetFolder(VisionDataset):
    """Files at any depth under `root/<class>/`, chosen by their `extensions` or by `is_valid_file`.

    A relative `root` that does not exist is looked for under `RUSHLIGHT_DATA`.
    """

    def __init__(
        self, root: Root, loader: Callable[[str], Any], extensions: Sequence[str] | None = None,
        transform: Change = None, target_transform: Change = None, is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(root, transform=transform, target_transform=target_transform)
        if (extensions is None) == (is_valid_file is None):
            raise ValueError("give either extensions or is_valid_file, and not both")
        shared = os.path.join(os.environ.get("RUSHLIGHT_DATA", ""), self.root)
        if not os.path.isdir(self.root) and os.path.isdir(shared):
            self.root = shared
        self.loader, self.extensions = loader, extensions
        self.classes, self.class_to_idx = self.find_classes(self.root)
        endings = extensions if isinstance(extensions, str) else tuple(extensions or ())
        wanted = is_valid_file or (lambda path: path.lower().endswith(endings))
        self.samples: list[tuple[str, int]] = []
        for name, target in sorted(self.class_to_idx.items()):
            folders = sorted(os.walk(os.path.join(self.root, name), followlinks=True))
            paths = [os.path.join(folder, file) for folder, _, files in folders for file in sorted(files)]
            found = [(path, target) for path in paths if wanted(path)]
            if not found and not allow_empty:
                raise FileNotFoundError(
                    f"the class {name!r} in {self.root} has no usable file; or pass allow_empty=True"
                )
            self.samples += found
        self.targets = [target for _, target in self.samples]

    def find_classes(self, directory: str) -> tuple[list[str], dict[str, int]]:
        classes = sorted(entry.name for entry in os.scandir(directory) if entry.is_dir())
        if not classes:
            raise FileNotFoundError(f"{directory} has no folders; put each class's files in a folder named after it")
        return classes, {name: i for i, name in enumerate(classes)}

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: Any) -> tuple[Any, Any]:
        path, target = self.samples[index]
        return self._pair(self.loader(path), target)


class ImageFolder(DatasetFolder):
    """The pictures under `root/<class>/`, in RGB."""

    def __init__(
        self, root: Root, transform: Change = None, target_transform: Change = None,
        loader: Callable[[str], Any] = default_loader, is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> None:  # fmt: skip
        extensions = IMG_EXTENSIONS if is_valid_file is None else None
        super().__init__(root, loader, extensions, transform, target_transform, is_valid_file, allow_empty)
        self.imgs = self.samples
