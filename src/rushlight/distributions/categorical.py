"""The distribution of one choice among several."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..graph.kinds import broadcast_shapes
from ..tensors import Tensor, no_grad
from ..tensors.operation import operation
from ..tensors.ops.random import next_key, uniform
from .discrete import Discrete, inside_unit_interval


@operation
def _probs(given: Tensor, *, from_logits: bool) -> Tensor:
    return given.softmax(-1) if from_logits else given / given.sum(-1, keepdim=True)


@operation
def _logits(given: Tensor, *, from_logits: bool) -> Tensor:
    return given.log_softmax(-1) if from_logits else inside_unit_interval(_probs(given, from_logits=False)).log()


@operation
def _categorical_sample(key: Any, given: Tensor, *, from_logits: bool, shape: tuple[int, ...]) -> Tensor:
    """The winner of a race in which each category's time is exponential, at a rate that is its probability."""
    dtype = given.dtype if given.dtype.is_floating_point else given.float().dtype
    draws = uniform(key, shape=(*shape, given.shape[-1]), dtype=dtype)
    times = -draws.clamp(min=float(np.finfo(dtype.numpy).tiny)).log()
    return (given - times.log() if from_logits else given / times).argmax(-1)


@operation
def _categorical_log_prob(value: Tensor, given: Tensor, *, from_logits: bool) -> Tensor:
    shape = broadcast_shapes(value.shape, given.shape[:-1])
    logits = _logits(given, from_logits=from_logits).expand(*shape, given.shape[-1])
    return logits.gather(-1, value.long().expand(shape).unsqueeze(-1)).squeeze(-1)


@operation
def _categorical_entropy(given: Tensor, *, from_logits: bool) -> Tensor:
    logits = _logits(given, from_logits=from_logits)
    finite = logits.clamp(min=float(np.finfo(logits.dtype.numpy).min))  # a masked category adds 0, not 0 * inf
    return -(_probs(given, from_logits=from_logits) * finite).sum(-1)


class Categorical(Discrete):
    """An index along the last dimension of `probs`, or of softmax(`logits`). Neither need be normalised."""

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        super().__init__(probs, logits, 1, validate_args)
        if probs is not None:
            self._require("probs with none negative and not all zero", _are_weights, probs)

    @cached_property
    def probs(self) -> Tensor:
        return _probs(self._given, from_logits=self._from_logits)

    @cached_property
    def logits(self) -> Tensor:
        return _logits(self._given, from_logits=self._from_logits)

    @property
    def mode(self) -> Tensor:
        return self._given.argmax(-1)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        with no_grad():
            return _categorical_sample(next_key(), self._given, from_logits=self._from_logits, shape=shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return _categorical_log_prob(value, self._given, from_logits=self._from_logits)

    def entropy(self) -> Tensor:
        return _categorical_entropy(self._given, from_logits=self._from_logits)


def _are_weights(probs: Any) -> Any:
    weights = np.asarray(probs.tolist() if isinstance(probs, Tensor) else probs)
    return (weights >= 0).all() and (weights.sum(-1) > 0).all()
