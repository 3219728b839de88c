"""The graph networks in PyTorch, as functions of the same weights. `product` is how a sparse matrix is multiplied."""

import warnings

import numpy as np
import torch
from torch.nn import functional as F

warnings.filterwarnings("ignore", "Sparse")


class Product(torch.autograd.Function):
    """With the transpose at hand, which saves PyTorch sorting the matrix in every backward pass."""

    @staticmethod
    def forward(context, matrix, transpose, dense):
        context.transpose = transpose
        return matrix @ dense

    @staticmethod
    def backward(context, gradient):
        return None, None, context.transpose @ gradient


class Matrix:
    """As compressed rows if `product` is "csr"; else by `index_select` and `index_add`, like PyTorch Geometric."""

    def __init__(self, rows, columns, values, shape, product):
        self.rows, self.columns, self.values = torch.tensor(rows), torch.tensor(columns), torch.tensor(values).float()
        self.shape, self.product = tuple(shape), product
        if product == "csr":
            self.layouts = [self._layout(rows, columns, self.shape), self._layout(columns, rows, self.shape[::-1])]
            self.both = self._compressed(self.values)

    @staticmethod
    def _layout(rows, columns, shape):
        order = np.lexsort((columns, rows))
        starts = np.searchsorted(rows[order], np.arange(shape[0] + 1))
        return torch.tensor(starts).int(), torch.tensor(columns[order]).int(), torch.tensor(order), shape

    def _compressed(self, values):
        return [
            torch.sparse_csr_tensor(a, b, values.index_select(0, order), shape) for a, b, order, shape in self.layouts
        ]

    def dropped(self, p):
        other = object.__new__(Matrix)
        vars(other).update(vars(self), values=F.dropout(self.values, p))
        if self.product == "csr":
            other.both = self._compressed(other.values)
        return other

    def __matmul__(self, dense):
        if self.product == "csr":
            return Product.apply(*self.both, dense)
        messages = dense.index_select(0, self.columns) * self.values[:, None]
        return dense.new_zeros(self.shape[0], dense.shape[1]).index_add_(0, self.rows, messages)


def adjacency(model, graph, product):
    graph = {"GCN": lambda: graph.looped.normalised, "GraphSAGE": lambda: graph.averaging}.get(
        model, lambda: graph.looped
    )()
    weights = np.ones(graph.edges.shape[1]) if graph.weights is None else graph.weights
    return Matrix(graph.edges[1], graph.edges[0], weights, (graph.nodes, graph.nodes), product)


def mixed(x, a, weight):
    return a @ (x @ weight) if isinstance(x, Matrix) or weight.shape[1] <= weight.shape[0] else (a @ x) @ weight


def gcn(x, a, p, weight, bias):
    return mixed(x, a, weight) + bias


def sage(x, a, p, own_weight, weight, bias):
    return x @ own_weight + mixed(x, a, weight) + bias


def gat(x, a, p, weight, as_source, as_target, bias):
    h, sources, targets = (x @ weight).unflatten(1, as_source.shape), a.columns, a.rows
    scores = (h * as_source).sum(-1).index_select(0, sources) + (h * as_target).sum(-1).index_select(0, targets)
    scores, zeros = F.leaky_relu(scores, 0.2), h.new_zeros(h.shape[:2])
    highest = zeros.scatter_reduce(0, targets[:, None].expand_as(scores), scores.detach(), "amax", include_self=False)
    powers = (scores - highest.index_select(0, targets)).exp()
    attention = F.dropout(powers / zeros.index_add(0, targets, powers).index_select(0, targets), p)
    messages = F.dropout(h, p).index_select(0, sources) * attention[..., None]
    return torch.zeros_like(h).index_add_(0, targets, messages).flatten(1) + bias


def network(model, layers, x, a, p):
    """`layers` has each layer's weights, and `p` is the dropout."""
    layer, activation = {"GCN": (gcn, F.relu), "GraphSAGE": (sage, F.relu), "GAT": (gat, F.elu)}[model]
    for i, weights in enumerate(layers):
        x = activation(x) if i else x
        x = layer(x.dropped(p) if isinstance(x, Matrix) else F.dropout(x, p), a, p, *weights)
    return x
