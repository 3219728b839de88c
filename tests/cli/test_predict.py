"""`rushlight predict` and `rushlight evaluate`."""

import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from table_files import call, figures, predicted, process, shop, write

import rushlight


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for target in "price", "sold":
        rushlight.train(shop(target=target), out=folder / target, test=False)
    return folder


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_classes_come_with_identifiers_confidence_and_probabilities(runs):
    new = shop(80, seed=1, target="sold")
    columns = predicted(runs / "sold", write("new.csv", new))
    assert list(columns) == ["id", "prediction", "confidence", "probability_Muñoz, A.", "probability_no"]
    assert columns["id"] == new["id"]
    probabilities = np.array(list(columns.values())[3:], float)
    assert probabilities.sum(0) == pytest.approx(1, abs=1e-4)
    assert probabilities.max(0).tolist() == list(map(float, columns["confidence"]))
    accuracy = np.mean(columns["prediction"] == new["sold"])
    assert figures("evaluate", runs / "sold", "new.csv")["accuracy"] == accuracy > 0.9
    assert f"On 80 rows: accuracy {accuracy:.2%}" in call("evaluate", runs / "sold", "new.csv").stdout


def test_columns_are_found_in_any_order_and_one_row_will_do(runs):
    new = shop(80, seed=1)
    expected = float(predicted(runs / "price", write("new.csv", new))["prediction"][0])
    one = {"extra": ["x"], **{name: new[name][:1] for name in ("colour", "b", "a")}}
    columns = predicted(runs / "price", write("one.csv", one))
    assert list(columns) == ["prediction"]
    assert float(columns["prediction"][0]) == pytest.approx(expected, rel=1e-5)


def test_a_new_category_and_a_missing_value_get_a_prediction_and_a_missing_column_is_named(runs):
    result = call(
        "predict", runs / "price", write("new.csv", {"a": ["", 1.7e9], "b": [0, 1e300], "colour": ["red", "pink"]})
    )
    assert "'pink', which training never saw" in result.stderr
    assert all(3000 < float(value) < 7000 for value in result.stdout.split()[1:])
    result = call("predict", runs / "price", write("short.csv", {"a": [1], "b": [0]}))
    assert (result.exit_code, result.stdout) == (1, "")
    assert "lacks the column 'colour'" in result.stderr


def test_intervals_and_variance_are_added_on_request(runs):
    write("new.csv", shop(80, seed=1, target="sold"))
    columns = predicted(runs / "price", "new.csv", "--interval", 0.9, "--variance")
    prediction, lower, upper, variance = np.array(list(columns.values())[1:], float)
    assert list(columns) == ["id", "prediction", "lower", "upper", "variance"]
    assert ((lower < prediction) & (prediction < upper) & (variance > 0)).all()
    columns = predicted(runs / "sold", "new.csv", "--interval", 0.9)
    assert all(label in labels.split(" | ") for label, labels in zip(columns["prediction"], columns["labels"]))
    assert (
        "needs 99 tuning rows, and this model had 40"
        in call("predict", runs / "price", "new.csv", "--interval", 0.99).stderr
    )
    assert "such as 0.9" in call("predict", runs / "price", "new.csv", "--interval", 90).stderr


def test_text_that_looks_like_a_formula_stays_text(runs):
    columns = predicted(runs / "price", write("new.csv", shop(2) | {"id": ["=1+1", "-5"]}))
    assert columns["id"] == ["'=1+1", "-5"]


def test_a_file_of_predictions_never_replaces_another_by_accident_nor_appears_in_part(runs):
    write("new.csv", shop(5))
    arguments = "predict", runs / "price", "new.csv"
    assert call(*arguments, "--out", "out.csv").stdout == ""
    assert Path("out.csv").read_text() == call(*arguments).stdout
    assert "--force" in call(*arguments, "--out", "out.csv").stderr
    assert "is the data" in call(*arguments, "--out", "new.csv", "--force").stderr
    before = Path("out.csv").read_text()
    assert call(*arguments, "--out", "out.csv", "--force", "--interval", 2).exit_code == 1
    assert (Path("out.csv").read_text(), sorted(os.listdir())) == (before, ["new.csv", "out.csv"])


def test_memory_does_not_grow_with_the_file(runs, monkeypatch):
    monkeypatch.setattr("rushlight.data.limits.CHUNK_CELLS", 6 * 512)
    peaks = []
    for rows in 2048, 2048, 16384:  # the first run fills the caches
        write("new.csv", shop(rows) | {"remark": [f"{i:0600}" for i in range(rows)]})
        tracemalloc.start()
        call("predict", runs / "price", "new.csv", "--out", "out.csv", "--force")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert len(Path("out.csv").read_text().splitlines()) == 16385
    assert peaks[2] < 1.5 * peaks[1]


def test_predictions_are_utf8_in_any_locale(runs):
    result = process("predict", runs / "sold", write("new.csv", shop(2)), PYTHONIOENCODING="ascii")
    assert "Muñoz" in result.stdout
