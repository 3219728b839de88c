"""Piecewise-linear embeddings of numbers (Gorishniy, Rubachev and Babenko, 2022)."""

from __future__ import annotations

import numpy as np

from .. import nn
from ..tensors import Tensor, cat, einsum, no_grad, randn, tensor, zeros

MOST_ROWS = 100_000  # from which bins are measured


def bin_edges(values: np.ndarray, bins: int) -> np.ndarray:
    """Up to `bins + 1` distinct values, from the least to the greatest, with about as many rows between each pair.

    A value that n rows share counts as sqrt(n) rows, so that a column of mostly zeros keeps bins for the rest.
    """
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= bins + 1:
        return distinct
    mass = np.sqrt(counts).cumsum()
    return np.unique(distinct[mass.searchsorted(np.linspace(mass[0], mass[-1], bins + 1))])


class PiecewiseLinear(nn.Module):
    """Replaces each of the first `numbers` features by `width` learnt piecewise-linear functions of it.

    embedding = sum over the bins of rise[bin] * (the share of that bin that lies below the number)

    Other features follow as they were. Call `measure` before training. The larger `sharpness` is, the faster
    neighbouring bins learn to differ. Each function is flat beyond the range that was measured, so an outlier counts
    for no more than the most extreme training row.
    """

    def __init__(self, numbers: int, bins: int = 64, width: int = 8, sharpness: float = 1.0) -> None:
        super().__init__()
        self.numbers, self.scale = numbers, sharpness / bins**0.5
        self.register_buffer("starts", zeros(numbers, bins))
        self.register_buffer("slopes", zeros(numbers, bins))  # 1 / a bin's width; 0 for a bin that is not used
        self.register_buffer("means", zeros(numbers, bins))  # of the shares, which are centred
        self.rises = nn.Parameter(randn(numbers, 1, width).repeat(1, bins, 1))

    @no_grad()
    def measure(self, x: np.ndarray) -> None:
        """Place the bins by these training rows, and start each function as a multiple of the standardised rank."""
        sample = np.asarray(x[:: len(x) // MOST_ROWS + 1, : self.numbers], np.float32)
        starts, slopes, means = np.zeros((3, *self.starts.shape), np.float32)
        spreads = np.ones((self.numbers, 1, 1), np.float32)
        for i, values in enumerate(sample.T):
            edges = bin_edges(values, starts.shape[1])
            used = len(edges) - 1
            starts[i, :used], slopes[i, :used] = edges[:-1], 1 / np.maximum(np.diff(edges), 1e-20)
            shares = np.clip((values[:: len(values) // 2000 + 1, None] - starts[i]) * slopes[i], 0, 1)
            means[i], spreads[i] = shares.mean(0), max(shares.sum(1).std(), 0.5)
        for buffer, values in (self.starts, starts), (self.slopes, slopes), (self.means, means):
            buffer.copy_(tensor(values))
        self.rises.div_(tensor(spreads * self.scale))

    def forward(self, input: Tensor) -> Tensor:
        shares = ((input[:, : self.numbers, None] - self.starts) * self.slopes).clamp(0, 1) - self.means
        embedded = einsum("rnb,nbw->rnw", shares * self.scale, self.rises).flatten(1)
        return embedded if input.shape[1] == self.numbers else cat([embedded, input[:, self.numbers :]], 1)
