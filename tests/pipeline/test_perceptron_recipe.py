import numpy as np
import pytest

import rushlight
from rushlight.data.errors import DataError
from rushlight.pipeline import Predictor


def table(seed):
    a, b = np.random.default_rng(seed).normal(size=(2, 300))
    return {"a": a, "b": 100 * b, "side": np.where(a > b, "left", "right")}


def test_a_saved_perceptron_separates_what_a_line_does(tmp_path):
    rushlight.train(table(0), target="side", model="perceptron", out=tmp_path / "run", report=False)
    predictor, fresh = Predictor.load(tmp_path / "run"), table(1)
    assert (predictor.predict(fresh) == fresh["side"]).mean() > 0.95
    assert predictor.predict_proba(fresh).max(1).mean() > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "a"}, "this target is a quantity"),
        ({"target": "side", "lr": 0.1}, "no setting --lr"),
        ({"target": "side", "class_weights": "balanced"}, "leave --class-weights out"),
    ],
)
def test_what_a_perceptron_cannot_do_is_refused(options, message):
    with pytest.raises(DataError, match=message):
        rushlight.train(table(0), model="perceptron", **options)
