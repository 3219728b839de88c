"""The benchmark's own machinery: its counts, its check, and its commands."""

import re
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

import rushlight

FOLDER = Path(__file__).parents[2] / "benchmarks"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark needs Linux")


@pytest.fixture
def rows(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return import_module("rows")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("name", ["tiny-mlp", "lenet", "convnet-bn", "char-lstm"])
def test_the_formula_for_the_work_matches_what_pytorch_does(torch, rows, name):
    row, lib = replace(rows.find(name), batch=2, batches=1), rows.loops.Library(torch)
    counted = import_module("flops").count(row.loop(lib, row.model(lib)), [tuple(map(torch.tensor, *row.data()))])
    expected = rows.workloads.flops(replace(row.workload, batch=2))
    assert counted == pytest.approx(expected, rel=0.01)  # an LSTM's first state needs no gradient


@pytest.mark.parametrize("name", ["mlp-odd", "gradient-penalty", "hand-sgd", "item-first", "float64", "gru"])
def test_small_batches_of_the_rows_agree_with_pytorch(torch, rows, name):
    agreement = import_module("agreement")
    assert agreement.disagreement(replace(rows.find(name), batch=3))[0] < agreement.TOLERANCE


def test_the_check_notices_a_wrong_update(torch, rows):
    def slower_in_rushlight(lib, model):
        optimizer = lib.optim.SGD(model.parameters(), lr=0.0095 if lib.module is rushlight else 0.01)
        return rows.loops.descend(optimizer, rows.loops.classification_loss(lib, model))

    gap, where = import_module("agreement").disagreement(replace(rows.find("tiny-mlp"), loop=slower_in_rushlight))
    assert where == "change of weights" and gap == pytest.approx(0.05, rel=0.1)


def test_the_length_differs_on_every_step(rows):
    lengths = [x.shape[1] for x, _ in rows.find("varying-length").data()]
    assert len(set(lengths)) == len(lengths) > 30


@pytest.mark.parametrize("name", ["lenet5", "mlp:4", "mlp:four:3-2", "mpl:4:3-2"])
def test_an_unknown_row_lists_the_known_ones(rows, name):
    with pytest.raises(SystemExit, match="tiny-mlp"):
        rows.select([name])


def test_the_race_prints_a_time_and_a_share_of_the_peak():
    command = [sys.executable, FOLDER / "race.py", "mlp:16:32-32-4", "--against", "--rounds", "1"]
    header, _, line = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    peak = float(re.search(r"peak (\d+) GFLOP/s", header)[1])
    microseconds, rate, share = (float(field.rstrip("%")) for field in line.split()[2:])
    assert rate == pytest.approx(2 * 16 * (2 * 32 * 32 + 3 * 32 * 4) / microseconds / 1e3, rel=0.02, abs=0.06)
    assert share == pytest.approx(100 * rate / peak, abs=1)
