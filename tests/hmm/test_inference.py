"""Likelihoods, posteriors and paths, against enumeration of every path and against hmmlearn."""

from itertools import product

import numpy as np
import pytest
from hidden_models import as_hmmlearn, random_model
from numpy.testing import assert_allclose, assert_array_equal

import rushlight
from rushlight import nn
from rushlight.hmm import HMM


def enumerated(model, sequence):
    """The log-likelihood, the posteriors and the best path."""
    initial, transition = model.initial.numpy(), model.transition.numpy()
    if model.symbols:
        evidence = model.emission.numpy().T[sequence]
    else:
        means, variances = model.means.numpy(), model.variances.numpy()
        evidence = (np.exp(-((sequence[:, None] - means) ** 2) / 2 / variances) / (2 * np.pi * variances) ** 0.5).prod(
            2
        )
    paths = np.array(list(product(range(model.states), repeat=len(sequence))))
    chances = initial[paths[:, 0]] * transition[paths[:, :-1], paths[:, 1:]].prod(1)
    chances *= evidence[np.arange(len(sequence)), paths].prod(1)
    posteriors = np.tensordot(chances, np.eye(model.states)[paths], 1) / chances.sum()
    return np.log(chances.sum()), posteriors, paths[chances.argmax()]


@pytest.mark.parametrize("gaussian", [False, True])
@pytest.mark.parametrize(("states", "lengths"), [(1, [3]), (2, [1]), (3, [6]), (3, [5, 1, 2, 6, 3, 1, 4, 6, 2])])
def test_everything_equals_enumeration(gaussian, states, lengths):
    model = random_model(states, gaussian)
    sequences = [model.sample(length)[0].numpy() for length in lengths]
    scores, posteriors, paths = zip(*(enumerated(model, sequence) for sequence in sequences))
    assert model.score(sequences) == pytest.approx(sum(scores), rel=1e-12)
    for ours, theirs in zip(model.posteriors(sequences), posteriors, strict=True):
        assert_allclose(ours, theirs, atol=1e-12)
    assert [path.tolist() for path in model.decode(sequences)] == [path.tolist() for path in paths]


@pytest.mark.parametrize(("gaussian", "lengths"), [(False, [20_000]), (True, [3000, 7, 1500, 1, 2900])])
def test_everything_equals_hmmlearn(gaussian, lengths):
    model = random_model(7, gaussian)
    peer, sequences = as_hmmlearn(model), [model.sample(length)[0].numpy() for length in lengths]
    joined = np.concatenate(sequences).reshape(sum(lengths), -1)
    assert model.score(sequences) == pytest.approx(peer.score(joined, lengths), rel=1e-12)
    assert_allclose(rushlight.cat(model.posteriors(sequences)), peer.predict_proba(joined, lengths), atol=1e-9)
    path, (best, expected) = rushlight.cat(model.decode(sequences)).numpy(), peer.decode(joined, lengths)
    if gaussian:
        assert_array_equal(path, expected)
    else:  # repeated symbols make exact ties, so compare the probabilities
        steps = np.log(peer.transmat_[path[:-1], path[1:]]).sum() + np.log(peer.emissionprob_[path, joined[:, 0]]).sum()
        assert np.log(peer.startprob_[path[0]]) + steps == pytest.approx(best, rel=1e-11)


def test_ten_million_symbols_do_not_underflow():
    model, symbols = HMM(2, 3, seed=0), np.random.default_rng(0).integers(3, size=10_000_000)
    model.emission = [[0.2, 0.3, 0.5]] * 2  # then the path does not matter, and the likelihood has a closed form
    assert model.score(symbols) == pytest.approx(np.bincount(symbols) @ np.log([0.2, 0.3, 0.5]), rel=1e-11)


def test_a_state_that_cannot_be_reached_does_not_overflow_the_gradient():
    model = HMM(2, 2)
    model.initial, model.transition, model.emission = [1, 0], np.eye(2), [[0.999, 0.001], [0.001, 0.999]]
    assert_allclose(model.posteriors([1] * 300), [[1, 0]] * 300)


def test_an_outlier_is_scored_by_the_states_that_can_be_reached():
    model = HMM(2, features=1)
    model.initial, model.transition, model.means, model.variances = [1, 0], np.eye(2), [0, 100], [1, 1]
    assert model.score([0.0, 100.0]) == pytest.approx(-5000 - np.log(2 * np.pi))


def test_an_impossible_sequence_scores_minus_infinity_and_is_otherwise_refused():
    model = HMM(2, 3)
    model.emission = [[0.5, 0.5, 0]] * 2
    sequences = [[0, 1], [1, 0, 2, 0]]
    assert model.score(sequences) == -np.inf
    for method in (model.posteriors, model.decode, model.fit, model.partial_fit):
        with pytest.raises(ValueError, match="cannot emit the observation at position 2 of sequence 1"):
            method(sequences)
    assert_allclose(model.emission, [[0.5, 0.5, 0]] * 2)


def test_samples_have_the_frequencies_of_the_model():
    model = random_model(3, gaussian=False)
    model.initial = [0, 0, 1]
    symbols, states = (x.numpy() for x in model.sample(60_000, seed=1))
    for table, rows, columns in ((model.transition, states[:-1], states[1:]), (model.emission, states, symbols)):
        counts = np.zeros(table.shape)
        np.add.at(counts, (rows, columns), 1)
        assert_allclose(counts / counts.sum(1, keepdims=True), table, atol=0.02)
    assert states[0] == 2
    assert model.sample(9, seed=5)[0].tolist() == model.sample(9, seed=5)[0].tolist()


def test_the_gradient_reaches_a_network_and_the_transitions():
    rushlight.manual_seed(0)
    model = HMM(2, network=nn.Sequential(nn.Linear(3, 2), nn.LogSigmoid()).double())
    sequences = [rushlight.randn(length, 3).double() for length in (4, 2, 3)]
    model(sequences).backward()
    assert len(list(model.parameters())) == 4
    for parameter in model.parameters():
        direction, scores = rushlight.randn_like(parameter), []
        for step in (1e-6, -2e-6):
            parameter.data += step * direction
            scores.append(model.score(sequences))
        parameter.data += 1e-6 * direction
        assert (parameter.grad * direction).sum().item() == pytest.approx((scores[0] - scores[1]) / 2e-6, abs=1e-7)


def test_a_network_that_gives_the_log_emissions_is_the_model_of_symbols():
    plain = random_model(3, gaussian=False)
    model = HMM(3, network=nn.Embedding.from_pretrained(plain.emission.log().T))
    model.initial, model.transition = plain.initial, plain.transition
    symbols = plain.sample(12)[0]
    assert model.score(symbols) == pytest.approx(plain.score(symbols))
    assert_allclose(model.posteriors(symbols), plain.posteriors(symbols))
    assert model.decode(symbols).tolist() == plain.decode(symbols).tolist()
    assert_allclose(model.fit(symbols, iterations=1).transition, plain.fit(symbols, iterations=1).transition)
