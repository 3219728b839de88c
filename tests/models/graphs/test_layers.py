"""Each layer against its formula on a dense adjacency matrix, in PyTorch: values and gradients."""

import numpy as np
import pytest
from both_libraries import agrees_with_pytorch, sample

import rushlight
from rushlight import nn
from rushlight.models.graphs import (
    GAT,
    GCN,
    GATConv,
    GCNConv,
    Graph,
    GraphSAGE,
    OnGraph,
    SAGEConv,
    aggregate,
    edge_softmax,
    propagate,
)  # fmt: skip

# Directed, with a repeated edge, a loop at 2, nothing arriving at 5, and 6 alone.
EDGES, NODES = np.array([[0, 0, 1, 2, 2, 3, 4, 5, 5], [1, 1, 2, 2, 0, 0, 3, 4, 0]]), 7
WEIGHTS = np.linspace(0.5, 2.5, 9)


def adjacency(graph):
    a = np.zeros((graph.nodes, graph.nodes))
    np.add.at(a, tuple(graph.edges[::-1]), 1 if graph.weights is None else graph.weights)
    return a


def with_loops(a):
    return a + np.diag(a.diagonal() == 0)


def gcn(torch, x, a, weight, bias):
    scale = with_loops(a).sum(1) ** -0.5
    return torch.tensor(scale[:, None] * with_loops(a) * scale) @ x @ weight + bias


def sage(torch, x, a, own_weight, weight, bias):
    return x @ own_weight + torch.tensor(a / a.sum(1, keepdims=True).clip(1e-9)) @ x @ weight + bias


def sage_sum(torch, x, a, own_weight, weight, bias):
    return x @ own_weight + torch.tensor(a) @ x @ weight + bias


def sage_max(torch, x, a, own_weight, weight, bias):
    largest = torch.stack([x[row > 0].amax(0) if row.any() else 0 * x[0] for row in a])
    return x @ own_weight + largest @ weight + bias


def gat(torch, x, a, weight, as_source, as_target, bias):
    heads = []
    for h, sending, receiving in zip((x @ weight).chunk(len(as_source), 1), as_source, as_target):
        scores = torch.nn.functional.leaky_relu((h @ receiving)[:, None] + h @ sending, 0.2)
        heads.append((scores + torch.tensor(with_loops(a)).log()).softmax(1) @ h)
    return (torch.cat(heads, 1) if len(bias) > as_source.shape[1] else torch.stack(heads).mean(0)) + bias


CASES = {
    "gcn narrowing": (lambda: GCNConv(4, 2), gcn, None),
    "gcn widening, weighted": (lambda: GCNConv(4, 6), gcn, WEIGHTS),
    "sage mean": (lambda: SAGEConv(4, 3), sage, None),
    "sage mean, weighted": (lambda: SAGEConv(4, 6), sage, WEIGHTS),
    "sage sum": (lambda: SAGEConv(4, 3, "sum"), sage_sum, WEIGHTS),
    "sage max": (lambda: SAGEConv(4, 3, "max"), sage_max, None),
    "gat joined": (lambda: GATConv(4, 3, heads=2), gat, None),
    "gat averaged": (lambda: GATConv(4, 3, heads=2, concat=False), gat, None),
}


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_a_layer_is_its_dense_formula(case, sparse):
    make, formula, weights = CASES[case]
    layer, graph = make().double(), Graph(EDGES, NODES, weights)

    def code(torch):
        x = sample(torch, NODES, 4).requires_grad_()
        named = enumerate(layer.named_parameters())
        values = {name: sample(torch, *w.shape, seed=i + 1).requires_grad_() for i, (name, w) in named}
        if torch is rushlight:
            out = torch.func.functional_call(layer, values, (x.to_sparse() if sparse else x, graph))
        else:
            out = formula(torch, x, adjacency(graph), **values)
        return out, torch.autograd.grad(out.sin().sum(), [x, *values.values()])

    agrees_with_pytorch(code)


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_messages_have_second_derivatives_in_features_and_weights(reduce):
    def code(torch):
        x, w = sample(torch, NODES, 2, 3).requires_grad_(), sample(torch, 9, 2).requires_grad_()
        if torch is rushlight:
            out = propagate(x, Graph(EDGES, NODES), w, reduce)
        else:
            messages, combine = x[EDGES[0]] * w[..., None], getattr(torch, reduce.replace("max", "amax"))
            out = torch.stack([combine(messages[EDGES[1] == i], 0) if i < 5 else 0 * x[0] for i in range(NODES)])
        first = torch.autograd.grad(out.sin().sum(), [x, w], create_graph=True)
        return out, torch.autograd.grad(sum(g.square().sum() for g in first), [x, w])

    agrees_with_pytorch(code)


