"""Every schedule against PyTorch's, and resumed from a checkpoint."""

import io

import numpy as np
import pytest

import rushlight
from rushlight.optim import lr_scheduler

SCHEDULES = {
    "step": lambda s, o: s.StepLR(o, 3, 0.5),
    "multi-step": lambda s, o: s.MultiStepLR(o, [0, 2, 5, 5, 11], 0.5),
    "exponential": lambda s, o: s.ExponentialLR(o, 0.9),
    "constant": lambda s, o: s.ConstantLR(o, 0.25, 9),
    "linear": lambda s, o: s.LinearLR(o, 0.1, 0.8, 10),
    "linear to zero": lambda s, o: s.LinearLR(o, 1.0, 0.0, 10),
    "polynomial": lambda s, o: s.PolynomialLR(o, 12, 2.0),
    "lambda": lambda s, o: s.LambdaLR(o, [lambda step: 1 / (1 + step), lambda step: step / 4]),
    "multiplicative": lambda s, o: s.MultiplicativeLR(o, lambda step: 1 - 0.01 * step),
    "cosine": lambda s, o: s.CosineAnnealingLR(o, 6, 0.01),
    "restarts": lambda s, o: s.CosineAnnealingWarmRestarts(o, 3, 2, 0.01),
    "equal restarts": lambda s, o: s.CosineAnnealingWarmRestarts(o, 4),
    "cyclic": lambda s, o: s.CyclicLR(o, 0.01, [0.5, 0.7], 2, 3, mode="triangular2"),
    "cyclic decay": lambda s, o: s.CyclicLR(o, 0.01, 0.5, 3, mode="exp_range", gamma=0.9, cycle_momentum=False),
    "cyclic scale": lambda s, o: s.CyclicLR(o, 0.01, 0.5, 3, scale_fn=lambda cycle: 1 / cycle),
    "one cycle": lambda s, o: s.OneCycleLR(o, [1.0, 2.0], epochs=4, steps_per_epoch=5),
    "three phases": lambda s, o: s.OneCycleLR(o, 1.0, 20, anneal_strategy="linear", three_phase=True),
    "plateau": lambda s, o: s.ReduceLROnPlateau(o, factor=0.5, patience=1, cooldown=1, min_lr=[0.02, 0]),
    "plateau max": lambda s, o: s.ReduceLROnPlateau(o, "max", patience=2, threshold=0.5, threshold_mode="abs"),
    "sequential": lambda s, o: s.SequentialLR(o, [s.LinearLR(o, 0.1, 1.0, 4), s.CosineAnnealingLR(o, 16)], [4]),
    "chained": lambda s, o: s.ChainedScheduler([s.ConstantLR(o, 0.5, 3), s.ExponentialLR(o, 0.9)]),
}
METRICS = [5, 4, 4, 4.2, 3, 3, 3, 3, 6, 6.2, 2, 2, 2, 2, 2, 7, 7, 7, 7]


def build(library, name, optimizer_name="SGD"):
    groups = [{"params": [library.ones(1, requires_grad=True)], "lr": rate} for rate in (0.1, 0.3)]
    optimizer = getattr(library.optim, optimizer_name)(groups)
    return optimizer, SCHEDULES[name](library.optim.lr_scheduler, optimizer)


def follow(optimizer, schedule, metrics):
    rows = []
    for metric in metrics:
        rows.append([(g["lr"], g["betas"][0] if "betas" in g else g["momentum"]) for g in optimizer.param_groups])
        optimizer.step()
        schedule.step(metric) if "Plateau" in type(schedule).__name__ else schedule.step()
        assert schedule.get_last_lr() == [group["lr"] for group in optimizer.param_groups]
    return rows


@pytest.mark.parametrize("optimizer", ["SGD", "Adam"])
@pytest.mark.parametrize("name", SCHEDULES)
def test_rates_and_momenta_agree_with_pytorch(name, optimizer):
    ours, theirs = (follow(*build(lib, name, optimizer), METRICS) for lib in (rushlight, pytest.importorskip("torch")))
    np.testing.assert_allclose(ours, theirs, atol=1e-12)


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_checkpoint_resumes_the_schedule(name):
    whole, resumed, file = build(rushlight, name), build(rushlight, name), io.BytesIO()
    follow(*whole, METRICS[:7])
    rushlight.save([part.state_dict() for part in whole], file)
    file.seek(0)
    for part, state in zip(resumed, rushlight.load(file)):
        part.load_state_dict(state)
    assert follow(*resumed, METRICS[7:]) == follow(*whole, METRICS[7:])


def test_warm_restarts_take_a_fractional_epoch():
    ours, theirs = (build(library, "restarts")[1] for library in (rushlight, pytest.importorskip("torch")))
    for epoch in (0.5, 2.9, 3.0, 8.25, 9.5):
        ours.step(epoch)
        theirs.step(epoch)
        assert ours.get_last_lr() == pytest.approx(theirs.get_last_lr())


def test_one_cycle_refuses_to_run_past_its_end():
    with pytest.raises(ValueError, match="stepped 21 times, and total_steps is 20"):
        follow(*build(rushlight, "one cycle"), range(21))


def test_resuming_by_last_epoch_needs_the_optimisers_state():
    with pytest.raises(KeyError, match="initial_lr"):
        lr_scheduler.StepLR(rushlight.optim.SGD([rushlight.ones(1, requires_grad=True)]), 2, last_epoch=3)
