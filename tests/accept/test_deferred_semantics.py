"""Deferring and compiling must never be visible: each ordinary program gives what PyTorch gives.

    pytest ../shared/accept        once for each RUSHLIGHT_BACKEND: auto, numpy, native

Every scenario is a kind of fault that a tracing JIT or a lazy tensor library has shipped.
"""

import copy
import threading

import numpy as np
import pytest

import rushlight

torch = pytest.importorskip("torch", reason="compares with PyTorch")

STEPS = 30
SCENARIOS = []


def scenario(function):
    SCENARIOS.append(function)
    return function


class Lab:
    """A small regression problem that starts from the same numbers in either library."""

    def __init__(self, lib, *middle):
        self.lib, self.rng = lib, np.random.default_rng(0)
        self.model = lib.nn.Sequential(lib.nn.Linear(5, 7, bias=False), *middle, lib.nn.Tanh(), lib.nn.Linear(7, 1))
        with lib.no_grad():
            for p in self.model.parameters():
                p.copy_(self.random(*p.shape) / 2)
        self.optimizer = lib.optim.SGD(self.model.parameters(), lr=0.02, momentum=0.5)

    def random(self, *shape):
        return self.lib.tensor(self.rng.standard_normal(shape, np.float32))

    def loss(self, rows=9):
        x = self.random(rows, 5)
        return ((self.model(x) - x.sum(1, keepdim=True)) ** 2).mean()

    def step(self, loss=None):
        loss = self.loss() if loss is None else loss
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss

    def state(self):
        return list(self.model.state_dict().values())


@scenario
def hyperparameters_change_every_step(lib):
    lab = Lab(lib)
    for i in range(STEPS):
        lab.optimizer.param_groups[0].update(lr=0.05 / (1 + i), momentum=0.1 + i / 50)
        lab.step(lab.loss() * (i / STEPS) + float(lab.rng.random()))
    return lab.state()


@scenario
def outputs_are_not_overwritten(lib):
    lab = Lab(lib)
    kept = [(lab.step().detach(), lab.model[0].weight.grad, lab.model[0].weight.detach().clone()) for _ in range(STEPS)]
    return [t for row in kept for t in row]


@scenario
def value_read_before_backward_steers_a_branch(lib):
    lab = Lab(lib)
    for _ in range(STEPS):
        loss = lab.loss()
        lab.step(loss / 4 if loss.item() > 2 else loss)
    return lab.state()


@scenario
def batch_size_varies(lib):
    lab = Lab(lib)
    return [lab.step(lab.loss(rows=1 + i % 7)) for i in range(STEPS)]


@scenario
def gradients_accumulate(lib):
    lab = Lab(lib)
    for i in range(STEPS):
        lab.loss().backward()
        if i % 3 == 2:
            lab.optimizer.step()
            lab.optimizer.zero_grad(set_to_none=i % 2 == 0)
    return lab.state()


@scenario
def layer_is_frozen_and_thawed(lib):
    lab = Lab(lib)
    for i in range(STEPS):
        lab.model[0].weight.requires_grad_(not 10 <= i < 20)
        lab.step()
    return lab.state()


@scenario
def best_weights_are_restored(lib):
    lab = Lab(lib)
    for i in range(STEPS):
        lab.step()
        if i == 10:
            best = copy.deepcopy(lab.model.state_dict())
        if i == 20:
            lab.model.load_state_dict(best)
    return lab.state() + list(best.values())


@scenario
def unread_batch_norm_statistics_still_update(lib):
    lab, seen = Lab(lib, lib.nn.BatchNorm1d(7)), []
    for i in range(STEPS):
        lab.model.train(i % 4 != 3)
        with lib.no_grad():
            lab.model(lab.random(6, 5))
        seen.append(lab.step())
    return lab.state() + seen


@scenario
def pending_read_sees_the_old_weights(lib):
    lab, seen = Lab(lib), []
    for _ in range(STEPS):
        with lib.no_grad():
            seen.append(lab.model[0].weight * 2)
            lab.model[0].weight.mul_(0.9)
        lab.step()
    return seen


@scenario
def numpy_buffer_is_refilled(lib):
    array, seen = np.zeros(4, np.float32), []
    shared = lib.from_numpy(array)
    for i in range(STEPS):
        array[:] = i
        seen.append(shared * 2)
    shared += 1
    return [*seen, lib.tensor(array)]


@scenario
def writes_go_through_views(lib):
    base = lib.zeros(4, 6)
    column, flat = base[:, 2], base.view(-1)
    for i in range(STEPS):
        base[i % 4] += 1
        base.t()[i % 6].mul_(0.5)
        flat[i % 24] = i
        base.data.clamp_(max=20)
    return [base, column, flat]


