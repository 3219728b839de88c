"""Text as hashed n-grams: words, pairs of words, and runs of characters (Weinberger et al., 2009)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .table import folded

BITS = 22  # of a hash: enough buckets that common n-grams seldom share one
_RUNS = (3, 4, 5)  # lengths of the runs of characters
_BLOCK = 1 << 20  # characters hashed at a time
_PRIME, _MIXER = np.uint64(0x100000001B3), np.uint64(0x9E3779B97F4A7C15)


def _hashed(texts: Sequence[str], by_character: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each n-gram, the text that it is in and its bucket. Python's `hash` differs from one process to the next."""
    texts = list(map(folded, texts))
    joined = "\n" + "\n".join(texts) + "\n"
    points = np.frombuffer(joined.encode("utf-32-le"), "<u4")
    owner = np.cumsum(points == ord("\n")) - 1  # a line break belongs to the text that it opens
    codes = points.astype(np.uint64)

    is_letter = np.strings.isalnum(points.view("<U1"))
    starts = np.flatnonzero(is_letter[1:] & ~is_letter[:-1]) + 1
    lengths = np.flatnonzero(is_letter[:-1] & ~is_letter[1:]) + 1 - starts
    firsts = np.cumsum(lengths) - lengths
    places = np.arange(lengths.sum()) - np.repeat(firsts, lengths)
    powers = np.cumprod(np.full(lengths.max(initial=1), _PRIME))
    words = np.add.reduceat(codes[is_letter] * powers[places], firsts) if len(starts) else codes[:0]
    is_pair = owner[starts[1:]] == owner[starts[:-1]]
    pairs = (words[:-1] ^ (words[:-1] >> np.uint64(29))) * _MIXER + words[1:]
    found = [(owner[starts], words), (owner[starts[1:]][is_pair], pairs[is_pair])]

    runs = codes
    for length in range(2, max(_RUNS) + 1) if by_character else ():
        runs = runs[:-1] * _PRIME + codes[length - 1 :]
        if length in _RUNS:
            is_inside = owner[: len(runs)] == owner[length - 2 :][: len(runs)]  # it may end on the next line break
            found.append((owner[: len(runs)][is_inside], runs[is_inside]))
    owners, hashes = map(np.concatenate, zip(*found))
    hashes = (hashes ^ (hashes >> np.uint64(32))) * _MIXER
    return owners, (hashes >> np.uint64(64 - BITS)).astype(np.int64)


def _counted(texts: Sequence[str], by_character: bool) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """In blocks: a text's position, a bucket, and how many of that text's n-grams fall in it."""
    blocks = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1) // _BLOCK
    edges = [0, *(np.flatnonzero(np.diff(blocks)) + 1).tolist(), len(texts)]
    for start, end in pairwise(edges):
        owners, buckets = _hashed(texts[start:end], by_character)
        keys, counts = np.unique(owners << BITS | buckets, return_counts=True)
        yield start + (keys >> BITS), keys & ((1 << BITS) - 1), counts


@dataclass
class NGrams:
    """tf-idf over the buckets that the most training texts have, scaled to unit length."""

    buckets: np.ndarray  # (width,) in order
    weights: np.ndarray  # (width,) inverse document frequencies
    by_character: bool

    @classmethod
    def fit(cls, texts: Sequence[str], width: int) -> NGrams:
        # Words say enough in prose. In a name, a gene or a script without spaces, their parts matter.
        by_character = sum(text.count(" ") for text in texts) < 8 * len(texts)
        found = np.concatenate([buckets for _, buckets, _ in _counted(texts, by_character)])
        buckets, counts = np.unique(found, return_counts=True)
        useful = np.flatnonzero((counts > 1) & (counts < len(texts)))
        kept = np.sort(useful[np.argsort(-counts[useful], kind="stable")[:width]])
        weights = np.log((1 + len(texts)) / (1 + counts[kept])) + 1
        return cls(buckets[kept].astype(np.int32), weights.astype(np.float32), by_character)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """float32, of shape (texts, width)."""
        x = np.zeros((len(texts), len(self.buckets)), np.float32)
        for rows, buckets, counts in _counted(texts, self.by_character) if len(self.buckets) else ():
            columns = np.searchsorted(self.buckets, buckets) % len(self.buckets)
            known = self.buckets[columns] == buckets
            rows, columns = rows[known], columns[known]
            values = (1 + np.log(counts[known])) * self.weights[columns]
            x[rows, columns] = values / np.sqrt(np.bincount(rows, values**2))[rows]
        return x
