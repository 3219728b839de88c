"""Checks what the user passes as sequences, and joins them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..tensors import Tensor, cat, tensor
from .lanes import locate


class Joined(NamedTuple):
    rows: Tensor  # (observations, ...)
    lengths: list[int]
    is_list: bool  # whether the user gave several sequences, and so gets a list back


def read_symbols(sequences: Any, symbols: int) -> Joined:
    array, lengths, is_list = _numbers(sequences, 1)
    array = array[:, 0]
    if array.dtype.kind == "f" or array.min() < 0 or array.max() >= symbols:
        for row in np.flatnonzero((array < 0) | (array >= symbols) | (array != np.floor(array)))[:1]:
            raise ValueError(
                f"the symbol at {locate(row, lengths)} is {array[row]}; "
                f"this model's symbols are the whole numbers from 0 to {symbols - 1}"
            )
    return Joined(tensor(array.astype(np.int64, copy=False)), lengths, is_list)


def read_vectors(sequences: Any, features: int) -> Joined:
    array, lengths, is_list = _numbers(sequences, features)
    for row in np.flatnonzero(~np.isfinite(array).all(1))[:1]:
        raise ValueError(f"the observation at {locate(row, lengths)} is {array[row]}; it must be finite")
    return Joined(tensor(array.astype(np.float64, copy=False)), lengths, is_list)


def read_scores(sequences: Any, network: Any, states: int) -> Joined:
    """The network's output for a tensor or an array, or for each of a list of them."""
    is_list = isinstance(sequences, list | tuple)
    parts = [x if isinstance(x, Tensor) else tensor(x) for x in (sequences if is_list else [sequences])]
    if not all(x.ndim for x in parts):
        raise TypeError("a model with a network takes a tensor with a row for each step, or a list of such tensors")
    lengths = _lengths(parts, is_list)
    scores = [network(x) for x in parts]
    for length, score in zip(lengths, scores):
        if tuple(score.shape) != (length, states):
            raise ValueError(
                f"the network must give a log-density for each step and state, {(length, states)}, "
                f"and it gave {tuple(score.shape)}"
            )
    return Joined(cat(scores).double(), lengths, is_list)


def _numbers(sequences: Any, width: int) -> tuple[np.ndarray, list[int], bool]:
    """All the observations as (observations, width). Where the width is 1, that axis may be left out."""
    data = _plain(sequences)
    if np.isscalar(data) or not isinstance(data, Iterable) or getattr(data, "ndim", 1) == 0:
        raise TypeError(f"expected a sequence of numbers or a list of sequences, not this {type(data).__name__}")
    data = data if isinstance(data, np.ndarray) else list(data)
    first = np.asarray(_plain(data[0])) if len(data) else np.zeros(())
    if isinstance(data, np.ndarray) and data.dtype != object:
        is_list = data.ndim > 2 or (width == 1 and first.size > 1)
    else:
        is_list = first.ndim > 1 or (first.ndim == 1 and (width == 1 or not first.size))
    try:
        parts = [np.asarray(_plain(part)) for part in (data if is_list else [data])]
    except ValueError:
        raise ValueError("the observations of a sequence must all have one shape") from None
    for part in parts:
        if part.dtype.kind not in "biuf":
            raise TypeError(f"observations are numbers, and these are of type {part.dtype}; number the symbols from 0")
        if not part.ndim or (part.size and part.shape[1:] != (width,) and (part.ndim, width) != (1, 1)):
            wanted = "(steps,)" if width == 1 else f"(steps, {width})"
            raise ValueError(f"a sequence for this model has the shape {wanted}, not {part.shape}")
    lengths = _lengths(parts, is_list)
    return np.concatenate([part.reshape(-1, width) for part in parts]), lengths, is_list


def _plain(data: Any) -> Any:
    if isinstance(data, Tensor):
        data = data.detach().clone()
    return np.asarray(data) if hasattr(data, "__array__") and not np.isscalar(data) else data


def _lengths(parts: list[Any], is_list: bool) -> list[int]:
    lengths = [len(part) for part in parts] or [0]
    if 0 in lengths:
        which = f"sequence {lengths.index(0)}" if is_list and parts else "the sequence"
        raise ValueError(f"{which} is empty; each needs at least one observation")
    return lengths
