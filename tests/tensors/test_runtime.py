"""The devices, flags and switches that scripts touch before they start."""

import numpy as np
import pytest
from both_libraries import agrees_with_pytorch, sample

import rushlight as rl
from rushlight.backends.cpu import settings


def test_the_usual_preamble_picks_the_cpu():
    def preamble(t):
        t.backends.cudnn.benchmark = t.backends.cudnn.benchmark
        t.backends.cuda.matmul.allow_tf32 = False
        t.cuda.manual_seed_all(0)
        t.cuda.empty_cache()
        t.set_float32_matmul_precision("highest")
        device = t.device("cpu")
        x = t.ones(2, device=device).to(device, non_blocking=True)
        return x, x.device == device == t.get_default_device(), repr(t.device("cuda", 1)), t.device("cuda:2").index

    agrees_with_pytorch(preamble)
    assert not (rl.cuda.is_available() or rl.accelerator.is_available() or rl.backends.mps.is_available())
    assert rl.accelerator.current_accelerator() is None
    assert rl.ones(2).pin_memory().tolist() == [1, 1]


def test_the_root_has_in_place_and_layer_functions():
    agrees_with_pytorch(lambda t: (t.relu_(sample(t, 4)), t.cosine_similarity(sample(t, 2, 3), sample(t, 3))))


def test_compile_returns_its_argument():
    assert rl.compile(len) is rl.compile(len, mode="max-autotune") is rl.compile(fullgraph=True)(len) is len


def test_a_mixed_precision_loop_that_is_switched_off_trains_as_usual():
    def program(t):
        weight = sample(t, 3).requires_grad_()
        optimizer, scaler = t.optim.SGD([weight], lr=0.1), t.amp.GradScaler("cpu", enabled=False)
        with t.autocast("cpu", dtype=t.bfloat16, enabled=False):
            loss = weight.square().sum()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        scaler.step(optimizer)
        scaler.update()
        return weight, scaler.state_dict(), scaler.get_scale()

    agrees_with_pytorch(program)


def test_set_num_threads_reaches_the_back_end(monkeypatch):
    monkeypatch.setattr(settings, "threads", None)
    assert rl.get_num_threads() == settings.available_cores()
    rl.set_num_threads(1)
    assert rl.get_num_threads() == settings.threads == 1


@pytest.mark.filterwarnings("ignore:torch.set_default_tensor_type")
def test_the_default_dtype_changes_what_is_made_and_promoted():
    def program(t):
        before = t.arange(3) / 2
        t.set_default_dtype(t.float64)
        try:
            made = [t.arange(3) / 2, t.tensor([0.1]), t.ones(1), t.Tensor([0.1]), t.eye(1), t.linspace(0, 1, 3)]
        finally:
            t.set_default_tensor_type(t.FloatTensor)
        return before, made, t.arange(3) / 2

    agrees_with_pytorch(program)


CLOSENESS = [
    (1.0, 1.0 + 1e-8, {}),
    (1.0, 1.001, {}),
    (1.0, 1.001, {"rtol": 0, "atol": 0.01}),
    (np.nan, np.nan, {}),
    (np.nan, np.nan, {"equal_nan": True}),
    (np.float32(1), np.float32(1 + 1e-6), {}),
    (np.float32(1), 1.0, {}),
    (np.float32(1), 1.0, {"check_dtype": False}),
    ([1, 2], [1, 3], {}),
    ([1, 1], [1], {}),
]


@pytest.mark.parametrize(("actual", "expected", "options"), CLOSENESS)
def test_assert_close(actual, expected, options):
    def passes(t):
        try:
            t.testing.assert_close(*({"key": [t.tensor(np.array(x))]} for x in (actual, expected)), **options)
        except AssertionError:
            return False
        return True

    agrees_with_pytorch(passes)
