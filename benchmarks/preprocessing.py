"""How well missing values are filled in, and how white whitened data is, on a real table.

    python benchmarks/preprocessing.py FILE [FILE ...]

A fifth of the input cells are hidden. Everything is learnt from 80% of the rows, and imputation is scored on the
rest: numbers by RMSE in standard deviations, categories by accuracy. Each figure is the mean of seeds 0 to 2.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from rushlight.data.columns import Column
from rushlight.data.encoding import Encoder
from rushlight.data.reading import read_table


def with_gaps(table, random):
    def hide(name):
        cells = np.array(table.text(name), object)
        cells[random.random(len(table)) < 0.2] = ""
        return replace(Column.of(cells), kind=table.columns[name].kind)

    return replace(table, columns={name: hide(name) for name in table.names})


def imputation(table, target, seed):
    random = np.random.default_rng(seed)
    damaged = with_gaps(table, random)
    training, test = np.split(random.permutation(len(table)), [len(table) * 4 // 5])
    scores = {}
    for method in ("mean", "em"):
        encoder = Encoder.fit(damaged.take(training), target, impute=method)
        truth, found = (encoder.transform(source.take(test)) for source in (table, damaged))
        hidden = {name: (damaged.missing(name) & ~table.missing(name))[test] for name in encoder.inputs}
        errors = [(found.numbers - truth.numbers)[hidden[x]][:, encoder.spans[x]["numbers"]] for x in encoder.numbers]
        hits = []
        for j, name in enumerate(encoder.categories):
            known = encoder.transform(damaged.take(training)).codes[~damaged.missing(name)[training], j]
            guesses = (
                found.codes[:, j] if method == "em" else np.bincount(known).argmax()
            )  # a category's mean: its mode
            hits.append((guesses == truth.codes[:, j])[hidden[name]])
        if errors:
            scores[f"{method}_rmse"] = np.sqrt(np.mean(np.concatenate(errors, axis=None) ** 2))
        if hits:
            scores[f"{method}_accuracy"] = np.mean(np.concatenate(hits))
    return scores


def distance_from_identity(table, target, method):
    x = Encoder.fit(table, target, whiten=method).transform(table).numbers
    return np.abs(np.cov(x.T, bias=True) - np.eye(x.shape[1])).max()


def main():
    for path in map(Path, sys.argv[1:]):
        table = read_table(path)
        runs = [imputation(table, -1, seed) for seed in range(3)]
        figures = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
        if "mean_rmse" in figures:
            figures |= {method: distance_from_identity(table, -1, method) for method in ("pca", "zca")}
        print(json.dumps({"file": path.name} | {name: float(f"{x:.3g}") for name, x in figures.items()}))


if __name__ == "__main__":
    main()