@scenario
def aliases_follow_and_copies_do_not(lib):
    lab = Lab(lib)
    weight = lab.model[0].weight
    aliases, copies = [weight.detach(), weight.data, *lab.state()], [weight.detach().clone() for _ in range(2)]
    twins = [lab.random(3).mul(0).add(1), *(copies[0] + 1 for _ in range(2))]
    copies[0].numpy()[:] = 7
    twins[1].numpy()[:] = 8
    for _ in range(STEPS):
        lab.step()
    return aliases + copies + twins


@scenario
def iteration_ends_on_an_index_error(lib):
    class Rows:
        table = lib.arange(12.0).view(6, 2) * 2

        def __getitem__(self, i):
            return self.table[i] + i

    return [row for _ in range(STEPS) for row in Rows()]


@scenario
def gradients_at_kinks(lib):
    x = lib.zeros(4, requires_grad=True)
    (x.norm() + x.relu().sum() + x.abs().sum() + (x**2.0).sum() + x.max()).backward()
    return [x.grad]


@scenario
def run_is_long_enough_to_be_compiled_midway(lib):
    lab, total = Lab(lib), 0
    for i in range(5000):
        total += lab.step(lab.loss() / 10).detach() / (i + 1)
    return [*lab.state(), total]


@scenario
def same_tensor_in_two_roles(lib):
    lab, seen = Lab(lib), []
    for i in range(STEPS):
        a = lab.random(3, 3).requires_grad_()
        b = a if i % 2 else lab.random(3, 3)
        (a @ b).sum().backward()
        seen.append(a.grad)
    return seen


@scenario
def scalars_that_compare_equal(lib):
    return [lib.tensor([True, False]) * one + lib.tensor([0, 1]) / 2 for one in (1, 1.0, True) * 10] + [
        lib.tensor(int((lib.arange(3) * one).is_floating_point())) for one in (1, 1.0, True) * 10
    ]


@scenario
def nan_and_infinity_propagate(lib):
    x = lib.tensor([float("nan"), float("inf"), -float("inf"), 0.0, -200.0, 200.0] * 4)
    return [x.relu(), x * 0, x.exp(), x.tanh(), x.sigmoid(), x.log(), x.max(), x.isnan().sum(), x[2:6].softmax(0)]


@scenario
def long_sum_keeps_its_precision(lib):
    x = lib.tensor(np.full(20_000_000, 0.1, np.float32))
    return [x.sum(), x.view(-1, 2).mean(0), (x[:1000] + lib.arange(1000) % 2 + 3000).var()]


@scenario
def very_long_chain(lib):
    x = y = lib.ones(3, requires_grad=True)
    for _ in range(5000):
        y = y * 0.9999 + 0.001
    y.sum().backward()
    return [y, x.grad]


@scenario
def pending_tensors_cross_threads(lib):
    labs, results = [Lab(lib) for _ in range(4)], {}
    pending = [lab.loss() for lab in labs]

    def work(i):
        results[i] = [labs[i].step(pending[i]), *(labs[i].step() for _ in range(STEPS))]

    threads = [threading.Thread(target=work, args=(i,)) for i in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return [t for i in range(4) for t in results[i]]


@scenario
def bad_index_raises_and_training_goes_on(lib):
    lab = Lab(lib)
    lab.optimizer = lib.optim.Adam(lab.model.parameters(), lr=0.02)
    for i in range(STEPS):
        labels = lib.tensor([0, 1, 99 if i in (2, 20) else 2])
        try:
            lab.step(lib.nn.functional.cross_entropy(lab.model[0](lab.random(3, 5)), labels)).item()
            assert i not in (2, 20)
        except IndexError:
            assert i in (2, 20)
    return lab.state()


@pytest.mark.parametrize("program", SCENARIOS, ids=lambda f: f.__name__)
def test_same_as_pytorch(program):
    for ours, theirs in zip(program(rushlight), program(torch), strict=True):
        np.testing.assert_allclose(ours.detach().numpy(), theirs.detach().numpy(), rtol=5e-4, atol=5e-5, strict=True)


def test_dropout_is_fresh_seeded_and_the_same_in_backward():
    def masks(read_early):
        rushlight.manual_seed(3)
        for _ in range(STEPS):
            x = rushlight.ones(200, requires_grad=True)
            y = rushlight.nn.functional.dropout(x, 0.5)
            if read_early:
                y.sum().item()
            y.sum().backward()
            assert x.grad.tolist() == y.tolist()
            yield tuple(y.tolist())

    assert len(set(masks(False))) == STEPS
    assert list(masks(False)) == list(masks(True))
