"""The multilayer perceptron."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

from .. import nn

ACTIVATIONS: dict[str, type[nn.Module]] = {
    "relu": nn.ReLU, "leaky-relu": nn.LeakyReLU, "elu": nn.ELU, "selu": nn.SELU, "gelu": nn.GELU, "silu": nn.SiLU,
    "tanh": nn.Tanh, "sigmoid": nn.Sigmoid,
}  # fmt: skip


def activation_layer(name: str) -> nn.Module:
    if name not in ACTIVATIONS:
        raise ValueError(f"the activation is one of {', '.join(ACTIVATIONS)}, not {name!r}")
    return ACTIVATIONS[name]()


def mlp(
    shape: Sequence[int], outputs: int, hidden: Sequence[int] = (256, 128), dropout: float = 0.0,
    batch_norm: bool = False, activation: str = "relu",
) -> nn.Sequential:  # fmt: skip
    """Fully connected layers of the `hidden` widths, for examples of this `shape`, which are flattened."""
    widths = [math.prod(shape), *hidden]
    layers: list[nn.Module] = [nn.Flatten()]
    for before, after in pairwise(widths):
        normalise = [nn.BatchNorm1d(after)] if batch_norm else []
        layers += [nn.Linear(before, after, not batch_norm), *normalise, activation_layer(activation)]
        layers.append(nn.Dropout(dropout))
    return nn.Sequential(*layers, nn.Linear(widths[-1], outputs))
