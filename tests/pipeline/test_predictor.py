"""The run folders in tests/fixtures/run-1 are never written again: every later version must open them."""

import json
import shutil

import pytest

from rushlight.data.errors import DataError
from rushlight.data.table import TableOptions, read_table
from rushlight.pipeline import Predictor


def predict(run, path):
    return Predictor.load(run).predict(read_table(path, TableOptions()))


@pytest.mark.parametrize("name", ["classes", "quantity", "pixels"])
def test_format_1_still_opens_and_predicts_the_same(fixtures, name):
    run = fixtures / "run-1" / name
    expected = json.loads((run / "expected.json").read_text("utf-8"))
    assert predict(run, run / "rows.csv") == (pytest.approx(expected, rel=1e-4) if name == "quantity" else expected)


@pytest.mark.parametrize(
    "content",
    ["a,b\n1,-2\n", "note,B,y,A\nhello,-2,?,1\n", "1,-2\n", "1,-2,99\n"],
    ids=["one row", "any order", "2", "3"],
)
def test_columns_are_matched_by_name_or_else_by_position(fixtures, tmp_path, content):
    run = fixtures / "run-1" / "quantity"
    (tmp_path / "a.csv").write_text(content)
    assert (run / "rows.csv").read_text().startswith("a,b\n1,-2\n")
    assert predict(run, tmp_path / "a.csv") == pytest.approx(predict(run, run / "rows.csv")[:1], rel=1e-5)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("quantity", "a,c\n1,2\n", "lacks the column 'b'"),
        ("quantity", "1,2,3,4\n", "has 4 columns.*needs 2, or 3"),
        ("quantity", "a,b\n1,2\n1e300,1e300\n", "row 2 .* overflows"),
        ("pixels", "1,2,3\n", "takes 4 x 4 pixels"),
    ],
)
def test_data_that_does_not_fit_the_model_is_refused(fixtures, tmp_path, name, content, message):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(DataError, match=message):
        predict(fixtures / "run-1" / name, tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("run.json", lambda text: text.replace(b'"format": 1', b'"format": 2'), "format 2.*upgrade"),
        ("run.json", lambda text: text.replace(b'"mlp"', b'"other"'), "damaged"),
        ("run.json", lambda text: text[:40], "damaged"),
        ("weights.safetensors", lambda content: content[:-1], "damaged"),
    ],
)
def test_newer_and_damaged_runs_are_refused(fixtures, tmp_path, file, change, message):
    run = shutil.copytree(fixtures / "run-1" / "classes", tmp_path / "run")
    (run / file).write_bytes(change((run / file).read_bytes()))
    with pytest.raises(DataError, match=message):
        Predictor.load(run)
