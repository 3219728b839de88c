"""What a state emits: a symbol, a Gaussian vector, or whatever a network scores."""

from __future__ import annotations

from math import log, pi
from typing import Any, ClassVar

import numpy as np

from ..nn import Module
from ..tensors import Tensor, tensor, where
from .lanes import Lanes
from .observations import Joined, read_scores, read_symbols, read_vectors

Values = dict[str, Tensor]  # a model's numbers by name, each with a first axis for the models that run side by side
SMALLEST_VARIANCE = 1e-6  # as a share of the data's: a state that shrinks onto one point has infinite likelihood
SEEDING_ROWS = 4096


class Emissions(Module):
    """One family of distributions. The `HMM` holds its numbers, and passes them in as `Values`."""

    in_logs: ClassVar[bool] = True  # whether `evidence` gives logarithms
    shapes: dict[str, tuple[int, ...]]  # of its numbers, by name

    def read(self, sequences: Any) -> Joined:
        raise NotImplementedError

    def evidence(self, values: Values, observations: Tensor) -> Tensor:
        """How likely each of the (steps, lanes) observations is in each state: (steps, lanes, models, states)."""
        raise NotImplementedError

    def guess(self, rows: Tensor, random: np.random.Generator) -> dict[str, np.ndarray]:
        """A random start for those numbers that must suit the data."""
        return {}

    def reestimate(self, values: Values, lanes: Lanes, posteriors: Tensor) -> Values:
        """Baum-Welch's new value of each number that is not in a table of probabilities."""
        return {}

    def sample(self, values: Values, states: np.ndarray, random: np.random.Generator) -> np.ndarray:
        raise TypeError("a network scores observations and cannot draw them")


class Symbols(Emissions):
    in_logs = False

    def __init__(self, states: int, symbols: int) -> None:
        super().__init__()
        self.symbols, self.shapes = symbols, {"emission": (states, symbols)}

    def read(self, sequences: Any) -> Joined:
        return read_symbols(sequences, self.symbols)

    def evidence(self, values: Values, observations: Tensor) -> Tensor:
        return values["emission"].permute(2, 0, 1)[observations]

    def sample(self, values: Values, states: np.ndarray, random: np.random.Generator) -> np.ndarray:
        drawn = np.empty_like(states)
        for state, row in enumerate(values["emission"][0].numpy()):
            drawn[states == state] = random.choice(len(row), np.count_nonzero(states == state), p=row)
        return drawn


class Gaussians(Emissions):
    """With diagonal covariances."""

    def __init__(self, states: int, features: int) -> None:
        super().__init__()
        self.states, self.features = states, features
        self.shapes = dict.fromkeys(("means", "variances"), (states, features))

    def read(self, sequences: Any) -> Joined:
        return read_vectors(sequences, self.features)

    def evidence(self, values: Values, observations: Tensor) -> Tensor:
        squares = (observations[:, :, None, None] - values["means"]).square() * values["variances"].reciprocal()
        return -0.5 * (squares.sum(-1) + values["variances"].log().sum(-1) + self.features * log(2 * pi))

    def guess(self, rows: Tensor, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Means at observations that lie far apart, as k-means++ chooses them (Arthur and Vassilvitskii, 2007)."""
        points = rows[tensor(random.integers(len(rows), size=SEEDING_ROWS))].numpy()
        variance = np.where(np.ptp(points, axis=0) > 0, points.var(0), 1)
        means, distances = [points[0]], np.full(len(points), np.inf)
        while len(means) < self.states:
            distances = np.minimum(distances, (np.square(points - means[-1]) / variance).sum(1) + 1e-12)
            means.append(random.choice(points, p=distances / distances.sum()))
        return {"means": np.array(means), "variances": np.tile(variance, (self.states, 1))}

    def reestimate(self, values: Values, lanes: Lanes, posteriors: Tensor) -> Values:
        x, weights = lanes.observations[:, :, None, None], posteriors[..., None]
        visits = weights.sum((0, 1))
        visited = visits > 1e-200
        means = where(visited, (weights * x).sum((0, 1)) / visits, values["means"])
        variances = (weights * (x - means).square()).sum((0, 1)) / visits
        return {"means": means, "variances": where(visited, variances.maximum(_floor(lanes)), values["variances"])}

    def sample(self, values: Values, states: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return random.normal(values["means"][0].numpy()[states], values["variances"][0].sqrt().numpy()[states])


def _floor(lanes: Lanes) -> Tensor:
    rows = lanes.joined(lanes.observations)
    spread = (rows - rows[0]).var(0, correction=0)  # exactly 0 for a constant feature
    return SMALLEST_VARIANCE * where(spread > 0, spread, 1)


class Scores(Emissions):
    """The network runs when the sequences are read, so its scores stand in for the observations."""

    def __init__(self, states: int, network: Any) -> None:
        super().__init__()
        self.states, self.network, self.shapes = states, network, {}

    def read(self, sequences: Any) -> Joined:
        return read_scores(sequences, self.network, self.states)

    def evidence(self, values: Values, observations: Tensor) -> Tensor:
        return observations[:, :, None].expand(-1, -1, len(values["initial"]), -1)
