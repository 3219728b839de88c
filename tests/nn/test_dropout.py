import numpy as np
import pytest

import rushlight
from rushlight import nn


@pytest.fixture(autouse=True)
def seeded():
    rushlight.manual_seed(0)


def test_the_share_dropped_the_scale_and_the_gradient():
    x = rushlight.ones(200, 200, requires_grad=True)
    out = nn.Dropout(0.2)(x)
    out.sum().backward()
    assert np.unique(out.detach().numpy()).tolist() == [0, 1.25]
    assert (out == 0).float().mean().item() == pytest.approx(0.2, abs=0.01)
    np.testing.assert_array_equal(x.grad.numpy(), out.detach().numpy())


def test_each_call_draws_a_new_mask():
    layer, x = nn.Dropout(), rushlight.ones(100)
    assert layer(x).tolist() != layer(x).tolist()


@pytest.mark.parametrize(
    ("layer", "shape", "lead"),
    [(nn.Dropout1d, (400, 5), 1), (nn.Dropout1d, (20, 20, 5), 2), (nn.Dropout2d, (20, 20, 2, 3), 2),
     (nn.Dropout2d, (20, 20), 2), (nn.Dropout3d, (20, 20, 2, 2, 2), 2)],
)  # fmt: skip
def test_whole_channels_are_dropped(layer, shape, lead):
    channels = layer()(rushlight.ones(shape)).numpy().reshape(np.prod(shape[:lead]), -1)
    assert (channels == channels[:, :1]).all()
    assert channels.mean() == pytest.approx(1, abs=0.2)
    assert 0 in channels


def test_alpha_dropout_keeps_the_mean_and_the_variance():
    x = rushlight.randn(100_000)
    out = nn.AlphaDropout(0.3)(x)
    assert (out.mean().item(), out.std().item()) == pytest.approx((0, 1), abs=0.02)
    assert np.unique(out.numpy(), return_counts=True)[1].max() / len(x) == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("layer", [nn.Dropout, nn.Dropout2d, nn.AlphaDropout])
def test_the_extremes(layer):
    x = rushlight.ones(2, 3, 1, 1)
    assert layer().eval()(x) is x
    assert layer(0)(x) is x
    assert not layer(1)(x).any()
    with pytest.raises(ValueError, match="between 0 and 1"):
        layer(1.5)
