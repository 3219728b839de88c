"""Winograd's convolution as native code, against the direct sum in float64."""

import numpy as np
import pytest

import rushlight
from rushlight.backends.cpu import winograd
from rushlight.nn import functional as F
from rushlight.tensors.engine import settings
from rushlight.tensors.engine.tape import local


def results(arrays, dtype, padding):
    x, w, g = (rushlight.tensor(array, dtype=dtype, requires_grad=True) for array in arrays)
    y = F.conv2d(x, w, padding=padding)
    first = rushlight.autograd.grad(y, (x, w), g, create_graph=True)
    second = rushlight.autograd.grad(first[0].square().sum(), w)
    return [tensor.detach() for tensor in (y, *first, *second)]


@pytest.mark.skipif(settings.BACKEND == "numpy", reason="nothing is compiled under this back end")
@pytest.mark.parametrize(
    "m, batch, sides, inputs, outputs, padding",
    [(4, 2, (8, 8), 16, 32, 1), (4, 3, (7, 13), 19, 5, 0), (4, 1, (1, 2), 33, 17, 1), (2, 2, (5, 6), 8, 24, 2)],
)
def test_values_and_derivatives(monkeypatch, m, batch, sides, inputs, outputs, padding):
    rng, asked = np.random.default_rng(0), []
    shapes = (batch, inputs, *sides), (outputs, inputs, 3, 3), (batch, outputs, *(n + 2 * padding - 2 for n in sides))
    arrays = [rng.standard_normal(shape) for shape in shapes]
    expected = [tensor.numpy() for tensor in results(arrays, rushlight.float64, padding)]
    monkeypatch.setattr(local.thread.tape, "always_native", True)
    monkeypatch.setattr(winograd, "tile_size", lambda *sizes: asked.append(sizes) or m)
    for ours, theirs in zip(results(arrays, rushlight.float32, padding), expected, strict=True):
        np.testing.assert_allclose(ours.numpy(), theirs, atol=1e-5 * abs(theirs).max())
    assert len(asked) == 4


def test_it_is_chosen_only_where_the_products_outweigh_the_transforms():
    assert winograd.tile_size(64, 16, 16, 64, 64) == 4
    assert winograd.tile_size(16, 4, 4, 512, 512) == 2
    assert winograd.tile_size(64, 32, 32, 3, 64) == winograd.tile_size(1, 7, 7, 512, 512) == 0
