"""Native code against the interpreter."""

from itertools import count, islice

import pytest
import random_graphs

from rushlight.backends.cpu import tight
from rushlight.graph.loops import SCAN


@pytest.mark.parametrize("seed", range(120))
def test_a_random_graph(seed):
    random_graphs.check(seed)


@pytest.mark.parametrize("seed", range(1000, 1080))
def test_a_random_graph_on_threads_in_shards_and_in_parts(seed):
    with random_graphs.as_if_large():
        random_graphs.check(seed, steps=14)


def test_random_graphs_whose_scans_are_single_kernels(monkeypatch):
    monkeypatch.setattr(tight, "LEAST_TRIPS", 0)
    graphs = ((seed, random_graphs.RandomGraph(seed, 8).graph) for seed in count(2000))
    for seed in islice((seed for seed, graph in graphs if any(node.primitive is SCAN for node in graph.nodes)), 30):
        random_graphs.check(seed)
