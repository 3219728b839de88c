"""Random hidden Markov models, and their twins in hmmlearn."""

import numpy as np
import pytest

from rushlight.hmm import HMM


def random_model(states, gaussian, seed=0):
    random = np.random.default_rng(seed)
    model = HMM(states, features=2, seed=seed) if gaussian else HMM(states, 4, seed=seed)
    model.initial, model.transition = random.dirichlet(np.ones(states)), random.dirichlet(np.ones(states), states)
    if gaussian:
        model.means, model.variances = random.normal(size=(states, 2)), random.uniform(0.5, 2, (states, 2))
    else:
        model.emission = random.dirichlet(np.ones(4), states)
    return model


def as_hmmlearn(model, iterations=1):
    hmm = pytest.importorskip("hmmlearn.hmm")
    options = {"init_params": "", "n_iter": iterations, "tol": -np.inf}
    if model.symbols:
        peer = hmm.CategoricalHMM(model.states, n_features=model.symbols, **options)
        peer.emissionprob_ = model.emission.numpy()
    else:
        peer = hmm.GaussianHMM(model.states, covars_prior=0, **options)
        peer.n_features, peer.means_, peer.covars_ = model.features, model.means.numpy(), model.variances.numpy()
    peer.startprob_, peer.transmat_ = model.initial.numpy(), model.transition.numpy()
    return peer
