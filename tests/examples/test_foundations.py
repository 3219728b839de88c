import pytest
from example_scripts import run_example


def test_xor(tmp_path):
    figures = run_example("xor", tmp_path)
    assert figures["perceptron"]["AND"] == figures["perceptron"]["OR"] == 1 > figures["perceptron"]["XOR"]
    assert figures["weights"] == pytest.approx([0.968, 4.689, 0.628, 2.623, -18.737, 14.377], abs=1e-3)
    assert figures["without_biases"] == pytest.approx(0.71, abs=0.01)
    assert figures["with_biases"] > 0.95 and figures["svm"] > 0.97
    assert figures["stuck"]["2"] > figures["stuck"]["8"] == 0


def test_bias_and_variance(tmp_path):
    figures = run_example("bias_variance", tmp_path)
    winners = [min(run["out_of_sample"], key=run["out_of_sample"].get) for run in figures["errors"]]
    assert winners[0] == "1" and winners[3] == "10"  # without noise, the true order
    assert "10" not in (winners[1], winners[4])  # with 100 noisy points
    assert all(run["in_sample"]["10"] <= run["in_sample"]["3"] for run in figures["errors"] if run["noise"])
    assert figures["order_10_within_noise_until"] == pytest.approx(1.05, abs=0.03)


def test_backpropagation_by_hand(tmp_path):
    figures = run_example("backprop", tmp_path)
    assert figures["largest_difference"] < 1e-14 and figures["accuracy"] > 0.9


def test_each_loss_is_a_negative_log_likelihood_whose_gradient_is_the_error(tmp_path):
    figures = run_example("losses", tmp_path)
    assert list(figures["likelihood_gap"]) == ["Gaussian", "Bernoulli", "categorical", "Poisson"]
    assert max(*figures["likelihood_gap"].values(), *figures["gradient_gap"].values()) < 1e-10
    assert -0.01 < figures["mismatched_gradient"] < 0


def test_optimisers_and_batch_sizes(tmp_path):
    figures = run_example("optimizers", tmp_path)
    final, excess = figures["final_loss"], figures["excess_loss"]
    assert 100 * max(final["momentum"], final["Adam"]) < final["plain descent"]
    assert excess["mini-batches of 16"] < excess["online"] < excess["full batch"]


def test_depth(tmp_path):
    figures = run_example("depth", tmp_path)
    ratios, (shallow, deep) = figures["first_over_last"], figures["parity"]
    assert ratios["sigmoid"]["Glorot"] < 1e-9 and ratios["ReLU"]["large"] > 1e6
    assert 0.1 < ratios["tanh"]["Glorot"] < 10 and 0.1 < ratios["ReLU"]["He"] < 10
    assert deep["accuracy"] > shallow["accuracy"] and deep["weights"] < 1.2 * shallow["weights"]
    assert 3 * figures["curve_error"]["32"] < figures["curve_error"]["2"]


def test_hopfield(tmp_path):
    figures = run_example("hopfield", tmp_path)
    assert figures["recalled"] == 1 and figures["capacity"] == pytest.approx(0.14, abs=0.025)


def test_the_lstm_adds_and_the_plain_rnn_guesses(tmp_path):
    figures = run_example("long_memory", tmp_path)
    assert figures["lstm_error"] < 0.02 and figures["rnn_error"] > 0.1


def test_the_mnist_table(data_folder, tmp_path):
    figures = run_example("mnist_table", tmp_path, data_folder / "mnist")
    assert len(figures["errors"]) == 4 and max(*figures["errors"].values(), figures["svm_error"]) < 0.2
    assert figures.get("svm_disagreements", 0) <= 2  # with scikit-learn, where that is installed


def test_only_the_convolutional_network_survives_a_shift(data_folder, tmp_path):
    shift = run_example("invariance", tmp_path, data_folder / "mnist")["shift"]
    plain = dict(zip(shift["amounts"], shift["multilayer perceptron"]))
    assert min(shift["convolutional"]) > 0.75 and plain[0] > 0.8 and max(plain[-4], plain[4]) < 0.5
