"""Time an epoch of a restricted Boltzmann machine against scikit-learn's `BernoulliRBM`.

    python benchmarks/generative.py MNIST_FOLDER [--hidden 500] [--batch-sizes 10 100] [--rows 60000]

Both do persistent contrastive divergence with one Gibbs step, in float32, on the same binary images. scikit-learn takes
plain gradient steps. Rushlight is timed with those, and with its default, AdamW. A time is the best of two whole calls
of `fit`, after a short untimed one. The last two columns are scikit-learn's own pseudo-likelihood of test images under
each result: higher is better.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.neural_network import BernoulliRBM

import rushlight
from rushlight.data.image_sources import read_images
from rushlight.models import RBM

OPTIMIZERS = {"SGD": {"optimizer": "sgd", "lr": 0.1, "weight_decay": 0}, "AdamW": {}}


def seconds(train, x):
    """Of `train(x)`, and what it returned."""
    train(x[:2000])
    times = []
    for _ in range(2):
        start = time.perf_counter()
        model = train(x)
        times.append(time.perf_counter() - start)
    return min(times), model


def as_sklearn(rbm):
    """The same distribution, with the centring folded into the hidden biases."""
    weights, twin = {name: x.numpy() for name, x in rbm.state_dict().items()}, BernoulliRBM(random_state=0)
    twin.components_, twin.intercept_visible_ = weights["weight"], weights["units.bias"]
    twin.intercept_hidden_ = weights["bias"] - weights["weight"] @ weights["units.average"]
    return twin


def race(x, test, hidden, size):
    theirs, peer = seconds(BernoulliRBM(hidden, batch_size=size, n_iter=1, random_state=0).fit, x)
    for name, how in OPTIMIZERS.items():
        rushlight.manual_seed(0)
        ours, rbm = seconds(lambda x, how=how: RBM(x.shape[1], hidden).fit(x, epochs=1, batch_size=size, **how), x)
        scores = "".join(f"{model.score_samples(test).mean():14.1f}" for model in (as_sklearn(rbm), peer))
        print(f"{hidden:6} {size:6} {name:>6} {ours:12.2f} {theirs:15.2f} {theirs / ours:6.1f}{scores}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hidden", type=int, nargs="+", default=[500])
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--rows", type=int, default=60_000)
    options = parser.parse_args()
    random = np.random.default_rng(0)
    grey = (read_images(options.folder, part).pixels[: options.rows].reshape(-1, 784) for part in ("train", "test"))
    x, test = ((random.integers(255, size=part.shape, dtype=np.uint8) < part).astype(np.float32) for part in grey)
    print("hidden  batch  steps  Rushlight s  scikit-learn s  ratio     Rushlight  scikit-learn")
    for hidden in options.hidden:
        for size in options.batch_sizes:
            race(x, test, hidden, size)


if __name__ == "__main__":
    main()
