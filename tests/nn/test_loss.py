import math

import numpy as np
import pytest
from layer_agreement import Constant, agree, agree_as_function, pick, seeds
from second_order import coin, normal, sizes

import rushlight
from rushlight import nn
from rushlight.nn import functional as F

REDUCTIONS = ("mean", "none", "sum")


def signs(rng, *shape):
    return Constant(rng.choice([-1.0, 1.0], shape))


def chances(rng, *shape):
    return rng.uniform(0.05, 0.95, shape)


def counts(rng, *shape):
    return Constant(rng.poisson(2, shape).astype(float))


def elementwise_cases(rng, shape):
    """Each loss with makers of its inputs, and its options."""
    weight = chances(rng, shape[-1])
    return {
        "MSELoss": ([normal, normal], {}),
        "L1Loss": ([normal, normal], {}),
        "HuberLoss": ([normal, normal], {"delta": 0.7}),
        "SmoothL1Loss": ([normal, normal], {"beta": pick(rng, 0, 0.7, 2)}),
        "PoissonNLLLoss": ([chances, counts], {"log_input": coin(rng), "full": coin(rng)}),
        "GaussianNLLLoss": ([normal, normal, chances], {"full": coin(rng), "eps": 0.3}),
        "BCELoss": ([chances, chances], {"weight": pick(rng, None, weight)}),
        "BCEWithLogitsLoss": ([normal, chances], {"weight": pick(rng, None, weight), "pos_weight": weight * 3}),
        "MultiLabelSoftMarginLoss": ([normal, chances], {"weight": pick(rng, None, weight)}),
        "KLDivLoss": ([normal, chances], {"log_target": coin(rng)}),
        "SoftMarginLoss": ([normal, signs], {}),
        "HingeEmbeddingLoss": ([normal, signs], {"margin": 0.5}),
        "MarginRankingLoss": ([normal, normal, signs], {"margin": 0.5}),
        "TripletMarginLoss": ([normal] * 3, {"margin": 0.5, "p": pick(rng, 1, 2, 3), "swap": coin(rng)}),
        "TripletMarginWithDistanceLoss": ([normal] * 3, {"distance_function": lambda a, b: (a * b).sum(-1)}),
    }


@seeds(3)
@pytest.mark.filterwarnings("ignore:reduction. 'mean' divides")
@pytest.mark.parametrize("loss", elementwise_cases(np.random.default_rng(0), [1]))
def test_elementwise_losses(loss, seed):
    rng = np.random.default_rng([seed, len(loss)])
    shape = sizes(rng, 2, 2)
    makers, options = elementwise_cases(rng, shape)[loss]
    agree(loss, *(make(rng, *shape) for make in makers), reduction=REDUCTIONS[seed], **options)


@seeds(12)
@pytest.mark.parametrize("loss", ["CrossEntropyLoss", "NLLLoss"])
def test_class_losses(loss, seed):
    rng = np.random.default_rng(seed)
    rows = sizes(rng, pick(rng, 0, 1, 1, 2, 3), 3)
    target = np.asarray(rng.integers(4, size=rows))
    target.flat[:2] = [0, 1][: target.size]
    options = {"weight": pick(rng, None, chances(rng, 4)), "ignore_index": pick(rng, -100, 1)}
    options |= {"label_smoothing": pick(rng, 0, 0.2)} if loss == "CrossEntropyLoss" else {}
    agree(loss, normal(rng, *rows[:1], 4, *rows[1:]), target, reduction=REDUCTIONS[seed % 3], **options)


@seeds(3)
def test_cross_entropy_with_probabilities(seed):
    rng = np.random.default_rng(seed)
    options = {"weight": chances(rng, 4), "label_smoothing": seed / 10, "reduction": REDUCTIONS[seed]}
    agree("CrossEntropyLoss", normal(rng, 3, 4, 2), chances(rng, 3, 4, 2), **options)


