import numpy as np
import pytest

import rushlight
from rushlight import models, nn
from rushlight.models.piecewise import bin_edges


def test_an_embedding_joins_its_knots_by_straight_lines_and_is_flat_beyond_them():
    rushlight.manual_seed(0)
    x = np.random.default_rng(0).exponential(size=(200, 3)).astype(np.float32)
    layer = models.PiecewiseLinear(2, bins=5, width=4)
    layer.measure(x)
    nn.init.normal_(layer.rises)
    new = np.linspace([-1, -1, 7], [20, 9, 8], 50, dtype=np.float32)
    out = layer(rushlight.tensor(new)).detach().numpy()
    for number in range(2):
        rises = layer.rises[number].detach().numpy() * layer.scale
        knots = np.vstack([np.zeros(4), rises.cumsum(0)]) - layer.means[number].numpy() @ rises
        expected = [np.interp(new[:, number], bin_edges(x[:, number], 5), knots[:, i]) for i in range(4)]
        assert out[:, 4 * number : 4 * number + 4] == pytest.approx(np.transpose(expected), abs=1e-5)
    assert out[:, 8].tolist() == new[:, 2].tolist()


def test_bins_are_even_and_a_column_of_mostly_zeros_keeps_some_for_the_rest():
    assert bin_edges(np.arange(101.0), 4).tolist() == [0, 25, 50, 75, 100]
    assert len(bin_edges(np.r_[np.zeros(9500), np.arange(500.0)], 20)) >= 18
    assert bin_edges(np.array([3.0, 1, 3]), 20).tolist() == [1, 3]


def test_each_member_is_a_perceptron_with_weights_of_its_own_and_answers_are_their_mean():
    rushlight.manual_seed(0)
    network, x = models.tabm(5, 2, hidden=[6], members=3), rushlight.randn(4, 5)
    for parameter in network.parameters():
        nn.init.normal_(parameter)
    first, last = network[0], network[-2]
    members = []
    for m in range(3):
        weight = first.after[m][:, None] * first.shared.weight * first.before[m]
        members.append((x @ weight.T + first.bias[m]).relu() @ last.weight[m] + last.bias[m])
    rushlight.testing.assert_close(network(x), rushlight.stack(members, 1))
    rushlight.testing.assert_close(network.eval()(x), sum(members) / 3)


def test_the_objective_is_the_members_mean_loss_with_penalties_only_in_training():
    rushlight.manual_seed(0)
    network, outputs, y = nn.Linear(3, 2), rushlight.randn(5, 4, 2), rushlight.tensor([0, 1, 1, 0, 1])
    objective, w = models.Objective(network, nn.CrossEntropyLoss(), l1=0.1, l2=0.01), network.weight.detach().numpy()
    plain = np.mean([nn.functional.cross_entropy(outputs[:, m], y).item() for m in range(4)])
    assert objective(outputs, y).item() == pytest.approx(plain + 0.1 * abs(w).sum() + 0.01 * (w * w).sum(), rel=1e-5)
    network.eval()
    assert objective(outputs, y).item() == pytest.approx(plain, rel=1e-5)
