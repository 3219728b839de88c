"""A small convolutional network in the manner of LeNet (LeCun, Bottou, Bengio and Haffner, 1998)."""

from __future__ import annotations

from collections.abc import Sequence

from .. import nn
from .mlp import mlp


def cnn(
    shape: Sequence[int], outputs: int, channels: Sequence[int] = (8, 16), kernel: int = 5, padding: int = 0,
    hidden: Sequence[int] = (128,), dropout: float = 0.0,
) -> nn.Sequential:  # fmt: skip
    """A convolution and a pooling for each of `channels`, then a perceptron. `shape` is (channels, height, width)."""
    depth, *sides = shape
    layers: list[nn.Module] = []
    for width in channels:
        # Pooling first gives the same result, and leaves the ReLU a quarter of the work.
        layers += [nn.Conv2d(depth, width, kernel, padding=padding), nn.MaxPool2d(2), nn.ReLU()]
        depth, sides = width, [(side + 2 * padding - kernel + 1) // 2 for side in sides]
    if min(sides) < 1:
        raise ValueError(f"images of shape {tuple(shape)} are too small for {len(channels)} convolutions and poolings")
    return nn.Sequential(*layers, mlp((depth, *sides), outputs, hidden, dropout))
