import csv

import numpy as np
from example_scripts import run_example


def test_gcn_gains_from_coras_citations(data_folder, tmp_path):
    figures = run_example("gcn", tmp_path)
    assert figures["accuracy"] > max(0.6, figures["without_edges"] + 0.1)


def test_gcn_labels_the_unlabelled_nodes_of_a_users_graph(tmp_path):
    random, teams = np.random.default_rng(0), ["red", "blue"]
    edges = [f"n{i},n{(i + 2 * step) % 100}\n" for i in range(100) for step in random.integers(1, 50, size=5)]
    nodes = [f"n{i},{random.normal(i % 2, 0.7):.2f},{teams[i % 2] if i < 80 else ''}\n" for i in range(100)]
    (tmp_path / "edges.csv").write_text("".join(edges))
    (tmp_path / "nodes.csv").write_text("name,height,team\n" + "".join(nodes))
    run_example("gcn", tmp_path, tmp_path / "edges.csv", tmp_path / "nodes.csv")
    rows = list(csv.DictReader((tmp_path / "predictions.csv").read_text().splitlines()))
    assert [(row["node"], row["prediction"]) for row in rows[80:]] == [(f"n{i}", teams[i % 2]) for i in range(80, 100)]


def test_maml_adapts_better_than_a_pretrained_network(tmp_path):
    figures = run_example("maml", tmp_path)
    assert figures["maml_error"] < 0.7 * figures["pretrained_error"]


def test_siamese_verifies_unseen_digits_better_than_their_pixels_do(data_folder, tmp_path):
    figures = run_example("siamese", tmp_path)
    assert figures["auc"] > figures["pixel_auc"] > 0.6
