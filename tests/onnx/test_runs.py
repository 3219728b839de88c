"""Exported runs in onnxruntime, fed raw columns, against the predictors that they came from."""

import json

import numpy as np
import pytest

pytest.importorskip("onnxruntime", reason="needs onnxruntime")

import onnxruntime
from fresh_process import run

from rushlight.data.errors import DataError
from rushlight.pipeline import fit_predictor
from rushlight.pipeline.exporting import export_run


def table(seed, rows=60):
    random = np.random.default_rng(seed)
    gaps = lambda: random.random(rows) < 0.15
    size = random.normal(1e6, 3, rows)
    when = np.datetime64("1890-01-01T00:00:00") + random.integers(0, 220 * 365 * 86400, rows).astype("timedelta64[s]")
    return {
        "size": np.where(gaps(), np.nan, size),
        "value": random.normal(size=rows),
        "when": np.where(gaps(), np.datetime64("NaT"), when),
        "colour": np.where(gaps(), "NA", random.choice(["red", "Green", "bleu ciel"], rows)),
        "shape": random.choice(["round", "square"], rows),
        "class": np.where(size > 1e6, "gross", "klein ü"),
        "weight": size * 2,
    }


def answers(path, columns):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, feed = onnxruntime.InferenceSession(path, options), {}
    for name in (x.name for x in session.get_inputs()):
        column = columns[name]
        if column.dtype.kind == "M":
            column = (column - np.datetime64(0, "s")) / np.timedelta64(1, "D")
        feed[name] = column.astype(object) if column.dtype.kind == "U" else column
    found = dict(zip((x.name for x in session.get_outputs()), session.run(None, feed)))
    return found, session.get_modelmeta().custom_metadata_map


def agreement(folder):
    new = table(1, 200)
    new["colour"][:5] = "RED", "green", "purple", "", " red"
    new["shape"][:2], new["value"][:2] = ("?", "oval"), (np.nan, np.inf)
    numbers, categories = ["size", "value", "when"], ["colour", "shape"]
    for target, options in [
        ("class", {}),
        ("weight", {"model": "mlp", "bag": 2}),
        ("class", {"model": "mlp", "impute": "em", "whiten": "pca"}),
        ("class", {"model": "linear", "impute": "em", "drop": numbers}),
        ("weight", {"model": "linear", "impute": "em", "drop": categories}),
    ]:
        training = {name: x for name, x in table(0).items() if name in (*numbers, *categories, target)}
        predictor = fit_predictor(training, target, epochs=2, **options)
        predictor.save(f"{folder}/run", force=True)
        export_run(f"{folder}/run", f"{folder}/model.onnx")
        found, about = answers(f"{folder}/model.onnx", new)
        if target == "class":
            np.testing.assert_allclose(found["probabilities"], predictor.predict_proba(new), atol=1e-5)
            assert found["label"].tolist() == predictor.predict(new).tolist()
            assert json.loads(about["labels"]) == ["gross", "klein ü"]
        else:
            (values,) = found.values()
            np.testing.assert_allclose(values, predictor.predict(new), atol=1e-4, rtol=0)


def test_tables_with_gaps_dates_and_new_categories(tmp_path):
    run(agreement, str(tmp_path), RUSHLIGHT_BACKEND="numpy")


def images_and_text(folder):
    pixels = np.random.default_rng(0).integers(0, 256, (24, 20, 20), np.uint8)
    np.savez(f"{folder}/images.npz", x=pixels, y=np.arange(24) % 3)
    predictor = fit_predictor(f"{folder}/images.npz", epochs=1)
    export_run(predictor, f"{folder}/model.onnx")
    found, about = answers(f"{folder}/model.onnx", {"pixels": pixels[:, None].astype(np.float32)})
    np.testing.assert_allclose(found["probabilities"], predictor.predict_proba(f"{folder}/images.npz"), atol=1e-4)
    assert (predictor.kind, about["white"]) == ("cnn", "255")

    notes = [f"the {'good' if i % 2 else 'bad'} thing that we saw on day {i}" for i in range(30)]
    predictor = fit_predictor({"note": notes, "class": np.arange(30) % 2}, model="linear", epochs=1)
    with pytest.raises(DataError, match="--drop 'note'"):
        export_run(predictor, f"{folder}/text.onnx")


def test_images_are_exported_and_free_text_is_refused(tmp_path):
    run(images_and_text, str(tmp_path), RUSHLIGHT_BACKEND="numpy")
    assert not (tmp_path / "text.onnx").exists()
