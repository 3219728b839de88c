"""Native code against the interpreter."""

import pytest
import random_graphs


@pytest.mark.parametrize("seed", range(120))
def test_a_random_graph(seed):
    random_graphs.check(seed)


@pytest.mark.parametrize("seed", range(1000, 1080))
def test_a_random_graph_on_threads_in_shards_and_in_parts(seed):
    with random_graphs.as_if_large():
        random_graphs.check(seed, steps=14)
