"""The commands as a user runs them."""

import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from idx_files import write_bars
from typer.testing import CliRunner

import rushlight
from rushlight.cli.app import application
from rushlight.data.digits import read_digits


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def call(*arguments):
    return CliRunner().invoke(application(), list(map(str, arguments)), catch_exceptions=False)


def train(*arguments):
    result = call("train", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def predict(*arguments):
    return [row["prediction"] for row in csv.DictReader(call("predict", *arguments).stdout.splitlines())]


def process(*arguments, **environment):
    command = [sys.executable, "-m", "rushlight.cli", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment, timeout=120)


def write_table(name, rows, seed, target):
    """The target comes first. One input is as large as a timestamp, and one is constant."""
    a, b = np.random.default_rng(seed).standard_normal((2, rows))
    y = target(a, b)
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["y", "a", "b", "c"], *zip(y, a + 1.7e9, b, [5] * rows)])
    return y


def test_digits_reach_97_percent_and_come_back_in_order():
    summaries = [train("digits", "--seed", seed) for seed in range(3)]
    assert np.mean([summary["test"]["accuracy"] for summary in summaries]) >= 0.97
    assert [summary["out"] for summary in summaries] == [os.path.join("runs", f"digits{x}") for x in ("", "-2", "-3")]
    assert (summaries[0]["task"], summaries[0]["rows"]) == ("classification", {"train": 1294, "tune": 144, "test": 359})
    assert np.mean(np.array(predict("runs/digits", "digits"), int) == read_digits().labels) > 0.99


def test_regression_is_scored_on_the_test_file_in_the_targets_units():
    price = lambda a, b: 5000 + 1000 * a * b
    write_table("train.csv", 400, 0, price)
    y = write_table("test.csv", 50, 1, price)
    summary = train("train.csv", "--target", "y", "--test", "test.csv", "--out", "run")
    assert (summary["task"], summary["rows"]) == ("regression", {"train": 360, "tune": 40, "test": 50})
    rmse = np.sqrt(np.mean(np.square(np.array(predict("run", "test.csv"), float) - y)))
    assert summary["test"] == {"rmse": pytest.approx(rmse, rel=1e-3)}
    assert rmse < y.std() / 5


def test_a_seed_repeats_a_run_and_a_run_is_replaced_only_by_force():
    y = write_table("a.csv", 100, 0, lambda a, b: np.where(a > 0, "Muñoz, A.", "no"))
    arguments = "a.csv", "--target", "1", "--out", "run"

    def weights(*more):
        train(*arguments, *more)
        return [x.tolist() for x in rushlight.load("run/weights.safetensors").values()]

    first = weights()
    assert np.mean(predict("run", "a.csv") == y) > 0.9
    assert "--force" in call("train", *arguments).stderr
    assert first == weights("--force") != weights("--force", "--seed", 1)


def test_a_folder_of_images_gets_a_cnn_and_is_scored_on_its_own_test_part(tmp_path):
    write_bars(tmp_path / "bars", "train", 40)
    _, labels = write_bars(tmp_path / "bars", "t10k", 12)
    summary = train("bars")
    assert (summary["model"], summary["rows"]["test"], summary["test"]) == ("cnn", 12, {"accuracy": 1})
    assert predict("runs/bars", "bars") == list(map(str, labels))
    assert "are 8 x 8, and this model takes 20 x 20" in call("predict", "runs/bars", "digits").stderr


@pytest.mark.parametrize(("model", "accuracy"), [("mlp", 0.982), ("auto", 0.992)])
def test_mnist_reaches_its_accuracy_over_three_seeds(data_folder, model, accuracy):
    summaries = [train(data_folder / "mnist", "--model", model, "--seed", seed) for seed in range(3)]
    assert summaries[0]["rows"]["test"] == 10_000
    assert np.mean([summary["test"]["accuracy"] for summary in summaries]) >= accuracy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train absent.csv", "absent.csv does not exist"),
        ("train a.csv --target z", "no column 'z'; it has 'y', 'a', 'b', 'c'"),
        ("train a.csv", "every row of a.csv has the class '5'"),
        ("train few.csv", "3 rows, and training needs at least 10"),
        ("train a.csv --target y --model cnn", "needs images"),
        ("train a.csv --target y --test digits", "holds images, and this model takes a table"),
        ("train a.csv --out a.csv/run", "a.csv is not a folder"),
        ("train digits --target y", "holds images"),
        ("predict . a.csv", "not a run folder"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing_behind(arguments, message):
    write_table("a.csv", 20, 0, np.add)
    write_table("few.csv", 3, 0, np.add)
    result = call(*arguments.split())
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr
    assert sorted(os.listdir()) == ["a.csv", "few.csv"]


def test_predictions_are_utf8_in_any_locale(fixtures):
    run = fixtures / "run-1" / "classes"
    result = process("predict", run, run / "rows.csv", PYTHONIOENCODING="ascii")
    assert result.stdout.splitlines()[:2] == ["prediction", "Muñoz"]


def test_run_gives_a_script_its_arguments_and_passes_on_its_exit_status(tmp_path):
    (tmp_path / "a.py").write_text("import sys, torch\nprint(type(torch.ones(1)).__module__, sys.argv)\nsys.exit(3)\n")
    result = process("run", "a.py", "--help", "--", "x")
    assert (result.returncode, result.stdout) == (3, "rushlight.tensors.core ['a.py', '--help', '--', 'x']\n")
    assert call("run", "absent.py").stderr == "Error: absent.py does not exist\n"


def test_version_is_the_packages():
    assert call("--version").stdout == f"rushlight {rushlight.__version__}\n"


def test_start_up_imports_no_heavy_library():
    code = "import sys, rushlight.cli, rushlight.pipeline; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "rushlight.pipeline.job" in imported
    assert not {"charset_normalizer", "llvmlite", "PIL", "pooch", "rich", "torch"}.intersection(imported)
