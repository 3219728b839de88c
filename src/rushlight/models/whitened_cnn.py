"""A convolutional network that learns in few epochs, after Page's "How to Train Your ResNet" and Jordan (2024)."""

from __future__ import annotations

from collections.abc import Sequence

from .. import linalg, nn
from ..nn import functional as F
from ..tensors import Tensor, cat, no_grad, zeros
from .mlp import activation_layer, mlp


class PatchWhitening(nn.Module):
    """A fixed convolution that gives the main components of patches two strides wide, each with unit variance.

    Each component comes with both signs, so that the rectifier after it loses nothing. `measure` finds them.
    """

    weight: Tensor

    def __init__(self, channels: int, components: int, stride: int, eps: float = 5e-4) -> None:
        super().__init__()
        self.stride, self.eps, patch = stride, eps, 2 * stride
        self.register_buffer("weight", zeros(2 * min(components, channels * patch**2), channels, patch, patch))

    @no_grad()
    def measure(self, images: Tensor) -> None:
        """Take the components from a few hundred standardised images."""
        patches = F.unfold(images, 2 * self.stride, stride=2 * self.stride).transpose(1, 2).flatten(0, 1)
        variances, directions = linalg.eigh((patches.T @ patches).double() / len(patches))  # the smallest first
        filters = (directions * (variances.clamp(min=0) + self.eps).rsqrt()).T[-len(self.weight) // 2 :]
        self.weight.copy_(cat([filters, -filters]).reshape(self.weight.shape))

    def forward(self, input: Tensor) -> Tensor:
        margins = (self.stride // 2, self.stride - self.stride // 2) * 2  # so that the stride divides each side
        return F.conv2d(F.pad(input, margins), self.weight, stride=self.stride)


class _Strongest(nn.Module):
    """Each channel's largest value, anywhere in the image."""

    def forward(self, input: Tensor) -> Tensor:
        return input.amax((2, 3))


class _Damped(nn.Module):
    """Small outputs at first, and small steps in them, let the layers below learn at a high rate."""

    def forward(self, input: Tensor) -> Tensor:
        return input / 4


def whitened_cnn(
    shape: Sequence[int], outputs: int, channels: Sequence[int] = (32, 64, 128), poolings: int = 3,
    stride: int = 1, components: int = 16, hidden: Sequence[int] = (), dropout: float = 0.0, activation: str = "relu",
) -> nn.Sequential:  # fmt: skip
    """`PatchWhitening`, two 3 x 3 convolutions for each of `channels`, each channel's maximum, and a perceptron.

    The first `poolings` stages halve each side. Call `network[0].measure(images)` before training.
    """
    if min(shape[1:]) < stride * 2 ** max(1, poolings):
        raise ValueError(
            f"images of shape {tuple(shape)} are too small for a stride of {stride} and {poolings} poolings"
        )
    whitening = PatchWhitening(shape[0], components, stride)
    layers, depth = [whitening, activation_layer(activation)], len(whitening.weight)
    for stage, width in enumerate(channels):
        for pooling in ([nn.MaxPool2d(2)] * (stage < poolings), []):
            normalise = nn.BatchNorm2d(width, momentum=0.2)
            layers += [_passing_convolution(depth, width), *pooling, normalise, activation_layer(activation)]
            depth = width
    head = mlp((depth,), outputs, hidden, dropout, activation=activation)
    return nn.Sequential(*layers, _Strongest(), nn.Dropout(dropout), head, _Damped())


def _passing_convolution(inputs: int, outputs: int) -> nn.Conv2d:
    """Its first filters start as the identity, so that a deep network starts as a shallow one."""
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    nn.init.dirac_(convolution.weight[:inputs])
    return convolution
