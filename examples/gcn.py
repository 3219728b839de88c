"""A graph convolutional network finds the subjects of 2,708 papers from 140 labels, by following their citations.

Each layer gives a paper the average of its neighbours' features, so a label teaches about its whole neighbourhood.
The data is Cora, split as by Yang, Cohen and Salakhutdinov (2016).

For a graph of your own, name a table of edges and a table of nodes, with the nodes' names first and their labels
last. Nodes whose label is empty get a prediction too.
"""

import numpy as np
from lesson import Lesson

import rushlight as torch
from rushlight import nn, optim
from rushlight.data.errors import DataError
from rushlight.data.graphs import read_graph
from rushlight.data.reading import read_table
from rushlight.data.splitting import hold_out
from rushlight.data.vocabulary import Vocabulary
from rushlight.data.writing import CsvWriter
from rushlight.models.graphs import GAT, GCN, Graph, GraphSAGE, OnGraph

NETWORKS = {"gcn": GCN, "sage": GraphSAGE, "gat": GAT}
PUBLISHED = {"gcn": "81.5%, Kipf and Welling, 2017", "gat": "83.0%, Velickovic et al., 2018"}

lesson = Lesson(__doc__)
lesson.add_argument("edges", nargs="?", metavar="EDGES", help="default: cora/cora.cites under RUSHLIGHT_DATA")
lesson.add_argument("nodes", nargs="?", metavar="NODES", help="default: cora/cora.content.gz")
lesson.add_argument("--target", default=-1, help="the column of NODES with the labels (default: the last)")
lesson.add_argument("--model", choices=NETWORKS, default="gcn")
lesson.add_argument("--runs", type=lesson.count, help="seeds to average over, from --seed up (default: 10)")
options = lesson.start()
if options.edges and not options.nodes:
    lesson.error("name both EDGES and NODES")
is_cora, runs, epochs = not options.edges, options.runs or (1 if options.quick else 10), 30 if options.quick else 200

# 1. The graph, a row of features for each node, and the nodes to train, tune and test on.
with lesson.reading():
    data = read_graph(lesson.data("cora/cora.cites", options.edges), lesson.data("cora/cora.content.gz", options.nodes))
    target = data.nodes.find(options.target)
    features, classes = data.features(drop=[target]), Vocabulary.learn(data.nodes, target)
    labels = classes.codes(data.nodes, target)  # negative where there is none
    if is_cora:
        split = read_table(lesson.data("cora/planetoid_split.csv"))
        papers, part = data.numbers_of(split, "paper_id"), np.array(split.text("split"))
        parts = [papers[part == name] for name in ("train", "val", "test")]
    else:
        print(*data.notes, sep="\n")
        known, random = np.flatnonzero(labels >= 0), np.random.default_rng(options.seed)
        if not 2 <= len(classes.labels) <= len(known) / 5:
            raise DataError(f"column {target!r} must hold two or more classes, with five nodes each on average")
        rest, test = (known[rows] for rows in hold_out(labels[known], 0.2, random))
        parts = [*(rest[rows] for rows in hold_out(labels[rest], 0.25, random)), test]

graph = Graph(data.edges, len(data.names), data.weights).undirected()
x = torch.tensor(features).to_sparse() if np.mean(features != 0) < 0.1 else torch.tensor(features)
train, tune, test = [(torch.tensor(nodes), torch.tensor(labels[nodes])) for nodes in parts]
print(f"{graph}, {x.shape[1]} features; labels to train, tune and test on: {[len(nodes) for nodes in parts]}")


# 2. Every step runs the network on the whole graph, and takes the loss at the training nodes alone.
def trained(graph, seed):
    torch.manual_seed(seed)
    network = NETWORKS[options.model](x.shape[1], len(classes.labels))
    first, last = network.layers
    groups = [{"params": first.parameters(), "weight_decay": 5e-4}, {"params": last.parameters()}]
    torch.fit(
        OnGraph(network, x, graph), train, loss=nn.CrossEntropyLoss(), optimizer=optim.Adam(groups, lr=0.01),
        epochs=epochs, batch_size=graph.nodes, validation=tune, progress=False,
    )  # fmt: skip
    return network.eval().requires_grad_(False)


def accuracy_of(network, graph):
    return (network(x, graph)[test[0]].argmax(1) == test[1]).float().mean().item()


networks = [trained(graph, options.seed + run) for run in range(runs)]
accuracies = [accuracy_of(network, graph) for network in networks]
published = f" (published: {PUBLISHED[options.model]})" if is_cora and options.model in PUBLISHED else ""
print(f"Test accuracy, mean of {runs}: {np.mean(accuracies):.1%} +- {np.std(accuracies):.1%}{published}")

# 3. With no edges, the same network is a multilayer perceptron.
no_edges = Graph([[], []], graph.nodes)
perceptron = trained(no_edges, options.seed)
without_edges = accuracy_of(perceptron, no_edges)
print(f"Without the edges: {without_edges:.1%}")

with lesson.plot(1, 2, panel=(4.4, 3.4)) as panels:
    for panel, network, used, name in zip(panels, (perceptron, networks[0]), (no_edges, graph), ("Without", "With")):
        # Each class has a corner of a polygon, and a node stands at their mean, weighted by its probabilities.
        angles = 2 * np.pi * np.arange(len(classes.labels)) / len(classes.labels)
        chances = network(x, used)[test[0]].softmax(1).numpy()
        across, up = chances @ np.sin(angles), chances @ np.cos(angles)
        panel.fill(np.sin(angles), np.cos(angles), color="0.95")
        for i, label in enumerate(classes.labels):
            mine = test[1].numpy() == i
            panel.scatter(across[mine], up[mine], 6, linewidths=0, label=label.replace("$", r"\$"))
        panel.set(title=f"{name} edges: {accuracy_of(network, used):.1%} right", aspect="equal")
        panel.axis("off")
    panel.legend(loc="center left", bbox_to_anchor=(1, 0.5), markerscale=2.5, title="True class")

confidence, best = networks[0](x, graph).softmax(1).max(1)
with lesson.reading(), open(options.out / "predictions.csv", "w", encoding="utf-8", newline="") as file:
    predictions = [classes.labels[i] for i in best.tolist()]
    CsvWriter(file).write({"node": data.names, "prediction": predictions, "confidence": confidence.numpy()})
print(f"Every node's prediction is in {file.name}")

lesson.finish(accuracy=np.mean(accuracies), accuracies=accuracies, without_edges=without_edges)
