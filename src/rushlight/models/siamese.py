"""Siamese networks (Bromley et al., 1993): one encoder for both members of a pair, and the distance between them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import nn, optim
from ..graph.kinds import ShapeError
from ..nn import functional as F
from ..tensors import Tensor, arange, as_tensor, cat, no_grad, tensor, where
from ..training import fit
from .episodes import Groups, floats, sample_pairs

_BATCH = 1000  # rows that are embedded at a time
_CALIBRATION_PAIRS = 2000


def _root(squares: Tensor) -> Tensor:
    return squares.clamp(min=1e-12).sqrt()  # at zero, the gradient would be infinite


class ContrastiveLoss(nn.Module):
    """The mean of max(0, d - slack)^2 over matching pairs, plus that of max(0, margin - d)^2 over the others.

    With no slack, as in Hadsell, Chopra and LeCun (2006), each class shrinks to a point, and what would have told new
    classes apart is lost.
    """

    def __init__(self, margin: float, slack: float = 0.0) -> None:
        super().__init__()
        if not 0 <= slack < margin:
            raise ValueError(f"the slack must be from 0 to below the margin, {margin}; it is {slack}")
        self.margin, self.slack = margin, slack

    def forward(self, distances: Tensor, same: Tensor) -> Tensor:
        if same.shape != distances.shape:
            raise ShapeError(f"the distances are {tuple(distances.shape)} and the answers {tuple(same.shape)}")
        return self._balanced(distances, same != 0, same == 0)

    def _balanced(self, distances: Tensor, same: Tensor, different: Tensor) -> Tensor:
        pull = where(same, F.relu(distances - self.slack), 0)
        push = where(different, F.relu(self.margin - distances), 0)
        return pull.square().sum() / same.sum().clamp(min=1) + push.square().sum() / different.sum().clamp(min=1)


class AllPairsLoss(ContrastiveLoss):
    """The same loss over every two rows of a batch, from their embeddings and labels: n^2 pairs for the price of n."""

    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        lengths, rows = embeddings.square().sum(1), arange(len(labels))
        distances = _root(lengths[:, None] + lengths - 2 * embeddings @ embeddings.T)
        same = labels[:, None] == labels
        return self._balanced(distances, same & (rows[:, None] != rows), ~same)


class UnitLength(nn.Module):
    def forward(self, input: Tensor) -> Tensor:
        return F.normalize(input.flatten(1))


class Siamese(nn.Module):
    """Says whether two examples are of one class, even a class that it was not trained on.

    `encoder` maps a batch to a vector for each example, which is then scaled to length 1. So distances are from 0 to 2,
    and about 1.4 between unrelated vectors. A pair matches if its distance is at most `threshold`.
    """

    threshold: Tensor

    def __init__(self, encoder: nn.Module, margin: float = 1.4, slack: float = 0.7) -> None:
        super().__init__()
        self.encoder, self.margin, self.slack = nn.Sequential(encoder, UnitLength()), margin, slack
        self.register_buffer("threshold", tensor((margin + slack) / 2))

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        """The distances. Both sides are one batch, so that batch normalisation treats them alike."""
        if a.shape != b.shape:
            raise ShapeError(f"the two sides of the pairs must have one shape, not {a.shape} and {b.shape}")
        first, second = self.encoder(cat([a, b])).chunk(2)
        return _root((first - second).square().sum(1))

    def fit(self, x: Any, labels: Any, epochs: int = 10, batch_size: int = 128, lr: float = 3e-3) -> Siamese:
        """Learn from examples with labels of any kind, and set the threshold on pairs of them."""
        x = floats(x)
        groups, (a, b, same) = Groups(labels, len(x)), sample_pairs(labels, _CALIBRATION_PAIRS)
        self._train(self.encoder, (x, tensor(groups.codes)), AllPairsLoss, epochs, batch_size, lr, groups.in_twos)
        return self.calibrate(x[a], x[b], same)

    def fit_pairs(self, a: Any, b: Any, same: Any, epochs: int = 10, batch_size: int = 64, lr: float = 3e-3) -> Siamese:
        """Learn from pairs, of which only this is known: whether each matches."""
        same = _answers(same, len(a))
        self._train(self, (floats(a), floats(b), same), ContrastiveLoss, epochs, batch_size, lr)
        return self.calibrate(a, b, same)

    def _train(
        self, model: nn.Module, data: Any, loss: type[ContrastiveLoss], epochs: int, batch_size: int, lr: float,
        shuffle: Any = True,
    ) -> None:  # fmt: skip
        optimizer = optim.Adam(model.parameters(), lr)
        scheduler = optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs * math.ceil(len(data[0]) / batch_size))
        fit(
            model, data, loss=loss(self.margin, self.slack), optimizer=optimizer, scheduler=scheduler, epochs=epochs,
            batch_size=batch_size, shuffle=shuffle, progress=False,
        )  # fmt: skip

    def embed(self, x: Any) -> Tensor:
        """A vector for each example, in evaluation mode and without gradients."""
        modes = {module: module.training for module in self.modules()}
        self.eval()
        try:
            with no_grad():
                return cat([self.encoder(part) for part in floats(x).split(_BATCH)])
        finally:
            for module, mode in modes.items():
                module.training = mode

    def distance(self, a: Any, b: Any) -> Tensor:
        """Between each example of `a` and the one beside it in `b`."""
        if len(a) != len(b):
            raise ShapeError(f"the two sides of the pairs have {len(a)} and {len(b)} examples")
        return (self.embed(a) - self.embed(b)).norm(dim=1)

    def verify(self, a: Any, b: Any) -> Tensor:
        """Whether each pair matches."""
        return self.distance(a, b) <= self.threshold

    def calibrate(self, a: Any, b: Any, same: Any) -> Siamese:
        """Set the threshold at which the rates of false matches and of missed ones, on these pairs, add up to least."""
        matches = _answers(same, len(a)).numpy()
        levels, which = np.unique(self.distance(a, b).numpy(), return_inverse=True)
        best = np.bincount(which, np.where(matches, 1 / matches.sum(), -1 / (~matches).sum())).cumsum().argmax()
        self.threshold.fill_(float(levels[best : best + 2].mean()))
        return self


def _answers(same: Any, pairs: int) -> Tensor:
    values = np.asarray(same)
    if values.shape != (pairs,) or set(np.unique(values).tolist()) != {0, 1}:
        raise ValueError(f"`same` needs True or False for each of the {pairs} pairs, and some of both")
    return as_tensor(values != 0)
