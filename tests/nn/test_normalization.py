import numpy as np
import pytest
from layer_agreement import agree, agree_as_function, pick, seeds
from second_order import coin, normal, sizes

import rushlight
from rushlight import nn


@seeds(6)
@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("kind", ["Batch", "Instance"])
def test_channel_norms(kind, rank, seed):
    rng = np.random.default_rng([rank, seed, len(kind)])
    shape = [*sizes(rng, 1, 2, 4), *sizes(rng, 1), *sizes(rng, rank, 2, 6)]
    options = {"num_features": shape[1], "affine": seed % 3 != 2, "track_running_stats": seed != 3, "eps": 1e-3}
    if coin(rng):
        shape = shape[1:] if kind == "Instance" else shape[:2] if rank == 1 else shape
    momentum = pick(rng, 0.1, 0.3, None)
    agree(f"{kind}Norm{rank}d", 3 + normal(rng, *shape), training=seed not in (1, 5), momentum=momentum, **options)


@seeds(6)
@pytest.mark.parametrize("layer", ["LayerNorm", "RMSNorm"])
def test_trailing_norms(layer, seed):
    rng = np.random.default_rng(seed)
    shape = sizes(rng, pick(rng, 1, 2), 2, 17)
    options = {"elementwise_affine": seed != 1} | ({"bias": coin(rng)} if layer == "LayerNorm" else {})
    agree(layer, normal(rng, *sizes(rng, (seed + 2) % 3), *shape), normalized_shape=shape, **options)


@seeds(6)
def test_group_norm(seed):
    rng = np.random.default_rng(seed)
    groups, width = sizes(rng, 2, 1, 3)
    x = normal(rng, 2, groups * width, *sizes(rng, (seed + 2) % 3, 2))
    agree("GroupNorm", x, num_groups=groups, num_channels=groups * width, affine=seed != 2, eps=1e-2)


@seeds(4)
def test_local_response_norm(seed):
    rng = np.random.default_rng(seed)
    agree("LocalResponseNorm", normal(rng, 2, *sizes(rng, 2 + seed % 3, 2)), size=seed + 2, alpha=0.5, beta=0.6, k=2)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_normalize(p):
    agree_as_function("normalize", normal(np.random.default_rng(p), 3, 4, 2), p=p, dim=p - 1)


def test_without_momentum_the_running_mean_is_the_average_of_all_batches():
    layer = nn.BatchNorm1d(1, momentum=None)
    for level in (1.0, 2.0, 6.0):
        layer(rushlight.tensor([[level - 1], [level + 1]]))
    assert (layer.running_mean.item(), layer.running_var.item()) == pytest.approx((3, 2))
    assert layer.num_batches_tracked.item() == 3
    assert not layer.running_mean.requires_grad


def test_a_large_mean_does_not_swamp_the_variance():
    x = 1e4 + normal(np.random.default_rng(0), 8, 2, 9, 9).astype(np.float32)
    out = nn.BatchNorm2d(2)(rushlight.tensor(x)).detach().numpy()
    np.testing.assert_allclose(out.std((0, 2, 3)), 1, atol=1e-3)


def test_a_checkpoint_without_the_batch_counter_loads():
    layer = nn.BatchNorm2d(2)
    layer.load_state_dict({name: x + 1 for name, x in layer.state_dict().items() if x.ndim})
    assert layer.running_var.tolist() == [2, 2]


@pytest.mark.parametrize(
    ("layer", "shape", "error", "words"),
    [
        (nn.BatchNorm1d(3), (1, 3), ValueError, "more than one value"),
        (nn.BatchNorm1d(3), (4, 5), rushlight.ShapeError, "3 channels"),
        (nn.BatchNorm2d(3), (4, 3), rushlight.ShapeError, "takes 4 dimensions"),
        (nn.BatchNorm1d(3).double(), (4, 3), RuntimeError, "one floating point type"),
        (nn.LayerNorm(3).double(), (4, 3), RuntimeError, "one floating point type"),
        (nn.LayerNorm(3), (3, 4), rushlight.ShapeError, r"must end in \(3,\)"),
        (nn.GroupNorm(2, 4, affine=False), (1, 3, 2), rushlight.ShapeError, "do not divide"),
    ],
)
def test_mistakes(layer, shape, error, words):
    with pytest.raises(error, match=words):
        layer(rushlight.ones(shape))
