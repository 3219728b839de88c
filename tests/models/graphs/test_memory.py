import re
import sys
from pathlib import Path

import fresh_process
import numpy as np
import pytest

import rushlight
from rushlight.models.graphs import GCN, Graph

NODES, EDGES, WIDTH = 2000, 400_000, 512


def kilobytes(name):
    return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def bytes_grown_in_two_steps():
    graph, network = Graph(np.random.default_rng(0).integers(NODES, size=(2, EDGES)), NODES), GCN(WIDTH, 2, [WIDTH])
    x, optimizer = rushlight.randn(NODES, WIDTH), rushlight.optim.SGD(network.parameters(), 0.1)
    before = kilobytes("VmRSS")
    for _ in range(2):
        optimizer.zero_grad()
        network(x, graph).square().mean().backward()
        optimizer.step()
    return 1024 * (kilobytes("VmHWM") - before)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux gives it")
def test_training_stores_no_message_for_each_edge():
    assert fresh_process.run(bytes_grown_in_two_steps, RUSHLIGHT_BACKEND="auto") < 4 * EDGES * WIDTH / 3
