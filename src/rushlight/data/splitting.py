"""Holding rows out."""

from __future__ import annotations

import numpy as np


def hold_out(strata: np.ndarray, share: float, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The positions to keep and to hold out, with about `share` of each stratum held out, but never all of it."""
    sizes = np.bincount(strata)
    quotas = np.minimum(np.floor(sizes * share), np.maximum(sizes - 1, 0)).astype(int)
    wanted = max(1, round(len(strata) * share))
    # The largest remainders get the rows that rounding down left over.
    by_remainder = np.lexsort((random.random(len(sizes)), quotas - sizes * share))
    quotas[by_remainder[(quotas < sizes - 1)[by_remainder]][: wanted - quotas.sum()]] += 1

    order = np.lexsort((random.random(len(strata)), strata))
    rank = np.arange(len(strata)) - (np.cumsum(sizes) - sizes)[strata[order]]
    held = rank < quotas[strata[order]]
    return np.sort(order[~held]), np.sort(order[held])
