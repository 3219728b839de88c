"""Time `MLPClassifier.fit` against scikit-learn's, with equal settings and seeds.

    python benchmarks/estimators.py                     Adult and MNIST, from the folder RUSHLIGHT_DATA
    python benchmarks/estimators.py digits --seeds 1    one data set and one seed

Both get the default parameters but for `--epochs`, and all cores. Each fit is the first in a new process, so it
includes loading LLVM, tracing and planning; a fit beforehand fills the kernel cache. Figures are means over the seeds.
"""

import argparse
import multiprocessing
import os
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

import numpy as np

LIBRARIES = {"scikit-learn": "sklearn.neural_network", "rushlight": "rushlight.sklearn"}


def adult():
    """Standardised numbers and one-hot categories: 108 inputs."""
    from sklearn.compose import make_column_transformer
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    folder = Path(os.environ["RUSHLIGHT_DATA"], "adult")
    files = ((folder / name).read_text().splitlines() for name in ("adult.data", "adult.test"))
    train, test = (np.array([line.split(",") for line in lines if "," in line]) for lines in files)
    numbers, categories = [0, 2, 4, 10, 11, 12], [1, 3, 5, 6, 7, 8, 9, 13]
    encoder = make_column_transformer((StandardScaler(), numbers), (OneHotEncoder(), categories), sparse_threshold=0)
    encoder.fit(train)
    return [(encoder.transform(rows), np.char.find(rows[:, -1], ">") >= 0) for rows in (train, test)]


def mnist():
    from rushlight.data.image_sources import read_images

    parts = (read_images(Path(os.environ["RUSHLIGHT_DATA"], "mnist"), part) for part in ("train", "test"))
    return [(part.pixels.reshape(len(part.pixels), -1) / 255, part.labels) for part in parts]


def digits():
    from sklearn.datasets import load_digits

    x, y = load_digits(return_X_y=True)
    return [(x[:1200] / 16, y[:1200]), (x[1200:] / 16, y[1200:])]


DATA = {"adult": adult, "mnist": mnist, "digits": digits}


def measure(library, data, dtype, epochs, seed):
    (x, y), (test_x, test_y) = data
    model = import_module(LIBRARIES[library]).MLPClassifier(max_iter=epochs, random_state=seed)
    x = x.astype(dtype, copy=False)
    warnings.simplefilter("ignore")
    start = time.perf_counter()
    model.fit(x, y)
    return time.perf_counter() - start, model.n_iter_, model.score(test_x.astype(dtype), test_y)


def in_new_process(*args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, *args).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="*", default=["adult", "mnist"], help=", ".join(DATA))
    parser.add_argument("--dtypes", nargs="+", default=["float64", "float32"])
    parser.add_argument("--epochs", type=int, default=200, help="max_iter")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    print(f"{'data':8}{'dtype':9}{'library':14}{'seconds':>8}{'epochs':>8}{'accuracy':>10}{'speed-up':>10}")
    for name in args.data:
        data = DATA[name]()
        for dtype in args.dtypes:
            in_new_process("rushlight", data, dtype, 1, 0)
            runs = [[in_new_process(lib, data, dtype, args.epochs, s) for lib in LIBRARIES] for s in range(args.seeds)]
            means = np.mean(runs, 0)
            for library, (seconds, epochs, accuracy) in zip(LIBRARIES, means):
                line = f"{name:8}{dtype:9}{library:14}{seconds:8.2f}{epochs:8.1f}{accuracy:10.4f}"
                print(f"{line}{means[0, 0] / seconds:9.2f}x", flush=True)


if __name__ == "__main__":
    main()