def test_the_softmax_over_edges_survives_huge_scores():
    graph = Graph([[0, 1, 2], [2, 2, 0]], 3)
    assert edge_softmax(rushlight.tensor([1e4, 1e4, -1e4]), graph).tolist() == [0.5, 0.5, 1]
    attention = GATConv(2, 3, heads=4).attention(rushlight.randn(3, 2), graph)
    np.testing.assert_allclose(aggregate(attention, graph.looped.targets, 3).tolist(), 1, rtol=1e-6)


def test_undirected_joins_each_pair_once():
    for weights in (None, WEIGHTS):
        a = adjacency(Graph(EDGES, NODES, weights))
        expected = np.maximum(a, a.T) > 0 if weights is None else np.maximum(a, a.T)
        np.testing.assert_allclose(adjacency(Graph(EDGES, NODES, weights).undirected()), expected)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Graph([[0], [3]], 3), IndexError, "nodes are 0 to 2"),
        (lambda: Graph([[-1], [0]], 3), IndexError, "nodes are 0 to 2"),
        (lambda: Graph([[0.5], [1]], 3), TypeError, "whole numbers"),
        (lambda: Graph(EDGES.T, NODES), rushlight.ShapeError, "row of sources"),
        (lambda: Graph(EDGES, NODES, [1]), rushlight.ShapeError, "9 edges"),
        (lambda: Graph(EDGES, NODES, -WEIGHTS), ValueError, "not negative"),
        (lambda: GCN(4, 2)(rushlight.ones(8, 4), Graph(EDGES, NODES)), rushlight.ShapeError, "has 7 nodes"),
        (lambda: GAT(4, 2)(rushlight.ones(6, 4), Graph(EDGES, NODES)), rushlight.ShapeError, "has 7 nodes"),
        (lambda: propagate(rushlight.ones(7), Graph(EDGES, 7), rushlight.ones(1)), rushlight.ShapeError, "weights"),
        (lambda: aggregate(rushlight.ones(1), rushlight.tensor([-1]), 2).tolist(), IndexError, "out of range"),
        (lambda: SAGEConv(1, 1, "median"), ValueError, "sum, mean, max"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("network", [GCN, GraphSAGE, GAT])
def test_edges_reveal_communities_that_features_only_hint_at(network):
    rushlight.manual_seed(0)
    random = np.random.default_rng(0)
    labels, sources = np.arange(200) % 2, random.integers(200, size=1000)
    graph = Graph([sources, (sources + 2 * random.integers(100, size=1000)) % 200], 200).undirected()
    x, y = (
        rushlight.tensor(random.normal(size=(200, 4)) + 0.5 * labels[:, None] - 0.25).float(),
        rushlight.tensor(labels),
    )
    model = OnGraph(network(4, 2, dropout=0.0), x, graph)
    optimizer = rushlight.optim.Adam(model.parameters(), 0.02)
    for _ in range(20):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(rushlight.arange(100)), y[:100]).backward()
        optimizer.step()
    assert (model.eval()(rushlight.arange(100, 200)).argmax(1) == y[100:]).float().mean() > 0.85  # features allow 0.69
