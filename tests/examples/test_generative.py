import pytest
from example_scripts import run_example

pytestmark = pytest.mark.usefixtures("data_folder")


def test_rbm(tmp_path):
    figures = run_example("rbm", tmp_path)
    assert abs(figures["estimate_error"]) < 0.2 and figures["log_likelihood"] > -185  # independent pixels get -200


def test_dbn(tmp_path):
    figures = run_example("dbn", tmp_path)
    assert figures["error"] < 0.15 and max(*figures["pretrained"], *figures["from_scratch"]) < 0.35


def test_autoencoder(tmp_path):
    figures = run_example("autoencoder", tmp_path)
    assert figures["squared_error"] < figures["pca_squared_error"] * 1.2 < 20
    assert figures["denoised_error"] < 45 and figures["elbo"] > -195  # the mean image has an error of 50


def test_gan(tmp_path):
    figures = run_example("gan", tmp_path, "--conditional")
    assert sum(figures["shares"]) == pytest.approx(1) and 0.8 < figures["distance_ratio"] < 2
