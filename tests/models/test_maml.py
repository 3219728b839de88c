import numpy as np
import pytest
from both_libraries import agrees_with_pytorch, sample

import rushlight
from rushlight import nn
from rushlight.models import MAML, ClassTasks, GroupTasks, sample_pairs
from rushlight.models.episodes import Groups
from rushlight.models.maml import OverTasks


@pytest.mark.parametrize("first_order", [False, True])
def test_the_meta_gradient_is_that_of_a_loop_over_tasks_in_pytorch(first_order):
    def code(torch):
        network = torch.nn.Sequential(torch.nn.Linear(2, 4), torch.nn.Tanh(), torch.nn.Linear(4, 3)).double()
        network.load_state_dict({name: sample(torch, *w.shape) for name, w in network.state_dict().items()})
        support, query, loss = sample(torch, 2, 5, 2), sample(torch, 2, 3, 2), torch.nn.CrossEntropyLoss()
        support_y, query_y = torch.tensor([[0, 1, 2, 0, 1], [2, 2, 1, 0, 0]]), torch.tensor([[0, 2, 1], [1, 1, 0]])
        if torch is rushlight:
            total = OverTasks(loss)(MAML(network, loss, 0.3, 2, first_order)(support, support_y, query), query_y)
        else:
            total, call = 0, torch.func.functional_call
            for task in range(2):
                w = dict(network.named_parameters())
                for _ in range(2):
                    inner = loss(call(network, w, support[task]), support_y[task])
                    slopes = torch.autograd.grad(inner, list(w.values()), create_graph=not first_order)
                    w = {name: w[name] - 0.3 * slope for name, slope in zip(w, slopes)}
                total = total + loss(call(network, w, query[task]), query_y[task]) / 2
        return total, torch.autograd.grad(total, list(network.parameters()))

    agrees_with_pytorch(code)


def test_adapt_is_gradient_descent_on_a_copy_and_leaves_frozen_weights():
    network = nn.Linear(2, 1)
    network.bias.requires_grad_(False)
    w, b = np.array(network.weight.tolist()), network.bias.item()
    x, y = np.array([[1.0, 2], [3, -1]]), np.array([[1.0], [0]])
    learnt = MAML(network, nn.MSELoss(), 0.1).adapt(x, y)
    np.testing.assert_allclose(learnt.weight.tolist(), w - 0.1 * (x @ w.T + b - y).T @ x, atol=1e-6)
    assert learnt.bias.item() == b and network.weight.tolist() == w.tolist() and network.training


def test_five_rows_teach_a_new_group_its_own_offset():
    rushlight.manual_seed(0)
    random = np.random.default_rng(0)
    groups, x = np.repeat(np.arange(40), 20), random.normal(size=(800, 1))
    y = 2 * x + 3 * random.normal(size=40)[groups, None]
    maml = MAML(nn.Linear(1, 1), nn.MSELoss(), inner_lr=0.1, steps=2)
    losses = maml.fit(GroupTasks(x, y, groups), steps=1000, batch_size=8, lr=0.02)
    assert len(losses) == 2 and abs(maml.network.weight.item() - 2) < 0.3
    assert abs(maml.adapt(x[:5], 2 * x[:5] + 7, steps=60).bias.item() - 7) < 0.1


def test_convolutions_dropout_and_batch_statistics_are_taken():
    layers = [nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2, track_running_stats=False), nn.MaxPool2d(2), nn.Flatten()]
    maml = MAML(nn.Sequential(*layers, nn.Dropout(0.1), nn.Linear(8, 3)), nn.CrossEntropyLoss(), 0.4)
    tasks = ClassTasks(rushlight.randn(20, 1, 6, 6), np.arange(20) % 4, ways=3, shots=2, queries=2)(2)
    OverTasks(maml.loss)(maml(*tasks[:3]), tasks.query_y).backward()
    assert maml.network[0].weight.grad.abs().sum() > 0
    alone = maml.adapt(tasks.support_x[1], tasks.support_y[1])(tasks.query_x[1])
    np.testing.assert_allclose(maml.eval()(*tasks[:3])[1].tolist(), alone.tolist(), atol=1e-5)
    with pytest.raises(ValueError, match="track_running_stats=False"):
        MAML(nn.BatchNorm1d(2), nn.MSELoss())


def test_a_task_has_different_rows_of_different_classes_numbered_at_random():
    rushlight.manual_seed(0)
    labels = np.array(list("abcd") * 5)
    tasks = ClassTasks(np.arange(20), labels, ways=3, shots=2, queries=3)(200)
    rows, y = (np.concatenate([a.numpy(), b.numpy()], 1) for a, b in zip(tasks[:2], tasks[2:]))
    assert tasks.support_x.shape == (200, 6) and all(len(set(task)) == 15 for task in rows)
    assert all(len(set(zip(labels[task], numbers))) == len(set(labels[task])) == 3 for task, numbers in zip(rows, y))
    assert set(tasks.support_x[:, 0].tolist()) == set(range(20))
    with pytest.raises(ValueError, match="takes 6 rows of a label, and 'a' has 5"):
        ClassTasks(np.arange(20), labels, shots=1, queries=5)
    with pytest.raises(ValueError, match="5 different labels are needed"):
        ClassTasks(np.arange(20), labels, queries=1)(1)


def test_pairs_match_by_turns_and_batches_hold_matches():
    labels = np.array([*range(50), *range(50), 99])
    a, b, same = (part.numpy() for part in sample_pairs(labels, 301))
    assert (same == (labels[a] == labels[b])).all() and (a != b).all() and same.sum() == 151
    order = Groups(labels, 101).in_twos()
    assert sorted(order) == list(range(101)) and (np.diff(labels[order]) == 0).sum() == 50
