import itertools
import math

import numpy as np
import pytest

import rushlight as rl
from rushlight import models
from rushlight.models.generative.rbm import Contrast

VISIBLE, HIDDEN = 5, 3


def states(count):
    return np.array(list(itertools.product([0.0, 1.0], repeat=count)), np.float32)


def random_machine(features=VISIBLE, visible="binary"):
    rl.manual_seed(0)
    rbm = models.RBM(features, HIDDEN, visible)
    rbm.adapt(rl.rand(4, features) * (1 if visible == "binary" else 5))
    with rl.no_grad():
        for parameter in rbm.parameters():
            parameter.copy_(rl.randn_like(parameter) * (1 if visible == "binary" else 0.4))
    return rbm


def by_enumeration(rbm):
    """p(v) for every v, and log Z, from the energy of every pair of states."""
    v, h, weights = states(VISIBLE), states(HIDDEN), {name: x.numpy() for name, x in rbm.state_dict().items()}
    links = (v - weights["units.average"]) @ weights["weight"].T @ h.T
    joint = np.exp(links + (v @ weights["units.bias"])[:, None] + h @ weights["bias"])
    return joint.sum(1) / joint.sum(), np.log(joint.sum())


def test_probabilities_are_those_of_the_joint_energy():
    rbm = random_machine()
    probabilities, log_z = by_enumeration(rbm)
    assert rbm.exact_log_partition() == pytest.approx(log_z, abs=1e-4)
    np.testing.assert_allclose(rbm.log_likelihood(states(VISIBLE)).exp(), probabilities, rtol=1e-4)


def test_samples_have_those_probabilities():
    rbm = random_machine()
    numbers = rbm.sample(20_000, steps=20).numpy() @ 2 ** np.arange(VISIBLE)[::-1]
    np.testing.assert_allclose(
        np.bincount(numbers.astype(int), minlength=32) / 20_000, by_enumeration(rbm)[0], atol=0.012
    )


def test_a_gaussian_density_sums_to_one_and_has_the_moments_of_its_samples():
    rbm, axis = random_machine(2, "gaussian"), np.linspace(-15, 20, 120)
    grid = np.array(list(itertools.product(axis, axis)))
    mass = rbm.log_likelihood(grid).exp().numpy() * (axis[1] - axis[0]) ** 2
    samples = rbm.sample(20_000, steps=20).numpy()
    assert mass.sum() == pytest.approx(1, abs=1e-3)
    np.testing.assert_allclose(samples.mean(0), mass @ grid, atol=0.06)
    np.testing.assert_allclose(samples.var(0), mass @ grid**2 - (mass @ grid) ** 2, rtol=0.05)


@pytest.mark.parametrize("visible", ["binary", "gaussian"])
def test_annealing_finds_the_exact_sum(visible):
    rbm = random_machine(visible=visible)
    estimate = rbm.log_partition(runs=200, steps=300)
    assert 0 < estimate.error < 0.02 and estimate.value == pytest.approx(rbm.exact_log_partition(), abs=0.05)


def test_with_long_chains_the_contrast_has_the_gradient_of_the_likelihood():
    rbm, every = random_machine(), rl.tensor(states(VISIBLE))
    x = every[[3, 9, 20, 30]]
    exact = rl.autograd.grad(rbm.free_energy(x).mean() + (-rbm.free_energy(every)).logsumexp(0), list(rbm.parameters()))
    found = rl.autograd.grad(Contrast(rbm, steps=21, chains=0)(x.repeat(5000, 1)), list(rbm.parameters()))
    for a, b in zip(found, exact):
        np.testing.assert_allclose(a, b, atol=0.015)


@pytest.mark.parametrize(
    "how", [{}, {"persistent": False, "steps": 3}, {"optimizer": "sgd", "lr": 1, "weight_decay": 0}]
)
def test_training_learns_that_the_units_agree(how):
    rl.manual_seed(0)
    x = rl.bernoulli(0.05 + 0.9 * rl.randint(2, (400, 1)).expand(-1, VISIBLE))
    rbm = models.RBM(VISIBLE, HIDDEN).fit(x, batch_size=50, validation=x[:50], epochs=100, **{"lr": 0.03, **how})
    best = -math.log(2) + VISIBLE * (0.95 * math.log(0.95) + 0.05 * math.log(0.05))
    assert rbm.log_likelihood(x).mean() > best - 0.15  # independent units would get -3.47, and the best is -1.69
    assert (rbm.reconstruct(x) - x).abs().mean() < 0.15 and len(rbm.history["validation_loss"]) == 100


def test_gaussian_units_learn_two_clusters_at_any_scale():
    rl.manual_seed(0)
    x = (rl.randint(2, (400, 1)) * 2 + rl.randn(400, VISIBLE)) * rl.tensor([1e-3, 1, 1, 1, 1e3]) + 5
    independent = (-0.5 - (math.sqrt(2 * math.pi) * x.std(0)).log()).sum()
    rbm = models.RBM(VISIBLE, HIDDEN, "gaussian").fit(x, lr=0.03, batch_size=50, epochs=100)
    assert rbm.log_likelihood(x).mean() > independent + 0.9  # the true density gains 1.07


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rbm: rbm.fit(255 * np.ones((4, 5))), "divide pixels by 255"),
        (lambda rbm: rbm.fit(np.ones((4, 6))), r"x is \(4, 6\)"),
        (lambda rbm: rbm.fit(np.ones((0, 5))), "one or more examples"),
        (lambda rbm: rbm.encode([[0] * 5, [0, 0, math.nan, 0, 0]]), "row 1 of x holds NaN"),
        (lambda rbm: rbm.log_likelihood(np.full((1, 5), 0.5)), "only values of 0 and 1"),
        (lambda rbm: rbm.fit(np.ones((4, 5)), steps=0), "steps must be"),
        (lambda _: models.RBM(5, 40).exact_log_partition(), "too many states"),
        (lambda _: models.RBM((3, 4, 4), 2).encode(np.ones((1, 4, 4, 3))), "axes must be"),
        (lambda _: models.RBM(5, 2, "real"), "'binary' or 'gaussian'"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((ValueError, rl.ShapeError), match=message):
        call(models.RBM(VISIBLE, HIDDEN))
