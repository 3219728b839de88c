import numpy as np
import pytest
from manuals import run_manual

import rushlight as rl
from rushlight import models

SETTINGS = {"epochs": 100, "batch_size": 50, "lr": 0.02}


def plane(rows=400):
    """Six features at different scales, which two numbers and a little noise decide."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 2)) @ random.normal(size=(2, 6)) + 0.3 * random.normal(size=(rows, 6))
    return x * [1, 10, 100, 1, 1, 0.1] + 7


def arc(rows=400):
    angle = np.random.default_rng(0).uniform(-2, 2, (rows, 1))
    return np.hstack([f(k * angle) for k in (0.5, 1, 1.5) for f in (np.sin, np.cos)])


def left_by_pca(x, components):
    return np.linalg.eigvalsh(np.corrcoef(x.T))[:-components].sum()


@pytest.fixture(autouse=True)
def seed():
    rl.manual_seed(0)


def test_a_bottleneck_does_as_well_as_pca_on_a_plane_and_finds_rows_that_leave_it():
    x = plane()
    model = models.Autoencoder(6, 2, visible="gaussian").fit(x, **SETTINGS)
    scores = model.anomaly_scores(x).numpy()
    assert scores.mean() == pytest.approx(left_by_pca(x, 2), rel=0.05)
    np.testing.assert_allclose(scores, (((model.reconstruct(x).numpy() - x) / x.std(0)) ** 2).sum(1), rtol=1e-2)
    np.testing.assert_allclose(model.decode(model.encode(x)), model.reconstruct(x), rtol=1e-4, atol=1e-4)
    shuffled = np.random.default_rng(1).permuted(x, axis=0)  # each value is ordinary, and their combination is not
    assert np.median(model.anomaly_scores(shuffled)) > np.quantile(scores, 0.95)


def test_stacking_alone_learns_and_depth_then_beats_pca_on_a_curve():
    x, model = arc(), models.Autoencoder(6, 1, (16, 8), visible="gaussian")
    assert model.pretrain(x, **SETTINGS).anomaly_scores(x).mean() < 4  # the mean alone leaves 6
    assert model.fit(x, **SETTINGS).anomaly_scores(x).mean() < left_by_pca(x, 1) / 20


@pytest.mark.parametrize("damage", [{"noise": 0.5}, {"masking": 0.3}])
def test_a_wide_denoising_autoencoder_does_not_learn_to_copy(damage):
    x = arc()
    noisy = x + 0.5 * x.std(0) * np.random.default_rng(1).normal(size=x.shape)
    model = models.Autoencoder(6, 8, (32,), visible="gaussian", **damage).fit(x, **SETTINGS)
    assert np.square(model.reconstruct(noisy).numpy() - x).mean() < 0.6 * np.square(noisy - x).mean()
    assert model.reconstruct(noisy).equal(model.reconstruct(noisy))


@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 7, 10), (2, 4, 5)])
def test_convolutions_give_back_any_size(shape):
    assert models.Autoencoder(shape, 3, (5,), channels=(2, 4)).reconstruct(rl.rand(2, *shape)).shape == (2, *shape)


def test_the_variational_bound_of_a_linear_model_nears_the_gaussian_likelihood():
    x = plane()
    likelihood = -(np.linalg.slogdet(2 * np.pi * np.cov(x.T))[1] + 6) / 2
    model = models.VariationalAutoencoder(6, 2, visible="gaussian").fit(x, **SETTINGS)
    assert likelihood - 0.3 < model.elbo(np.tile(x, (10, 1))).mean() < likelihood + 0.05
    samples = model.sample(4000).numpy()
    np.testing.assert_allclose(np.corrcoef(samples.T), np.corrcoef(x.T), atol=0.1)
    np.testing.assert_allclose(samples.std(0), x.std(0), rtol=0.1)


def test_a_loaded_model_keeps_its_scaling_when_it_trains_on(tmp_path):
    x, loaded = plane(), models.Autoencoder(6, 2, visible="gaussian")
    model = models.Autoencoder(6, 2, visible="gaussian").fit(x, epochs=0)
    rl.save(model.state_dict(), tmp_path / "model")
    loaded.load_state_dict(rl.load(tmp_path / "model"))
    assert loaded.fit(x + 100, epochs=0).encode(x).equal(model.encode(x))


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="convolutions need images"):
        models.Autoencoder(6, 2, channels=(4,))
    with pytest.raises(ValueError, match="layer by layer"):
        models.VariationalAutoencoder(6, 2).pretrain(np.ones((4, 6)))
    with pytest.raises(rl.ShapeError, match=r"codes are \(rows, 2\)"):
        models.Autoencoder(6, 2).decode([[1.0]])


def test_the_manual_runs():
    assert run_manual("generative")["codes"].shape == (400, 2)
