import pytest

import rushlight
from rushlight import models


def test_the_cnn_is_lenets_layers_in_pytorch():
    torch = pytest.importorskip("torch", reason="compares with PyTorch")
    F = torch.nn.functional
    rushlight.manual_seed(0)
    model, images = models.cnn((1, 21, 28), 10), rushlight.randn(3, 1, 21, 28)
    w = [torch.tensor(p.detach().numpy()) for p in model.parameters()]
    x = torch.tensor(images.numpy())
    for i in (0, 2):
        x = F.max_pool2d(F.conv2d(x, w[i], w[i + 1]).relu(), 2)
    expected = F.linear(F.linear(x.flatten(1), w[4], w[5]).relu(), w[6], w[7])
    torch.testing.assert_close(torch.tensor(model(images).detach().numpy()), expected)


def test_images_too_small_for_the_cnn_are_refused():
    with pytest.raises(ValueError, match=r"\(1, 8, 8\) are too small"):
        models.cnn((1, 8, 8), 10)


def test_the_mlp_flattens_and_has_the_widths_asked_for():
    model = models.mlp((2, 3), 4, hidden=[5, 7])
    assert [tuple(p.shape) for p in model.parameters() if p.ndim == 2] == [(5, 6), (7, 5), (4, 7)]
    assert model(rushlight.ones(9, 2, 3)).shape == (9, 4)


def test_standardising_keeps_small_differences_between_large_numbers():
    mean, deviation, x = (rushlight.tensor(x, dtype=rushlight.float64) for x in (1.7e9, 2, [1.7e9 + 1, 1.7e9 - 4]))
    out = models.Standardise(mean, deviation)(x)
    assert (out.tolist(), out.dtype) == ([0.5, -2], rushlight.float32)
