"""Whole networks, called as `network(x, graph)`. The defaults are those that the papers use on citation graphs."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ... import nn
from ...tensors import Tensor
from .layers import GATConv, GCNConv, SAGEConv
from .structure import Graph


class Stack(nn.Module):
    """Graph layers with an activation between them, and dropout before each."""

    def __init__(self, layers: Sequence[nn.Module], activation: nn.Module, dropout: float) -> None:
        super().__init__()
        self.layers, self.activation, self.dropout = nn.ModuleList(layers), activation, nn.Dropout(dropout)

    def embed(self, x: Any, graph: Graph) -> Any:
        """What the last layer is given: a vector for each node."""
        for layer in list(self.layers)[:-1]:
            x = self.activation(layer(self._dropped(x), graph))
        return x

    def forward(self, x: Any, graph: Graph) -> Tensor:
        return self.layers[-1](self._dropped(self.embed(x, graph)), graph)

    def _dropped(self, x: Any) -> Any:
        """A dropped zero is still zero, so a sparse matrix needs a random number only for each of its values."""
        return x.with_values(self.dropout(x.values())) if x.is_sparse else self.dropout(x)


class GCN(Stack):
    """`GCNConv` layers of the `hidden` widths, with ReLU."""

    def __init__(self, inputs: int, outputs: int, hidden: Sequence[int] = (16,), dropout: float = 0.5) -> None:
        super().__init__([GCNConv(*pair) for pair in pairwise([inputs, *hidden, outputs])], nn.ReLU(), dropout)


class GraphSAGE(Stack):
    """`SAGEConv` layers of the `hidden` widths, with ReLU."""

    def __init__(
        self, inputs: int, outputs: int, hidden: Sequence[int] = (16,), dropout: float = 0.5, reduce: str = "mean"
    ) -> None:
        super().__init__([SAGEConv(a, b, reduce) for a, b in pairwise([inputs, *hidden, outputs])], nn.ReLU(), dropout)


class GAT(Stack):
    """`GATConv` layers with ELU. Each hidden one has `heads` heads of its width, and the last has one."""

    def __init__(
        self, inputs: int, outputs: int, hidden: Sequence[int] = (8,), dropout: float = 0.6, heads: int = 8
    ) -> None:
        widths = [inputs, *(heads * width for width in hidden)]
        layers = [GATConv(before, width, heads, dropout=dropout) for before, width in zip(widths, hidden)]
        super().__init__([*layers, GATConv(widths[-1], outputs, dropout=dropout)], nn.ELU(), dropout)


class OnGraph(nn.Module):
    """`network` on one graph, as a model from node numbers to those nodes' outputs, which `fit` can train."""

    def __init__(self, network: nn.Module, x: Any, graph: Graph) -> None:
        super().__init__()
        self.network, self.x, self.graph = network, x, graph

    def forward(self, nodes: Tensor) -> Tensor:
        return self.network(self.x, self.graph).index_select(0, nodes)
