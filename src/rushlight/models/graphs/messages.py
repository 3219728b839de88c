"""Message passing: read a row at each edge's source, and combine the rows that arrive at each target.

The compiler makes one loop of the reading, the weighting and the adding, so no row is ever stored for an edge.
"""

from __future__ import annotations

import math

from ...graph.kinds import ShapeError
from ...tensors import Tensor, where
from ...tensors.operation import operation
from ...tensors.ops.indexing import checked, index_update, take_rows
from .structure import Graph

REDUCTIONS = ("sum", "mean", "max")


def _beside(x: Tensor, other: Tensor) -> Tensor:
    """`x` with axes added at its end, so that it broadcasts against `other` from the left."""
    return x.reshape(*x.shape, *[1] * (other.ndim - x.ndim))


def _combined(rows: Tensor, groups: Tensor, count: int, mode: str) -> Tensor:
    start = rows.new_full((count, *rows.shape[1:]), -math.inf if mode == "maximum" else 0)
    return index_update(start, rows, checked(groups, size=count), axes=(0,), mode=mode)


@operation
def _aggregate(rows: Tensor, groups: Tensor, *, count: int, reduce: str) -> Tensor:
    if reduce not in REDUCTIONS:
        raise ValueError(f"the reduction is one of {', '.join(REDUCTIONS)}, not {reduce!r}")
    if groups.shape != rows.shape[:1]:
        raise ShapeError(f"each row of {tuple(rows.shape)} needs a group, and the groups are {tuple(groups.shape)}")
    rows = rows if rows.is_floating_point() or reduce == "sum" else rows.float()
    out = _combined(rows, groups, count, "maximum" if reduce == "max" else "add")
    if reduce == "sum":
        return out
    sizes = _beside(_combined(groups.new_ones(len(groups)), groups, count, "add"), out)
    return out / sizes.clamp(min=1) if reduce == "mean" else where(sizes > 0, out, 0)


def aggregate(rows: Tensor, groups: Tensor, count: int, reduce: str = "sum") -> Tensor:
    """out[i] is the "sum", "mean" or "max" of the rows whose group is i, and zero if there is none.

    >>> aggregate(tensor([1.0, 2.0, 6.0]), tensor([0, 2, 2]), 3, "mean").tolist()
    [1.0, 0.0, 4.0]
    """
    return _aggregate(rows, groups, count=count, reduce=reduce)


@operation
def _propagate(x: Tensor, sources: Tensor, targets: Tensor, weights: Tensor | None, *, reduce: str) -> Tensor:
    messages = take_rows(x if x.is_floating_point() else x.float(), sources)
    if weights is not None:
        if not weights.ndim or weights.shape != messages.shape[: weights.ndim]:
            raise ShapeError(f"weights of shape {tuple(weights.shape)} do not fit messages of {tuple(messages.shape)}")
        messages = messages * _beside(weights.to(messages.dtype), messages)
    return aggregate(messages, targets, len(x), reduce)


def check_rows(x: Tensor, graph: Graph) -> None:
    if x.shape[:1] != (graph.nodes,):
        raise ShapeError(f"the graph has {graph.nodes} nodes, so it needs that many rows, not {tuple(x.shape)}")


def propagate(x: Tensor, graph: Graph, weights: Tensor | None = None, reduce: str = "sum") -> Tensor:
    """out[t] combines weights[k] * x[s] over the edges k from any s to t. By default that is the product A x.

    `weights` replace the graph's own, and get gradients. With x of (nodes, heads, features) they may be (edges, heads).
    """
    check_rows(x, graph)
    return _propagate(x, graph.sources, graph.targets, graph.strengths if weights is None else weights, reduce=reduce)


@operation
def _edge_softmax(scores: Tensor, targets: Tensor, *, nodes: int) -> Tensor:
    highest = _combined(scores.detach(), targets, nodes, "maximum")
    powers = (scores - take_rows(highest, targets)).exp()
    return powers / take_rows(aggregate(powers, targets, nodes), targets)


def edge_softmax(scores: Tensor, graph: Graph) -> Tensor:
    """The softmax of `scores`, which has a row for each edge, among the edges that arrive at one node."""
    return _edge_softmax(scores, graph.targets, nodes=graph.nodes)


def pool(x: Tensor, graph: Graph, reduce: str = "mean") -> Tensor:
    """From a row for each node to a row for each graph of a batch."""
    check_rows(x, graph)
    return aggregate(x, graph.membership, len(graph.sizes) + 1, reduce)[:-1]
