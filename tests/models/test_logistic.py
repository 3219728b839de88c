import numpy as np
import pytest

import rushlight
from rushlight.models import LogisticRegression, logistic


@pytest.fixture(autouse=True, params=["as for few rows", "as for many"])
def either_solver(request, monkeypatch):
    if request.param == "as for many":
        monkeypatch.setattr(logistic, "_LONG_STEP", 0)


def rows(classes):
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 6))
    return x, (2 * x[:, :classes] + random.gumbel(size=(200, classes))).argmax(1)


@pytest.mark.parametrize(("classes", "l1", "l2"), [(2, 0, 0), (2, 0, 0.1), (2, 0.05, 0), (3, 0, 0.1), (3, 0.03, 0.02)])
def test_it_finds_the_minimum_that_scikit_learn_does(classes, l1, l2):
    theirs = pytest.importorskip("sklearn.linear_model").LogisticRegression
    x, y = rows(classes)
    x = x * [1, 2, 0.5, 1, 2, 1] + 0.5
    model = LogisticRegression(6, classes, l1, l2).fit(x, y, tolerance=1e-5)
    total = l1 + l2 or 1e-12
    peer = theirs(C=1 / (200 * total), l1_ratio=l1 / total, solver="saga", tol=1e-8, max_iter=10_000).fit(x, y)
    weight = model.weight.detach().numpy()
    np.testing.assert_allclose(weight, peer.coef_, atol=1e-3)
    np.testing.assert_array_equal(weight == 0, peer.coef_ == 0)
    assert (weight == 0).any() == (l1 > 0)
    np.testing.assert_allclose(model.probabilities(x).numpy(), peer.predict_proba(x), atol=1e-3)
    assert model.penalty().item() == pytest.approx(l1 * abs(weight).sum() + l2 / 2 * (weight**2).sum(), 1e-5)


def test_the_units_of_the_features_do_not_matter_and_a_constant_one_is_ignored():
    x, y = rows(2)
    x[:, 5] = 0
    awkward = x * [1e5, 1e-5, 1, 1, 1, 1] + [0, 0, 2020, 0, 0, 0.1]
    with rushlight.no_grad():
        plain, other = (LogisticRegression(6).fit(inputs, y) for inputs in (x, awkward))
    np.testing.assert_allclose(other.probabilities(awkward).numpy(), plain.probabilities(x).numpy(), atol=1e-3)
    assert other.weight[0, 5] == 0


def test_separable_classes_without_a_penalty_end_with_finite_weights():
    x = rows(2)[0]
    model = LogisticRegression(6).fit(x, x[:, 0] > 0)
    assert model.accuracy(x, x[:, 0] > 0) == 1 and model.weight.isfinite().all()


def test_stopping_short_of_the_minimum_is_reported():
    with pytest.warns(RuntimeWarning, match="raise max_steps"):
        LogisticRegression(6).fit(*rows(2), max_steps=2)
    with pytest.raises(ValueError, match="from 0 up"):
        LogisticRegression(6, l1=-1)
