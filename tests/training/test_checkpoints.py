"""A run that is stopped in any way, at any moment, carries on to the same bits."""

import itertools
import os
import random
import resource
import signal
import sys
import time
import traceback

import numpy as np
import pytest
from fresh_process import run
from small_fits import BATCH, ROWS, fit, network, problem, weights

import rushlight
from rushlight import nn, optim
from rushlight.optim import lr_scheduler
from rushlight.training import checkpoints, scanning
from rushlight.utils.data import DataLoader

EPOCHS = 3


class Noisy:
    """A data set that draws from all three generators."""

    def __init__(self):
        self.x, self.y = (part.numpy() for part in problem())

    def __len__(self):
        return ROWS

    def __getitem__(self, i):
        return self.x[i] + np.float32(random.random() + np.random.rand() + rushlight.rand(()).item()), self.y[i]


def train(path=None, feed="arrays", epochs=EPOCHS, seed=0, **options):
    """Everything that a run leaves behind, as bytes. A resumed run gets another seed, which must not matter."""
    model = network(nn.Dropout(0.3), nn.BatchNorm1d(6))
    for seeder in rushlight.manual_seed, random.seed, np.random.seed:
        seeder(seed)
    optimizer = optim.AdamW(model.parameters())
    options |= {"optimizer": optimizer, "scheduler": lr_scheduler.OneCycleLR(optimizer, 0.05, 9999), "epochs": epochs}
    data = problem(2 * 10 * BATCH + 3)
    if feed != "arrays":
        workers = {"num_workers": 2, "persistent_workers": True} if feed == "workers" else {}
        generator = rushlight.Generator().manual_seed(seed) if workers else None
        data, options["batch_size"] = DataLoader(Noisy(), BATCH, shuffle=True, generator=generator, **workers), None
    options = {"checkpoint": path, "checkpoint_every": 0, "resume": path is not None, "restore_best": False} | options
    history = fit(model, data, validation=problem(seed=1), **options)
    moments = [state["exp_avg"].numpy().ravel() for state in optimizer.state.values()]
    return np.concatenate([weights(model), *history.values(), *moments, rushlight.rand(3).numpy()]).tobytes()


@pytest.fixture
def short_calls(monkeypatch):
    """An epoch of the arrays is then two scans and an ordinary step."""
    monkeypatch.setattr(scanning.Scanner, "steps_per_call", lambda self, steps: 10)


class Crash(Exception):
    pass


def crash_after(saves, monkeypatch):
    count = itertools.count(1)

    def save(*args):
        rushlight.save(*args)
        if next(count) % saves == 0:
            raise Crash

    monkeypatch.setattr(checkpoints, "save", save)


def until_done(path, *args, **options):
    for attempt in range(99):
        try:
            return train(path, *args, seed=attempt, **options), attempt
        except Crash:
            pass


@pytest.mark.parametrize(
    ("feed", "saves", "fewest"), [("arrays", 2, 4), ("arrays", 3, 3), ("loader", 5, 7), ("workers", 17, 2)]
)
def test_resuming_at_any_point_gives_the_same_bits(feed, saves, fewest, tmp_path, monkeypatch, short_calls):
    expected = train(tmp_path / "whole" if feed == "workers" else None, feed)
    crash_after(saves, monkeypatch)
    found, crashes = until_done(tmp_path / "run", feed, log=tmp_path / "log.csv")
    assert found == expected
    assert crashes >= fewest
    assert [line[0] for line in (tmp_path / "log.csv").read_text().splitlines()] == ["e", "1", "2", "3"]


def killed_twenty_times(folder):
    """In a process of its own, which forks one child after another and kills each."""
    scanning.Scanner.steps_per_call = lambda self, steps: 10
    path, epochs, chance = os.path.join(folder, "run"), 150, random.Random(0)
    expected, in_a_save = train(epochs=epochs), 0

    def doomed(attempt, announce):
        """Every third one dies when a file is written and does not yet have its name. The others await the parent."""
        saves = itertools.count(chance.randrange(2, 20), -1)
        if attempt % 3 == 0:
            os.fsync = lambda file: os.path.isfile(file) and not next(saves) and os.kill(os.getpid(), signal.SIGKILL)
        try:
            seed = attempt if os.path.exists(path) else 0
            train(path, epochs=epochs, seed=seed, on_epoch=lambda _: attempt % 3 and os.write(announce, b"."))
        except BaseException:
            traceback.print_exc()
        os._exit(1)

    for attempt in range(20):
        started, announce = os.pipe()
        if not (child := os.fork()):
            doomed(attempt, announce)
        os.close(announce)
        os.read(started, 1)
        time.sleep(chance.uniform(0, 0.02))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        os.close(started)
        in_a_save += len(os.listdir(folder)) > 1
    reached = rushlight.load(path)["position"]["epoch"]
    same = train(path, epochs=epochs, seed=99, checkpoint_every=60) == expected
    return same, in_a_save, 0 < reached < epochs, os.listdir(folder)


