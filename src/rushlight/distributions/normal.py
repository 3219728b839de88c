"""The normal distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ..tensors import Tensor
from ..tensors.operation import operation
from ..tensors.ops.random import for_rows, next_key, standard_normal
from .distribution import Distribution, broadcast_all

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


@operation
def _normal_sample(key: Any, loc: Tensor, scale: Tensor, *, shape: tuple[int, ...]) -> Tensor:
    return loc + scale * standard_normal(key, shape=shape, dtype=loc.dtype)


@operation
def _normal_log_prob(value: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
    return -0.5 * ((value - loc) / scale).square() - scale.log() - _LOG_ROOT_TWO_PI


class Normal(Distribution):
    """The bell curve with mean `loc` and standard deviation `scale`."""

    has_rsample = True
    _shown = ("loc", "scale")

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        super().__init__(self.loc.shape, (), validate_args)
        self._require("a positive scale", lambda x: x > 0, scale)
        self._require("a loc that is a number", lambda x: x == x, loc)

    @property
    def mean(self) -> Tensor:
        return self.loc

    mode = mean

    @property
    def stddev(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        return self.scale.square()

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return _normal_sample(for_rows(next_key(), shape), self.loc, self.scale, shape=shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return _normal_log_prob(value, self.loc, self.scale)

    def cdf(self, value: Tensor) -> Tensor:
        return 0.5 + 0.5 * ((value - self.loc) / (self.scale * math.sqrt(2))).erf()

    def entropy(self) -> Tensor:
        return self.scale.log() + (0.5 + _LOG_ROOT_TWO_PI)
