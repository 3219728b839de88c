"""Forks, spawned processes, Python threads and the native workers."""

import multiprocessing
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from fresh_process import PATIENCE, run
from small_training import Training, fingerprint, train

import rushlight as rl
from rushlight import nn

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")


def in_child(method, function, *args):
    """A child that hangs fails the test and is ended with the pool."""
    with multiprocessing.get_context(method).Pool(1) as pool:
        return pool.apply_async(function, args).get(PATIENCE / 5)


def continue_in_both(method):
    rl.set_num_threads(2)
    training = Training()
    training.train()
    pending = training.loss()  # recorded and not yet run
    if method == "fork":
        Training.inherited = training, pending
        child = in_child(method, Training.resume_inherited)
    else:
        child = [pending.item(), *in_child(method, Training.train, training)]
    return child, [pending.item(), *training.train()]


@pytest.mark.parametrize("method", [pytest.param("fork", marks=needs_fork), "spawn"])
def test_a_child_started_during_training_continues_as_its_parent_does(method):
    child, parent = run(continue_in_both, method)
    assert child == parent
    assert parent[2] < parent[1]


def fork_while_another_thread_works():
    rl.set_num_threads(2)
    expected, done = train(), threading.Event()

    def work():
        training = Training(1)
        for width in range(3, 1000):  # always compiling, running or interning, so some lock is usually held
            training.step()
            (rl.ones(2, width) @ rl.ones(width, width)).sum().item()
            if done.is_set():
                return

    with ThreadPoolExecutor(1) as threads:
        worker = threads.submit(work)
        try:
            found = [in_child("fork", train) for _ in range(4)]
            found.append(in_child("fork", train, 0, 10, 48))  # a width whose kernels the parent has never loaded
        finally:
            done.set()
        worker.result()
    return found, [expected] * 4 + [train(0, 10, 48)]


@needs_fork
def test_a_fork_does_not_inherit_another_threads_locks(tmp_path):
    found, expected = run(fork_while_another_thread_works, RUSHLIGHT_CACHE=tmp_path)
    assert found == expected


def four_threads():
    rl.set_num_threads(2)
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(train, range(4), [30] * 4))
    return together, [train(seed, 30) for seed in range(4)]


def test_four_threads_train_at_once_as_each_does_alone(tmp_path):
    together, alone = run(four_threads, RUSHLIGHT_CACHE=tmp_path)
    assert together == alone
    assert len({bits for _, _, bits in alone}) == 4


def test_four_threads_train_at_once_while_the_back_end_changes_under_them():
    together, alone = run(four_threads, RUSHLIGHT_BACKEND="auto")
    for (first, last, _), (expected_first, expected_last, _) in zip(together, alone, strict=True):
        assert (first, last) == pytest.approx((expected_first, expected_last), rel=1e-2)


def test_threads_read_each_others_pending_results_and_keep_their_own_grad_mode():
    x, ready = rl.ones(3, requires_grad=True), threading.Barrier(2, timeout=PATIENCE)
    results = {}

    def work(i):
        with rl.set_grad_enabled(i == 0):
            ready.wait()
            results[i] = x * (i + 2)
            ready.wait()
            return results[i].requires_grad, (results[0] + results[1]).tolist()

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(work, range(2))) == [(True, [5, 5, 5]), (False, [5, 5, 5])]


def every_kind_of_kernel(thread_counts):
    def once(threads):
        rl.set_num_threads(threads)
        rl.manual_seed(0)
        layers = nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(), nn.Flatten()
        vision, table, lstm = nn.Sequential(*layers, nn.Linear(1296, 10)), nn.Embedding(11, 64), nn.LSTM(64, 64)
        loss = vision(rl.randn(33, 3, 20, 20)).logsumexp(1).mean()
        loss = loss + lstm(table(rl.randint(11, (9, 67))))[0].square().mean()
        loss.backward()
        gradients = [p.grad for module in (vision, table, lstm) for p in module.parameters()]
        return train(), fingerprint([loss, *gradients]), fingerprint([rl.randn(1_000_003).sum()])

    return [once(threads) for threads in thread_counts]


def test_native_results_have_the_same_bits_on_any_number_of_threads():
    one, *others = run(every_kind_of_kernel, [1, 2, 3], OMP_NUM_THREADS=2)
    assert others == [one, one]
    assert run(every_kind_of_kernel, [1], OMP_NUM_THREADS=1) == [one]


def cpu_time_while_idle():
    rl.set_num_threads(2)
    train()
    time.sleep(0.5)  # workers may spin briefly
    before = time.process_time()
    time.sleep(0.5)
    return time.process_time() - before


def test_an_idle_process_uses_no_cpu():
    assert run(cpu_time_while_idle) < 0.01
