"""The three trainers."""

from itertools import product

import numpy as np
import pytest
from example_scripts import run_example
from hidden_models import as_hmmlearn, random_model
from numpy.testing import assert_allclose

from rushlight.hmm import HMM

METHODS = ["baum-welch", "gradient", "lagrangian"]


def casino():
    model = HMM(2, 4, seed=0)
    model.transition, model.emission = [[0.95, 0.05], [0.1, 0.9]], [[0.3, 0.3, 0.35, 0.05], [0.05, 0.05, 0.1, 0.8]]
    return model


@pytest.mark.parametrize("gaussian", [False, True])
def test_baum_welch_takes_the_steps_of_hmmlearn(gaussian):
    lengths = [40, 3, 25, 1, 38]
    sequences = [random_model(3, gaussian, seed).sample(length)[0].numpy() for seed, length in enumerate(lengths)]
    model = random_model(3, gaussian)
    peer = as_hmmlearn(model, 5).fit(np.concatenate(sequences).reshape(sum(lengths), -1), lengths)
    model.fit(sequences, iterations=5, tolerance=None)
    assert_allclose(model.history["log_likelihood"], peer.monitor_.history)
    assert_allclose(model.initial, peer.startprob_, atol=1e-10)
    assert_allclose(model.transition, peer.transmat_, atol=1e-10)
    if gaussian:
        assert_allclose(model.means, peer.means_)
        assert_allclose(model.variances, peer.covars_.diagonal(axis1=1, axis2=2))
    else:
        assert_allclose(model.emission, peer.emissionprob_, atol=1e-10)


def test_a_gradient_step_is_stamps_rule():
    model, sequence, tau, rho = random_model(2, gaussian=False), np.array([1, 0, 2, 2, 3]), 2.0, 0.7
    initial, a, b = model.initial.numpy(), model.transition.numpy(), model.emission.numpy()
    moves, emitted, total = np.zeros_like(a), np.zeros_like(b), 0
    for path in map(np.array, product(range(2), repeat=5)):
        chance = initial[path[0]] * a[path[:-1], path[1:]].prod() * b[path, sequence].prod()
        np.add.at(moves, (path[:-1], path[1:]), chance)
        np.add.at(emitted, (path, sequence), chance)
        total += chance
    model.fit(sequence, "gradient", 1, tau=tau, rho=rho)
    for new, old, counts in ((model.transition, a, moves / total), (model.emission, b, emitted / total)):
        w = np.log(old) / tau + rho / -np.log(total) * (counts - old * counts.sum(1, keepdims=True))
        assert_allclose(new, np.exp(tau * w) / np.exp(tau * w).sum(1, keepdims=True))


def test_the_default_gradient_step_never_goes_downhill():
    for sequence in ([0] * 29 + [1], [0, 1, 2] * 10, [0] * 30):
        climb = HMM(2, 3, seed=0).fit(sequence, "gradient", 100, restarts=1).history["log_likelihood"]
        assert np.diff(climb).min() > -1e-12 and climb[-1] > climb[0] + 5


@pytest.mark.parametrize("seed", range(3))
def test_the_lagrangian_method_reaches_the_saddle_point(seed):
    model = HMM(2, 3, seed=seed).fit([1, 0, 2], "lagrangian", restarts=1)
    reference = HMM(2, 3, seed=seed).fit([1, 0, 2], restarts=1)
    errors = model.history["row_error"]
    assert max(errors) > 0.1 and errors[-1] < 1e-4  # of the free entries, before they are stored
    assert model.history["log_likelihood"][-1] == pytest.approx(np.log(1 / 4), abs=1e-4)
    assert model.score([1, 0, 2]) > reference.score([1, 0, 2]) - 1e-4


@pytest.mark.parametrize("method", METHODS)
def test_a_new_model_learns_the_casino(method):
    truth = casino()
    symbols = truth.sample(2000)[0]
    assert HMM(2, 4, seed=1).fit(symbols, method, 150).score(symbols) > truth.score(symbols) - 3


def test_a_new_model_finds_gaussians_far_from_the_origin_and_a_constant_feature():
    truth = HMM(3, features=2, seed=0)
    truth.means, truth.variances = [[1e6, 0], [1e6 + 50, 0], [1e6 + 100, 0]], [[25, 1]] * 3
    x = truth.sample(500)[0].numpy()
    x[:, 1] = 0.1
    model = HMM(3, features=2, seed=0).fit(x, iterations=20)
    assert_allclose(np.sort(model.means[:, 0]), truth.means[:, 0], atol=1.5, rtol=0)
    assert np.isfinite(model.score(x))


def test_restarts_keep_the_best_whether_together_or_in_turns(monkeypatch):
    def fitted(restarts):
        model = HMM(2, 3, seed=0)
        model.emission, model.transition, model.initial = [[1 / 3] * 3] * 2, [[0.5] * 2] * 2, [0.5] * 2  # a saddle
        return model.fit([0, 1] * 15, iterations=30, restarts=restarts, tolerance=None).score([0, 1] * 15)

    assert fitted(None) == pytest.approx(30 * np.log(0.5))
    together = fitted(3)
    monkeypatch.setattr("rushlight.hmm.starts.MOST_CELLS", 1)
    assert fitted(3) == pytest.approx(together, abs=1e-9) and together > -0.01


def test_tolerance_stops_early_and_none_does_not():
    for tolerance, enough in ((1e-3, range(2, 30)), (None, [30])):
        model = HMM(2, 3, seed=0).fit([0] * 30, iterations=30, restarts=1, tolerance=tolerance)
        assert len(model.history["log_likelihood"]) in enough


def test_online_learning_keeps_what_it_knew_unless_told_to_forget():
    truth, model = casino(), HMM(2, 4, seed=0)
    symbols = truth.sample(2000)[0]
    model.partial_fit(symbols, 150)
    assert model.partial_fit([0] * 30, 10).score(symbols) > truth.score(symbols) * 1.02
    assert model.partial_fit([0] * 30, 10, memory=0).score(symbols) < truth.score(symbols) * 1.2


@pytest.mark.parametrize("method", METHODS)
def test_an_unvisited_state_and_an_unseen_symbol_give_no_nan(method):
    model = HMM(3, 3, seed=0)
    model.initial, model.transition = [0.5, 0.5, 0], [[0.6, 0.4, 0], [0.3, 0.7, 0], [0.2, 0.3, 0.5]]
    model.fit([0, 1, 1, 0, 0], method, 40)
    assert model.transition[:2, 2].tolist() == [0, 0]
    assert_allclose(model.transition[2], [0.2, 0.3, 0.5])
    assert np.isfinite(model.score([0, 2, 1, 2, 2]))
    assert_allclose(model.posteriors([0, 2, 1, 2, 2]).sum(1), 1)


def test_an_unvisited_gaussian_stays_as_it_is():
    model = HMM(2, features=1)
    model.initial, model.transition, model.means, model.variances = [1, 0], np.eye(2), [0, 5], [1, 2]
    model.fit([1.0, 2.0, 3.0], iterations=2)
    assert_allclose(model.means, [[2], [5]])
    assert_allclose(model.variances, [[2 / 3], [2]])


def test_two_states_find_the_vowels_of_english(data_folder, tmp_path):
    figures = run_example("hmm_english", tmp_path)
    assert set("aeio ") <= set(figures["vowels"]) and not set("bcdlmnrst") & set(figures["vowels"])
    assert figures["gradient"] > 1.01 * figures["baum_welch"] and figures["row_error"] < 1e-4
