import numpy as np
import pytest
from layer_agreement import agree, pick, seeds
from second_order import coin, normal, sizes

import rushlight
from rushlight import nn

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")


def random_convolution(rng, rank):
    groups = pick(rng, 1, 1, 2, 3)
    inputs, outputs = (groups * n for n in sizes(rng, 2, 1, 3))
    options = {"in_channels": inputs, "out_channels": outputs, "groups": groups, "bias": coin(rng)}
    options |= {name: tuple(sizes(rng, rank, 1, 3)) for name in ("kernel_size", "stride")}
    options |= {"dilation": tuple(sizes(rng, rank, 1, 2)), "padding": tuple(sizes(rng, rank, 0, 2))}
    return options, normal(rng, *sizes(rng, pick(rng, 0, 1, 1), 1, 3), inputs, *sizes(rng, rank, 5, 8))


@seeds(12)
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_convolution(rank, seed):
    rng = np.random.default_rng([rank, seed])
    options, x = random_convolution(rng, rank)
    options |= pick(rng, {}, {}, {"padding": "same", "stride": 1}, {"padding": "valid"})
    agree(f"Conv{rank}d", x, padding_mode=pick(rng, "zeros", "zeros", "reflect", "replicate", "circular"), **options)


@seeds(8)
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_transposed_convolution(rank, seed):
    rng = np.random.default_rng([rank, seed])
    options, x = random_convolution(rng, rank)
    extra = tuple(int(rng.integers(stride)) for stride in options["stride"])
    agree(f"ConvTranspose{rank}d", x, output_padding=extra, **options)


def test_output_size_chooses_the_output_padding():
    x = normal(np.random.default_rng(0), 2, 3, 4, 5)
    agree("ConvTranspose2d", x, (2, 2, 8, 9), in_channels=3, out_channels=2, kernel_size=3, stride=2, padding=1)
    with pytest.raises(ValueError, match=r"from \[7, 9\] to \[8, 10\]"):
        nn.ConvTranspose2d(3, 2, 3, 2, 1)(rushlight.ones(2, 3, 4, 5), (9, 9))


def test_a_stride_that_skips_the_whole_input_gives_it_no_gradient():
    agree("Conv1d", np.ones((2, 1, 1)), in_channels=1, out_channels=2, kernel_size=1, stride=2, padding=1)


def test_a_sum_of_neighbours_by_hand():
    out = nn.functional.conv1d(rushlight.arange(5.0).reshape(1, 5), rushlight.tensor([[[1.0, 10.0]]]), padding=1)
    assert out.tolist() == [[0, 10, 21, 32, 43, 4]]


def test_an_empty_batch():
    assert nn.Conv2d(2, 3, 3)(rushlight.ones(0, 2, 5, 5)).detach().numpy().shape == (0, 3, 3, 3)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: nn.Conv2d(3, 4, 3)(rushlight.ones(2, 1, 8, 8)), rushlight.ShapeError, "takes 3 channels"),
        (lambda: nn.Conv2d(1, 4, 5)(rushlight.ones(2, 1, 3, 3)), rushlight.ShapeError, "larger than its input"),
        (lambda: nn.Conv2d(1, 4, 3, stride=0)(rushlight.ones(1, 8, 8)), ValueError, "must be positive"),
        (lambda: nn.Conv2d(3, 4, 3, groups=2), ValueError, "divide into 2 groups"),
        (lambda: nn.Conv2d(3, 4, 3, stride=2, padding="same"), ValueError, "stride of 1"),
        (lambda: nn.Conv2d(3, 4, (3, 3, 3)), ValueError, "one size or 2"),
        (lambda: nn.ConvTranspose1d(3, 4, 3, padding_mode="reflect"), ValueError, "padding_mode"),
        (lambda: nn.ConvTranspose1d(1, 1, 3, output_padding=1)(rushlight.ones(1, 4)), ValueError, "output_padding"),
    ],
)
def test_mistakes(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()
