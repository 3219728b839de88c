"""`torch.special`: special functions, under SciPy's names."""

from __future__ import annotations

import math

from .tensors import (
    Tensor,
    digamma,
    erf,
    erfc,
    erfinv,
    exp2,
    expm1,
    log1p,
    log_softmax,
    logit,
    logsumexp,
    sinc,
    softmax,
    xlogy,
)
from .tensors import lgamma as gammaln
from .tensors import sigmoid as expit

__all__ = [
    "digamma", "entr", "erf", "erfc", "erfinv", "exp2", "expit", "expm1", "gammaln", "log1p", "log_softmax", "logit",
    "logsumexp", "ndtr", "sinc", "softmax", "xlogy",
]  # fmt: skip


def entr(input: Tensor) -> Tensor:
    """-x log(x)."""
    return (-xlogy(input, input)).masked_fill(input < 0, -math.inf)


def ndtr(input: Tensor) -> Tensor:
    """The standard normal distribution function."""
    return erfc(input * -math.sqrt(0.5)) / 2
