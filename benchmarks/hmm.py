"""Time hidden Markov models against hmmlearn's `implementation="scaling"`, from equal parameters.

    python benchmarks/hmm.py [--states 2 16 64] [--steps 50000] [--all]

The default is one Baum-Welch iteration on one sequence of 27 symbols. `--all` adds many unequal sequences, Gaussian
emissions, and `score`, `posteriors` and `decode`. Each time is the median of several whole calls, after two untimed
ones; a call of `fit` makes `--iterations` iterations. The two libraries' results must agree.
"""

import argparse
import statistics
import time

import numpy as np
from hmmlearn.hmm import CategoricalHMM, GaussianHMM

from rushlight.hmm import HMM

SYMBOLS, FEATURES = 27, 4


def pair(states, gaussian, iterations):
    """Our model and hmmlearn's, with the same random parameters and no priors."""
    random = np.random.default_rng(0)
    options = {"implementation": "scaling", "init_params": "", "n_iter": iterations, "tol": -np.inf}
    if gaussian:
        ours, theirs = HMM(states, features=FEATURES), GaussianHMM(states, covars_prior=0, **options)
        theirs.n_features = FEATURES
        ours.means = theirs.means_ = random.normal(size=(states, FEATURES))
        ours.variances = theirs.covars_ = np.ones((states, FEATURES))
    else:
        ours, theirs = HMM(states, SYMBOLS), CategoricalHMM(states, n_features=SYMBOLS, **options)
        ours.emission = theirs.emissionprob_ = random.dirichlet(np.ones(SYMBOLS), states)
    ours.initial = theirs.startprob_ = random.dirichlet(np.ones(states))
    ours.transition = theirs.transmat_ = random.dirichlet(np.ones(states), states)
    return ours, theirs


def milliseconds(make, call, untimed):
    """Of `call(make())`, without the making; and its last result."""
    times = []
    while len(times) < untimed + 1 or (len(times) < untimed + 9 and sum(times[untimed:]) < 0.5):
        model = make()
        start = time.perf_counter()
        result = call(model)
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[untimed:]), result


def race(task, states, steps, iterations, gaussian=False, many=False):
    random = np.random.default_rng(1)
    x = random.normal(size=(steps, FEATURES)) if gaussian else random.integers(SYMBOLS, size=(steps, 1))
    parts = np.split(x, np.sort(random.choice(np.arange(1, steps), steps // 100 * many, replace=False)))
    data, lengths = parts if many else x, [len(part) for part in parts]
    calls = {
        "fit": (
            lambda m: m.fit(data, iterations=iterations, tolerance=None).transition.numpy(),
            lambda m: m.fit(x, lengths).transmat_,
        ),
        "score": (lambda m: m.score(data), lambda m: m.score(x, lengths)),
        "posteriors": (lambda m: m.posteriors(data).numpy(), lambda m: m.predict_proba(x, lengths)),
        "decode": (lambda m: m.decode(data).numpy(), lambda m: m.predict(x, lengths)),
    }[task]
    ours, result = milliseconds(lambda: pair(states, gaussian, iterations)[0], calls[0], untimed=2)
    theirs, expected = milliseconds(lambda: pair(states, gaussian, iterations)[1], calls[1], untimed=0)
    if task == "decode":  # two paths can tie exactly, where a symbol repeats
        assert np.mean(result == expected) > 0.98
    else:
        np.testing.assert_allclose(result, expected, rtol=1e-6, atol=1e-9)
    name, share = ("an iteration", iterations) if task == "fit" else (task, 1)
    name += ", Gaussian" * gaussian + f", {len(parts)} sequences" * many
    print(f"{name:30} {states:6} {ours / share:12.2f} {theirs / share:12.2f} {theirs / ours:7.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--states", type=int, nargs="+", default=[2, 16, 64])
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--iterations", type=int, default=10)
    parser.add_argument("--all", action="store_true")
    options = parser.parse_args()
    print(f"{'':30} states Rushlight ms  hmmlearn ms   ratio")
    rows = [("fit", {}), ("fit", {"many": True}), ("fit", {"gaussian": True})]
    rows += [(task, {}) for task in ("score", "posteriors", "decode")]
    for task, kind in rows if options.all else rows[:1]:
        for states in options.states:
            race(task, states, options.steps, options.iterations, **kind)


if __name__ == "__main__":
    main()