@seeds(3)
def test_losses_on_rows(seed):
    rng = np.random.default_rng(seed)
    a, b, reduction = normal(rng, 5, 4), normal(rng, 5, 4), REDUCTIONS[seed]
    options = {"p": 1 + seed % 2, "margin": 0.6, "weight": chances(rng, 4), "reduction": reduction}
    agree("MultiMarginLoss", a, rng.integers(4, size=5), second_order=False, **options)
    agree("CosineEmbeddingLoss", a, b, signs(rng, 5), margin=-0.2, reduction=reduction)
    agree("CosineSimilarity", a[:, None], b, dim=seed)
    agree("PairwiseDistance", a, b, p=seed + 1, keepdim=coin(rng))


@pytest.mark.parametrize("name", ["mse_loss", "l1_loss"])
def test_weighted_errors(name):
    rng = np.random.default_rng(0)
    agree_as_function(name, normal(rng, 3, 2), normal(rng, 3, 2), None, None, "mean", chances(rng, 3, 2))


def test_kl_divergence_for_each_row_with_zeros_in_the_target():
    target = Constant(np.array([[0, 0.25, 0.75], [1, 0, 0]]))
    agree("KLDivLoss", normal(np.random.default_rng(0), 2, 3), target, reduction="batchmean")


def test_the_older_spelling_of_reduction():
    x, y = rushlight.tensor([1.0, 3.0]), rushlight.zeros(2)
    assert nn.MSELoss(size_average=False)(x, y).item() == 10
    assert F.l1_loss(x, y, reduce=False).tolist() == [1, 3]


def test_certain_mistakes_stay_finite():
    p, logits = (rushlight.tensor(x, requires_grad=True) for x in ([0.0, 1.0], [-500.0, 500.0]))
    target = rushlight.tensor([1.0, 0.0])
    losses = F.binary_cross_entropy(p, target), F.binary_cross_entropy_with_logits(logits, target)
    sum(losses).backward()
    assert [loss.item() for loss in losses] == [100, 500]
    assert p.grad.tolist() + logits.grad.tolist() == pytest.approx([-5e11, 5e11, -0.5, 0.5])


@pytest.mark.parametrize("p", [-0.5, 1.5])
@pytest.mark.parametrize("target", [0.0, 1.0])
def test_a_probability_out_of_range_gives_nan(p, target):
    assert F.binary_cross_entropy(rushlight.tensor(p), rushlight.tensor(target)).isnan()


def test_a_masked_class_does_not_spoil_cross_entropy():
    x = rushlight.tensor([[0.0, -math.inf, 0.0]], requires_grad=True)
    loss = F.cross_entropy(x, rushlight.tensor([0]))
    loss.backward()
    assert [loss.item(), *x.grad[0].tolist()] == pytest.approx([math.log(2), -0.5, 0, 0.5])


@pytest.mark.parametrize(
    "loss",
    ["MSELoss", "L1Loss", "HuberLoss", "SmoothL1Loss", "PoissonNLLLoss", "BCELoss", "BCEWithLogitsLoss", "KLDivLoss",
     "SoftMarginLoss", "HingeEmbeddingLoss"],
)  # fmt: skip
def test_an_elementwise_loss_does_not_broadcast(loss):
    with pytest.raises(rushlight.ShapeError, match=r"\(32, 1\) and the target is \(32,\).*prediction.squeeze\(1\)"):
        getattr(nn, loss)()(rushlight.ones(32, 1), rushlight.ones(32))


@pytest.mark.parametrize(
    ("target", "options", "error", "words"),
    [
        ([0, 3], {}, IndexError, "index 3 is out of range"),
        ([0.0, 1.0], {}, rushlight.ShapeError, "integer classes"),
        ([[0], [1]], {}, rushlight.ShapeError, r"shape \(2,\)"),
        ([0, 1], {"reduction": "average"}, ValueError, "reduction must be"),
        ([0, 1], {"label_smoothing": 2}, ValueError, "between 0 and 1"),
    ],
)
def test_mistakes(target, options, error, words):
    with pytest.raises(error, match=words):
        F.cross_entropy(rushlight.zeros(2, 3), rushlight.tensor(target), **options).item()
