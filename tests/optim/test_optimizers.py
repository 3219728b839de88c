"""Every optimiser against PyTorch's, and its state through a checkpoint."""

import io

import numpy as np
import pytest

import rushlight
from rushlight import optim

CASES = [
    ("SGD", {"lr": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}),
    ("SGD", {"lr": 0.01, "momentum": 0.9, "nesterov": True, "maximize": True}),
    ("Adam", {}),
    ("Adam", {"lr": 0.1, "betas": (0.5, 0.6), "eps": 0.01, "weight_decay": 0.1, "amsgrad": True, "maximize": True}),
    ("AdamW", {"lr": 0.1, "weight_decay": 0.3}),
    ("Adamax", {"lr": 0.1, "betas": (0.5, 0.6), "eps": 0.01, "weight_decay": 0.1, "maximize": True}),
    ("NAdam", {"lr": 0.1, "weight_decay": 0.1, "momentum_decay": 0.5, "decoupled_weight_decay": True}),
    ("RAdam", {"lr": 0.1, "weight_decay": 0.1}),
    ("Adagrad", {}),
    ("Adagrad", {"lr": 0.1, "lr_decay": 0.2, "weight_decay": 0.1, "initial_accumulator_value": 0.5, "maximize": True}),
    ("Adadelta", {}),
    ("Adadelta", {"lr": 0.5, "rho": 0.5, "eps": 1e-2, "weight_decay": 0.1, "maximize": True}),
    ("RMSprop", {}),
    ("RMSprop", {"alpha": 0.8, "eps": 0.01, "momentum": 0.7, "centered": True, "weight_decay": 0.1, "maximize": True}),
    ("Muon", {"lr": 0.02}),
    ("Muon", {"lr": 0.02, "nesterov": False, "weight_decay": 0, "ns_steps": 3, "adjust_lr_fn": "match_rms_adamw"}),
    ("LBFGS", {"lr": 0.5, "max_iter": 3, "history_size": 4}),
]
every_optimizer = pytest.mark.parametrize(("name", "options"), CASES, ids=[name for name, _ in CASES])
ROUNDED_IN_PYTORCH = {"Muon": 3e-3, "NAdam": 1e-7}  # to bfloat16, and a product of momenta to float32
START = [np.random.default_rng(0).normal(size=shape) for shape in ((5, 3), (2, 4))]


class Run:
    def __init__(self, library, name, options, start=START):
        self.parameters = [library.tensor(array, requires_grad=True) for array in start]
        self.optimizer = getattr(library.optim, name)(self.parameters, **options)

    def closure(self):
        self.optimizer.zero_grad()
        loss = sum((p * p + p.sin()).sum() + 0.1 * (p**4).sum() for p in self.parameters)
        loss.backward()
        return loss

    def steps(self, count):
        for _ in range(count):
            self.optimizer.step(self.closure)
        return [np.array(p.tolist()) for p in self.parameters]


def converted(item, library):
    if isinstance(item, dict):
        return {key: converted(value, library) for key, value in item.items()}
    if isinstance(item, list):
        return [converted(value, library) for value in item]
    return library.tensor(item.numpy().copy()) if hasattr(item, "numpy") else item


def assert_close(name, ours, theirs):
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a, b, rtol=0, atol=ROUNDED_IN_PYTORCH.get(name, 1e-10))


@every_optimizer
def test_steps_agree_with_pytorch(name, options):
    torch = pytest.importorskip("torch")
    assert_close(name, Run(rushlight, name, options).steps(7), Run(torch, name, options).steps(7))


@every_optimizer
def test_a_checkpoint_resumes_the_run(name, options):
    whole, file = Run(rushlight, name, options), io.BytesIO()
    resumed = Run(rushlight, name, {}, whole.steps(2))
    rushlight.save(whole.optimizer.state_dict(), file)
    file.seek(0)
    resumed.optimizer.load_state_dict(rushlight.load(file))
    for a, b in zip(resumed.steps(2), whole.steps(2)):
        np.testing.assert_allclose(a, b, rtol=1e-13)


