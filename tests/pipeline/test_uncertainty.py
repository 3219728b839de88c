import numpy as np
import pytest
from table_files import shop

import rushlight
from rushlight.data.errors import DataError
from rushlight.pipeline.uncertainty import best_temperature, conformal_bound, wilson_interval


def test_the_temperature_undoes_overconfidence_but_few_rows_do_not_move_it_far():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (5000, 4))
    y = (logits + random.gumbel(size=logits.shape)).argmax(1)  # a draw from softmax(logits)
    assert best_temperature(3 * logits, y, np.ones(5000)) == pytest.approx(3, rel=0.05)
    assert 0.5 < best_temperature(logits[:5], logits[:5].argmax(1), np.ones(5)) < 1


@pytest.mark.parametrize(("rows", "level"), [(9, 0.9), (19, 0.9), (99, 0.5)])
def test_a_conformal_bound_holds_at_its_level_however_few_the_rows(rows, level):
    errors = np.random.default_rng(0).exponential(size=(4000, rows + 1))
    held = [row[0] <= conformal_bound(np.sort(row[1:]), level) for row in errors]
    assert np.mean(held) == pytest.approx(level, abs=0.02)


@pytest.mark.parametrize(("right", "rows"), [(0, 5), (7, 10), (359, 359)])
def test_the_wilson_interval_is_scipys(right, rows):
    expected = pytest.importorskip("scipy.stats").binomtest(right, rows).proportion_ci(method="wilson")
    assert wilson_interval(right, rows) == pytest.approx(tuple(expected), abs=1e-6)


def test_intervals_and_sets_cover_new_rows():
    for target in "price", "sold":
        predictor = rushlight.train(shop(target=target), tune=shop(1024, 1, target), test=False, model="linear")
        new = shop(2048, 2, target)
        if target == "price":
            lower, upper = predictor.interval(new, 0.9).T
            assert np.mean((lower <= new["price"]) & (new["price"] <= upper)) == pytest.approx(0.9, abs=0.03)
        else:
            sets = predictor.interval(new, 0.99)
            assert sets[np.arange(2048), (new["sold"] == "no").astype(int)].mean() == pytest.approx(0.99, abs=0.01)
            assert sets.sum(1).mean() < 1.2


def test_a_bags_variance_is_that_of_its_members_and_grows_away_from_the_data():
    predictor = rushlight.train(shop(), model="linear", bag=3, test=False)
    new = {"a": [1.7e9, 1.7e9], "b": [0, 100], "colour": ["red", "red"]}
    x = rushlight.tensor(predictor.encode(new))
    members = [member(x).detach().numpy()[:, 0] * predictor.target.deviation for member in predictor.network[0]]
    near, far = predictor.variance(new)
    assert [near, far] == pytest.approx(np.var(members, 0), rel=1e-2)
    assert far > 10 * near
    with pytest.raises(DataError, match="no dropout"):
        predictor.variance(new, "dropout")


def test_dropout_variance_repeats_and_leaves_the_model_as_it_was():
    predictor, new = rushlight.train(shop(), test=False), shop(5, seed=1)
    before = predictor.predict(new)
    variance = predictor.variance(new, "dropout")
    assert (variance > 0).all()
    assert variance.tolist() == predictor.variance(new, "dropout").tolist() != predictor.variance(new).tolist()
    assert predictor.predict(new).tolist() == before.tolist()
