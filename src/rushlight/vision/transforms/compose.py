"""What a transform is, and the ways to combine several."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import groupby
from typing import Any

import numpy as np

from ...nn import Module
from ...tensors import Tensor, default_generator
from ..pixels.images import ARRAY, Images, changed

Random = np.random.Generator
Step = Callable[[Any], Any]


class Transform(Module):
    """A transform is written once, for a batch, with a separate draw for each image. One image is a batch of one."""

    _is_random = False
    _takes_arrays = False

    def _batch(self, images: Images, random: Random) -> Images:
        raise NotImplementedError

    def _is_batched(self) -> bool:
        """Whether `_batch` is all that calling it does, which it is not in a subclass that does something else."""
        cls = type(self)
        return cls.forward.__module__.startswith(__package__) and cls.__call__ is Module.__call__

    def forward(self, img: Any) -> Any:
        return _transformed(img, [self])

    def extra_repr(self) -> str:
        inherited = vars(Module())
        return ", ".join(f"{name}={value}" for name, value in vars(self).items() if name not in inherited)


def is_batched(step: Any) -> bool:
    return isinstance(step, Transform) and step._is_batched()


def run_batched(images: Images, steps: Sequence[Any], random: Any = None) -> Images:
    for step in steps:
        if images.mode == ARRAY and not step._takes_arrays:
            raise TypeError(f"{type(step).__name__} takes a PIL image or a tensor, not an array; put ToTensor() first")
        if random is None and step._is_random:
            random = default_generator.numpy()
        images = step._batch(images, random)
    return images


def _transformed(image: Any, steps: Sequence[Any]) -> Any:
    if isinstance(image, Tensor) and image.ndim > 3 and any(step._is_random for step in steps):
        random = default_generator.numpy()  # as in torchvision, a tensor of several images gets one draw for all
        return changed(image, lambda images: run_batched(images, steps, deepcopy(random)))
    return changed(image, lambda images: run_batched(images, steps))


def _needs_tensor_operations(image: Tensor, steps: Sequence[Any]) -> bool:
    return image.requires_grad or image.ndim != 3 or any(vars(step).get("inplace") for step in steps)


def run_each(image: Any, steps: Iterable[Any]) -> Any:
    """Apply `steps` to one image. Between two of ours it stays an array."""
    for batched, group in groupby(steps, is_batched):
        run = list(group)
        if batched and not (isinstance(image, Tensor) and _needs_tensor_operations(image, run)):
            image = _transformed(image, run)
        else:
            for step in run:
                image = step(image)
    return image


def steps_of(transform: Step | None) -> Iterator[Any]:
    if type(transform) is Compose:
        for step in transform.transforms:
            yield from steps_of(step)
    elif transform is not None:
        yield transform


def sometimes(images: Images, chosen: np.ndarray, change: Callable[[Images], Images]) -> Images:
    """`change`, which keeps sizes and types, applied to the `chosen` images."""
    count = np.count_nonzero(chosen)
    if count in (0, len(chosen)):
        return change(images) if count else images
    pixels = images.pixels.copy()
    pixels[chosen] = change(images.having(pixels[chosen])).pixels
    return images.having(pixels)


def probability(p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"a probability must be between 0 and 1, and it is {p}")
    return p


class _Several:
    def __init__(self, transforms: Sequence[Step]) -> None:
        if not isinstance(transforms, Iterable):
            raise TypeError(f"{type(self).__name__} takes a list of transforms, not one {type(transforms).__name__}")
        self.transforms = transforms

    def __repr__(self) -> str:
        return f"{type(self).__name__}(\n" + "".join(f"    {step}\n" for step in self.transforms) + ")"


class Compose(_Several):
    """One transform after another."""

    def __call__(self, img: Any) -> Any:
        return run_each(img, self.transforms)


class RandomChoice(_Several):
    """One of the transforms, chosen in proportion to `p`."""

    def __init__(self, transforms: Sequence[Step], p: Sequence[float] | None = None) -> None:
        super().__init__(transforms)
        self.p = p

    def __call__(self, img: Any) -> Any:
        chances = None if self.p is None else np.divide(self.p, sum(self.p))
        return self.transforms[default_generator.numpy().choice(len(self.transforms), p=chances)](img)


class RandomApply(Transform):
    """All of the transforms with probability `p`, and otherwise none."""

    _is_random = True

    def __init__(self, transforms: Sequence[Step], p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms, probability(p)

    def _is_batched(self) -> bool:
        """A batch must stay of one size and type, whichever images are chosen."""
        return super()._is_batched() and all(is_batched(t) and isinstance(t, Touchup) for t in self.transforms)

    def _batch(self, images: Images, random: Random) -> Images:
        chosen = random.random(len(images.pixels)) < self.p
        return sometimes(images, chosen, lambda part: run_batched(part, self.transforms, random))

    def forward(self, img: Any) -> Any:
        return run_each(img, self.transforms) if default_generator.numpy().random() < self.p else img


class Touchup(Transform):
    """A random transform that keeps an image's size and type."""

    _is_random = True


class Lambda:
    """Any function, as a transform. It is called on one image at a time."""

    def __init__(self, lambd: Step) -> None:
        if not callable(lambd):
            raise TypeError(f"Lambda takes a function, not {type(lambd).__name__}")
        self.lambd = lambd

    def __call__(self, img: Any) -> Any:
        return self.lambd(img)

    def __repr__(self) -> str:
        return "Lambda()"
