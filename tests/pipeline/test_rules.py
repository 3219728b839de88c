"""`rushlight train --rules` and `rushlight explain`."""

import json

import numpy as np
import pytest
from example_scripts import run_example
from typer.testing import CliRunner

import rushlight
from rushlight.cli.app import application
from rushlight.data.errors import DataError
from rushlight.pipeline.explaining import extract_rules

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def invoke(*words):
    return CliRunner().invoke(application(), list(map(str, words)))


def loans(rows=400):
    random = np.random.default_rng(0)
    income, home = random.integers(1, 10, rows) * 10, random.choice(["own", "rent", "none of these"], rows)
    day = np.datetime64("2024-01-01") + random.integers(0, 300, rows)
    verdict = np.where((income >= 50) & (home != "rent"), "grant", "refuse")
    return {"yearly income": income, "home": home, "day": day.astype(str), "verdict": verdict}


def test_rules_go_in_and_come_out_in_the_users_names(tmp_path):
    data, rules, run = tmp_path / "loans.csv", tmp_path / "loans.pl", tmp_path / "run"
    columns = loans()
    data.write_text("\n".join(",".join(map(str, row)) for row in [columns, *zip(*columns.values())]))
    rules.write_text(
        "grant :- yearly_income >= 50, settled.\nsettled :- home = own.\nsettled :- home = 'none of these'."
    )
    result = invoke("train", data, "--rules", rules, "--out", run, "--epochs", 1, "--lr", 1e-9, "--json")
    assert json.loads(result.stdout)["test"]["accuracy"] == 1  # with nothing learnt

    rules.unlink()
    assert invoke("explain", run, "--rules").stdout.splitlines()[:2] in (
        ["if yearly income > 40 and home != rent: grant", "else: refuse"],
        ["if yearly income <= 40 or home = rent: refuse", "else: grant"],
    )
    figures = json.loads(invoke("explain", run, data, "--json", "--max-splits", 1, "--max-conditions", 1).stdout)
    assert (figures["splits"], figures["rows"]) == (1, 80) and 0.6 < figures["fidelity"] < 1

    data.unlink()
    assert "training data is not at" in invoke("explain", run).stderr


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("grant :- home = own\nrefuse :- home = rent.", {}, "rules.pl, line 1: expected"),
        ("\ngrant :- verdict = grant.", {}, "line 2: 'verdict' is neither"),
        ("fine :- home = own.", {}, "say which one fine means"),
        ("grant :- home = own.", {"target": 1, "task": "regression"}, "whose target is a class"),
        ("grant :- home = own.", {"whiten": "pca"}, "--whiten mixes"),
    ],
)
def test_rules_that_cannot_be_used_are_refused(tmp_path, text, options, message):
    (tmp_path / "rules.pl").write_text(text)
    with pytest.raises(DataError, match=message):
        rushlight.train(loans(), rules=tmp_path / "rules.pl", **options)


def test_a_tree_tests_dates_and_positions_of_sequences():
    random = np.random.default_rng(0)
    letters, days = random.choice(list("acgt"), (400, 12)), random.integers(0, 6, 400) * 50
    data = {"dna": list(map("".join, letters)), "day": (np.datetime64("2024-01-01") + days).astype(str)}
    data["bound"] = np.where((letters[:, 4] == "g") & (days > 100), "yes", "no")
    found = extract_rules(rushlight.train(data, model="linear", report=False), data)
    assert found.fidelity > 0.95 and "dna[5] " in str(found.tree) and " 2024-04-10" in str(found.tree)


def test_the_promoter_theory_is_aligned_without_being_told(data_folder):
    folder = data_folder / "promoters"
    predictor = rushlight.train(folder / "promoters.data", 1, rules=folder / "promoters.theory", report=False)
    assert predictor.recipe.first_position == -50 and predictor.summary["test"]["accuracy"] > 0.8


def test_the_trepan_example(data_folder, tmp_path):
    figures = run_example("trepan", tmp_path)
    assert figures["votes_fidelity"] > 0.9 and figures["heart_fidelity"] > 0.8
    assert max(figures["votes_splits"], figures["heart_splits"]) <= 15
