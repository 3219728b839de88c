"""The Street View House Numbers."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from ...data.image_arrays import read_svhn
from .base import Change, ImagesInMemory, Root
from .files import fetch, first_file, not_found, places


class SVHN(ImagesInMemory):
    """Colour pictures, 32 by 32, each centred on a digit of a house number (Netzer et al., 2011). Needs SciPy."""

    mirror = "http://ufldl.stanford.edu/housenumbers/"
    checksums: ClassVar[dict[str, str]] = {
        "train": "e26dedcc434d2e4c54c9b2d4a06d8373",
        "test": "eb5a983be6a315427106f1b164d9cef3",
        "extra": "a93ce644f1a588dc4d68dda5feec44a7",
    }
    _channels_first = True

    def __init__(
        self, root: Root, split: str = "train", transform: Change = None, target_transform: Change = None,
        download: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(root, transform=transform, target_transform=target_transform)
        if split not in self.checksums:
            raise ValueError(f"split is 'train', 'test' or 'extra', not {split!r}")
        self.split, name, folders = split, f"{split}_32x32.mat", places(self.root, ["", "svhn"], "svhn")
        path = first_file(folders, name)
        if path is None and not download:
            raise not_found(f"SVHN's {name}", folders)
        images = read_svhn(path or fetch([self.mirror + name], self.checksums[split], folders[0] / name))
        self.data, self.labels = images.pixels, np.array(images.labels, np.int64)

    @property
    def targets(self) -> Any:
        return self.labels

    @targets.setter
    def targets(self, targets: Any) -> None:
        self.labels = targets
