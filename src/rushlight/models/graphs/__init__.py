"""Neural networks on graphs. Time and memory grow with the edges, never with the square of the nodes."""

from .batches import batch_graphs, sample_neighbours
from .layers import GATConv, GCNConv, SAGEConv
from .messages import aggregate, edge_softmax, pool, propagate
from .networks import GAT, GCN, GraphSAGE, OnGraph
from .structure import Graph

__all__ = [
    "GAT", "GCN", "GATConv", "GCNConv", "Graph", "GraphSAGE", "OnGraph", "SAGEConv", "aggregate", "batch_graphs",
    "edge_softmax", "pool", "propagate", "sample_neighbours",
]  # fmt: skip
