"""A small convolutional network in the manner of LeNet (LeCun, Bottou, Bengio and Haffner, 1998)."""

from __future__ import annotations

from collections.abc import Sequence

from .. import nn
from .mlp import activation_layer, mlp


def cnn(
    shape: Sequence[int], outputs: int, channels: Sequence[int] = (8, 16), kernel: int | Sequence[int] = 5,
    padding: int = 0, poolings: int = 2, hidden: Sequence[int] = (128,), dropout: float = 0.0, batch_norm: bool = False,
    activation: str = "relu",
) -> nn.Sequential:  # fmt: skip
    """A convolution for each of `channels`, the first `poolings` of them pooled, and then a perceptron.

    `shape` is (channels, height, width), and `kernel` is one size or one for each convolution.
    """
    depth, *sides = shape
    kernels = [kernel] * len(channels) if isinstance(kernel, int) else kernel
    layers: list[nn.Module] = []
    for i, (width, size) in enumerate(zip(channels, kernels, strict=True)):
        layers.append(nn.Conv2d(depth, width, size, padding=padding, bias=not batch_norm))
        depth, sides = width, [side + 2 * padding - size + 1 for side in sides]
        if i < poolings:  # first, which leaves the next two layers a quarter of the work
            layers.append(nn.MaxPool2d(2))
            sides = [side // 2 for side in sides]
        layers += (
            [nn.BatchNorm2d(width), activation_layer(activation)] if batch_norm else [activation_layer(activation)]
        )
        if min(sides) < 1:
            raise ValueError(f"images of shape {tuple(shape)} are too small: convolution {i + 1} leaves no pixels")
    return nn.Sequential(*layers, mlp((depth, *sides), outputs, hidden, dropout, batch_norm, activation))
