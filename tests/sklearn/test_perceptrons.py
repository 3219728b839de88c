"""Our multilayer perceptrons against scikit-learn's, which with the same seed must learn the same weights."""

import pickle

import numpy as np
import pytest
from fresh_process import run

pytest.importorskip("sklearn", reason="needs scikit-learn")

from scipy.sparse import csc_matrix
from sklearn import neural_network
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import rushlight
import rushlight.sklearn as ours

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
RANDOM = np.random.default_rng(0)
X, WEIGHTS = RANDOM.standard_normal((100, 4)), RANDOM.uniform(0.1, 3, 100)
LABELS = np.array(["a", "b", "c"])[X[:, :3].argmax(1)]
TARGETS = {
    "classes": LABELS,
    "two classes": X[:, 0] > 0,
    "labels": (X[:, :3] > 0).astype(int),
    "number": X[:, 0] * X[:, 1],
    "numbers": X[:, :2] ** 2,
    "count": RANDOM.poisson(np.exp(X[:, 0])),
}
SETTINGS = {"hidden_layer_sizes": 5, "batch_size": 11, "max_iter": 12, "random_state": 0}


def both(target, **options):
    name = "MLPRegressor" if target in ("number", "numbers", "count") else "MLPClassifier"
    return [getattr(library, name)(**SETTINGS | options) for library in (ours, neural_network)]


def assert_alike(found, expected, x=X):
    fitted = [{name for name in vars(model) if name.endswith("_")} for model in (found, expected)]
    assert fitted[0] == fitted[1]
    results = [(getattr(found, name), getattr(expected, name)) for name in fitted[0] - {"coefs_", "intercepts_"}]
    results += zip(found.coefs_ + found.intercepts_, expected.coefs_ + expected.intercepts_, strict=True)
    for method in "predict", "predict_proba", "predict_log_proba":
        if hasattr(expected, method):
            results.append((getattr(found, method)(x), getattr(expected, method)(x)))
    for a, b in results:
        if np.asarray(b).dtype.kind == "f":
            np.testing.assert_allclose(a, b, rtol=1e-6, atol=1e-7, strict=True)
        else:
            np.testing.assert_array_equal(a, b, strict=True)


CASES = [
    ("classes", {}),
    ("classes", {"solver": "sgd", "learning_rate": "invscaling", "shuffle": False, "nesterovs_momentum": False}),
    ("classes", {"solver": "sgd", "learning_rate": "adaptive", "tol": 1, "n_iter_no_change": 1, "max_iter": 30}),
    ("classes", {"solver": "lbfgs", "activation": "tanh", "alpha": 0.5, "weighted": True}),
    ("two classes", {"early_stopping": True, "n_iter_no_change": 2, "activation": "logistic", "weighted": True}),
    ("labels", {"hidden_layer_sizes": (5, 5), "beta_1": 0.5, "beta_2": 0.9, "epsilon": 0.01, "alpha": 1}),
    ("number", {"early_stopping": True, "learning_rate_init": 0.1, "activation": "identity"}),
    ("numbers", {"hidden_layer_sizes": (), "weighted": True}),
    ("count", {"loss": "poisson"}),
]


def agrees(case):
    target, options = CASES[case]
    weights = WEIGHTS if options.get("weighted") else None
    models = both(target, **{name: value for name, value in options.items() if name != "weighted"})
    assert_alike(*(model.fit(X, TARGETS[target], weights) for model in models))


def all_agree():
    for case in range(len(CASES)):
        agrees(case)


def test_every_parameter_means_what_it_does_in_scikit_learn():
    """Interpreted, since each case would need kernels of its own. The tests below compile."""
    covered = {name for _, options in CASES for name in options} | set(SETTINGS)
    untested = {"verbose", "warm_start", "momentum", "power_t", "max_fun", "validation_fraction"}
    assert set(ours.MLPRegressor().get_params()) - covered == untested, "a new parameter would be ignored"
    run(all_agree, RUSHLIGHT_BACKEND="numpy")


def large_networks():
    """The distance from scikit-learn's weights: as it is, with huge values, and with float64 as the default type."""
    distances = []
    for scale, dtype in (1, rushlight.float32), (1e7, rushlight.float32), (1, rushlight.float64):
        rushlight.set_default_dtype(dtype)
        models = both("number", hidden_layer_sizes=(150, 150), activation="tanh", max_iter=2)
        found, expected = (model.fit(X, TARGETS["number"] * scale).coefs_[1] for model in models)
        assert found.dtype == np.float64
        distances.append(abs(found - expected).max())
    return distances


def test_a_large_network_computes_in_float32_unless_that_is_unsafe_or_unwanted():
    single, *doubles = run(large_networks, RUSHLIGHT_BACKEND="numpy")
    assert max(doubles) < 1e-10 < single < 1e-4


def test_native_code_agrees_on_dense_and_sparse_rows():
    agrees(0)
    sparse = csc_matrix(X * (X > 0))
    assert_alike(*(model.fit(sparse, LABELS) for model in both("classes")), sparse)


def test_partial_fit_and_warm_starts_carry_on_as_scikit_learns_do_even_after_pickling():
    models = both("classes")
    for step in range(3):
        y = np.where(LABELS == "c", "a", LABELS) if step == 1 else LABELS
        models = [pickle.loads(pickle.dumps(model.partial_fit(X, y, classes=["a", "b", "c"]))) for model in models]
    assert_alike(*models)
    for model in models:
        model.coefs_[0] *= 0.5
    assert_alike(*(model.set_params(warm_start=True).fit(X, LABELS) for model in models))


def test_mistakes_are_named():
    model = ours.MLPClassifier(**SETTINGS)
    with pytest.raises(ValueError, match="classes must be passed"):
        model.partial_fit(X, LABELS)
    with pytest.raises(ValueError, match="was made for"):
        model.partial_fit(X, LABELS, classes=["a", "b"])
    with pytest.raises(ValueError, match="non-finite"):
        model.set_params(learning_rate_init=1e300).fit(X, LABELS)
    with pytest.raises(NotFittedError):
        model.predict(X)
    with pytest.warns(ConvergenceWarning, match=r"Maximum iterations \(12\)"):
        model.set_params(learning_rate_init=0.01).fit(X, LABELS)
    with pytest.raises(ValueError, match="was made for"):
        model.set_params(warm_start=True).fit(X, np.where(LABELS == "c", "a", LABELS))
    assert not hasattr(ours.MLPRegressor(solver="lbfgs"), "partial_fit")
