import numpy as np
import pytest

import rushlight
from rushlight.models import McCullochPitts, Perceptron, logic_network

BITS = [[0, 0], [0, 1], [1, 0], [1, 1]]


def noisy_rows(seed, classes=2):
    """Whole numbers, so that float32 makes the same decisions as exact arithmetic."""
    random = np.random.default_rng(seed)
    x = random.integers(-3, 4, (60, 5)).astype(np.float32)
    return x, (x[:, :classes] + random.normal(0, 2, (60, classes))).argmax(1)


def by_hand(x, y, epochs):
    """Rosenblatt's rule in plain Python: the weights after each example, the bias last."""
    weight, held = np.zeros(x.shape[1] + 1), []
    for row, target in [*zip(np.c_[x, np.ones(len(x))], y)] * epochs:
        weight = weight + (target - (weight @ row > 0)) * row
        held.append(weight)
    return np.array(held)


def weights_of(model):
    return np.c_[model.weight[0].numpy(), model.bias[0].numpy()]


@pytest.mark.parametrize("averaged", [False, True])
def test_it_keeps_the_weights_of_the_epoch_that_is_best_on_the_validation_rows(averaged):
    (x, y), (tune_x, tune_y) = noisy_rows(0), noisy_rows(1)
    held = by_hand(x, y, 8)
    ends = (held.cumsum(0) / np.arange(1, len(held) + 1)[:, None] if averaged else held)[59::60]
    scores = [((tune_x @ weight[:-1] + weight[-1] > 0) == tune_y).mean() for weight in ends]
    model = Perceptron(5, averaged=averaged).fit(x, y, 8, validation=(tune_x, tune_y), shuffle=False)
    np.testing.assert_allclose(model.history["validation_accuracy"], scores, 1e-6)
    np.testing.assert_allclose(weights_of(model)[0], ends[np.argmax(scores)], 1e-5, 1e-5)
    changed = np.diff(held, axis=0, prepend=0).any(1)
    assert model.history["mistakes"] == changed.reshape(8, 60).sum(1).tolist()


def test_patience_ends_training_that_many_epochs_after_the_best():
    model = Perceptron(5).fit(*noisy_rows(0), 1000, validation=noisy_rows(1), patience=8)
    scores = model.history["validation_accuracy"]
    assert len(scores) == np.argmax(scores) + 1 + 8
    assert model.accuracy(*noisy_rows(1)) == pytest.approx(max(scores))


def test_each_of_several_classes_has_a_unit_that_learns_it_against_the_rest():
    x, y = noisy_rows(2, classes=3)
    model = Perceptron(5, classes=3).fit(x, y, 3, shuffle=False)
    expected = np.array([by_hand(x, (y == label).astype(int), 3)[-1] for label in range(3)])
    np.testing.assert_array_equal(weights_of(model), expected)
    assert model.predict(x).tolist() == (x @ expected[:, :-1].T + expected[:, -1]).argmax(1).tolist()


def test_an_ensemble_is_a_vote_among_different_members_and_repeats_with_its_seed():
    x, y = noisy_rows(0)
    models = []
    for _ in range(2):
        rushlight.manual_seed(0)
        models.append(Perceptron(5, members=5).fit(x, y, 3))
    weight, bias = models[0].weight[:, 0].numpy(), models[0].bias[:, 0].numpy()
    assert len(np.unique(weight, axis=0)) == 5 and models[1].weight.equal(models[0].weight)
    np.testing.assert_allclose(models[0](x)[:, 1].numpy(), (x @ weight.T + bias > 0).mean(1), 1e-6)


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([[0, 0, 0]], [0], {}, r"x is \(1, 3\); it needs a row of 2 features"),
        (BITS, [0, 1], {}, "y needs one class for each row"),
        (BITS, [-1, 1, 1, 1], {}, "y holds -1; number the classes from 0 to 1"),
        (BITS, [0, 0.5, 1, 1], {}, "y holds 0.5"),
        ([[0, 0], [0, np.nan]], [0, 1], {}, "row 1 of x holds NaN"),
        (BITS, [0, 0, 0, 1], {"patience": 3}, "pass validation"),
        (BITS, [0, 0, 0, 1], {"epochs": 0}, "epochs must be a whole number from 1"),
    ],
)
def test_bad_input_is_refused(x, y, options, message):
    with pytest.raises((ValueError, rushlight.ShapeError), match=message):
        Perceptron(2).fit(x, y, **options)


def test_one_inhibitory_input_outweighs_any_excitation():
    unit = McCullochPitts([[5, -1]], thresholds=[1])
    assert unit(BITS)[:, 0].tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize("table", range(16))
def test_two_layers_of_units_compute_every_function_of_two_inputs(table):
    def function(a, b):
        return table >> (2 * a + b) & 1

    assert logic_network(function, 2)(BITS)[:, 0].tolist() == [function(*row) for row in BITS]
