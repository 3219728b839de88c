"""LeNet-5 (LeCun, Bottou, Bengio and Haffner, 1998)."""

from __future__ import annotations

from .. import nn


def lenet5(outputs: int = 10, channels: int = 1) -> nn.Sequential:
    """The paper's layers, for images of 28 by 28 pixels, which the first pads to its 32 by 32.

    As is usual now, every map of C3 sees every map of S2, the subsampling has no weights, and the outputs are
    logits, not distances to drawn digits.
    """
    return nn.Sequential(
        nn.Conv2d(channels, 6, 5, padding=2),  # C1: 6 maps of 28 by 28
        nn.Tanh(),
        nn.AvgPool2d(2),  # S2: 14 by 14
        nn.Conv2d(6, 16, 5),  # C3: 16 maps of 10 by 10
        nn.Tanh(),
        nn.AvgPool2d(2),  # S4: 5 by 5
        nn.Flatten(),
        nn.Linear(16 * 5 * 5, 120),  # C5, whose kernels cover the whole of S4
        nn.Tanh(),
        nn.Linear(120, 84),  # F6
        nn.Tanh(),
        nn.Linear(84, outputs),
    )
