"""Ctrl-C is answered within a second, and leaves a model that can be used and trained."""

import itertools
import math
import os
import signal
import sys
import threading
import time

import pytest
from fresh_process import run
from small_training import Training

import rushlight as rl
from rushlight import nn

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
DELAY = 0.3


def interrupted(work, threads):
    """The seconds that `work` went on for after Ctrl-C: processor time, which a busy machine does not stretch."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    start = time.process_time()

    def press():
        while time.process_time() < start + DELAY * threads:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press, daemon=True).start()
    try:
        work()
    except KeyboardInterrupt:
        return (time.process_time() - start) / threads - DELAY
    raise AssertionError("the work finished before it was interrupted")


def many_products(size):
    x = w = rl.eye(size)
    for _ in range(1000):
        x = x @ w
    return x


LONG = {  # each takes most of a minute at the larger size, and the smaller compiles the same kernels
    "many products": (many_products, 64, 2048),
    "one product": (lambda n: rl.ones(2048, 1).expand(-1, n) @ rl.ones(1, 2048).expand(n, -1).cos(), 2048, 1 << 16),
    "one reduction": (lambda n: (rl.arange(n)[:, None] * rl.arange(4096.0)).sin().sum(), 64, 1 << 24),
    "a loop": (lambda n: rl.scan(lambda h, _: (h.sin() + 1, None), rl.ones(64), None, length=n)[0], 64, 10**9),
}


def interrupt_a_computation(name, threads):
    rl.set_num_threads(threads)
    training, (compute, small, large) = Training(), LONG[name]
    before = training.train()
    compute(small).sum().item()
    kept = []  # as a notebook keeps it: the training that follows must not start to compute it again

    def work():
        kept.append(compute(large).sum())
        kept[0].item()

    return interrupted(work, threads), before, training.train()


@pytest.mark.parametrize(("name", "threads"), [*zip(LONG, (2, 2, 1, 1))])
def test_a_long_computation(name, threads):
    seconds, before, after = run(interrupt_a_computation, name, threads)
    assert seconds < 1
    assert after[1] < after[0] < before[1]


def interrupt_a_step():
    rl.set_num_threads(2)
    training = Training()

    def step(length):
        training.optimizer.zero_grad()
        scale = rl.scan(lambda h, _: (h.sin() + 1, None), rl.ones(64), None, length=length)[0].mean()
        (training.loss() * scale).backward()
        training.optimizer.step()

    step(64)
    before = training.loss().item()
    unrelated, doomed = rl.arange(3) * 2, training.model(training.x)
    seconds = interrupted(lambda: step(10**9), 2)
    start = time.process_time()
    after = training.loss().item()
    assert unrelated.tolist() == [0, 2, 4]
    assert [state["step"] for state in training.optimizer.state.values()] == [1] * 4
    with pytest.raises(RuntimeError, match="interrupted"):
        doomed.tolist()
    return seconds, time.process_time() - start, before, after, training.train()


@pytest.mark.parametrize("backend", ["auto", "native"])
def test_a_long_training_step_is_abandoned(backend):
    seconds, waited, before, after, (first, last, _) = run(interrupt_a_step, RUSHLIGHT_BACKEND=backend)
    assert seconds < 1 and waited < 5
    assert after == pytest.approx(before, rel=1e-5)
    assert last < first


def interrupt_fit():
    rl.set_num_threads(1)
    training = Training(width=32)
    data = training.x.repeat(64, 1), training.y.repeat(64)
    options = {"loss": nn.functional.cross_entropy, "optimizer": training.optimizer, "progress": False}
    rl.fit(training.model, data, epochs=1, batch_size=4, **options)
    before = training.loss().item()
    seconds = interrupted(lambda: rl.fit(training.model, data, epochs=10**7, batch_size=4, **options), 1)
    return seconds, before, training.loss().item(), rl.fit(training.model, data, batch_size=4, **options)["loss"]


def test_fit():
    seconds, before, after, (resumed,) = run(interrupt_fit)
    assert seconds < 1
    assert after < before and resumed < before


def interrupt_everywhere():
    """Python raises KeyboardInterrupt as a function starts or a C call returns: try each such moment of a step."""
    training = Training(width=16)
    training.train(3)
    for moment in itertools.count():
        events = itertools.count()

        def press(frame, event, argument, moment=moment, events=events):
            if event in ("call", "c_return") and next(events) == moment:
                raise KeyboardInterrupt

        try:
            sys.setprofile(press)
            training.step()
        except KeyboardInterrupt:
            pass
        finally:
            sys.setprofile(None)
        if next(events) <= moment:
            return moment
        assert rl.is_grad_enabled(), moment
        loss = training.loss().item()
        assert math.isfinite(loss) and training.step() == pytest.approx(loss, rel=1e-3, abs=1e-6), moment


@pytest.mark.parametrize("backend", ["auto", "native"])
def test_at_every_moment_of_a_step(backend):
    assert run(interrupt_everywhere, RUSHLIGHT_BACKEND=backend) > 50
