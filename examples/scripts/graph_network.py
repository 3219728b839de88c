"""A graph convolutional network names the subjects of Cora's papers (Kipf and Welling, 2017, who report 81.5%)."""

import argparse
import csv
import gzip
import json
from pathlib import Path

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F


def load_cora(folder):
    with gzip.open(folder / "cora.content.gz", "rt") as file:
        rows = [line.split() for line in file]
    node = {row[0]: i for i, row in enumerate(rows)}
    subjects = sorted({row[-1] for row in rows})
    features = torch.FloatTensor(np.array([[word == "1" for word in row[1:-1]] for row in rows], dtype=np.float32))
    features = features / features.sum(1, keepdim=True)
    labels = torch.LongTensor([subjects.index(row[-1]) for row in rows])

    citations = [[node[paper] for paper in line.split()] for line in (folder / "cora.cites").read_text().splitlines()]
    pairs = {(a, b) for a, b in citations} | {(b, a) for a, b in citations} | {(i, i) for i in node.values()}
    edges = torch.tensor(sorted(pairs)).t()
    scale = torch.zeros(len(rows)).index_add_(0, edges[0], torch.ones(edges.size(1))).pow(-0.5)
    adjacency = torch.sparse_coo_tensor(edges, scale[edges[0]] * scale[edges[1]], (len(rows), len(rows))).coalesce()

    with open(folder / "planetoid_split.csv") as file:
        table = list(csv.DictReader(file))
    splits = {
        name: torch.tensor([node[row["paper_id"]] for row in table if row["split"] == name])
        for name in ("train", "val", "test")
    }
    return features, adjacency, labels, splits


class GraphConvolution(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight = nn.Parameter(torch.empty(inputs, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))
        nn.init.xavier_uniform_(self.weight)

    def forward(self, x, adjacency):
        return torch.sparse.mm(adjacency, torch.mm(x, self.weight)) + self.bias


class GCN(nn.Module):
    def __init__(self, inputs, hidden, classes):
        super().__init__()
        self.first = GraphConvolution(inputs, hidden)
        self.second = GraphConvolution(hidden, classes)

    def forward(self, x, adjacency):
        x = F.relu(self.first(F.dropout(x, 0.5, training=self.training), adjacency))
        x = self.second(F.dropout(x, 0.5, training=self.training), adjacency)
        return F.log_softmax(x, dim=1)


def accuracy(output, labels):
    return (output.argmax(dim=1) == labels).float().mean().item()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds cora/")
    parser.add_argument("--out", type=Path, default=Path("runs/graph_network"))
    parser.add_argument("--epochs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="a few epochs only")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(args.seed)

    features, adjacency, labels, splits = load_cora(args.data / "cora")
    train, valid, test = splits["train"], splits["val"], splits["test"]
    model = GCN(features.shape[1], 16, labels.max().item() + 1)
    groups = [{"params": model.first.parameters(), "weight_decay": 5e-4}, {"params": model.second.parameters()}]
    optimizer = torch.optim.Adam(groups, lr=0.01)

    best = -1.0
    for epoch in range(1, (3 if args.quick else args.epochs) + 1):
        model.train()
        optimizer.zero_grad()
        loss = F.nll_loss(model(features, adjacency)[train], labels[train])
        loss.backward()
        optimizer.step()

        model.eval()
        with torch.no_grad():
            valid_accuracy = accuracy(model(features, adjacency)[valid], labels[valid])
        if valid_accuracy > best:
            best = valid_accuracy
            torch.save(model.state_dict(), args.out / "gcn.pt")
        if epoch % 20 == 0:
            print(f"Epoch: {epoch:04d}", f"loss: {loss.item():.4f}", f"validation accuracy: {valid_accuracy:.4f}")

    model.load_state_dict(torch.load(args.out / "gcn.pt"))
    print(
        json.dumps({"accuracy": accuracy(model(features, adjacency)[test], labels[test]), "validation_accuracy": best})
    )


if __name__ == "__main__":
    main()
