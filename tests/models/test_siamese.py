from itertools import permutations

import numpy as np
import pytest
from both_libraries import agrees_with_pytorch, sample

import rushlight
from rushlight import nn
from rushlight.models import Siamese, sample_pairs
from rushlight.models.siamese import AllPairsLoss, ContrastiveLoss


def test_both_losses_are_the_mean_over_listed_pairs_in_pytorch():
    labels = np.array([0, 1, 0, 2, 1, 0])
    a, b = np.array(list(permutations(range(6), 2))).T

    def code(torch):
        x, same = sample(torch, 6, 3).requires_grad_(), torch.tensor(labels[a] == labels[b])
        unit = x / x.norm(dim=1, keepdim=True)
        if torch is rushlight:
            distances = Siamese(nn.Identity())(x[a], x[b])
            losses = [AllPairsLoss(1.6, 0.7)(unit, torch.tensor(labels)), ContrastiveLoss(1.6, 0.7)(distances, same)]
        else:
            d = (unit[a] - unit[b]).norm(dim=1)
            losses = [(d[same] - 0.7).relu().square().mean() + (1.6 - d[~same]).relu().square().mean()] * 2
        return losses, [torch.autograd.grad(loss, x, retain_graph=True) for loss in losses]

    agrees_with_pytorch(code)


def test_equal_examples_have_a_finite_gradient():
    x = rushlight.ones(3, 2, requires_grad=True)
    AllPairsLoss(1.0)(x, rushlight.tensor([0, 0, 1])).backward()
    assert x.grad.isfinite().all()


def test_the_threshold_is_the_best_of_all():
    random = np.random.default_rng(0)
    same = random.random(60) < 0.3
    turns = random.integers(6, size=60) + 3 * ~same
    a, b = np.stack([np.cos(turns / 3), np.sin(turns / 3)], 1), np.tile([1.0, 0.0], (60, 1))
    merit = lambda said: said[same].mean() - said[~same].mean()
    model = Siamese(nn.Dropout(0.5)).calibrate(a, b, same)
    assert merit(model.verify(a, b).numpy()) == max(merit(turns <= limit) for limit in range(9))
    assert model.encoder.training and "threshold" in model.state_dict()
    with pytest.raises(ValueError, match="True or False for each of the 60 pairs"):
        model.calibrate(a, b, 2 * same - 1)


@pytest.mark.parametrize("from_pairs", [False, True])
def test_new_classes_are_verified_once_the_noisy_inputs_are_ignored(from_pairs):
    rushlight.manual_seed(0)
    random, labels = np.random.default_rng(0), np.repeat(np.arange(400), 4)
    x = np.hstack([random.normal(size=(400, 4))[labels], np.zeros((1600, 4))])
    x += random.normal(size=x.shape) * np.repeat([0.05, 3], 4)
    model = Siamese(nn.Linear(8, 8), slack=0.1)
    if from_pairs:
        a, b, same = (part.numpy() for part in sample_pairs(labels[:1280], 1280))
        model.fit_pairs(x[a], x[b], same, lr=0.02)
    else:
        model.fit(x[:1280], labels[:1280].astype(str), epochs=20, lr=0.02)
    a, b, same = (part.numpy() for part in sample_pairs(labels[1280:], 500))
    assert (model.verify(x[1280 + a], x[1280 + b]).numpy() == same).mean() > 0.95
