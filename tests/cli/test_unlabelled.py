"""`--model autoencoder`, `vae`, `gan` and `dbn`, and `rushlight sample`."""

import numpy as np
import pytest
from PIL import Image
from table_files import call, figures, predicted

import rushlight
from rushlight.pipeline import load

ODD = [5, 60, 170]


def refusal(*words):
    result = call(*words)
    assert result.exit_code == 1
    return result.stderr.splitlines()[-1]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Four columns that rise together, except in the odd rows, and a kind that only the first sixty rows have."""
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("table") / "parts.csv"
    size = random.uniform(-1, 1, 400)
    x = size[:, None] + 0.05 * random.normal(size=(400, 4))
    x[ODD] = [0.8, -0.8, 0.8, -0.8]
    kinds = [("large" if value > 0 else "small") * (i < 60) for i, value in enumerate(size)]
    lines = [f"part{i},{','.join(f'{v:.3f}' for v in row)},{kind}" for i, (row, kind) in enumerate(zip(x, kinds))]
    path.write_text("\n".join(["id,a,b,c,d,kind", *lines]))
    return path


@pytest.fixture(scope="module")
def coded(table):
    folder = table.with_name("run")
    summary = figures("train", table, "--model", "autoencoder", "--target", "kind", "--code", 1, "--out", folder)
    assert summary["test"]["explained"] > 0.8
    return folder


def test_predict_gives_codes_and_finds_the_odd_rows(table, coded):
    columns = predicted(coded, table)
    assert list(columns) == ["id", "anomaly_score", "code_1"] and len(columns["id"]) == 400
    scores = np.array(columns["anomaly_score"], float)
    assert sorted(scores.argsort()[-3:]) == ODD
    np.testing.assert_allclose(load(coded).anomaly_scores(table), scores, rtol=1e-3)
    assert load(coded).codes({"a": [0.1], "b": [0.1], "c": [0.1], "d": [0.1]}).shape == (1, 1)


def test_what_needs_a_target_or_pictures_is_refused(table, coded):
    assert "has no target" in refusal("evaluate", coded, table)
    assert "has none" in refusal("predict", coded, table, "--interval", 0.9)
    assert "learnt from a table" in refusal("sample", coded)
    out = coded.with_name("never")
    assert "no setting --cv" in refusal("train", table, "--model", "vae", "--cv", 3, "--out", out)
    assert "no setting --dropout" in refusal("train", table, "--model", "vae", "--dropout", 0.1, "--out", out)
    assert "is for images" in refusal("train", table, "--model", "gan", "--out", out)
    assert not out.exists()


@pytest.mark.parametrize("model", ["gan", "vae"])
def test_sample_writes_a_sheet_of_pictures_like_the_data(model, tmp_path):
    """Every image is bright on the left and dark on the right, and none has a label."""
    pixels = np.random.default_rng(0).integers(0, 60, (128, 6, 6)).astype(np.uint8)
    pixels[:, :, :3] += 190
    np.savez(tmp_path / "halves.npz", images=pixels)
    folder = tmp_path / "run"
    call("train", tmp_path / "halves.npz", "--model", model, "--hidden", 8, "--epochs", 20, "--out", folder)
    assert "4 pictures" in call("sample", folder, "--count", 4).stdout
    sheet = np.array(Image.open(folder / "samples.png").convert("L"))
    assert sheet.shape == (18, 18) and sheet[2:8, 2:5].mean() > 170 and sheet[2:8, 5:8].mean() < 80
    assert "exists" in refusal("sample", folder) and "ends in .png" in refusal("sample", folder, "--out", "a.txt")
    describer = load(folder)
    assert (describer.sample(2) == describer.sample(2)).all() and (describer.sample(2, 1) != describer.sample(2)).any()


def test_a_belief_net_pretrains_on_the_rows_with_no_target(table, monkeypatch):
    from rushlight.models.generative.rbm import RBM

    seen, fit = [], RBM.fit
    monkeypatch.setattr(RBM, "fit", lambda rbm, x, **options: seen.append(len(x)) or fit(rbm, x, **options))
    with pytest.warns(UserWarning) as notes:
        predictor = rushlight.train(table, model="dbn", hidden=[8], report=False)
    assert any("pretraining does use the 340 rows" in str(note.message) for note in notes)
    assert seen == [340 + predictor.summary["rows"]["train"]] and predictor.summary["test"]["accuracy"] > 0.8
