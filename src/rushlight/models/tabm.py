"""TabM: perceptrons that share most weights and train as one network (Gorishniy, Kotelnikov and Babenko, 2025)."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from .. import nn
from ..tensors import Tensor, einsum, empty, ones, randn, zeros
from .mlp import activation_layer
from .piecewise import PiecewiseLinear

MOST_SCALED_INPUTS = 256


class SharedLinear(nn.Module):
    """y[m] = (x[m] * before[m]) W^T * after[m] + bias[m] for each member m (BatchEnsemble: Wen, Tran and Ba, 2020).

    The input is (rows, members, features). With `first` it is (rows, features), and each member starts by flipping the
    signs of features at random, which is what makes the members differ. If there are many features, it flips the
    outputs and all share one `before`, so that one product serves them all.
    """

    def __init__(self, members: int, before: int, after: int, first: bool = False) -> None:
        super().__init__()
        is_wide = first and before > MOST_SCALED_INPUTS
        self.shared = nn.Linear(before, after, bias=False)
        self.before = _factors(1 if is_wide else members, before, flipped=first)
        self.after = _factors(members, after, flipped=is_wide)
        self.bias = nn.Parameter(zeros(members, after))

    def forward(self, input: Tensor) -> Tensor:
        x = input.unsqueeze(1) if input.ndim == 2 else input
        return self.shared(x * self.before) * self.after + self.bias


def _factors(members: int, features: int, flipped: bool) -> nn.Parameter:
    return nn.Parameter(randn(members, features).sign() if flipped else ones(members, features))


class SeparateLinear(nn.Module):
    """y[m] = x[m] W[m] + bias[m]: a layer of its own for each member m."""

    def __init__(self, members: int, before: int, after: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.uniform_(empty(members, before, after), -(before**-0.5), before**-0.5))
        self.bias = nn.Parameter(zeros(members, after))

    def forward(self, input: Tensor) -> Tensor:
        return einsum("ri,mio->rmo" if input.ndim == 2 else "rmi,mio->rmo", input, self.weight) + self.bias


class MeanOfMembers(nn.Module):
    """(rows, members, outputs) to (rows, outputs). In training the members stay apart, each with a loss of its own."""

    def forward(self, input: Tensor) -> Tensor:
        return input if self.training else input.mean(1)


def tabm(
    features: int, outputs: int, numbers: int = 0, hidden: Sequence[int] = (128, 128), members: int = 4,
    bins: int = 64, width: int = 8, sharpness: float = 1.0, dropout: float = 0.0, activation: str = "relu",
) -> nn.Sequential:  # fmt: skip
    """The first `numbers` features go through a `PiecewiseLinear`, the first layer, whose bins must be measured."""
    layers: list[nn.Module] = [PiecewiseLinear(numbers, bins, width, sharpness)] if numbers else []
    widths = [features + numbers * (width - 1), *hidden]
    for i, (before, after) in enumerate(pairwise(widths)):
        layers += [SharedLinear(members, before, after, i == 0), activation_layer(activation), nn.Dropout(dropout)]
    return nn.Sequential(*layers, SeparateLinear(members, widths[-1], outputs), MeanOfMembers())
