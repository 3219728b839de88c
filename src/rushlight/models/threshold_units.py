"""The first artificial neuron (McCulloch and Pitts, 1943). It does not learn: it is wired by hand."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from typing import Any

from .. import nn
from ..graph.kinds import ShapeError, float32
from ..tensors import Tensor, as_tensor, tensor

MOST_INPUTS = 16  # of a truth table, which doubles with each


class McCullochPitts(nn.Module):
    """A layer of units whose inputs and outputs are 0 or 1.

    A unit fires if at least its threshold of excitatory inputs are on, and no inhibitory input is. `connections`
    has a row for each unit and a column for each input: 1 excites (2 counts twice), -1 inhibits, 0 is no link.

    >>> and_or_not = McCullochPitts([[1, 1], [1, 1], [-1, 0]], thresholds=[2, 1, 0])
    >>> and_or_not([0, 1]).tolist()
    [0.0, 1.0, 1.0]
    """

    def __init__(self, connections: Any, thresholds: Any) -> None:
        super().__init__()
        connections, thresholds = (as_tensor(part, float32).clone() for part in (connections, thresholds))
        if connections.ndim != 2 or thresholds.shape != connections.shape[:1]:
            raise ShapeError(
                f"McCullochPitts: the connections are {tuple(connections.shape)} and the thresholds "
                f"{tuple(thresholds.shape)}; each unit needs a row of connections and one threshold"
            )
        self.register_buffer("connections", connections)
        self.register_buffer("thresholds", thresholds)

    def forward(self, input: Any) -> Tensor:
        x = as_tensor(input, float32)
        excitation = x @ self.connections.relu().T
        inhibition = x @ (-self.connections).relu().T
        return ((excitation >= self.thresholds) & (inhibition == 0)).float()


def logic_network(function: Callable[..., Any], inputs: int) -> nn.Sequential:
    """Two layers of units that compute any Boolean `function` of `inputs` arguments.

    The first has a unit for each true row of the truth table, which fires on that row alone. The second is their OR.
    """
    if not 1 <= inputs <= MOST_INPUTS:
        raise ValueError(f"a truth table of {inputs} inputs has 2^{inputs} rows; give from 1 to {MOST_INPUTS} inputs")
    true_rows = tensor([row for row in product((0, 1), repeat=inputs) if function(*row)]).reshape(-1, inputs)
    detectors = McCullochPitts(2 * true_rows - 1, true_rows.sum(1))
    return nn.Sequential(detectors, McCullochPitts([[1] * len(true_rows)], [1]))
