"""Piecewise-linear embeddings of numbers (Gorishniy, Rubachev and Babenko, 2022)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .. import nn
from ..tensors import Tensor, cat, einsum, ones, randn, tensor, zeros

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
    """Replaces each feature at the positions `numbers` by `width` learnt piecewise-linear functions of it.

    embedding = sum over the bins of weight[bin] * (the share of that bin that lies below the number)

    The result has these first, and then the other features as they were. Call `measure` before training. Each function
    is flat beyond the range that was measured, so an outlier counts for no more than the most extreme training row.
    """

    def __init__(
        self, features: int, numbers: Sequence[int], bins: int = 64, width: int = 8, scale: float = 1.0
    ) -> None:
        super().__init__()
        self.out_features = features + len(numbers) * (width - 1)
        self.scale = scale / bins**0.5
        self.register_buffer("numbers", tensor(np.array(numbers, np.int64)))
        self.register_buffer("others", tensor(np.setdiff1d(np.arange(features), numbers)))
        self.register_buffer("starts", zeros(len(numbers), bins))
        self.register_buffer("slopes", ones(len(numbers), bins))  # 1 / a bin's width; 0 for a bin that is not used
        self.register_buffer("means", zeros(len(numbers), bins))  # of the shares, which are centred
        self.rises = nn.Parameter(randn(len(numbers), 1, width).repeat(1, bins, 1))

    def measure(self, x: np.ndarray) -> None:
        """Place the bins by these training rows, and start each function as a multiple of the standardised rank."""
        sample = x[:: len(x) // MOST_ROWS + 1, self.numbers.numpy()].astype(np.float32)
        starts, slopes, means = np.zeros((3, *self.starts.shape), np.float32)
        spreads = np.ones((len(starts), 1, 1), np.float32)
        for i, values in enumerate(sample.T):
            edges = bin_edges(values, starts.shape[1])
            used = len(edges) - 1
            starts[i, :used], slopes[i, :used] = edges[:-1], 1 / np.maximum(np.diff(edges), 1e-30)
            shares = np.clip((values[:: len(values) // 2000 + 1, None] - starts[i]) * slopes[i], 0, 1)
            means[i], spreads[i] = shares.mean(0), max(shares.sum(1).std(), 0.3)
        for buffer, values in (self.starts, starts), (self.slopes, slopes), (self.means, means):
            buffer.copy_(tensor(values))
        self.rises.data.div_(tensor(spreads * self.scale))

    def forward(self, input: Tensor) -> Tensor:
        numbers = input.index_select(1, self.numbers).unsqueeze(2)
        shares = ((numbers - self.starts) * self.slopes).clamp(0, 1) - self.means
        embedded = einsum("rnb,nbw->rnw", shares * self.scale, self.rises).flatten(1)
        return cat([embedded, input.index_select(1, self.others)], 1) if len(self.others) else embedded
