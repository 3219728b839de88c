"""`rushlight.train` in Python."""

import os
import pickle

import numpy as np
import pytest
from table_files import ROWS, shop

import rushlight
from rushlight.data.errors import DataError
from rushlight.pipeline import fit_predictor
from rushlight.pipeline.assessment import Assessment
from rushlight.pipeline.leaks import giveaways
from rushlight.pipeline.settings import Settings
from rushlight.pipeline.study import Study


def study(data, **options):
    return Study.of(data, Settings.of(**options), lambda note: None)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_gives_a_predictor_that_saves_loads_and_pickles(library, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    columns = shop()
    columns["price"] = (columns["price"] > 5000).astype(int)
    frame, state = pytest.importorskip(library).DataFrame(columns), rushlight.get_rng_state().tolist()
    predictor = rushlight.train(frame, target="price", test=False)
    assert (os.listdir(), capsys.readouterr()) == ([], ("", ""))
    assert np.mean(predictor.predict(frame) == columns["price"]) > 0.9  # numbers, as they were given
    predictor.save("run")
    for other in rushlight.Predictor.load("run"), pickle.loads(pickle.dumps(predictor)):
        assert other.predict_proba(frame).tolist() == predictor.predict_proba(frame).tolist()
    as_a_module = predictor.model(rushlight.tensor(predictor.encode(frame))).detach().numpy()
    assert as_a_module == pytest.approx(predictor.predict_proba(frame), abs=1e-5)
    assert rushlight.get_rng_state().tolist() == state
    with pytest.raises(DataError, match="already holds a run"):
        predictor.save("run")


def test_an_unknown_option_is_refused():
    with pytest.raises(DataError, match="no option 'epoch'"):
        rushlight.train(shop(), epoch=3)


def test_two_rows_are_enough_for_fitting_alone():
    assert fit_predictor({"x": [0.5, 1.5], "y": ["a", "b"]}, model="linear").predict({"x": [0, 2]}).tolist() == [
        "a",
        "b",
    ]


def test_test_rows_have_no_effect_on_the_model():
    columns = shop()
    held = np.array(study(columns).set_test_rows_aside()[1].source.lines) - 1
    changed = {name: np.array(cells, object) for name, cells in columns.items()}
    changed["b"][held], changed["colour"][held] = 1000, "pink"
    first = rushlight.train(columns, model="linear", report=False)
    with pytest.warns(UserWarning, match="'pink', which training never saw"):
        second = rushlight.train(changed, model="linear", report=False)
    assert first.predict(columns).tolist() == second.predict(columns).tolist()


def test_rows_without_a_target_or_with_gaps_are_left_out_only_with_a_note():
    columns = shop()
    columns["price"][[7, 8]], columns["b"][100:200] = np.nan, np.nan
    found = study(columns, impute="drop")
    assert len(found.examples) == ROWS - 2
    assert "left out 2 rows with no value for 'price', the first at row 8" in found.notes[0]
    prepared = found.prepare(found.examples)
    assert f"left out {ROWS - 2 - 40 - len(prepared.training[0])} training rows with missing" in found.notes[1]


def test_groups_are_never_split_and_held_out_times_come_last():
    columns = shop() | {"shop": np.arange(ROWS) * 7 % 20}
    found = study(columns, target="price", group="shop")
    kept, held = found.set_test_rows_aside()
    assert not set(kept.source.text("shop")) & set(held.source.text("shop"))
    assert "shop" not in found.prepare(kept).inputs.encoder.inputs
    kept, held = study(columns, target="price", time="shop").set_test_rows_aside()
    assert (kept.source.numbers("shop").max(), held.source.numbers("shop").min()) == (15, 16)


@pytest.mark.parametrize("target", ["price", "sold"])
def test_a_column_that_gives_the_target_away_is_pointed_out(target):
    columns, price = shop(target=target), shop()["price"]
    assert not [note for note in study(columns).notes if "away" in note]
    leaks = {"tax": -np.log(price)}
    if target == "sold":
        leaks |= {
            "status": np.where(price > 5000, "paid", "open"),
            "paid": np.where(price > 5000, columns["b"], np.nan),
        }
    found = study(leaks | columns)
    assert set(giveaways(found.examples, found.prepare(found.examples).inputs.encoder)) == set(leaks)
    with pytest.warns(UserWarning, match=f"'tax'.* gives '{target}' away"):
        rushlight.train(leaks | columns, model="linear", epochs=1, report=False)


def test_a_rare_class_does_not_make_every_column_look_like_a_giveaway():
    columns = shop() | {"price": np.where(np.arange(ROWS) % 100, "usual", "rare")}
    found = study(columns)
    assert giveaways(found.examples, found.prepare(found.examples).inputs.encoder) == []


def test_the_columns_that_make_the_target_matter_most():
    found = study(shop(), model="linear")
    examples, test = found.set_test_rows_aside()
    prepared = found.prepare(examples)
    importances = Assessment.of(found.learn(prepared), prepared, test, in_depth=True).importances
    # Shuffling a column of variance v adds 2 v to the squared error.
    expected = {"a": np.sqrt(2e6 + 1e4) - 100, "b": 0, "colour": np.sqrt(2e6 * 2 / 3 + 1e4) - 100}
    assert importances == pytest.approx(expected, rel=0.2, abs=10)


def test_a_little_text_with_a_faint_signal_is_learnt():
    random, words = np.random.default_rng(0), [f"word{i}" for i in range(600)]
    y = random.integers(3, size=420)
    odds = 1 + 3 * (np.arange(600) % 3 == y[:, None])
    texts = [" ".join(random.choice(words, 60, p=row / row.sum())) for row in odds]
    training, test = ({"text": texts[part], "y": y[part]} for part in (slice(120), slice(120, None)))
    assert rushlight.train(training, test=test, report=False).summary["test"]["accuracy"] > 0.9


def test_class_weights_trade_precision_for_recall():
    columns = shop() | {"price": np.where(shop(seed=1)["b"] + shop()["b"] > 2, "rare", "usual")}
    shares = [
        np.mean(rushlight.train(columns, model="linear", class_weights=weights, test=False).predict(columns) == "rare")
        for weights in (None, "rare=3", "balanced")
    ]
    assert shares[0] < shares[1] < shares[2]


def test_l2_gives_ridge_regression_and_l1_silences_an_irrelevant_input():
    found = study(shop(), model="linear")
    prepared = found.prepare(found.examples)
    x, y = prepared.problem.training
    x, y = x - x.mean(0), y - y.mean(0)

    def weights(**chosen):
        kind, recipe = prepared.recipe("linear", {"batch_size": ["all"], "epochs": 200, "lr": 0.1} | chosen)
        return next(prepared.learn(kind, recipe, seed=0).network.parameters()).detach().numpy()[0]

    ridge = np.linalg.solve(x.T @ x / len(x) + 0.5 * np.eye(x.shape[1]), x.T @ y / len(x))[:, 0]
    assert weights(l2=0.5) == pytest.approx(ridge, abs=2e-3)
    a, b, *_ = weights(l1=0.1, l2=0)
    assert abs(b) < 1e-3 < 0.5 < a


@pytest.mark.parametrize(
    "options",
    [
        {"optimizer": "sgd", "momentum": 0, "batch_size": 1, "epochs": 2, "lr": 0.01},
        {"optimizer": "rmsprop"},
        {"optimizer": "adagrad", "lr": 0.5},
        {"model": "mlp", "hidden": [8], "activation": "tanh", "dropout": 0.05, "lr": 0.03, "patience": 50},
    ],
    ids=lambda options: options.get("optimizer", "mlp"),
)
def test_each_way_of_training_learns(options):
    predictor = rushlight.train(shop(), **{"model": "linear", "report": False} | options)
    assert predictor.summary["test"]["r2"] > 0.95
    assert all(getattr(predictor.recipe, name) == value for name, value in options.items() if name != "model")