@every_optimizer
def test_state_moves_to_and_from_pytorch(name, options):
    torch = pytest.importorskip("torch")
    for source, target in ((torch, rushlight), (rushlight, torch)):
        first = Run(source, name, options)
        second = Run(target, name, options, first.steps(2))
        second.optimizer.load_state_dict(converted(first.optimizer.state_dict(), target))
        assert_close(name, second.steps(2), first.steps(2))


def test_groups_and_missing_gradients_keep_their_own_counts():
    def run(library):
        a, b, c = (library.tensor(START[0] + i, requires_grad=True) for i in range(3))
        optimizer = library.optim.Adam([{"params": [a, b]}, {"params": c, "lr": 0.5}], lr=0.1)
        for step in range(5):
            optimizer.zero_grad()
            (b * c * (a if step % 2 else 2)).sum().backward()
            optimizer.step()
        return [p.tolist() for p in (a, b, c)]

    assert_close("Adam", run(rushlight), run(pytest.importorskip("torch")))


def test_muon_maps_each_singular_value_by_its_polynomial():
    p = rushlight.zeros(5, 3, dtype=rushlight.float64, requires_grad=True)
    p.grad = rushlight.tensor(START[0])
    optim.Muon([p], lr=1).step()
    left, values, right = np.linalg.svd(START[0], full_matrices=False)
    values /= np.linalg.norm(values)
    for _ in range(5):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    np.testing.assert_allclose(p.tolist(), -((5 / 3) ** 0.5) * (left * values) @ right, atol=1e-10)


@pytest.mark.parametrize("start", [(-1.2, 1.0), (3.0, -4.0), (0.0, 0.0)])
def test_lbfgs_with_a_line_search_solves_rosenbrock(start):
    x, y = (rushlight.tensor(value, dtype=rushlight.float64, requires_grad=True) for value in start)
    optimizer = optim.LBFGS([x, y], max_iter=100, tolerance_change=1e-14, line_search_fn="strong_wolfe")

    def closure():
        optimizer.zero_grad()
        loss = (1 - x) ** 2 + 100 * (y - x * x) ** 2
        loss.backward()
        return loss

    optimizer.step(closure)
    assert (x.item(), y.item()) == pytest.approx((1, 1), abs=1e-5)
    assert optimizer.state[x]["func_evals"] < 80


def test_the_line_search_backs_out_of_a_region_with_no_loss():
    x = rushlight.tensor(0.5, requires_grad=True)
    optimizer = optim.LBFGS([x], lr=10, line_search_fn="strong_wolfe")

    def closure():
        optimizer.zero_grad()
        loss = 10 * x - x.log()
        loss.backward()
        return loss

    optimizer.step(closure)
    assert x.item() == pytest.approx(0.1, abs=1e-3)


def test_named_parameters_keep_their_names():
    optimizer = optim.SGD(rushlight.nn.Linear(2, 2).named_parameters())
    assert optimizer.state_dict()["param_groups"][0]["param_names"] == ["weight", "bias"]


def test_zero_grad_can_keep_the_tensors():
    run = Run(rushlight, "SGD", {})
    run.closure()
    run.optimizer.zero_grad(set_to_none=False)
    assert all(not p.grad.any() for p in run.parameters)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda p: optim.SGD([]), "no parameters"),
        (lambda p: optim.SGD([p, p]), "twice"),
        (lambda p: optim.SGD([p * 2]), "leaf"),
        (lambda p: optim.SGD([p], nesterov=True), "needs a momentum"),
        (lambda p: optim.RMSprop([p], lr=-1), "lr must not be negative"),
        (lambda p: optim.Adadelta([p], rho=2), "rho"),
        (lambda p: optim.Muon([p]), r"\(3,\); give that to AdamW"),
        (lambda p: optim.LBFGS([p], line_search_fn="armijo"), "strong_wolfe"),
        (lambda p: optim.Adam([p]).load_state_dict(Run(rushlight, "Adam", {}).optimizer.state_dict()), r"\[2\]"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make(rushlight.ones(3, requires_grad=True))
