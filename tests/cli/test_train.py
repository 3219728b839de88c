"""`rushlight train` as a user runs it."""

import json
import os
import shlex
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from idx_files import write_bars
from table_files import call, figures, predicted, process, shop, write

import rushlight
from rushlight.data.digits import read_digits
from rushlight.pipeline.recipes import Recipe

QUICK = "--model", "linear", "--no-report"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("a.csv", shop())


def weights(folder):
    return {name: x.tolist() for name, x in rushlight.load(Path(folder, "weights.safetensors"))["network"].items()}


def test_digits_reach_97_percent_and_come_back_in_order():
    summaries = [figures("train", "digits", "--seed", seed, "--no-report") for seed in range(3)]
    assert np.mean([summary["test"]["accuracy"] for summary in summaries]) >= 0.97
    assert [summary["out"] for summary in summaries] == [os.path.join("runs", f"digits{x}") for x in ("", "-2", "-3")]
    assert (summaries[0]["task"], summaries[0]["rows"]) == ("classification", {"train": 1294, "tune": 144, "test": 359})
    assert np.mean(np.array(predicted("runs/digits", "digits")["prediction"], int) == read_digits().labels) > 0.99


def test_regression_is_scored_on_the_test_file_and_the_summary_says_what_was_chosen():
    y = shop(80, seed=1)["price"]
    write("test.csv", shop(80, seed=1))
    result = call("train", "a.csv", "--test", "test.csv", "--out", "my run")
    summary = json.loads(Path("my run/run.json").read_text())["summary"]
    assert (summary["model"], summary["rows"]) == ("tabm", {"train": 360, "tune": 40, "test": 80})
    rmse = np.sqrt(np.mean(np.square(np.array(predicted("my run", "test.csv")["prediction"], float) - y)))
    assert summary["test"]["rmse"] == pytest.approx(rmse, rel=1e-3)
    assert summary["interval"][0] < rmse < summary["interval"][1] < y.std() / 4
    assert summary["baselines"]["linear"] < 130  # the rule is linear, with a noise of 100
    for line in "regression of column 'price'", "number: 'a', 'b'", "category: 'colour'", "identifier: 'id'":
        assert line in result.stderr
    assert "on 80 rows" in result.stdout
    assert "rushlight predict 'my run' DATA" in result.stdout
    assert "rushlight train a.csv --test test.csv" in Path("my run/report.html").read_text("utf-8")


def test_the_recorded_command_repeats_a_run_and_another_seed_does_not():
    options = "--target", "price", "--drop", "b", "--type", "colour=category", "--header", "--batch-size", "32,all"
    figures("train", "a.csv", *QUICK, *options, "--epochs", 3, "--out", "first")
    command = shlex.split(json.loads(Path("first/run.json").read_text())["command"])[1:]
    figures(*command, "--out", "second", "--no-report")
    figures(*command, "--out", "third", "--no-report", "--seed", 1)
    assert weights("first") == weights("second") != weights("third")


def test_force_replaces_only_the_run_and_only_once_the_new_one_is_whole():
    figures("train", "a.csv", *QUICK, "--out", "run")
    Path("run/notes.txt").write_text("mine")
    Path("run/report.html").write_text("of the old model")
    before = weights("run")
    assert "--force" in call("train", "a.csv", "--out", "run").stderr
    failed = call("train", "a.csv", *QUICK, "--out", "run", "--force", "--optimizer", "sgd", "--lr", 1e6)
    assert failed.exit_code == 1
    assert failed.stderr.splitlines()[-1].startswith("Error: the loss became")
    assert (weights("run"), len(os.listdir("run"))) == (before, 4)
    figures("train", "a.csv", *QUICK, "--out", "run", "--force", "--seed", 1)
    assert weights("run") != before
    assert sorted(os.listdir("run")) == ["notes.txt", "run.json", "weights.safetensors"]


def test_a_users_own_report_is_not_overwritten():
    Path("report.html").write_text("mine")
    assert "already holds a file report.html" in call("train", "a.csv", "--out", ".").stderr


