"""The multilayer perceptron."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

from .. import nn


def mlp(
    shape: Sequence[int], outputs: int, hidden: Sequence[int] = (256, 128), dropout: float = 0.0,
    batch_norm: bool = False,
) -> nn.Sequential:  # fmt: skip
    """Fully connected ReLU layers of the `hidden` widths, for examples of this `shape`, which are flattened."""
    widths = [math.prod(shape), *hidden]
    layers: list[nn.Module] = [nn.Flatten()]
    for before, after in pairwise(widths):
        normalise = [nn.BatchNorm1d(after)] if batch_norm else []
        layers += [nn.Linear(before, after, bias=not batch_norm), *normalise, nn.ReLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers, nn.Linear(widths[-1], outputs))
