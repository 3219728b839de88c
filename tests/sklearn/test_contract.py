"""All four estimators against scikit-learn's contract. The checks use dozens of shapes, so they are interpreted."""

import warnings

import numpy as np
import pytest
from fresh_process import run

pytest.importorskip("sklearn", reason="needs scikit-learn")
pytest.importorskip("pandas", reason="some of the checks need pandas")

import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import rushlight
from rushlight.sklearn import Classifier, MLPClassifier, MLPRegressor, Regressor

BRIEF_MLP = {"hidden_layer_sizes": 20, "max_iter": 30, "learning_rate_init": 0.05, "random_state": 0}
BRIEF_AUTO = {"hidden": 16, "epochs": 15, "lr": 0.03, "random_state": 0}
ESTIMATORS = [MLPClassifier(**BRIEF_MLP), MLPRegressor(**BRIEF_MLP), Classifier(**BRIEF_AUTO), Regressor(**BRIEF_AUTO)]


def unpassed_checks():
    warnings.simplefilter("ignore")
    unpassed = []
    for estimator in ESTIMATORS:
        results = check_estimator(estimator, on_fail=None)
        assert len(results) > 45
        unpassed += [f"{result['exception']!r}" for result in results if result["status"] != "passed"]
        check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
    return unpassed


def test_every_check_passes():
    inapplicable = "SkipTest('MLPClassifier does not have a decision_function method.')"  # nor has scikit-learn's
    assert run(unpassed_checks, RUSHLIGHT_BACKEND="numpy", SCIPY_ARRAY_API=1) == [inapplicable]


def searches():
    x, scores = np.random.default_rng(0).normal(50, 10, (200, 3)), []
    for estimator in ESTIMATORS:
        y = np.where(x[:, 0] > 50, "high", "low") if hasattr(estimator, "predict_proba") else x[:, 0] / 10 - 5
        rate = "model__lr" if hasattr(estimator, "lr") else "model__learning_rate_init"
        pipeline = Pipeline([("scale", StandardScaler()), ("model", estimator)])
        search = GridSearchCV(pipeline, {rate: [1e-6, 0.1]}, cv=2, n_jobs=2, error_score="raise").fit(x, y)
        scores.append((search.best_params_[rate], search.best_score_ > 0.8))
    return [[rate, bool(is_good)] for rate, is_good in scores]


def test_pipelines_in_a_parallel_grid_search():
    assert run(searches, RUSHLIGHT_BACKEND="numpy") == [[0.1, True]] * 4


def frames():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "y": np.where(random.random(400) < 0.1, np.nan, random.normal(size=400)),
            "colour": random.choice(["red", "green", None], 400),
            "day": pd.date_range("2020-01-01", periods=400),
        }
    )
    labels, values = np.where(frame.colour == "red", "Yes", "yes"), frame.y.fillna(0) + 3 * frame.colour.isna()
    (known, new), brief = (frame[::2], frame[1::2]), BRIEF_AUTO | {"epochs": 40}

    classifier = Classifier(**brief, class_weight={"Yes": 2}).fit(known, labels[::2])
    assert classifier.predictor_.kind == "tabm"
    assert classifier.predictor_.target.weights == [2, 1]
    assert classifier.score(new, labels[1::2]) > 0.95
    assert list(classifier.feature_names_in_) == ["y", "colour", "day"]

    regressor = Regressor(**brief, drop=["day"]).fit(known, values[::2])
    low, high = regressor.predict_interval(new, 0.8).T
    assert regressor.score(new, values[1::2]) > 0.9
    assert 0.6 < np.mean((low <= values[1::2]) & (values[1::2] <= high)) < 1
    options = {"hidden": 16, "epochs": 40, "lr": 0.03, "drop": ["day"], "test": False, "report": False}
    trained = rushlight.train(known.assign(value=values[::2]), target="value", **options)
    np.testing.assert_allclose(regressor.predict(new), trained.predict(new), atol=1e-4)
    for model in "linear", "mlp":
        assert (
            Classifier(model, lr=0.03, epochs=40, bag=2, random_state=0)
            .fit(known, labels[::2])
            .score(new, labels[1::2])
            > 0.9
        )
    with pytest.raises(ValueError, match="200 rows and y has 400"):
        regressor.fit(known, values)


def test_frames_with_gaps_text_and_dates_give_what_train_gives():
    run(frames, RUSHLIGHT_BACKEND="numpy")
