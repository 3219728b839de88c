import numpy as np
import pytest

from rushlight.models import SVM


def rings(count, classes=2):
    random = np.random.default_rng(0)
    x = random.normal(size=(count, 3)).astype(np.float32)
    distance = np.linalg.norm(x - 0.7, axis=1) + random.normal(0, 0.2, count)
    return x, np.searchsorted(np.quantile(distance, np.arange(1, classes) / classes), distance)


@pytest.mark.parametrize(
    ("kernel", "count", "classes"),
    [("linear", 96, 2), ("polynomial", 96, 2), ("gaussian", 140, 3), ("gaussian", 1100, 2)],
)
def test_it_finds_the_machines_that_libsvm_does(kernel, count, classes):
    theirs = pytest.importorskip("sklearn.svm").SVC
    x, y = rings(count, classes)
    model = SVM(3, classes, kernel, C=3).fit(x, y, tolerance=1e-4)
    name = {"polynomial": "poly", "gaussian": "rbf"}.get(kernel, kernel)
    peer = theirs(kernel=name, C=3, coef0=1, tol=1e-5, decision_function_shape="ovo").fit(x, y)
    expected = peer.decision_function(x)[:, None] if classes == 2 else -peer.decision_function(x)
    np.testing.assert_allclose(model.decision_function(x).numpy(), expected, atol=5e-3)
    assert model.predict(x).tolist() == peer.predict(x).tolist()
    assert len(set(model.support.tolist()) ^ set(peer.support_)) <= 2


def test_the_margin_between_two_points_is_their_distance_however_far_they_are_from_the_origin():
    x = np.array([[0, 0, 0], [3, 4, 0], [-2, -1, 0], [6, 6, 0]]) + 10_000
    model = SVM(3, kernel="linear", C=100).fit(x, [0, 1, 0, 1])
    assert model.support.tolist() == [0, 1]
    assert 2 / model.weight.norm().item() == pytest.approx(5, 1e-4)
    assert model.decision_function(x[:2])[:, 0].tolist() == pytest.approx([-1, 1], 1e-4)


def test_a_saved_state_loads_into_a_new_machine():
    x, y = rings(140, 3)
    model, copy = SVM(3, 3).fit(x, y), SVM(3, 3)
    copy.load_state_dict(model.state_dict())
    np.testing.assert_allclose(copy.decision_function(x).numpy(), model.decision_function(x).numpy(), atol=1e-5)


def test_what_cannot_work_is_reported():
    x, y = rings(96)
    with pytest.raises(ValueError, match="no row has class 2"):
        SVM(3, 3).fit(x, y)
    with pytest.raises(RuntimeError, match="call fit"):
        SVM(3).predict(x)
    with pytest.raises(ValueError, match="not 'rbf'"):
        SVM(3, kernel="rbf")
    with pytest.warns(RuntimeWarning, match="SMO stopped"):
        SVM(3, kernel="linear", C=1e6).fit(x, y, max_steps=1)
