"""Making batches, in this process or in a worker."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...tensors.engine.tape import immediately
from .collate import default_collate
from .dataset import IterableDataset, makes_batches
from .sampler import BatchSampler


class End:
    """What a fetch returns when its stream has run out."""


@dataclass(frozen=True)
class WorkerInfo:
    id: int
    num_workers: int
    seed: int
    dataset: Any

    current: ClassVar[WorkerInfo | None] = None


def get_worker_info() -> WorkerInfo | None:
    """In a loader's worker process, which one it is; elsewhere None."""
    return WorkerInfo.current


class Fetcher:
    """Turns what a sampler yields into a batch. `batch_size` and `drop_last` matter only to a stream."""

    def __init__(
        self, dataset: Any, collate: Callable[[Any], Any], batched: bool, batch_size: int | None, drop_last: bool
    ) -> None:
        self.dataset, self.collate, self.batched = dataset, collate, batched
        self.batch_size, self.drop_last = batch_size, drop_last
        self.is_stream = isinstance(dataset, IterableDataset)
        self.whole = batched and collate is default_collate and makes_batches(dataset)
        self.stream: Iterator[Any] | None = None

    def __call__(self, request: Any) -> Any:
        # Off the tape: random per-sample code would make a different tape for every batch.
        with immediately():
            if self.is_stream:
                return self._next()
            if not self.batched:
                return self.collate(self.dataset[request])
            if self.whole and (indices := np.asarray(request)).ndim == 1 and indices.dtype.kind in "iu":
                return self.dataset._batch(indices)
            if hasattr(self.dataset, "__getitems__"):
                return self.collate(self.dataset.__getitems__(request))
            return self.collate([self.dataset[index] for index in request])

    def _next(self) -> Any:
        if self.stream is None:
            size = self.batch_size
            self.stream = iter(self.dataset if size is None else BatchSampler(self.dataset, size, self.drop_last))
        samples = next(self.stream, End)
        return End if samples is End else self.collate(samples)
