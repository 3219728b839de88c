"""Layers that are called as `layer(x, graph)`, with a row of x for each node. x may be a sparse matrix."""

from __future__ import annotations

from typing import Any

from ... import nn
from ...nn import functional as F
from ...tensors import Tensor, empty, zeros
from ...tensors.ops.indexing import take_rows
from .messages import REDUCTIONS, check_rows, edge_softmax, propagate
from .structure import Graph


def _glorot(*shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(empty(shape)))


def _mixed(x: Any, graph: Graph, weight: Tensor) -> Tensor:
    """A x W, in the order that sends the shorter rows along the edges."""
    if x.is_sparse or weight.shape[1] <= weight.shape[0]:
        return propagate(x @ weight, graph)
    return propagate(x, graph) @ weight


class GCNConv(nn.Module):
    """D^-1/2 (A + I) D^-1/2 x W + b, where D has the degrees of A + I (Kipf and Welling, 2017)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight, self.bias = _glorot(inputs, outputs), nn.Parameter(zeros(outputs))

    def forward(self, x: Any, graph: Graph) -> Tensor:
        return _mixed(x, graph.looped.normalised, self.weight) + self.bias


class SAGEConv(nn.Module):
    """x W_own + (the "mean", "sum" or "max" of the neighbours' x) W + b (Hamilton, Ying and Leskovec, 2017)."""

    def __init__(self, inputs: int, outputs: int, reduce: str = "mean") -> None:
        super().__init__()
        if reduce not in REDUCTIONS:
            raise ValueError(f"the reduction is one of {', '.join(REDUCTIONS)}, not {reduce!r}")
        self.reduce = reduce
        self.own_weight, self.weight = _glorot(inputs, outputs), _glorot(inputs, outputs)
        self.bias = nn.Parameter(zeros(outputs))

    def forward(self, x: Any, graph: Graph) -> Tensor:
        if self.reduce == "max":
            neighbours = propagate(x.to_dense(), graph, reduce="max") @ self.weight
        else:
            neighbours = _mixed(x, graph.averaging if self.reduce == "mean" else graph, self.weight)
        return x @ self.own_weight + neighbours + self.bias


class GATConv(nn.Module):
    """Each node takes a mean of h = x W over itself and its neighbours, by attention (Veličković et al., 2018).

    The edge from s to t scores leaky_relu(a_source . h[s] + a_target . h[t]); the graph's weights play no part.
    The heads, each of `outputs` features, are joined side by side, or averaged if not `concat`. `dropout` applies to
    the attention and to the h that it weighs.
    """

    def __init__(self, inputs: int, outputs: int, heads: int = 1, concat: bool = True, dropout: float = 0.0) -> None:
        super().__init__()
        self.heads, self.concat, self.dropout = heads, concat, nn.Dropout(dropout)
        self.weight = _glorot(inputs, heads * outputs)
        self.as_source, self.as_target = _glorot(heads, outputs), _glorot(heads, outputs)
        self.bias = nn.Parameter(zeros(heads * outputs if concat else outputs))

    def attention(self, x: Any, graph: Graph) -> Tensor:
        """(edges, heads), for the edges of `graph.looped`."""
        return self._attention(self._by_head(x), graph.looped)

    def _by_head(self, x: Any) -> Tensor:
        return (x @ self.weight).unflatten(1, self.as_source.shape)

    def _attention(self, h: Tensor, graph: Graph) -> Tensor:
        check_rows(h, graph)
        sending, receiving = (h * self.as_source).sum(-1), (h * self.as_target).sum(-1)
        scores = take_rows(sending, graph.sources) + take_rows(receiving, graph.targets)
        return edge_softmax(F.leaky_relu(scores, 0.2), graph)

    def forward(self, x: Any, graph: Graph) -> Tensor:
        h = self._by_head(x)  # (nodes, heads, outputs)
        out = propagate(self.dropout(h), graph.looped, self.dropout(self._attention(h, graph.looped)))
        return (out.flatten(1) if self.concat else out.mean(1)) + self.bias
