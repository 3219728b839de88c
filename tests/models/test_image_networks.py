import numpy as np
import pytest

import rushlight
from rushlight import models, nn


@pytest.fixture
def images():
    rushlight.manual_seed(0)
    return rushlight.rand(400, 2, 10, 20) + 1


def test_augmentation_does_nothing_in_evaluation_mode(images):
    assert nn.Sequential(models.RandomView(0.2, 0.2), models.Cutout(0.5)).eval()(images) is images


def test_a_view_is_a_crop_of_the_reflected_image_and_every_shift_is_as_likely(images):
    padded = np.pad(images.numpy(), [(0, 0), (0, 0), (1, 1), (2, 2)], "reflect")
    crops = np.lib.stride_tricks.sliding_window_view(padded, (10, 20), (2, 3))
    matches = (crops == models.RandomView(0.1)(images).numpy()[:, :, None, None]).all((1, 4, 5))
    assert (matches.sum((1, 2)) == 1).all()
    np.testing.assert_allclose(matches.mean(0).sum(0), 1 / 5, atol=0.06)
    np.testing.assert_allclose(matches.mean(0).sum(1), 1 / 3, atol=0.07)


def test_zooming_stretches_about_the_centre():
    rushlight.manual_seed(0)
    ramps = rushlight.arange(41.0).expand(200, 1, 3, 41)
    views = models.RandomView(0, zoom=0.2)(ramps).numpy()[:, 0, 0]
    spans = views[:, 30] - views[:, 10]
    assert (set(views[:, 20]), spans.min(), spans.max()) == ({20}, 16, 24)


def test_cutout_zeroes_one_rectangle_in_all_channels(images):
    cut = models.Cutout(0.4)(images).numpy()
    holes = cut == 0
    rows, columns = holes.any((1, 3)), holes.any((1, 2))
    assert (holes == (rows[:, None, :, None] & columns[:, None, None, :])).all()
    assert (rows.sum(1).max(), columns.sum(1).max()) == (4, 8)
    np.testing.assert_array_equal(cut[~holes], images.numpy()[~holes])


def test_both_ways_learns_classes_that_are_each_others_mirror_images():
    rushlight.manual_seed(0)
    x = rushlight.randn(256, 1, 1, 4)
    y = (x[:, 0, 0, 0] > x[:, 0, 0, 3]).long()  # plain flips would make these labels pure noise
    model = models.BothWays(models.mlp((1, 1, 4), 4, hidden=()))
    optimizer = rushlight.optim.SGD(model.parameters(), lr=1)
    rushlight.fit(model, (x, y), loss=nn.CrossEntropyLoss(), optimizer=optimizer, epochs=20, progress=False)
    assert (model.eval()(x).argmax(1) == y).float().mean() > 0.97


@pytest.mark.parametrize("stride", [1, 2])
def test_whitened_patches_have_the_identity_as_their_covariance(images, stride):
    smooth = nn.functional.avg_pool2d(images - 1.5, 3, stride=1) * 10
    layer = models.PatchWhitening(2, 6, stride, eps=0)
    layer.measure(smooth)
    features = layer(smooth).numpy()
    assert features.shape == (400, 12, 8 // stride, 18 // stride)
    inside = features[:, :, 1:-1, 1:-1].transpose(1, 0, 2, 3).reshape(12, -1)
    np.testing.assert_allclose(np.cov(inside[:6]), np.eye(6), atol=0.08)
    np.testing.assert_allclose(inside[6:], -inside[:6], atol=1e-5)


def test_the_convolutions_start_by_passing_their_input_on():
    first = next(module for module in models.whitened_cnn((1, 16, 16), 3) if isinstance(module, nn.Conv2d))
    x = rushlight.randn(2, 8, 5, 5)
    out = first(x).detach().numpy()
    np.testing.assert_allclose(out[:, :8], x.numpy(), atol=1e-6)
    assert out[:, 8:].std() > 0.1
    with pytest.raises(ValueError, match=r"\(1, 7, 30\) are too small"):
        models.whitened_cnn((1, 7, 30), 3)


def test_filters_move_along_the_gradients_singular_vectors_and_the_rest_by_adam():
    rushlight.manual_seed(0)
    filters, bias, twin = (nn.Parameter(x) for x in (rushlight.randn(4, 2, 3, 3), rushlight.ones(4), rushlight.ones(4)))
    before = filters.detach().numpy().reshape(4, -1).copy()
    filters.grad, bias.grad = rushlight.randn(4, 2, 3, 3), rushlight.randn(4)
    twin.grad = bias.grad.clone()
    models.FilterMuon([filters, bias], lr=0.1, other_lr=0.02).step()
    rushlight.optim.Adam([twin], lr=0.02).step()
    np.testing.assert_allclose(bias.detach().numpy(), twin.detach().numpy(), rtol=1e-6)
    step = (2 * before / np.linalg.norm(before) - filters.detach().numpy().reshape(4, -1)) / 0.1
    left, _, right = np.linalg.svd(filters.grad.numpy().reshape(4, -1), full_matrices=False)
    np.testing.assert_allclose(left.T @ step @ right.T * (1 - np.eye(4)), 0, atol=1e-4)
    np.testing.assert_allclose(np.linalg.svd(step, compute_uv=False), 1, atol=0.35)
