"""Minibatches: many small graphs as one, or a small part of a large one.

A step is compiled for its shapes, and no two such batches have the same numbers of nodes and edges. So both are
padded to round numbers, with nodes that no real node hears from.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph.kinds import ShapeError
from ...tensors import Tensor, tensor
from ..episodes import floats, numpy_generator
from .structure import Graph, node_numbers


def _rounded(count: int) -> int:
    """The next of 16, 32, 48, 64, 96, 128, 192 and so on."""
    step = 1 << max(count.bit_length() - 2, 4)
    return max(-(-count // step), 1) * step


def _padded(edges: np.ndarray, weights: np.ndarray | None, sizes: Sequence[int], pad: bool) -> Graph:
    nodes = real = int(sum(sizes))
    if pad:
        nodes, spare = _rounded(real + 1), _rounded(edges.shape[1]) - edges.shape[1]
        loops = real + np.arange(spare) % (nodes - real)  # spread out, since additions to one row wait for each other
        edges = np.concatenate([edges, [loops, loops]], 1)
        weights = None if weights is None else np.concatenate([weights, np.zeros(spare)])
    graph = Graph(edges, nodes, weights)
    graph.sizes = np.array(sizes)
    return graph


def batch_graphs(examples: Sequence[tuple[Any, Graph]], pad: bool = True) -> tuple[Tensor, Graph]:
    """From pairs (x, graph) to one such pair with no edge between its parts, which `pool` tells apart.

    The padding is rows of zeros at the end. Leave it out if a layer mixes all rows, as batch normalisation does.
    """
    if not examples:
        raise ValueError("a batch needs at least one graph")
    if any(getattr(x, "requires_grad", False) for x, _ in examples):
        raise ValueError("features that need a gradient cannot be batched; batch the data, and then embed it")
    features, graphs = [np.asarray(x) for x, _ in examples], [graph for _, graph in examples]
    for i, (x, graph) in enumerate(zip(features, graphs)):
        if x.shape != (graph.nodes, *features[0].shape[1:]):
            raise ShapeError(f"graph {i} needs features of {(graph.nodes, *features[0].shape[1:])}, not {x.shape}")
    sizes = [graph.nodes for graph in graphs]
    edges = np.concatenate([graph.edges for graph in graphs], 1)
    edges += np.repeat(np.cumsum([0, *sizes[:-1]]), [graph.edges.shape[1] for graph in graphs])
    weights = None
    if any(graph.weights is not None for graph in graphs):
        weights = np.concatenate([np.ones(g.edges.shape[1]) if g.weights is None else g.weights for g in graphs])
    whole = _padded(edges, weights, sizes, pad)
    padding = np.zeros((whole.nodes - sum(sizes), *features[0].shape[1:]), features[0].dtype)
    convert = tensor if isinstance(examples[0][0], Tensor) else floats
    return convert(np.concatenate([*features, padding])), whole


def sample_neighbours(graph: Graph, seeds: Any, fanouts: Sequence[int], pad: bool = True) -> tuple[Tensor, Graph]:
    """The `seeds`, up to `fanouts[0]` of the edges into each, up to `fanouts[1]` into each node so reached, and so on.

    Returns the numbers of these nodes, the seeds first, and the graph among them, so that the seeds' outputs are
    `network(x[nodes], part)[: len(seeds)]`. All the edges into a node are equally likely to be chosen.
    """
    nodes = frontier = node_numbers(seeds, graph.nodes)
    if nodes.ndim != 1 or len(np.unique(nodes)) != len(nodes) or min(fanouts, default=0) < 1:
        raise ValueError("give a list of different seed nodes, and for each layer a fanout of at least 1")
    (order, starts), random = graph.arrivals, numpy_generator()
    place, hops = np.full(graph.nodes, -1), []
    place[nodes] = np.arange(len(nodes))
    for fanout in fanouts:
        degrees = starts[frontier + 1] - starts[frontier]
        counts = np.minimum(degrees, fanout)
        owner = np.repeat(np.arange(len(frontier)), counts)
        rank = np.arange(len(owner)) - (counts.cumsum() - counts)[owner]
        # Equal strides from a random start: no edge comes twice, and a hub costs no more than any other node.
        offsets = (rank * degrees[owner] + random.integers(np.maximum(degrees, 1))[owner]) // counts[owner]
        hops.append(order[starts[frontier][owner] + offsets])
        reached = graph.edges[0, hops[-1]]
        frontier = np.unique(reached[place[reached] < 0])
        place[frontier] = len(nodes) + np.arange(len(frontier))
        nodes = np.concatenate([nodes, frontier])
    chosen = np.concatenate(hops)
    weights = None if graph.weights is None else graph.weights[chosen]
    part = _padded(place[graph.edges[:, chosen]], weights, [len(nodes)], pad)
    return tensor(np.pad(nodes, (0, part.nodes - len(nodes)))), part
