import numpy as np
import pytest

import rushlight
from rushlight.models.graphs import GAT, GCN, Graph, GraphSAGE, batch_graphs, pool, sample_neighbours


def random_graph(random, nodes, edges, weighted=False):
    weights = random.random(edges) if weighted else None
    return random.normal(size=(nodes, 3)).astype(np.float32), Graph(
        random.integers(nodes, size=(2, edges)), nodes, weights
    )


@pytest.mark.parametrize("pad", [True, False])
@pytest.mark.parametrize(("network", "reduce"), [(GCN, "mean"), (GraphSAGE, "sum"), (GAT, "max")])
def test_a_batch_gives_each_graph_what_it_gets_alone(network, reduce, pad):
    random, model = np.random.default_rng(0), network(3, 2).eval()
    examples = [random_graph(random, *sizes) for sizes in [(5, 9), (1, 0), (7, 12, True), (3, 3)]]
    expected = [getattr(np, reduce)(model(rushlight.tensor(x), graph).tolist(), 0) for x, graph in examples]
    x, graph = batch_graphs([(x.astype(np.float64), graph) for x, graph in examples], pad)
    np.testing.assert_allclose(pool(model(x, graph), graph, reduce).tolist(), expected, atol=1e-5)


def test_padded_batches_have_few_shapes():
    random = np.random.default_rng(0)
    examples = [random_graph(random, n, 3 * n) for n in random.integers(5, 30, size=200)]
    graphs = [batch_graphs([examples[i] for i in random.integers(200, size=32)])[1] for _ in range(50)]
    assert len({(graph.nodes, graph.edges.shape, graph.looped.edges.shape) for graph in graphs}) <= 4


def test_unfit_batches_are_refused():
    x, graph = random_graph(np.random.default_rng(0), 4, 4)
    with pytest.raises(rushlight.ShapeError, match=r"graph 1 needs features of \(4, 3\)"):
        batch_graphs([(x, graph), (x[:3], graph)])
    with pytest.raises(ValueError, match="need a gradient"):
        batch_graphs([(rushlight.tensor(x, requires_grad=True), graph)])
    with pytest.raises(ValueError, match="different seed nodes"):
        sample_neighbours(graph, [1, 1], [2])


@pytest.mark.parametrize("network", [GraphSAGE, GAT])
def test_a_sample_of_all_neighbours_gives_the_seeds_their_true_outputs(network):
    x, graph = random_graph(np.random.default_rng(0), 60, 120, weighted=True)
    x, model, seeds = rushlight.tensor(x), network(3, 2).eval(), [17, 3, 40]
    nodes, part = sample_neighbours(graph, seeds, [100, 100])
    np.testing.assert_allclose(model(x[nodes], part)[:3].tolist(), model(x, graph)[seeds].tolist(), atol=1e-5)


def test_a_hubs_edges_are_sampled_evenly_and_never_twice():
    rushlight.manual_seed(0)
    star, counts = Graph([np.arange(1, 8), np.zeros(7, int)], 8), np.zeros(8)
    for _ in range(350):
        nodes, part = sample_neighbours(star, [0], [3], pad=False)
        assert len(nodes) == 4 and part.edges.tolist() == [[1, 2, 3], [0, 0, 0]]
        counts[nodes.numpy()] += 1
    np.testing.assert_allclose(counts[1:] / 350, 3 / 7, atol=0.1)
