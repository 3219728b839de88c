"""What the distributions that take either `probs` or `logits` share."""

from __future__ import annotations

import numpy as np

from ..tensors import Tensor
from .distribution import Distribution, broadcast_all


class Discrete(Distribution):
    """Keeps the parameter as it was given. The other form is computed on demand, and many loops never ask."""

    def __init__(
        self, probs: Tensor | float | None, logits: Tensor | float | None, event_dims: int, validate_args: bool | None
    ) -> None:
        if (probs is None) == (logits is None):
            raise ValueError(f"{type(self).__name__} takes either probs or logits, and not both")
        given = logits if probs is None else probs
        self._given = given if isinstance(given, Tensor) else broadcast_all(given)[0]
        self._from_logits = probs is None
        self._shown = ("logits",) if probs is None else ("probs",)
        shape = self._given.shape
        if len(shape) < event_dims:
            raise ValueError(f"{type(self).__name__} needs one number for each category, along the last dimension")
        super().__init__(shape[: len(shape) - event_dims], (), validate_args)
        if probs is None:
            self._require("logits that are numbers", lambda x: x == x, logits)


def inside_unit_interval(probs: Tensor) -> Tensor:
    """Kept off 0 and 1, as in PyTorch, so that logarithms and their gradients are finite."""
    eps = float(np.finfo(probs.dtype.numpy).eps)
    return probs.clamp(eps, 1 - eps)
