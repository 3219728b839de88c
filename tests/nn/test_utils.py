import copy
import math

import numpy as np
import pytest
from layer_agreement import agree
from second_order import normal

import rushlight
from rushlight import nn


def with_gradients(*gradients):
    parameters = [nn.Parameter(rushlight.zeros(len(gradient))) for gradient in gradients]
    for parameter, gradient in zip(parameters, gradients):
        (parameter * rushlight.tensor(gradient)).sum().backward()
    return parameters


@pytest.mark.parametrize(("norm_type", "norm"), [(2, 13), (1, 19), ("inf", 12)])
@pytest.mark.parametrize("limit", [2, 100])
def test_clipping_by_norm(norm_type, norm, limit):
    a, b = with_gradients([3.0, -4.0], [12.0])
    held, unused = a.grad, nn.Parameter(rushlight.ones(1))
    total = nn.utils.clip_grad_norm_(iter([a, unused, b]), limit, norm_type)
    assert total.item() == pytest.approx(norm)
    assert held.tolist() + b.grad.tolist() == pytest.approx(np.array([3, -4, 12]) * min(1, limit / norm))


def test_two_parameters_with_one_gradient_are_each_clipped_once():
    a, b = nn.Parameter(rushlight.zeros(2)), nn.Parameter(rushlight.zeros(2))
    ((a + b) * rushlight.ones(2)).sum().backward()
    nn.utils.clip_grad_norm_([a, b], 1)
    assert a.grad.tolist() + b.grad.tolist() == pytest.approx([0.5] * 4)


def test_clipping_by_value():
    (a,) = with_gradients([3.0, -4.0, 0.5])
    nn.utils.clip_grad_value_(a, 1)
    assert a.grad.tolist() == [1, -1, 0.5]


def test_clipping_nothing_and_infinity():
    assert nn.utils.clip_grad_norm_([], 1).item() == 0
    with pytest.raises(RuntimeError, match="norm is inf"):
        nn.utils.clip_grad_norm_(with_gradients([math.inf]), 1, error_if_nonfinite=True)


def test_parameters_as_a_vector():
    layer = nn.Linear(2, 2)
    nn.utils.vector_to_parameters(rushlight.arange(6.0), layer.parameters())
    assert (layer.weight.tolist(), layer.bias.tolist()) == ([[0, 1], [2, 3]], [4, 5])
    assert nn.utils.parameters_to_vector(layer.parameters()).tolist() == list(range(6))


both_forms = pytest.mark.parametrize("home", [lambda nn: nn.utils, lambda nn: nn.utils.parametrizations])


@both_forms
@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("dim", [0, 1, None])
def test_weight_norm(home, dim):
    x = normal(np.random.default_rng(0), 2, 2, 4)
    # Along dimension 0 PyTorch has a fused kernel, whose second derivative fails its own gradgradcheck.
    agree(lambda nn: home(nn).weight_norm(nn.Conv1d(2, 3, 2), dim=dim), x, second_order=dim != 0)


def test_the_second_derivative_of_weight_norm():
    layer = nn.utils.weight_norm(nn.Linear(3, 2).double())
    x = rushlight.tensor(normal(np.random.default_rng(0), 3))

    def output(length, direction):
        return rushlight.func.functional_call(layer, {"weight_g": length, "weight_v": direction}, x)

    assert rushlight.autograd.gradgradcheck(output, (layer.weight_g, layer.weight_v))


@both_forms
@pytest.mark.parametrize(("layer", "training"), [("Conv1d", True), ("ConvTranspose1d", True), ("Conv1d", False)])
def test_spectral_norm(home, layer, training):
    x = normal(np.random.default_rng(0), 2, 2, 4)
    agree(lambda nn: home(nn).spectral_norm(getattr(nn, layer)(2, 3, 2), n_power_iterations=2), x, training=training)


class Doubled(nn.Module):
    def forward(self, x):
        return 2 * x

    def right_inverse(self, x):
        return x / 2


def test_parametrizations_chain_take_assignments_and_come_off():
    layer, parametrize = nn.Linear(1, 1, bias=False), nn.utils.parametrize
    weight = nn.init.ones_(layer.weight)
    for _ in range(2):
        parametrize.register_parametrization(layer, "weight", Doubled())
    assert (layer.weight.item(), list(layer.state_dict())) == (2, ["parametrizations.weight.original"])
    layer.weight = rushlight.tensor([[12.0]])
    copy.deepcopy(layer).weight = rushlight.zeros(1, 1)
    layer(rushlight.ones(1)).backward()
    assert (weight.item(), weight.grad.item()) == (3, 4)
    parametrize.remove_parametrizations(layer, "weight")
    assert (type(layer), layer.weight is weight, weight.item()) == (nn.Linear, True, 12)
    with pytest.raises(rushlight.ShapeError, match="unsafe=True"):
        parametrize.register_parametrization(layer, "weight", nn.Flatten(0))


@pytest.mark.parametrize("kind", ["weight_norm", "spectral_norm"])
def test_removing_a_normalisation_keeps_the_function(kind):
    layer, x = getattr(nn.utils, kind)(nn.Linear(3, 2)), rushlight.ones(3)
    expected, remove = layer(x).tolist(), getattr(nn.utils, f"remove_{kind}")
    assert remove(layer)(x).tolist() == pytest.approx(expected, abs=1e-6)
    assert set(layer.state_dict()) == {"weight", "bias"}
    with pytest.raises(ValueError, match="was not applied"):
        remove(layer)