def test_an_interrupted_run_resumes_to_the_same_weights(monkeypatch, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    arguments = "train", "a.csv", *QUICK, "--bag", 2
    figures(*arguments, "--out", "whole")
    fit, epochs = Recipe.fit, []

    def interrupt(history):
        epochs.append(len(history["loss"]))
        if epochs.count(5) == 2:  # in the second member
            signal.raise_signal(signal.SIGINT)

    def interrupted_fit(recipe, network, lesson):
        lesson.on_epoch = interrupt
        return fit(recipe, network, lesson)

    with monkeypatch.context() as patch:
        patch.setattr(Recipe, "fit", interrupted_fit)
        assert call(*arguments).exit_code != 0
    assert "--resume" in call(*arguments, "--out", "runs/a").stderr
    assert "--resume" in call("predict", "runs/a", "a.csv").stderr
    other = call(*arguments, "--resume", "--drop", "b")
    assert (other.exit_code, "same data and options" in other.stderr) == (1, True)
    assert figures(*arguments, "--resume")["out"] == os.path.join("runs", "a")
    assert weights("runs/a") == weights("whole")
    assert sorted(os.listdir("runs/a")) == ["run.json", "weights.safetensors"]


def test_two_ranks_train_the_model_that_one_does_and_only_one_speaks():
    pytest.importorskip("mpi4py")
    if not (mpiexec := shutil.which("mpiexec", path=os.path.dirname(sys.executable))):
        pytest.skip("needs mpiexec")
    arguments = "train", "a.csv", *QUICK, "--epochs", 5
    one = figures(*arguments, "--out", "one")
    result = process(*arguments, "--json", before=[mpiexec, "-n", "2"])
    assert result.stderr.count("Task:") == 1, result.stderr
    assert json.loads(result.stdout)["test"] == pytest.approx(one["test"], rel=1e-4)
    assert os.listdir("runs") == ["a"]


def test_export_writes_a_model_that_onnxruntime_runs_and_replaces_none_by_accident():
    runtime = pytest.importorskip("onnxruntime")
    figures("train", "a.csv", *QUICK, "--out", "run")
    assert "Inputs: 'a', 'b', 'colour'" in call("export", "run").stdout
    columns = {name: shop()[name] for name in ("a", "b", "colour")}
    [values] = runtime.InferenceSession("run/model.onnx").run(None, columns)
    assert values.ravel() == pytest.approx(np.array(predicted("run", "a.csv")["prediction"], float), rel=1e-4)
    assert "--force" in call("export", "run").stderr
    assert "model.onnx is of an earlier model" in call("train", "a.csv", *QUICK, "--out", "run", "--force").stderr


def test_a_folder_of_images_is_scored_on_its_own_test_part(tmp_path):
    write_bars(tmp_path / "bars", "train", 40)
    _, labels = write_bars(tmp_path / "bars", "t10k", 12)
    summary = figures("train", "bars", "--model", "linear")
    assert (summary["rows"]["test"], summary["test"]["accuracy"]) == (12, 1)
    assert predicted("runs/bars", "bars")["prediction"] == list(map(str, labels))


@pytest.mark.parametrize(("model", "accuracy"), [("mlp", 0.982), ("auto", 0.992)])
def test_mnist_reaches_its_accuracy_over_three_seeds(data_folder, model, accuracy):
    arguments = "train", data_folder / "mnist", "--model", model, "--no-report"
    summaries = [figures(*arguments, "--seed", seed) for seed in range(3)]
    assert summaries[0]["rows"]["test"] == 10_000
    assert np.mean([summary["test"]["accuracy"] for summary in summaries]) >= accuracy


def test_adult_is_scored_although_its_test_labels_end_in_a_full_stop(data_folder):
    summary = figures("train", data_folder / "adult/adult.data", "--test", data_folder / "adult/adult.test")
    assert summary["rows"]["test"] == 16_281
    assert summary["test"]["accuracy"] >= 0.869


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train absent.csv", "absent.csv does not exist"),
        ("train empty.csv", "empty.csv"),
        ("train a.csv --target z", "no column 'z'; it has 'id', 'a', 'b', 'colour', 'price'"),
        ("train a.csv --target id", "too many for classes"),
        ("train odd.csv --target word", "every row of odd.csv has the class 'x'"),
        ("train odd.csv --target number", "2.5 in every row"),
        ("train odd.csv --target number --task regression", "2.5 in every row"),
        ("train odd.csv --target day", "holds dates"),
        ("train few.csv", "3 rows, and training needs 10 or more"),
        ("train a.csv --model forest", "--model is one of auto,"),
        ("train a.csv --model linear --hidden 8", "--model linear has no setting --hidden"),
        ("train a.csv --hidden 8,x", "--hidden is a whole number"),
        ("train a.csv --dropout 1", "--dropout is a number from 0"),
        ("train a.csv --lr nan", "--lr is a number above 0"),
        ("train a.csv --batch-size 0", "--batch-size is a whole number from 1 up, or 'all'"),
        ("train a.csv --optimizer newton", "--optimizer is one of"),
        ("train a.csv --type a", "COLUMN=TYPE"),
        ("train a.csv --class-weights balanced", "needs classes"),
        ("train a.csv --target colour --class-weights pink=2", "names 'pink'"),
        ("train a.csv --group id --time a", "give one"),
        ("train a.csv --time price", "is the target"),
        ("train a.csv --target colour --type colour=number", "which is not a number"),
        ("train a.csv --cv 1", "--cv is a whole number from 2"),
        ("train a.csv --cv 401", "2 to 400 folds"),
        ("train a.csv --test digits", "holds images, and this model takes a table"),
        ("train a.csv --test ./a.csv", "is the training data"),
        ("train a.csv --test odd.csv", "lacks the target column 'price'"),
        ("train a.csv --out a.csv/run", "a.csv is not a folder"),
        ("train digits --target y", "holds images"),
        ("train digits --model tabm", "needs a table"),
        ("predict . a.csv", "not a run folder"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing_behind(arguments, message):
    write("few.csv", shop(3))
    days = [f"2020-01-{day}" for day in range(10, 30)]
    write("odd.csv", {"a": shop(20)["b"], "word": ["x"] * 20, "number": [2.5] * 20, "day": days})
    Path("empty.csv").touch()
    result = call(*arguments.split())
    last = result.stderr.splitlines()[-1]
    assert (result.exit_code, result.stdout, last[:7]) == (1, "", "Error: "), result.stderr
    assert message in last
    assert sorted(os.listdir()) == ["a.csv", "empty.csv", "few.csv", "odd.csv"]
