"""Time `fit` of the perceptron, logistic regression and the SVM against scikit-learn's, on the same float32 rows.

Both get the same problem, and beside each time is how good the answer is: the objective for logistic regression,
and otherwise the accuracy on held-out rows. Rushlight's first call in a process also builds its plans.
"""

import argparse
import os
import time
import warnings
from functools import cache, partial

import numpy as np
from sklearn import datasets, linear_model, svm
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

import rushlight
from rushlight import models


@cache
def rows(name):
    """Training and test rows."""
    if name == "mnist":
        mnist = rushlight.vision.datasets.MNIST(os.environ["RUSHLIGHT_DATA"])
        x, y = mnist.data[:12_000].flatten(1).numpy() / 255, mnist.targets[:12_000].numpy()
    else:
        blobs = partial(datasets.make_classification, 24_000, 30, n_informative=15, flip_y=0.05, random_state=0)
        loaders = {"cancer": datasets.load_breast_cancer, "digits": datasets.load_digits}
        x, y = loaders[name](return_X_y=True) if name in loaders else blobs()
        x = (x - x.mean(0)) / np.maximum(x.std(0), 1e-9)
    x, cut = x.astype(np.float32), len(x) * 5 // 6
    return (x[:cut], y[:cut]), (x[cut:], y[cut:])


def contestants(method, x, y):
    """Two functions that each return a fitted model."""
    count, sizes = len(x), (x.shape[1], int(y.max()) + 1)
    if method == "perceptron":
        peer = linear_model.Perceptron(max_iter=20, tol=None)
        return partial(models.Perceptron(*sizes).fit, x, y, epochs=20), partial(peer.fit, x, y)
    if method == "logistic-l2":
        ours, peer = models.LogisticRegression(*sizes, l2=1 / count), linear_model.LogisticRegression(max_iter=10_000)
    elif method == "logistic-l1":
        ours = models.LogisticRegression(*sizes, l1=10 / count)
        peer = linear_model.LogisticRegression(C=0.1, l1_ratio=1, solver="liblinear" if sizes[1] == 2 else "saga")
    else:
        kernel = method.removeprefix("svm-")
        ours, peer = models.SVM(*sizes, kernel), svm.SVC(kernel=kernel.replace("gaussian", "rbf"))
    return partial(ours.fit, x, y), partial(peer.fit, x, y)


def timed(fit):
    """The model, the first call's seconds, and the least of the calls that fit in the next half second."""
    seconds = []
    while not seconds or (seconds[0] < 3 and sum(seconds[1:]) < 0.5 and len(seconds) < 20):
        start = time.perf_counter()
        model = fit()
        rushlight.flush()
        seconds.append(time.perf_counter() - start)
    return model, seconds[0], min(seconds)


def qualities(ours, peer, training, test):
    if not isinstance(ours, models.LogisticRegression):
        return f"accuracy {ours.accuracy(*test):.4f}, {peer.score(*test):.4f}"
    x, y = training
    mine = log_loss(y, ours.probabilities(x).numpy()) + ours.penalty().item()
    theirs = log_loss(y, peer.predict_proba(x)) + ours.l1 * abs(peer.coef_).sum() + ours.l2 / 2 * (peer.coef_**2).sum()
    return f"objective {mine:.5f}, {theirs:.5f}"


def main():
    methods = ["perceptron", "logistic-l2", "logistic-l1", "svm-linear", "svm-gaussian"]
    data = ["cancer", "digits", "blobs", "mnist"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--data", nargs="+", choices=data, default=data, help="mnist needs RUSHLIGHT_DATA")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")  # the objective shows where saga stops short
    print(f"{'seconds':22}{'rows':>14}{'first call':>12}{'Rushlight':>11}{'scikit-learn':>14}{'ratio':>7}")
    for method in options.methods:
        for name in options.data:
            training, test = rows(name)
            fit_ours, fit_theirs = contestants(method, *training)
            (ours, first, best), (peer, _, theirs) = timed(fit_ours), timed(fit_theirs)
            if method == "logistic-l2":  # the one peer that uses BLAS, whose threads can slow it down
                with threadpool_limits(1):
                    theirs = min(theirs, timed(fit_theirs)[2])
            shape = " x ".join(map(str, training[0].shape))
            times = f"{first:12.3f}{best:11.4f}{theirs:14.4f}{theirs / best:7.1f}"
            print(f"{method:14}{name:8}{shape:>14}{times}  {qualities(ours, peer, training, test)}", flush=True)


if __name__ == "__main__":
    main()
