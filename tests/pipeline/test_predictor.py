"""The run folders in tests/fixtures/run-1 are never written again: every later version must open them."""

import errno
import json
import os
import shutil

import pytest

from rushlight.data.errors import DataError
from rushlight.pipeline import Predictor, folders


@pytest.fixture
def run(fixtures, tmp_path):
    return shutil.copytree(fixtures / "run-1" / "classes", tmp_path / "run")


@pytest.mark.parametrize("name", ["classes", "quantity", "pixels"])
def test_format_1_still_opens_and_predicts_the_same(fixtures, name):
    run = fixtures / "run-1" / name
    expected = json.loads((run / "expected.json").read_text("utf-8"))
    found = Predictor.load(run).predict(run / "rows.csv").tolist()
    assert found == (pytest.approx(expected, rel=1e-4) if name == "quantity" else expected)


def test_a_row_on_which_the_model_overflows_is_named(fixtures):
    predictor = Predictor.load(fixtures / "run-1" / "quantity")
    for weight in predictor.network.parameters():
        weight.data.mul_(1e17)
    with pytest.raises(DataError, match=r"row 2: .* overflows"):
        predictor.predict({"a": [1.7e9, 1e300], "b": [0, 1e300], "colour": ["red", "red"]})


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("run.json", lambda text: text.replace(b'"format": 1', b'"format": 2'), "format 2.*upgrade"),
        ("run.json", lambda text: text.replace(b'"hidden"', b'"other"'), "damaged"),
        ("run.json", lambda text: text[:40], "damaged"),
        ("weights.safetensors", lambda content: content[:-1] + b"?", "damaged"),
    ],
)
def test_newer_and_damaged_runs_are_refused(run, file, change, message):
    (run / file).write_bytes(change((run / file).read_bytes()))
    with pytest.raises(DataError, match=message):
        Predictor.load(run)


def test_a_full_disk_leaves_the_earlier_run_whole(fixtures, run, monkeypatch):
    before, write = {path.name: path.read_bytes() for path in run.iterdir()}, folders.write_atomically

    def write_until_full(path, content):
        if "run.json" in path.name:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(path, content)

    monkeypatch.setattr(folders, "write_atomically", write_until_full)
    with pytest.raises(OSError, match="space"):
        Predictor.load(fixtures / "run-1" / "quantity").save(run, force=True)
    assert {path.name: path.read_bytes() for path in run.iterdir()} == before
