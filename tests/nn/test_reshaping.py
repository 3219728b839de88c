"""Padding, interpolation, and the layers that only move elements."""

import numpy as np
import pytest
from layer_agreement import agree, agree_as_function, pick, seeds
from second_order import coin, normal, sizes

import rushlight
from rushlight.nn import functional as F


@seeds(4)
@pytest.mark.parametrize("kind", ["Constant", "Zero", "Reflection", "Replication", "Circular"])
def test_padding(kind, seed):
    rng, rank = np.random.default_rng(seed), 1 + (seed + 1) % 3
    options = {"padding": tuple(sizes(rng, 2 * rank, -1, 3))} | ({"value": 1.5} if kind == "Constant" else {})
    agree(f"{kind}Pad{rank}d", normal(rng, 2, 2, *sizes(rng, rank, 5, 6)), **options)


@seeds(8)
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "area", "linear", "bilinear", "bicubic", "trilinear"])
def test_interpolation(mode, seed):
    rng = np.random.default_rng([len(mode), seed])
    rank = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}.get(mode)
    options = {"align_corners": coin(rng)} if rank else {}
    rank = rank or pick(rng, 1, 2, 3)
    scale = {"scale_factor": pick(rng, 2, 0.5, 1.7, (3,) * rank), "recompute_scale_factor": coin(rng)}
    options |= pick(rng, scale, {"size": tuple(sizes(rng, rank, 1, 9))})
    agree("Upsample", normal(rng, 2, 2, *sizes(rng, rank, 2, 6)), mode=mode, **options)


@seeds(4)
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_antialiasing(mode, seed):
    rng = np.random.default_rng(seed)
    options = {"size": sizes(rng, 2, 2, 9), "align_corners": coin(rng)}
    agree_as_function("interpolate", normal(rng, 1, 2, 11, 6), mode=mode, antialias=True, **options)


@seeds(4)
def test_unfold_and_fold(seed):
    rng = np.random.default_rng(seed)
    options = {name: tuple(sizes(rng, 2, 1, 3)) for name in ("kernel_size", "stride")}
    options |= {"dilation": pick(rng, 1, 2), "padding": tuple(sizes(rng, 2, 0, 2))}
    x = normal(rng, *sizes(rng, pick(rng, 1, 2), 1, 3), 6, 7)
    agree("Unfold", x, **options)
    agree("Fold", normal(rng, *F.unfold(rushlight.tensor(x), **options).shape), output_size=(6, 7), **options)


@pytest.mark.parametrize(
    ("layer", "options"),
    [
        ("PixelShuffle", {"upscale_factor": 2}),
        ("PixelUnshuffle", {"downscale_factor": 3}),
        ("Flatten", {}),
        ("Unflatten", {"dim": 1, "unflattened_size": (4, 2)}),
        ("Identity", {"anything": 1}),
        ("UpsamplingNearest2d", {"scale_factor": 2}),
        ("UpsamplingBilinear2d", {"size": 5}),
    ],
)
def test_rearrangements(layer, options):
    agree(layer, normal(np.random.default_rng(0), 2, 8, 3, 6), **options)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("reflect", [3, 2, 1, 2, 3, 2]), ("replicate", [1, 1, 1, 2, 3, 3]), ("circular", [2, 3, 1, 2, 3, 1])],
)
def test_padding_by_hand(mode, expected):
    assert F.pad(rushlight.tensor([[1, 2, 3]]), (2, 1), mode).tolist() == [expected]


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda x: F.pad(x, (4, 0), "reflect"), rushlight.ShapeError, "at most 3"),
        (lambda x: F.pad(x, (1, 1, 1)), rushlight.ShapeError, "a pair"),
        (lambda x: F.pad(x, (-3, -3)), rushlight.ShapeError, "crops more"),
        (lambda x: F.pad(x, (1, 1), "mirror"), ValueError, "mode must be"),
        (lambda x: F.interpolate(x), ValueError, "either size"),
        (lambda x: F.interpolate(x, 2, mode="linear"), rushlight.ShapeError, "1 more dimension"),
        (lambda x: F.interpolate(x, 2, align_corners=True), ValueError, "no align_corners"),
        (lambda x: F.pixel_shuffle(x, 2), rushlight.ShapeError, "multiple of"),
        (lambda x: F.fold(x[0], 5, 2), rushlight.ShapeError, "windows of"),
    ],
)
def test_mistakes(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(rushlight.ones(1, 3, 4, 4))
