import numpy as np
import pytest
from layer_agreement import agree, pick, seeds
from second_order import coin, normal, sizes

import rushlight
from rushlight import nn

every_rank = pytest.mark.parametrize("rank", [1, 2, 3])


def image(rng, rank, ties=False):
    x = normal(rng, *sizes(rng, pick(rng, 1, 2, 2), 1, 3), *sizes(rng, rank, 5, 9))
    return x.round() if ties else x


def random_windows(rng, rank):
    kernel = tuple(sizes(rng, rank, 1, 3))
    padding = tuple(int(rng.integers(size // 2 + 1)) for size in kernel)
    return {"kernel_size": kernel, "stride": pick(rng, None, tuple(sizes(rng, rank, 1, 3))), "padding": padding}


@seeds(8)
@every_rank
def test_max_pooling(rank, seed):
    rng = np.random.default_rng([rank, seed])
    options = random_windows(rng, rank) | {"dilation": pick(rng, 1, 2), "ceil_mode": coin(rng)}
    agree(f"MaxPool{rank}d", image(rng, rank, ties=coin(rng)), return_indices=coin(rng), **options)


@seeds(8)
@every_rank
def test_average_pooling(rank, seed):
    rng = np.random.default_rng([rank, seed])
    options = random_windows(rng, rank) | {"ceil_mode": coin(rng), "count_include_pad": coin(rng)}
    options |= {"divisor_override": pick(rng, None, None, 5)} if rank > 1 else {}
    agree(f"AvgPool{rank}d", image(rng, rank), **options)


@seeds(5)
@every_rank
@pytest.mark.parametrize("kind", ["Avg", "Max"])
def test_adaptive_pooling(kind, rank, seed):
    rng = np.random.default_rng([rank, seed])
    size = pick(rng, 1, 3, tuple(sizes(rng, rank, 1, 11)), (None, *sizes(rng, rank - 1)) if rank > 1 else 2)
    options = {"return_indices": True} if kind == "Max" else {}
    agree(f"Adaptive{kind}Pool{rank}d", image(rng, rank, ties=coin(rng)), output_size=size, **options)


@seeds(3)
@every_rank
def test_unpooling(rank, seed):
    rng = np.random.default_rng([rank, seed])
    x, kernel = image(rng, rank), tuple(sizes(rng, rank, 2, 3))
    pooled, indices = getattr(nn, f"MaxPool{rank}d")(kernel, return_indices=True)(rushlight.tensor(x))
    agree(f"MaxUnpool{rank}d", pooled.numpy(), indices.numpy(), x.shape[-rank:], kernel_size=kernel)


def test_the_first_of_equal_elements_takes_the_gradient():
    x = rushlight.ones(1, 2, 2, requires_grad=True)
    nn.MaxPool2d(2)(x).sum().backward()
    assert x.grad.tolist() == [[[1, 0], [0, 0]]]


def test_nan_wins_a_maximum():
    out = nn.MaxPool1d(2)(rushlight.tensor([[1, np.nan, 3, 2]]))
    np.testing.assert_array_equal(out.numpy(), [[np.nan, 3]])


def test_unpooling_checks_its_indices():
    with pytest.raises(IndexError, match="out of range"):
        nn.MaxUnpool1d(2)(rushlight.ones(1, 2), rushlight.tensor([[0, 4]])).tolist()


@pytest.mark.parametrize(
    ("layer", "shape", "error", "words"),
    [
        (nn.MaxPool2d(2), (4, 4), rushlight.ShapeError, "2 spatial dimension"),
        (nn.MaxPool2d(3), (1, 2, 2), rushlight.ShapeError, "larger than its input"),
        (nn.AvgPool2d(2, padding=2), (1, 4, 4), ValueError, "at most half"),
        (nn.AvgPool2d(2, stride=0), (1, 4, 4), ValueError, "must be positive"),
        (nn.AdaptiveAvgPool2d((2, 2, 2)), (1, 4, 4), ValueError, "output_size"),
    ],
)
def test_mistakes(layer, shape, error, words):
    with pytest.raises(error, match=words):
        layer(rushlight.ones(shape))
