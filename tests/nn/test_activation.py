import numpy as np
import pytest
from layer_agreement import agree
from second_order import normal

import rushlight
from rushlight import nn
from rushlight.nn import functional as F

PLAIN = "ReLU ReLU6 Sigmoid Tanh SELU SiLU Mish GELU Softplus LogSigmoid Softsign Tanhshrink Hardswish Hardshrink"
LAYERS = [(name, {}) for name in PLAIN.split()] + [
    ("LeakyReLU", {"negative_slope": 0.2}),
    ("ELU", {"alpha": 0.7}),
    ("CELU", {"alpha": 0.5}),
    ("GELU", {"approximate": "tanh"}),
    ("Softplus", {"beta": 2, "threshold": 3}),
    ("Threshold", {"threshold": 0.5, "value": -2}),
    ("Hardtanh", {"min_val": -3, "max_val": 0.5}),
    ("Softshrink", {"lambd": 0.5}),
    ("PReLU", {}),
    ("PReLU", {"num_parameters": 4}),
    ("GLU", {"dim": 1}),
    ("Softmax", {"dim": 1}),
    ("Softmin", {"dim": 0}),
    ("LogSoftmax", {"dim": -1}),
]


@pytest.mark.parametrize(("layer", "options"), LAYERS)
def test_agreement(layer, options):
    x = 2 * normal(np.random.default_rng(0), 3, 4, 5)
    agree(layer, x, **options)
    x.flat[:6] = 0, 0.5, -0.5, 3, -3, 6  # at a corner the gradient is a convention, and there is no second derivative
    agree(layer, x, second_order=False, **options)


def test_hardsigmoid():
    x = rushlight.tensor([-4.0, -3, 0, 1.5, 3, 4], requires_grad=True)
    out = nn.Hardsigmoid()(x)
    out.sum().backward()
    assert out.tolist() == pytest.approx([0, 0, 0.5, 0.75, 1, 1])
    assert x.grad.tolist() == pytest.approx([0, 0, 1 / 6, 1 / 6, 0, 0])


@pytest.mark.parametrize("layer", ["ELU", "SELU", "GELU", "SiLU", "Mish", "Softplus", "LogSigmoid", "LogSoftmax"])
def test_large_inputs_give_finite_values_and_gradients(layer):
    x = rushlight.tensor([-1e4, -100, 100, 1e4], requires_grad=True)
    out = getattr(nn, layer)()(x)
    out.sum().backward()
    assert np.isfinite(out.tolist() + x.grad.tolist()).all()


@pytest.mark.parametrize("layer", [nn.ReLU, nn.LeakyReLU, nn.ELU, nn.SiLU, nn.Hardtanh])
def test_inplace_writes_to_the_input_and_keeps_the_gradient(layer):
    gradients = []
    for inplace in (False, True):
        x = rushlight.tensor([-2.0, 0.5, 2.0], requires_grad=True)
        hidden = x * 1
        out = layer(inplace=inplace)(hidden)
        assert (out is hidden) == inplace
        gradients += rushlight.autograd.grad(out.square().sum(), x)
    assert gradients[0].tolist() == pytest.approx(gradients[1].tolist())


def test_step():
    x = rushlight.tensor([-1.0, 0.0, 2.0], requires_grad=True)
    out = nn.Step()(x)
    out.sum().backward()
    assert (out.tolist(), x.grad.tolist()) == ([0, 0, 1], [0, 0, 0])


def test_hard_gumbel_samples_follow_the_softmax_and_carry_a_gradient():
    rushlight.manual_seed(0)
    logits = rushlight.tensor([0.1, 0.3, 0.6]).log().requires_grad_()
    samples = F.gumbel_softmax(logits.expand(20_000, 3), hard=True)
    assert set(samples.flatten().tolist()) == {0, 1}
    assert samples.mean(0).tolist() == pytest.approx([0.1, 0.3, 0.6], abs=0.02)
    samples[:, 0].mean().backward()
    assert logits.grad[0] > 0 > logits.grad[1]
