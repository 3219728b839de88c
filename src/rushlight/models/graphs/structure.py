"""A graph as a list of edges. What depends only on the edges is worked out once, in NumPy, and kept."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ...graph.kinds import ShapeError
from ...tensors import Tensor, tensor


def node_numbers(values: Any, nodes: int) -> np.ndarray:
    """`values` as a new int64 array, if each is the number of one of `nodes` nodes."""
    numbers = np.asarray(values)
    if numbers.size and numbers.dtype.kind not in "iu":
        raise TypeError(f"nodes are given by their whole numbers, not as {numbers.dtype}; read_graph numbers names")
    if numbers.size and not 0 <= numbers.min() <= numbers.max() < nodes:
        raise IndexError(f"the nodes are 0 to {nodes - 1}, and those given go from {numbers.min()} to {numbers.max()}")
    return numbers.astype(np.int64)


class Graph:
    """Messages go along edge k from node `edges[0, k]` to node `edges[1, k]`. A graph never changes.

    Its adjacency matrix A has in row t and column s the sum of the `weights`, by default 1, of the edges from s to t.

    >>> Graph([[0, 1], [1, 2]], nodes=3).undirected().degrees.tolist()
    [1.0, 2.0, 1.0]
    """

    def __init__(self, edges: Any, nodes: int, weights: Any = None) -> None:
        self.edges, self.nodes = node_numbers(edges, nodes), int(nodes)
        if self.edges.ndim != 2 or len(self.edges) != 2:
            raise ShapeError(f"the edges are a row of sources above a row of targets, not of shape {self.edges.shape}")
        self.edges.flags.writeable = False
        self.weights = None if weights is None else np.array(np.asarray(weights), np.float64)
        if self.weights is not None and self.weights.shape != self.edges.shape[1:]:
            raise ShapeError(f"there are {self.edges.shape[1]} edges, and weights of shape {self.weights.shape}")
        if self.weights is not None and not (np.isfinite(self.weights) & (self.weights >= 0)).all():
            raise ValueError("a graph's weights must be finite and not negative; pass others to propagate()")
        self.sizes = np.array([self.nodes])  # the nodes of each graph in a batch; any after those are padding

    def __repr__(self) -> str:
        return f"Graph({self.nodes} nodes, {self.edges.shape[1]} edges)"

    def _with(self, edges: np.ndarray, weights: np.ndarray | None) -> Graph:
        graph = Graph(edges, self.nodes, weights)
        graph.sizes = self.sizes
        return graph

    def undirected(self) -> Graph:
        """Each pair of neighbours joined once in each direction. With weights, the new A is max(A, A^T)."""
        pairs, which = np.unique(self.edges[1] * self.nodes + self.edges[0], return_inverse=True)
        mirrored = pairs % self.nodes * self.nodes + pairs // self.nodes
        both, place = np.unique(np.concatenate([pairs, mirrored]), return_inverse=True)
        weights = None
        if self.weights is not None:
            np.maximum.at(weights := np.zeros(len(both)), place, np.tile(np.bincount(which, self.weights), 2))
        return self._with(np.stack([both % self.nodes, both // self.nodes]), weights)

    @cached_property
    def looped(self) -> Graph:
        """With an edge of weight 1 to itself for each node that has none. These come after the others."""
        lacks = np.ones(self.nodes, bool)
        lacks[self.edges[0, self.edges[0] == self.edges[1]]] = False
        new = np.flatnonzero(lacks)
        if self.sizes.sum() < self.nodes:  # a padded batch must keep a round number of edges
            new = np.pad(new, (0, self.nodes - len(new)), constant_values=self.nodes - 1)
        weights = None if self.weights is None else np.concatenate([self.weights, np.ones(len(new))])
        return self._with(np.concatenate([self.edges, [new, new]], 1), weights)

    @cached_property
    def degrees(self) -> np.ndarray:
        """(nodes,) the total weight of the edges that arrive at each node."""
        return np.bincount(self.edges[1], self.weights, self.nodes).astype(np.float64)

    @cached_property
    def normalised(self) -> Graph:
        """D^-1/2 A D^-1/2, with the degrees on the diagonal of D."""
        scale = self._inverse_degrees() ** 0.5
        return self._scaled(scale[self.edges[0]] * scale[self.edges[1]])

    @cached_property
    def averaging(self) -> Graph:
        """D^-1 A: the weights that arrive at a node add up to 1."""
        return self._scaled(self._inverse_degrees()[self.edges[1]])

    def _inverse_degrees(self) -> np.ndarray:
        return np.divide(1, self.degrees, out=np.zeros(self.nodes), where=self.degrees > 0)

    def _scaled(self, factors: np.ndarray) -> Graph:
        return self._with(self.edges, factors if self.weights is None else factors * self.weights)

    @cached_property
    def arrivals(self) -> tuple[np.ndarray, np.ndarray]:
        """`order` and `starts`: the edges that arrive at node i are `order[starts[i] : starts[i + 1]]`."""
        counts = np.bincount(self.edges[1], minlength=self.nodes)
        return np.argsort(self.edges[1], kind="stable"), np.concatenate([[0], counts.cumsum()])

    @cached_property
    def sources(self) -> Tensor:
        return tensor(self.edges[0])

    @cached_property
    def targets(self) -> Tensor:
        return tensor(self.edges[1])

    @cached_property
    def strengths(self) -> Tensor | None:
        """The weights as a tensor."""
        return None if self.weights is None else tensor(self.weights)

    @cached_property
    def membership(self) -> Tensor:
        """(nodes,) which graph of a batch each node is in. Padding is in one more, after the last."""
        return tensor(np.repeat(np.arange(len(self.sizes) + 1), [*self.sizes, self.nodes - self.sizes.sum()]))
