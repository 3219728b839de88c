"""The order in which a loader visits samples."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import chain, islice
from typing import Any, Generic, TypeVar

import numpy as np

from ...tensors import Generator, Tensor, default_generator

Index = TypeVar("Index", covariant=True)


def _positive(name: str, count: Any) -> int:
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count <= 0:
        raise ValueError(f"{name} must be a positive integer, and it is {count!r}")
    return int(count)


def _random(generator: Generator | None) -> np.random.Generator:
    return (generator or default_generator).numpy()


class Sampler(Generic[Index]):
    """An iterable of indices. A subclass defines `__iter__` and, to give its loader a length, `__len__`."""

    def __iter__(self) -> Iterator[Index]:
        raise NotImplementedError(f"{type(self).__name__} needs an __iter__ method")


class SequentialSampler(Sampler[int]):
    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """A new shuffle each time, or with `replacement` independent draws."""

    def __init__(
        self, data_source: Sized, replacement: bool = False, num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:  # fmt: skip
        self.data_source, self.replacement, self.generator = data_source, replacement, generator
        self._num_samples = None if num_samples is None else _positive("num_samples", num_samples)
        if not len(data_source):
            raise ValueError("cannot shuffle a data set with no samples")

    @property
    def num_samples(self) -> int:
        return self._num_samples or len(self.data_source)

    def __iter__(self) -> Iterator[int]:
        random, size, count = _random(self.generator), len(self.data_source), self.num_samples
        if self.replacement:
            return chain.from_iterable(
                random.integers(size, size=min(4096, count - done)).tolist() for done in range(0, count, 4096)
            )
        return chain.from_iterable(random.permutation(size)[: count - done].tolist() for done in range(0, count, size))

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """A new shuffle of `indices` each time."""

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        indices = self.indices._array() if isinstance(self.indices, Tensor) else np.asarray(self.indices)
        return iter(_random(self.generator).permutation(indices).tolist())

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """`num_samples` indices, each drawn in proportion to its weight."""

    def __init__(
        self, weights: Any, num_samples: int, replacement: bool = True, generator: Generator | None = None
    ) -> None:
        self.weights = np.array(weights.tolist() if isinstance(weights, Tensor) else weights, np.float64)
        if self.weights.ndim != 1 or (self.weights < 0).any() or not 0 < self.weights.sum() < np.inf:
            raise ValueError("weights must be one finite number for each sample, none negative and not all zero")
        self.num_samples, self.replacement = _positive("num_samples", num_samples), replacement
        self.generator = generator
        if not replacement and num_samples > (possible := np.count_nonzero(self.weights)):
            raise ValueError(f"cannot draw {num_samples} samples without replacement from {possible} with any weight")

    def __iter__(self) -> Iterator[int]:
        chances = self.weights / self.weights.sum()
        return iter(_random(self.generator).choice(len(chances), self.num_samples, self.replacement, chances).tolist())

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[Any]]):
    """Lists of `batch_size` consecutive items of `sampler`. The last may be shorter, unless it is dropped."""

    def __init__(self, sampler: Iterable[Any], batch_size: int, drop_last: bool) -> None:
        self.sampler, self.batch_size, self.drop_last = sampler, _positive("batch_size", batch_size), drop_last

    def __iter__(self) -> Iterator[list[Any]]:
        items, fewest = iter(self.sampler), self.batch_size if self.drop_last else 1
        while len(batch := list(islice(items, self.batch_size))) >= fewest:
            yield batch

    def __len__(self) -> int:
        size = len(self.sampler)  # type: ignore[arg-type]
        return size // self.batch_size if self.drop_last else -(-size // self.batch_size)
