"""Densities, divergences and their gradients against PyTorch, and draws against the densities."""

import math

import numpy as np
import pytest

import rushlight
from rushlight import distributions

A, B = np.random.default_rng(0).uniform(0.1, 0.9, (2, 2, 3))
COINS, CHOICES = [[0.0, 1, 1], [1, 0, 0]], [[2, 0], [1, 1], [0, 2]]
CASES = {
    "normal": (lambda d, x: d.Normal(x[0], x + 0.5), B),
    "normal with a number": (lambda d, x: d.Normal(x, 2), B),
    "uniform": (lambda d, x: d.Uniform(-x, 1 + x), B),
    "bernoulli": (lambda d, x: d.Bernoulli(x), COINS),
    "bernoulli logits": (lambda d, x: d.Bernoulli(logits=8 * x - 4), COINS),
    "categorical": (lambda d, x: d.Categorical(x), CHOICES),
    "categorical logits": (lambda d, x: d.Categorical(logits=5 * x), CHOICES),
    "covariance": (lambda d, x: d.MultivariateNormal(x, x.T @ x + x[0].diag()), B),
    "precision": (lambda d, x: d.MultivariateNormal(x[0], precision_matrix=x.diag_embed() + x.T @ x), B),
    "factor": (lambda d, x: d.MultivariateNormal(x, scale_tril=(x.T @ x).tril()), [B, A]),
    "independent": (lambda d, x: d.Independent(d.Normal(x, x), 1), B),
}


def results(library, name):
    make, value = CASES[name]
    x = library.tensor(A, requires_grad=True)
    p, q = make(library.distributions, x), make(library.distributions, x + 0.05)
    outputs = [p.log_prob(library.tensor(np.array(value))), p.entropy(), library.distributions.kl_divergence(p, q)]
    outputs += [p.probs, p.logits] if "categorical" in name else [p.mean, p.variance, p.stddev]
    if name in ("normal", "uniform"):
        outputs.append(p.cdf(library.tensor(B)))
    if name == "uniform":
        outputs.append(library.distributions.kl_divergence(p, library.distributions.Normal(x, x)))
    gradients = [library.autograd.grad(y.sin().sum(), x, retain_graph=True)[0] for y in outputs if y.requires_grad]
    shapes = p.batch_shape, p.event_shape, p.sample((4,)).shape, p.sample().shape
    return [y.tolist() for y in outputs + gradients], [*map(tuple, shapes), str(p.sample().dtype).split(".")[-1]]


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients_agree_with_pytorch(name):
    (ours, our_shapes), (theirs, their_shapes) = results(rushlight, name), results(pytest.importorskip("torch"), name)
    assert our_shapes == their_shapes
    for a, b in zip(ours, theirs, strict=True):
        assert np.shape(a) == np.shape(b)
        np.testing.assert_allclose(a, b, atol=1e-10)


DRAWS = 40_000
TOLERANCE = 3 / math.sqrt(DRAWS)  # six standard errors of a frequency, at most


@pytest.mark.parametrize("p", [distributions.Normal(1.0, 3.0), distributions.Uniform(-2, 5)], ids=repr)
def test_continuous_draws_follow_the_cdf(p):
    levels = np.sort(p.cdf(p.sample((DRAWS,))).numpy())
    assert abs(levels - np.linspace(0, 1, DRAWS)).max() < TOLERANCE


@pytest.mark.parametrize("given", [{"probs": [2.0, 0, 1, 5]}, {"logits": [math.log(2), -math.inf, 0, math.log(5)]}])
def test_choices_follow_their_probabilities(given):
    p = distributions.Categorical(**{name: rushlight.tensor(value) for name, value in given.items()})
    frequencies = np.bincount(p.sample((DRAWS,)).numpy()) / DRAWS
    assert frequencies == pytest.approx([2 / 8, 0, 1 / 8, 5 / 8], abs=TOLERANCE)
    assert frequencies[1] == 0
    assert p.entropy().item() == pytest.approx(-sum(n / 8 * math.log(n / 8) for n in (2, 1, 5)))


def test_vectors_have_their_covariance():
    covariance = rushlight.tensor([[1.0, 0.6], [0.6, 0.5]])
    draws = distributions.MultivariateNormal(rushlight.ones(2), covariance).sample((DRAWS,))
    np.testing.assert_allclose(np.cov(draws.numpy().T), covariance.numpy(), atol=3 * TOLERANCE)


def test_coins_follow_their_probabilities():
    draws = distributions.Bernoulli(rushlight.tensor([0, 0.3, 1])).sample((DRAWS,))
    assert draws.mean(0).tolist() == [0, pytest.approx(0.3, abs=TOLERANCE), 1]


def test_only_rsample_carries_a_gradient():
    loc, scale = rushlight.zeros(3, requires_grad=True), rushlight.ones(3, requires_grad=True)
    p = distributions.Normal(loc, scale)
    assert not p.sample().requires_grad
    draw = p.rsample()
    draw.sum().backward()
    assert (loc.grad.tolist(), scale.grad.tolist()) == ([1, 1, 1], draw.tolist())


def test_what_cannot_happen_has_no_density_and_an_infinite_divergence():
    sure, fair = (distributions.Categorical(rushlight.tensor(p)) for p in ([1.0, 0], [0.5, 0.5]))
    assert distributions.kl_divergence(sure, fair).item() == pytest.approx(math.log(2))
    assert distributions.kl_divergence(fair, sure).item() == math.inf
    assert distributions.kl_divergence(distributions.Bernoulli(0.5), distributions.Bernoulli(1.0)).item() == math.inf
    assert distributions.kl_divergence(distributions.Uniform(0, 2), distributions.Uniform(0, 1)).item() == math.inf
    assert distributions.Uniform(0, 1).log_prob(rushlight.tensor(2.0)).item() == -math.inf


@pytest.mark.parametrize(
    ("run", "error", "message"),
    [
        (lambda d: d.Normal(0, -1), ValueError, "positive scale"),
        (lambda d: d.Normal(0, rushlight.zeros(2), validate_args=True), ValueError, "positive scale"),
        (lambda d: d.Uniform(1, 1), ValueError, "low below high"),
        (lambda d: d.Bernoulli(1.5), ValueError, "between 0 and 1"),
        (lambda d: d.Bernoulli(), ValueError, "either probs or logits"),
        (lambda d: d.Categorical(-rushlight.ones(2), validate_args=True), ValueError, "none negative"),
        (lambda d: d.Categorical(rushlight.ones(2)).log_prob(rushlight.tensor(2)).item(), IndexError, "2"),
        (lambda d: d.Bernoulli(0.5).rsample(), NotImplementedError, "use sample"),
        (lambda d: d.kl_divergence(d.Normal(0, 1), d.Bernoulli(0.5)), NotImplementedError, "register_kl"),
    ],
)
def test_mistakes_are_named(run, error, message):
    with pytest.raises(error, match=message):
        run(distributions)
