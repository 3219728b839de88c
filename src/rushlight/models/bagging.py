"""Bagging (Breiman, 1996): networks that each learnt from a bootstrap sample of the rows answer together."""

from __future__ import annotations

from collections.abc import Sequence

from .. import nn
from ..tensors import Tensor, stack
from .tabm import MeanOfMembers


class SideBySide(nn.ModuleList):
    """Each network's outputs for the same input, as (rows, networks, outputs)."""

    def forward(self, input: Tensor) -> Tensor:
        return stack([network(input) for network in self], 1)


def bag(networks: Sequence[nn.Module]) -> nn.Module:
    """One network that gives the mean of the outputs of these."""
    return networks[0] if len(networks) == 1 else nn.Sequential(SideBySide(networks), MeanOfMembers())