def test_twenty_kills_some_of_them_during_a_save(tmp_path):
    same, in_a_save, unfinished, files = run(killed_twenty_times, str(tmp_path), PYTHONPATH=os.pathsep.join(sys.path))
    assert (same, unfinished, files) == (True, True, ["run"])
    assert in_a_save >= 7


def test_a_write_that_fails_half_way_leaves_the_last_checkpoint_whole(tmp_path):
    expected, path = train(), tmp_path / "run"
    train(path, epochs=1)
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        with pytest.raises(OSError, match="any earlier one is whole"):
            train(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, ["run"])
    assert train(path) == expected


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_waits_for_a_save(number, tmp_path):
    steps, path = itertools.count(1), tmp_path / "run"
    on_step = lambda loss: next(steps) == 25 and signal.raise_signal(number)
    previous = signal.signal(number, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            train(path, on_step=on_step, checkpoint_every=999)
        assert signal.getsignal(number) is signal.default_int_handler
    finally:
        signal.signal(number, previous)
    assert [rushlight.load(path)["position"][name] for name in ("epoch", "steps")] == [1, 4]
    assert train(path, on_step=on_step, seed=1) == train(on_step=on_step)


class Freezer:
    """A callback with a state, which also changes the model."""

    def __init__(self, model):
        self.model, self.calls = model, 0

    def __call__(self, history):
        self.calls += 1
        self.model[0].requires_grad_(False) if self.calls == 1 else None
        return self.calls == 3

    def state_dict(self):
        return {"calls": self.calls}

    def load_state_dict(self, state):
        self.calls = state["calls"]


def test_callbacks_and_the_best_epoch_are_resumed_and_a_finished_run_stays_finished(tmp_path):
    x, y = problem(seed=1)

    def result(epochs, **options):
        model = network()
        history = fit(model, validation=(x, (y + 1) % 3), epochs=epochs, on_epoch=Freezer(model), **options)
        return history, weights(model).tolist()

    saving = {"checkpoint": tmp_path / "run", "resume": True}
    result(2, **saving)
    assert result(9, **saving) == result(9, **saving) == result(9)
    assert len(result(9, **saving)[0]["loss"]) == 3


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda model: {"resume": False}, FileExistsError, "resume=True"),
        (lambda model: {"batch_size": 4}, ValueError, r"batch_size: \[8\] there and \[4\] here"),
        (lambda model: {"data": problem(seed=1)}, ValueError, "the data's values differ"),
        (lambda model: {"data": problem(ROWS + 1)}, ValueError, "data's shapes"),
        (lambda model: {"optimizer": optim.SGD(model.parameters(), 0.2)}, ValueError, "lr: 0.1 there and 0.2 here"),
        (lambda model: model.register_buffer("more", rushlight.ones(1)) or {}, ValueError, "another model"),
    ],
)
def test_another_run_neither_resumes_nor_replaces_a_checkpoint(change, error, message, tmp_path):
    path, model = tmp_path / "run", network()
    fit(network(), checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(error, match=message):
        fit(model, **{"checkpoint": path, "resume": True} | change(model))
    assert path.read_bytes() == before
    assert model[0].weight.tolist() == network()[0].weight.tolist()


def test_a_file_that_fit_did_not_save_is_refused(tmp_path):
    rushlight.save(network().state_dict(), tmp_path / "weights")
    with pytest.raises(ValueError, match="was not saved by this version of fit"):
        fit(network(), checkpoint=tmp_path / "weights", resume=True)
    with pytest.raises(IsADirectoryError, match="is a folder"):
        fit(network(), checkpoint=tmp_path)
