"""From a list of samples to one batch."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from copy import copy
from typing import Any

import numpy as np

from ...graph.kinds import ShapeError
from ...tensors import Tensor, stack, tensor


def default_collate(batch: Sequence[Any]) -> Any:
    """Stack tensors, arrays and numbers along a new first dimension, field by field. Strings stay in a list."""
    first = batch[0]
    if isinstance(first, Tensor | np.ndarray):
        try:
            return stack(list(batch)) if isinstance(first, Tensor) else tensor(np.array(batch))
        except (ShapeError, ValueError):
            for i, sample in enumerate(batch):
                if sample.shape != first.shape:
                    raise ShapeError(
                        f"sample 0 of a batch is {tuple(first.shape)} and sample {i} is {tuple(sample.shape)}; "
                        "resize or pad them, or give the loader a collate_fn"
                    ) from None
            raise
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, int | float | np.generic):
        return tensor(np.array(batch))
    if isinstance(first, Mapping):
        return _like(first, (default_collate([sample[key] for sample in batch]) for key in first))
    if isinstance(first, Sequence):
        if len(lengths := set(map(len, batch))) > 1:
            raise ShapeError(f"the samples of a batch have the lengths {sorted(lengths)}; give the loader a collate_fn")
        return _like(first, map(default_collate, zip(*batch)))
    remedy = "add transforms.ToTensor()" if type(first).__module__.startswith("PIL") else "give the loader a collate_fn"
    raise TypeError(
        f"a batch is made of tensors, arrays, numbers, lists and dicts, not {type(first).__name__}; {remedy}"
    )


def default_convert(data: Any) -> Any:
    """One sample with its NumPy arrays made into tensors, for a loader that does not batch."""
    if isinstance(data, np.ndarray | np.generic):
        return tensor(data) if data.dtype.kind in "biuf" else data
    if isinstance(data, Mapping):
        return _like(data, map(default_convert, data.values()))
    return _like(data, map(default_convert, data)) if isinstance(data, list | tuple) else data


def _like(container: Any, fields: Iterable[Any]) -> Any:
    """A container of the same sort with new fields. As in PyTorch, a plain tuple becomes a list."""
    if isinstance(container, Mapping):
        new = copy(container) if isinstance(container, MutableMapping) else {}
        new.update(zip(container, fields))
        return new
    return type(container)(*fields) if hasattr(container, "_fields") else list(fields)
