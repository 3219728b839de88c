"""What the image data sets share."""

from __future__ import annotations

import os
from collections.abc import Callable
from itertools import takewhile
from typing import Any

import numpy as np

from ...tensors import Tensor, tensor
from ...utils.data import Dataset, default_collate
from ...utils.data.dataset import BatchedDataset, rows_of
from ..pixels.images import Images
from ..transforms.compose import is_batched, run_batched, run_each, steps_of

Root = str | os.PathLike[str]
Change = Callable[[Any], Any] | None


class VisionDataset(Dataset[tuple[Any, Any]]):
    """Pairs of an image and its target, each passed through its transform."""

    def __init__(self, root: Root = "", *, transform: Change = None, target_transform: Change = None) -> None:
        self.root = os.path.expanduser(root)
        self.transform, self.target_transform = transform, target_transform

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} needs a __len__ method")

    def _pair(self, image: Any, target: Any) -> tuple[Any, Any]:
        image = image if self.transform is None else self.transform(image)
        return image, target if self.target_transform is None else self.target_transform(target)

    def __repr__(self) -> str:
        lines = [f"Number of datapoints: {len(self)}", f"Root location: {self.root}", f"Transform: {self.transform}"]
        return "\n    ".join([f"Dataset {type(self).__name__}", *lines])


class ImagesInMemory(VisionDataset, BatchedDataset[tuple[Any, Any]]):
    """Images of one size, held in `data`. Scripts replace `data` and `targets`, so both are read afresh each time."""

    data: Any
    targets: Any
    _channels_first = False

    def __len__(self) -> int:
        return len(self.data)

    def _images(self, indices: np.ndarray) -> Images:
        pixels = rows_of(self.data, indices)
        if pixels.dtype != np.uint8:
            raise TypeError(f"{type(self).__name__}.data must hold bytes, and it has become {pixels.dtype}")
        if pixels.ndim == 3:
            return Images(pixels[:, None], "L")
        return Images(pixels if self._channels_first else np.ascontiguousarray(pixels.transpose(0, 3, 1, 2)), "RGB")

    def __getitem__(self, index: Any) -> tuple[Any, Any]:
        indices = np.array([index.item() if isinstance(index, Tensor) else index])
        if indices.ndim != 1 or indices.dtype.kind not in "iu":
            raise TypeError(f"a data set's index is one integer, not {index!r}; for several samples use Subset")
        return self._pair(self._images(indices).sample(0), rows_of(self.targets, indices).tolist()[0])

    def _batch(self, indices: np.ndarray) -> list[Any]:
        """Our transforms take all the images at once, up to the first that is not ours."""
        steps = list(steps_of(self.transform))
        ours = list(takewhile(is_batched, steps))
        images, targets = run_batched(self._images(indices), ours), rows_of(self.targets, indices)
        if len(ours) == len(steps) and images.mode is None:
            inputs = images.as_tensor()
        else:
            inputs = default_collate([run_each(images.sample(i), steps[len(ours) :]) for i in range(len(indices))])
        if self.target_transform is None:
            return [inputs, tensor(targets.astype(np.int64) if targets.dtype.kind in "iu" else targets)]
        return [inputs, default_collate([self.target_transform(target) for target in targets.tolist()])]

    def _is_quick(self) -> bool:
        return self.target_transform is None and all(map(is_batched, steps_of(self.transform)))
