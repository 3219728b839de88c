"""`detect_anomaly` names the operation and the user's line."""

import pytest

import rushlight as rl
from rushlight import autograd, nn


def test_a_nan_in_the_forward_pass_is_traced_through_a_module():
    class Model(nn.Module):
        def forward(self, x):
            shifted = x - 2
            return shifted.log() * 3  # the culprit

    with pytest.raises(RuntimeError) as error, autograd.detect_anomaly():
        nn.Sequential(nn.ReLU(), Model())(rl.tensor([1.0, 5.0]))
    assert str(error.value).startswith("log gave a NaN, from float32[2] between -1 and 3")
    assert f'File "{__file__}", line {Model.forward.__code__.co_firstlineno + 2}' in str(error.value)
    assert "# the culprit" in str(error.value)
    assert not autograd.is_anomaly_enabled()
    assert rl.tensor(-1.0).log().isnan()


@pytest.mark.parametrize("create_graph", [False, True])
def test_a_nan_in_the_backward_pass_names_the_forward_line(create_graph):
    x = rl.tensor([0.0, 4.0], requires_grad=True)
    with autograd.detect_anomaly():
        harmless = (x + 1).sqrt()
        root = x.sqrt()  # the culprit
        with pytest.raises(
            RuntimeError, match=r"(?s)derivative of sqrt gave a NaN where there was none.*# the culprit"
        ):
            (root * x + harmless + (x + 2).sqrt()).sum().backward(create_graph=create_graph)


def test_missing_data_may_pass_until_a_gradient_meets_it():
    data, w = rl.tensor([1.0, rl.nan]), rl.ones(2, requires_grad=True)
    with autograd.detect_anomaly():
        (rl.where(data.isnan(), 0, data * 2) * w).sum().backward()
        assert w.grad.tolist() == [2, 0]
        with pytest.raises(RuntimeError, match="already held one"):
            (data * w).sum().backward()


def test_training_is_unchanged_and_the_switch_nests():
    def train():
        rl.manual_seed(0)
        model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
        optimizer = rl.optim.Adam(model.parameters())
        for _ in range(3):
            optimizer.zero_grad()
            loss = model(rl.randn(5, 3)).square().mean()
            loss.backward()
            optimizer.step()
        return loss.item()

    expected = train()
    autograd.set_detect_anomaly(True)
    try:
        with autograd.set_detect_anomaly(False):
            assert rl.tensor(-1.0).sqrt().isnan()
        assert autograd.is_anomaly_enabled()
        assert train() == pytest.approx(expected, rel=1e-5)
    finally:
        autograd.set_detect_anomaly(False)
    assert not autograd.is_anomaly_enabled()
