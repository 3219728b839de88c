"""Time a training step of the graph networks, MAML and the Siamese network against the same models in PyTorch.

    python benchmarks/graphs.py [cora] [million] [pooling] [maml] [siamese] [memory]

Both libraries start from the same weights and must give the same loss. PyTorch's time is its best, in eager mode with
fused Adam, over one thread or all and over two ways to multiply by a sparse matrix. `cora` needs RUSHLIGHT_DATA.
`memory` trains a GCN on random graphs of growing size, each in a process of its own, and needs Linux.
"""

import argparse
import itertools
import multiprocessing
import os
import re
import statistics
import time
from functools import partial
from pathlib import Path

import numpy as np

import rushlight
from rushlight import nn
from rushlight.data.graphs import read_graph
from rushlight.models import MAML, Siamese, Tasks, cnn, graphs, mlp
from rushlight.models.siamese import AllPairsLoss

MODELS = ("GCN", "GraphSAGE", "GAT")
random = np.random.default_rng(0)


def milliseconds(step, warm_up):
    """The median call, of those in 0.3 s after `warm_up` untimed ones."""
    times = []
    while len(times) < warm_up + 2 or sum(times[warm_up:]) < 0.3:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[warm_up:])


def stepper(library, parameters, loss):
    optimizer = library.optim.Adam(parameters, **({} if library is rushlight else {"fused": True}))

    def step():
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    return step


def race(name, ours, theirs, steps=1, warm_up=200):
    """A call of `ours` takes `steps` steps. `theirs` has a function for one step under the name of each way."""
    import torch

    times, threads, mine = {}, torch.get_num_threads(), milliseconds(ours, warm_up) / steps
    for (way, step), count in itertools.product(theirs.items(), (1, threads) if mine < 10 else (threads,)):
        torch.set_num_threads(count)
        times[f"{way}, threads: {count}"] = milliseconds(step, 1)
    best = min(times, key=times.get)
    print(f"{name:34} {mine:12.3f} {times[best]:11.3f} {times[best] / mine:6.1f}   {best}", flush=True)


def copied(module):
    import torch

    return [torch.tensor(w.tolist(), requires_grad=True) for w in module.parameters()]


def agree(ours, theirs):
    np.testing.assert_allclose(ours.item(), theirs.item(), rtol=1e-4)


