import json
import os
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
from table_files import ROWS, call, figures, process, shop, write

import rushlight
from rushlight.backends.cpu import jit
from rushlight.data.errors import DataError
from rushlight.pipeline.selection.diagnosis import decomposition
from rushlight.pipeline.settings import Settings
from rushlight.pipeline.study import Prepared, Study

QUICK = {"model": "linear", "epochs": 10}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def optuna():
    return pytest.importorskip("optuna")


def folds(count, **options):
    columns = shop(target="sold") | {"shop": np.arange(ROWS) ** 2 % 37}
    examples = Study.of(columns, Settings.of(target="sold", **options), print).examples
    return columns, examples.folds(count, np.random.default_rng(0))


def test_folds_hold_each_row_out_once_and_share_the_classes_evenly():
    columns, splits = folds(7)
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(ROWS))
    assert np.ptp([np.sum(columns["sold"][held] == "no") for _, held in splits]) <= 1
    assert len(folds("loo")[1]) == ROWS


def test_grouped_folds_never_cut_a_group_and_folds_in_time_never_look_ahead():
    columns, splits = folds(4, group="shop")
    assert not any(set(columns["shop"][kept]) & set(columns["shop"][held]) for kept, held in splits)
    assert np.ptp([len(held) for _, held in splits]) <= 22  # the largest group
    assert len(folds("loo", group="shop")[1]) == len(set(columns["shop"]))
    splits = folds(3, time="shop")[1]
    assert [columns["shop"][kept].max() < columns["shop"][held].min() for kept, held in splits] == [True] * 3
    with pytest.raises(DataError, match="19 groups, too few for 20 folds"):
        folds(20, group="shop")


def test_cross_validation_scores_every_row_and_the_model_then_learns_from_all():
    write("a.csv", shop())
    summary = figures("train", "a.csv", "--cv", 4, "--model", "linear")
    assert summary["rows"] == {"train": 360, "tune": 40, "test": 0}
    assert summary["cv"]["rmse"] == pytest.approx(np.sqrt(np.mean(np.square(summary["cv"]["scores"]))))
    assert summary["cv"]["rmse"] == pytest.approx(100, rel=0.1)  # the noise
    assert sorted(os.listdir("runs/a")) == ["report.html", "run.json", "weights.safetensors"]


def test_cross_validation_is_not_fooled_by_a_model_that_memorises():
    random = np.random.default_rng(0)
    columns = {f"x{i}": random.standard_normal(40) for i in range(60)} | {"y": ["a", "b"] * 20}
    predictor = rushlight.train(columns, cv="loo", report=False, **QUICK)
    assert predictor.summary["cv"]["folds"] == 40
    assert predictor.summary["cv"]["accuracy"] < 0.7 < np.mean(predictor.predict(columns) == columns["y"])


def test_bias_and_variance_are_those_of_a_known_estimator():
    answers = np.random.default_rng(0).normal(2, 3, (20_000, 3, 1))
    assert decomposition(answers, np.zeros((20_000, 1))) == pytest.approx({"error": 13, "bias": 4, "variance": 9}, 0.05)


def test_diagnose_finds_that_more_rows_help_and_that_noise_is_most_of_the_error():
    write("a.csv", shop())
    found = figures("diagnose", "a.csv", "--model", "linear", "--repeats", 4)
    curve, parts = found["learning_curve"], found["bias_variance"]
    assert curve["rows"] == [14, 29, 58, 115, 230]
    assert curve["held_out"][0] > curve["held_out"][-1] == pytest.approx(100, rel=0.25)
    assert parts["bias"] == pytest.approx(100**2, rel=0.4)
    assert 0 < parts["variance"] < parts["bias"] / 5


def test_a_search_sees_no_test_row_and_is_no_worse_than_the_defaults(optuna, monkeypatch):
    columns, seen, learn = shop(), set(), Prepared.learn

    def spying(prepared, *arguments, **options):
        seen.update(prepared.training[1], prepared.tuning[1])
        return learn(prepared, *arguments, **options)

    monkeypatch.setattr(Prepared, "learn", spying)
    predictor = rushlight.tune(columns, trials=6, storage="trials", **QUICK)
    test = Study.of(columns, Settings.of(), print).set_test_rows_aside()[1]
    assert (len(seen), seen & set(test.y)) == (len(set(columns["price"]) - set(test.y)), set())
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend("trials"))
    first = optuna.load_study(study_name=None, storage=storage).trials[0]
    search = predictor.summary["search"]
    assert (first.params["lr"], predictor.recipe.lr) == (0.03, search["best"]["lr"])
    assert search["loss"] <= first.value


def test_a_search_resumes_from_its_storage_unless_the_data_has_changed(optuna):
    arguments = "tune", write("a.csv", shop()), "--model", "linear", "--epochs", 10, "--out", "run", "--force"
    assert call(*arguments, "--trials", 2).stderr.count("Trial") == 2
    assert call(*arguments, "--trials", 3).stderr.count("Trial") == 1
    assert call(*arguments, "--trials", 2, "--drop", "b").stderr.count("Trial") == 2


def test_a_search_keeps_within_a_cap_on_size(optuna):
    predictor = rushlight.tune(shop(), trials=2, max_parameters=60, model="mlp", epochs=3)
    assert sum(p.numel() for p in predictor.network.parameters()) == 5 * 8 + 8 + 8 + 1
    with pytest.raises(DataError, match="has 57 parameters"):
        rushlight.tune(shop(), max_parameters=56, model="mlp")


def test_ranks_share_a_search(optuna):
    pytest.importorskip("mpi4py")
    if not (mpiexec := shutil.which("mpiexec", path=os.path.dirname(sys.executable))):
        pytest.skip("needs mpiexec")
    arguments = "tune", write("a.csv", shop()), "--model", "linear", "--epochs", 10, "--trials", 6, "--json"
    result = process(*arguments, before=[mpiexec, "-n", "2"])
    assert json.loads(result.stdout)["search"]["trials"] in (6, 7), result.stderr
    assert result.stderr.count("Trial") < 6  # only the first rank speaks


def test_trials_that_differ_in_rates_and_dropout_compile_nothing_new(monkeypatch):

    study = Study.of(shop(), Settings.of(), print)
    prepared = study.prepare(study.examples)
    kind, recipe = prepared.recipe("tabm", {"epochs": 2})
    prepared.learn(kind, recipe, seed=0)
    wanted, obtain = [], jit.obtain
    monkeypatch.setattr(jit, "obtain", lambda *arguments: wanted.append(arguments) or obtain(*arguments))
    prepared.learn(kind, replace(recipe, lr=0.0123, dropout=0.321, input_l2=3.21e-4, weight_decay=0.0231), 0)
    assert len(wanted) == 0
