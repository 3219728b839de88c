"""What `HMM` accepts and refuses, and its life as a `Module`."""

import copy
import pickle

import numpy as np
import pytest
from hidden_models import random_model
from manuals import run_manual
from numpy.testing import assert_allclose

import rushlight
from rushlight.hmm import HMM
from rushlight.hmm.lanes import Lanes


def test_every_form_of_a_sequence_means_the_same():
    model, symbols = random_model(2, gaussian=False), [1, 0, 3, 2]
    array = np.array(symbols)
    expected = model.score(symbols)
    for one in (tuple(symbols), array.astype(np.uint8), array[:, None], array * 1.0, rushlight.tensor(symbols)):
        assert model.score(one) == expected and model.decode(one).shape == (4,)
    for two in (
        [symbols, array],
        np.stack([array] * 2),
        (array[:, None] for _ in "ab"),
        rushlight.tensor([symbols] * 2),
    ):
        assert model.score(two) == pytest.approx(2 * expected)
    assert [len(path) for path in model.decode([[1], [2]])] == [1, 1]


@pytest.mark.parametrize(
    ("sequences", "message"),
    [
        ([], "the sequence is empty"),
        (np.zeros((0, 5), int), "the sequence is empty"),
        ([[0, 1], []], "sequence 1 is empty"),
        ([[], [0, 1]], "sequence 0 is empty"),
        ([0, 1, 4], "symbol at position 2 is 4; .* from 0 to 3"),
        ([[0], [1, -1]], "symbol at position 1 of sequence 1 is -1"),
        ([0, 1.5], "position 1 is 1.5"),
        ([0, np.nan], "position 1 is nan"),
        ([0, [1, 2]], "one shape"),
        (np.zeros((2, 3, 2), int), r"shape \(steps,\), not \(3, 2\)"),
        ("text", "not this str"),
        (["a", "b"], "number the symbols"),
        (3, "not this int"),
    ],
)
def test_bad_sequences_get_a_clear_error(sequences, message):
    with pytest.raises((TypeError, ValueError), match=message):
        HMM(2, 4).fit(sequences)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: HMM(2), "exactly one of"),
        (lambda: HMM(0, 3), "states must be"),
        (lambda: HMM(2, 3).fit([0], method="em"), "method is"),
        (lambda: HMM(2, 3).fit([0], restarts=0), "restarts must be"),
        (lambda: HMM(2, 3).fit([0], rho=1), "belong to the gradient method"),
        (lambda: HMM(2, 3).fit([0], "gradient", rho=-1), "must be positive"),
        (lambda: HMM(2, features=1).partial_fit([0.5]), "trains models of symbols"),
        (lambda: HMM(2, features=2).score([[0, 1], [np.inf, 0]]), "position 1 .* must be finite"),
        (lambda: HMM(2, features=2).score(np.zeros((5, 3))), r"\(steps, 2\), not \(5, 3\)"),
        (lambda: HMM(2, network=abs).score(np.zeros((5, 3))), r"\(5, 2\), and it gave \(5, 3\)"),
        (lambda: HMM(2, network=abs).decode(np.full((5, 2), np.nan)), "position 0 is not a number"),
        (lambda: setattr(HMM(2, 3), "transition", [[0.5, 0.5], [0.5, 0.6]]), "row 1 of transition sums to 1.1"),
        (lambda: setattr(HMM(2, 3), "initial", [1.5, -0.5]), "one is -0.5"),
        (lambda: setattr(HMM(2, 3), "emission", np.eye(2)), r"shape \(2, 3\)"),
        (lambda: setattr(HMM(2, features=1), "variances", [1, 0]), "must be positive"),
        (lambda: HMM(2, 3).means, "has no means"),
    ],
)
def test_other_mistakes_get_a_clear_error(mistake, message):
    with pytest.raises((AttributeError, TypeError, ValueError), match=message):
        mistake()


def test_lanes_hold_each_observation_once_and_waste_little():
    random = np.random.default_rng(0)
    for count in (1, 2, 5, 40, 900):
        lengths = random.integers(1, 200, count).tolist()
        rows = rushlight.arange(sum(lengths))
        lanes = Lanes(rows, lengths)
        assert lanes.joined(lanes.observations).tolist() == rows.tolist()
        assert (lanes.joined(lanes.ends).nonzero()[:, 0] + 1).tolist() == np.cumsum(lengths).tolist()
        assert lanes.used.sum() == len(rows) and lanes.used.numel() < 1.4 * len(rows) + 32 * lanes.used.shape[1]


def test_a_model_survives_saving_copying_and_weight_decay(tmp_path):
    model, symbols = random_model(2, gaussian=False), [1, 0, 3, 2]
    model.transition = [[0.5, 0.5], [0, 1]]
    rushlight.save(model.state_dict(), tmp_path / "hmm.safetensors")
    loaded = HMM(2, 4)
    loaded.load_state_dict(rushlight.load(tmp_path / "hmm.safetensors"))
    for twin in (loaded, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert twin.score(symbols) == model.score(symbols)

    before, optimizer = model.score(symbols), rushlight.optim.Adam(model.parameters(), 0.01, weight_decay=1e-4)
    (-model(symbols)).backward()
    optimizer.step()
    assert model.score(symbols) > before
    assert_allclose(model.transition[1], [0, 1])


def test_the_manual_runs():
    names = run_manual("hmm")
    assert names["model"].score(names["rolls"]) > names["casino"].score(names["rolls"]) - 1
