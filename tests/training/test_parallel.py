"""`fit` under mpiexec against one process, and what happens when a rank fails. This file is also the ranks' script."""

import json
import os
import shutil
import signal
import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from small_fits import BATCH, fit, network, problem, weights

import rushlight
from rushlight import nn, optim
from rushlight.backends.cpu.settings import available_cores
from rushlight.nn import functional as F
from rushlight.tensors.ops.random import drawing_for_rows
from rushlight.training import alone, world
from rushlight.utils.data import DataLoader, TensorDataset

MPIEXEC = shutil.which("mpiexec", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
needs_mpi = pytest.mark.skipif(not MPIEXEC or not find_spec("mpi4py"), reason="needs mpiexec and mpi4py")


def launch(function, *args, ranks=2, backend="numpy"):
    """The interpreter is the default, since a job that compiles nothing is over in a moment."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "RUSHLIGHT_BACKEND": backend}
    environment.pop("OMP_NUM_THREADS", None)
    command = [MPIEXEC, "-n", str(ranks), sys.executable, __file__, function.__name__, *map(str, args)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


def output(job):
    assert job.returncode == 0, job.stdout + job.stderr
    return json.loads(job.stdout)


class Branching(nn.Module):
    """`rare` serves only some ranks' rows, and `unused` none, so weight decay must leave it alone."""

    def __init__(self):
        super().__init__()
        self.usual, self.rare, self.unused = network(), nn.Linear(4, 3), nn.Linear(4, 3)

    def forward(self, x):
        odd = x[:, :1] > 1.5
        return self.usual(x) + self.rare(x) * odd if odd.any() else self.usual(x)


def ignoring():
    x, y = problem()
    return x, y.masked_fill(rushlight.arange(len(y)) % 8 < rushlight.arange(len(y)) // 8 % 6, -100)


CASES = {
    "dropout, and an uneven last batch": lambda: (network(nn.Dropout(0.4)), {"data": problem(87)}),
    "fewer rows than ranks": lambda: (network(nn.Dropout(0.4)), {"data": problem(81)}),
    "class weights": lambda: (network(), {"loss": nn.CrossEntropyLoss(rushlight.tensor([1, 5, 0.2]))}),
    "ignored labels": lambda: (network(), {"data": ignoring(), "shuffle": False, "epochs": 1, "drop_last": True}),
    "a sum": lambda: (network(), {"loss": partial(F.cross_entropy, reduction="sum")}),
    "branches": lambda: (Branching(), {}),
    "a loader": lambda: (network(), {"data": DataLoader(TensorDataset(*problem()), BATCH, True), "batch_size": None}),
    "metrics": lambda: (network(), {"validation": problem(700, 1), "metrics": ["accuracy"]}),
}


def differences(*names):
    """For each case, how far each rank ends from one process, and whether the ranks have the same bits."""

    def result(name, disturb):
        model, options = CASES[name]()
        if disturb:  # what rank 0 starts with must count
            rushlight.manual_seed(disturb)
            nn.init.normal_(next(model.parameters()))
        history = fit(model, **{"optimizer": optim.AdamW(model.parameters(), 0.01), "epochs": 2} | options)
        return np.concatenate([weights(model), *history.values()])

    found = {}
    for name in names or CASES:
        with alone():
            expected = result(name, 0)
        results = world().gather(result(name, world().rank))
        found[name] = float(abs(results[0] - expected).max()), all((x == results[0]).all() for x in results)
    return found, world().gather(rushlight.get_num_threads()), available_cores()


@needs_mpi
@pytest.mark.parametrize(("ranks", "backend", "names"), [(3, "numpy", []), (2, "native", [*CASES][:1])])
def test_ranks_end_with_the_weights_of_one_process_and_share_the_cores(ranks, backend, names):
    found, threads, cores = output(launch(differences, *names, ranks=ranks, backend=backend))
    assert list(found) == (names or list(CASES))
    assert [name for name, (distance, alike) in found.items() if not (distance < 1e-5 and alike)] == []
    assert sum(threads) == max(ranks, cores)


@pytest.mark.parametrize(
    ("layer", "shape", "axis"),
    [
        (lambda: nn.Dropout(0.5), (7, 5), 0),
        (lambda: nn.Dropout(0.5), (2, 7, 5), 1),
        (lambda: nn.Dropout2d(0.5), (7, 6, 2, 2), 0),
        (lambda: nn.AlphaDropout(0.5), (7, 5), 0),
        (lambda: lambda x: F.dropout(x.flatten(0, 1)).view(x.shape), (7, 2, 5), 0),
        (lambda: lambda x: x + rushlight.randn_like(x), (7, 5), 0),
        (lambda: lambda x: rushlight.distributions.Normal(x, 1.0).rsample(), (7, 5), 0),
        (lambda: lambda x, lstm=nn.LSTM(4, 4, 3, dropout=0.5): lstm(x)[0], (3, 7, 4), 1),  # noqa: B008
        (lambda: nn.TransformerEncoderLayer(4, 2, 8, 0.5), (5, 7, 4), 1),
    ],
)
def test_some_rows_of_a_batch_get_the_random_numbers_that_they_would_in_it(layer, shape, axis):
    x, function = rushlight.randn(shape), layer()
    rushlight.manual_seed(0)
    whole = function(x).detach()
    rushlight.manual_seed(0)
    with drawing_for_rows(range(2, 5), 7):
        part = function(x.narrow(axis, 2, 3)).detach()
    np.testing.assert_allclose(part, whole.narrow(axis, 2, 3), atol=1e-5)


def saved_run(folder, signal_at):
    """Each rank has a folder of its own, as hosts without a shared disk do."""
    model, steps, mine = network(nn.Dropout(0.4), nn.BatchNorm1d(6)), [], Path(folder, str(world().rank))

    def on_step(loss):
        steps.append(loss)
        if len(steps) == int(signal_at) and world().rank == 1:
            signal.raise_signal(signal.SIGTERM)

    options = {"checkpoint": mine / "run", "resume": True, "log": mine / "log.csv", "progress": True}
    fit(model, epochs=3, on_step=on_step, **options)
    return len(steps), world().gather(weights(model).tolist())


@needs_mpi
def test_only_rank_zero_writes_and_a_job_that_is_told_to_stop_resumes_to_the_same_bits(tmp_path):
    job = launch(saved_run, tmp_path / "whole", 0)
    steps, (first, second) = output(job)
    assert (steps, job.stderr.count("epoch 3/3")) == (33, 1)
    assert first == second
    assert launch(saved_run, tmp_path / "parts", 15).returncode
    assert output(launch(saved_run, tmp_path / "parts", 0)) == [18, [first, first]]
    assert sorted(str(path.relative_to(tmp_path / "parts")) for path in tmp_path.glob("parts/*/*")) == [
        "0/log.csv",
        "0/run",
    ]


def failing(how):
    def on_step(loss):
        if world().rank == 1:
            os.kill(os.getpid(), signal.SIGKILL) if how == "killed" else 1 / 0

    if how == "early" and os.environ.get("PMI_RANK", os.environ.get("OMPI_COMM_WORLD_RANK")) == "1":
        raise FileNotFoundError("no data on this host")
    if how == "exits" and world().rank == 1:
        sys.exit(0)
    try:
        fit(network(), problem(seed=world().rank if how == "other data" else 0), on_step=on_step)
    except ZeroDivisionError:
        if how != "caught":
            raise
        signal.pause()


@needs_mpi
@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("killed", ""),
        ("early", "no data on this host"),
        ("raises", "ZeroDivisionError"),
        ("caught", "rank 1 failed while rank 0 waited"),
        ("exits", "rank 1 ended while rank 0 waited"),
        ("other data", "the data's values differ"),
    ],
)
def test_a_rank_that_fails_stops_the_job(how, message):
    job = launch(failing, how)
    assert job.returncode
    assert message in job.stderr


if __name__ == "__main__":
    answer = globals()[sys.argv[1]](*sys.argv[2:])
    if world().leads:
        print(json.dumps(answer))
