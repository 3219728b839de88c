import math

import numpy as np
import pytest

import rushlight
from rushlight import nn
from rushlight.nn import init


@pytest.fixture(autouse=True)
def seeded():
    rushlight.manual_seed(0)


def filled(how, *shape, **options):
    parameter = nn.Parameter(rushlight.empty(shape))
    assert how(parameter, **options) is parameter
    assert parameter.is_leaf
    return parameter.detach().numpy()


@pytest.mark.parametrize(
    ("how", "options", "variance", "bounded"),
    [
        (init.xavier_uniform_, {"gain": 2}, 8 / (160 + 320), True),
        (init.xavier_normal_, {}, 2 / (160 + 320), False),
        (init.kaiming_uniform_, {"a": 0.5}, 2 / 1.25 / 160, True),
        (init.kaiming_normal_, {"mode": "fan_out", "nonlinearity": "tanh"}, 25 / 9 / 320, False),
    ],
)
def test_variances(how, options, variance, bounded):
    x = filled(how, 80, 40, 2, 2, **options)
    assert np.mean(x**2) == pytest.approx(variance, rel=0.05)
    assert (abs(x).max() <= math.sqrt(3 * variance) * 1.0001) == bounded


@pytest.mark.parametrize("layer", [lambda: nn.Linear(100, 500), lambda: nn.Conv2d(8, 500, 5, groups=2)])
def test_layers_start_uniform_within_the_root_of_the_fan_in(layer):
    for parameter in layer().parameters():
        assert 0.097 < parameter.abs().max().item() <= 0.10001


@pytest.mark.parametrize(("a", "b"), [(-3, 5), (0.5, 2), (15, 40), (-20, -9), (1, 50), (9, 9.1)])
def test_truncated_normal(a, b):
    stats = pytest.importorskip("scipy.stats")
    x = filled(init.trunc_normal_, 5000, mean=1, std=2, a=a, b=b)
    assert stats.kstest(x, stats.truncnorm((a - 1) / 2, (b - 1) / 2, 1, 2).cdf).pvalue > 1e-4


@pytest.mark.parametrize("shape", [(3, 7), (7, 3), (4, 2, 3)])
def test_orthogonal(shape):
    x = filled(init.orthogonal_, *shape, gain=2).reshape(shape[0], -1)
    np.testing.assert_allclose(np.linalg.svd(x, compute_uv=False), 2, rtol=1e-5)


def test_patterns():
    assert filled(init.eye_, 2, 3).tolist() == [[1, 0, 0], [0, 1, 0]]
    assert filled(init.constant_, 2, val=0.5).tolist() == [0.5, 0.5]
    assert (filled(init.sparse_, 10, 4, sparsity=0.3) == 0).sum(0).tolist() == [3] * 4
    x, kernel = rushlight.randn(4, 5), init.dirac_(rushlight.empty(4, 2, 3), groups=2)
    assert nn.functional.conv1d(x, kernel, padding=1, groups=2).tolist() == x.tolist()


def test_a_slice_and_data_write_through():
    layer = nn.Linear(1, 4)
    init.zeros_(layer.bias.data)
    init.ones_(layer.bias[1:3])
    assert layer.bias.tolist() == [0, 1, 1, 0]


def test_mistakes():
    with pytest.raises(ValueError, match="two dimensions"):
        init.xavier_uniform_(rushlight.empty(3))
    with pytest.raises(ValueError, match="no gain is known"):
        init.calculate_gain("gelu")
