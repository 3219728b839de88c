"""Networks from an example's features to a few numbers, and back. Autoencoders and GANs each have one of either."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ... import nn
from ...training.counts import require_count
from ..mlp import activation_layer


@dataclass(frozen=True)
class Coders:
    """From the data inwards: a convolution for each of `channels`, which halves the sides, then the `hidden` widths."""

    shape: tuple[int, ...]
    channels: Sequence[int]
    hidden: Sequence[int]

    def __post_init__(self) -> None:
        for width in (*self.channels, *self.hidden):
            require_count("each width", width, 1)
        if self.channels and (len(self.shape) != 3 or min(self.shape[1:]) < 2 ** len(self.channels)):
            raise ValueError(
                f"{len(self.channels)} convolutions need images of (channels, height, width) with sides of "
                f"{2 ** len(self.channels)} or more, and the shape is {self.shape}"
            )

    @property
    def maps(self) -> list[tuple[int, ...]]:
        """The shape of an example, and what each convolution makes of it."""
        maps = [self.shape]
        for depth in self.channels:
            maps.append((depth, *(side // 2 for side in maps[-1][1:])))
        return maps

    def inward(self, outputs: int, activation: str) -> nn.Sequential:
        """From (rows, features) to (rows, outputs)."""
        layers: list[nn.Module] = []
        for before, after in pairwise(self.maps):
            layers += [nn.Conv2d(before[0], after[0], 4, 2, 1), activation_layer(activation)]
        if layers:
            layers = [nn.Unflatten(1, self.shape), *layers, nn.Flatten()]
        widths = [math.prod(self.maps[-1]), *self.hidden]
        for pair in pairwise(widths):
            layers += [nn.Linear(*pair), activation_layer(activation)]
        return nn.Sequential(*layers, nn.Linear(widths[-1], outputs))

    def outward(self, inputs: int, activation: str, batch_norm: bool = False) -> nn.Sequential:
        """The mirror image, from (rows, inputs) to (rows, features)."""
        maps = self.maps[::-1]
        widths = [inputs, *reversed(self.hidden)]
        layers: list[nn.Module] = []
        for pair in pairwise(widths):
            layers += [nn.Linear(*pair), *([nn.BatchNorm1d(pair[1])] * batch_norm), activation_layer(activation)]
        layers.append(nn.Linear(widths[-1], math.prod(maps[0])))
        if not self.channels:
            return nn.Sequential(*layers)
        layers.append(nn.Unflatten(1, maps[0]))
        for before, after in pairwise(maps):
            layers += [*([nn.BatchNorm2d(before[0])] * batch_norm), activation_layer(activation)]
            layers.append(nn.ConvTranspose2d(before[0], after[0], 4, 2, 1, (after[1] % 2, after[2] % 2)))
        return nn.Sequential(*layers, nn.Flatten())
