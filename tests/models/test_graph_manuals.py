from manuals import run_manual

import rushlight


def test_the_page_on_graphs_does_as_it_says(capsys):
    rushlight.manual_seed(0)
    names = run_manual("graphs")
    assert capsys.readouterr().out == "tensor([0, 0, 0, 1, 1, 1])\n"
    assert names["logits"].shape == (2, 3) and names["outputs"].shape == (2, 2)


def test_the_page_on_meta_learning_does_as_it_says(capsys):
    rushlight.manual_seed(0)
    names = run_manual("meta-learning")
    assert capsys.readouterr().out == "tensor([ True, False])\n"
    x = rushlight.randn(100, 3)
    errors = [
        (network(x)[:, 0] - x.sum(1) - 1.5).square().mean() for network in (names["network"], names["maml"].network)
    ]
    assert errors[0] < errors[1] / 2