def random_graph(nodes, edges):
    """Features, and an undirected graph in which a few nodes have thousands of neighbours."""
    ends = [
        random.integers(nodes, size=edges // 2),
        random.permutation(nodes)[(nodes * random.random(edges // 2) ** 3).astype(int)],
    ]
    return random.standard_normal((nodes, 64), np.float32), graphs.Graph(ends, nodes).undirected()


def torch_loss(model, network, x, graph, product):
    """The weights, and the loss as a function of the nodes, their labels and the dropout."""
    import torch
    import torch_graphs

    layers, a, places = list(map(copied, network.layers)), torch_graphs.adjacency(model, graph, product), x.nonzero()
    x = torch_graphs.Matrix(*places, x[places], x.shape, product) if is_sparse(x) else torch.tensor(x)
    outputs = partial(torch_graphs.network, model, layers, x, a)
    return [*itertools.chain(*layers)], lambda nodes, y, p: torch.nn.functional.cross_entropy(outputs(p)[nodes], y)


def is_sparse(x):
    return np.count_nonzero(x) < x.size / 10


def our_loss(network, x, graph, nodes, y):
    model = graphs.OnGraph(network, rushlight.tensor(x).to_sparse() if is_sparse(x) else rushlight.tensor(x), graph)
    nodes, y = rushlight.tensor(nodes), rushlight.tensor(y)
    return lambda: nn.functional.cross_entropy(model(nodes), y)


def node_row(name, model, x, graph, labelled, warm_up, **options):
    import torch

    network, labels = (
        getattr(graphs, model)(x.shape[1], 7, **options),
        (np.arange(labelled), random.integers(7, size=labelled)),
    )
    loss, theirs = our_loss(network.eval(), x, graph, *labels), {}
    for product in ("csr", "index_add") if model != "GAT" or is_sparse(x) else ("index_add",):
        weights, other = torch_loss(model, network, x, graph, product)
        with torch.no_grad():
            agree(loss(), other(*map(torch.tensor, labels), 0))
        theirs[product] = stepper(torch, weights, partial(other, *map(torch.tensor, labels), network.dropout.p))
    race(f"{model}, {name}", stepper(rushlight, network.train().parameters(), loss), theirs, warm_up=warm_up)


def cora():
    folder = Path(os.environ["RUSHLIGHT_DATA"], "cora")
    data = read_graph(folder / "cora.cites", folder / "cora.content.gz")
    x, graph = data.features(drop=[-1]), graphs.Graph(data.edges, len(data.names)).undirected()
    for model in MODELS:
        node_row("Cora", model, x, graph, 140, 100)


def million():
    x, graph = random_graph(100_000, 1_000_000)
    for model in MODELS:
        node_row("a million edges", model, x, graph, 10_000, 3, hidden=[8 if model == "GAT" else 64])


def pooling():
    """Twenty batches in turn, each of 64 graphs of 10 to 40 nodes. PyTorch's are not padded."""
    import torch
    import torch_graphs

    network, y = graphs.GCN(64, 2, hidden=[64, 64], dropout=0), random.integers(2, size=64)
    batches = [[random_graph(n, 2 * n) for n in random.integers(10, 41, size=64)] for _ in range(20)]
    padded, our_y, their_y = (
        itertools.cycle(list(map(graphs.batch_graphs, batches))),
        rushlight.tensor(y),
        torch.tensor(y),
    )

    def loss():
        x, graph = next(padded)
        return nn.functional.cross_entropy(graphs.pool(network(x, graph), graph, "sum"), our_y)

    def other(layers, prepared):
        x, a, owners = next(prepared)
        out = torch_graphs.network("GCN", layers, x, a, 0)
        return torch.nn.functional.cross_entropy(out.new_zeros(64, 2).index_add_(0, owners, out), their_y)

    theirs, expected, plain = {}, loss(), [graphs.batch_graphs(batch, pad=False) for batch in batches]
    for way in ("csr", "index_add"):
        layers = list(map(copied, network.layers))
        prepared = itertools.cycle(
            [
                (torch.tensor(x.numpy()), torch_graphs.adjacency("GCN", g, way), torch.tensor(g.membership.numpy()))
                for x, g in plain
            ]
        )
        agree(expected, other(layers, prepared))
        theirs[way] = stepper(torch, [*itertools.chain(*layers)], partial(other, layers, prepared))
    race("GCN and pooling, 64 small graphs", stepper(rushlight, network.parameters(), loss), theirs)


def maml():
    """25 tasks of five shots, for a 1-40-40-1 network, through `MAML.fit`. PyTorch has `vmap` over `grad` too."""
    import torch
    from torch.nn import functional as F

    learner = MAML(mlp([1], 1, hidden=[40, 40]), nn.MSELoss())
    weights, tasks = copied(learner), random.standard_normal((4, 25, 5, 1), np.float32)

    def error(w, x, y):
        return F.mse_loss(F.linear(F.linear(F.linear(x, *w[:2]).relu(), *w[2:4]).relu(), *w[4:]), y)

    def adapted_error(x, y, *query):
        return error([w - 0.01 * g for w, g in zip(weights, torch.func.grad(error)(weights, x, y))], *query)

    other = lambda given=torch.tensor(tasks): torch.vmap(adapted_error)(*given).mean()  # noqa: B008
    agree(learner.loss(learner(*rushlight.tensor(tasks[:3])), rushlight.tensor(tasks[3])), other())
    ours = partial(learner.fit, lambda count: Tasks(*rushlight.randn(4, count, 5, 1)), 1000)
    race("MAML, sine waves", ours, {"vmap": stepper(torch, weights, other)}, steps=1000, warm_up=1)


def siamese():
    """All pairs among 128 images of 28 by 28, through `Siamese.fit`, whose calibration is in the time."""
    import torch
    from torch import nn as layers

    learner = Siamese(cnn((1, 28, 28), 128, channels=(16, 32), hidden=(), batch_norm=True))
    encoder, twin = learner.encoder, layers.Sequential(
        layers.Conv2d(1, 16, 5, bias=False), layers.MaxPool2d(2), layers.BatchNorm2d(16), layers.ReLU(),
        layers.Conv2d(16, 32, 5, bias=False), layers.MaxPool2d(2), layers.BatchNorm2d(32), layers.ReLU(),
        layers.Flatten(), layers.Linear(512, 128),
    )  # fmt: skip
    torch.nn.utils.vector_to_parameters(
        torch.nn.utils.parameters_to_vector(copied(encoder)).detach(), twin.parameters()
    )
    twin.to(memory_format=torch.channels_last)
    x, y = rushlight.rand(200 * 128, 1, 28, 28), rushlight.randint(7, (200 * 128,))
    images, labels = (torch.tensor(part[:128].numpy()) for part in (x, y))

    def other():
        embeddings, same = layers.functional.normalize(twin(images)), labels[:, None] == labels
        distances, matching = torch.cdist(embeddings, embeddings), same & ~torch.eye(128, dtype=torch.bool)
        pull = ((distances - 0.7).relu() * matching).square().sum()
        push = ((1.4 - distances).relu() * ~same).square().sum()
        return pull / matching.sum() + push / (~same).sum()

    agree(AllPairsLoss(1.4, 0.7)(encoder(x[:128]), y[:128]), other())
    theirs = {"channels last": stepper(torch, twin.parameters(), other)}
    race("Siamese, 128 images", partial(learner.fit, x, y, epochs=1), theirs, steps=200, warm_up=1)


def peak_megabytes(edges, way):
    """How far the process grows from before there is a graph, over five steps."""
    library = rushlight if way == "Rushlight" else __import__("torch")
    read = lambda name: int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3
    network, before = graphs.GCN(64, 7, hidden=[64]), read("VmRSS")
    (x, graph), labels = random_graph(edges // 10, edges), (np.arange(edges // 100), np.zeros(edges // 100, int))
    if library is rushlight:
        step = stepper(library, network.parameters(), our_loss(network, x, graph, *labels))
    else:
        weights, loss = torch_loss("GCN", network, x, graph, way)
        step = stepper(library, weights, partial(loss, *map(library.tensor, labels), 0.5))
    for _ in range(5):
        step()
    return read("VmHWM") - before


def memory():
    print("\nPeak memory of a 64-64-7 GCN, with ten edges for each node")
    runs = [(edges, "Rushlight") for edges in (500_000, 1_000_000, 2_000_000, 4_000_000)]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as processes:
        for edges, way in [*runs, (1_000_000, "csr"), (1_000_000, "index_add")]:
            print(f"{edges:10,} edges, {way:10} {processes.apply(peak_megabytes, (edges, way)):7.0f} MB", flush=True)


def main():
    rows = {row.__name__: row for row in (cora, million, pooling, maml, siamese, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", help="default: all")
    names = parser.parse_args().rows or list(rows)
    if unknown := set(names) - set(rows):
        parser.error(f"there is no row {unknown.pop()!r}")
    print(f"{'A step of':34} Rushlight ms  PyTorch ms  ratio   PyTorch's best way")
    for name in names:
        rows[name]()


if __name__ == "__main__":
    main()
