"""A tiny problem and network for the tests of `fit`. They share their shapes, and so their kernels."""

import numpy as np

import rushlight
from rushlight import optim
from rushlight.nn import functional as F

ROWS, BATCH = 83, 8  # ten whole batches and a short one


def problem(rows=ROWS, seed=0):
    x = np.random.default_rng(seed).standard_normal((rows, 4), np.float32)
    return rushlight.tensor(x), rushlight.tensor(x[:, :3].argmax(1))


def network(*middle, lib=rushlight):
    lib.manual_seed(0)
    return lib.nn.Sequential(lib.nn.Linear(4, 6), lib.nn.Tanh(), *middle, lib.nn.Linear(6, 3))


def fit(model, data=None, **options):
    options.setdefault("optimizer", optim.SGD(model.parameters(), 0.1))
    return rushlight.fit(
        model,
        problem() if data is None else data,
        **{"loss": F.cross_entropy, "batch_size": BATCH, "progress": False} | options,
    )


def weights(model):
    return np.concatenate([x.numpy().ravel() for x in model.state_dict().values()])


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)
