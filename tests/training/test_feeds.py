"""What `fit` takes as data, and what it reports: loaders, files, several inputs, metrics, callbacks and the log."""

import csv
import tracemalloc

import numpy as np
import pytest
from small_fits import BATCH, ROWS, assert_close, fit, network, problem, weights

import rushlight
from rushlight import nn, optim
from rushlight.nn import functional as F
from rushlight.training import scanning
from rushlight.utils.data import DataLoader, IterableDataset, TensorDataset


def trained(data, **options):
    model = network()
    fit(model, data, epochs=2, **options)
    return weights(model)


class Stream(IterableDataset):
    def __iter__(self):
        return zip(*problem())


@pytest.mark.parametrize("dataset", [lambda: TensorDataset(*problem()), Stream])
def test_a_loader_gives_what_its_arrays_give(dataset):
    loader = DataLoader(dataset(), BATCH)
    assert_close(trained(loader, batch_size=None), trained(problem(), shuffle=False))
    scores = [fit(network(), validation=data, metrics=["accuracy"]) for data in (loader, problem())]
    assert_close(*(list(history.values()) for history in scores))


def test_a_memory_map_and_a_sparse_matrix_give_the_bits_that_arrays_give(tmp_path):
    from scipy.sparse import csc_matrix

    x, y = (part.numpy() for part in problem())
    np.save(tmp_path / "x.npy", x.astype(np.float64))
    expected = trained((x, y)).tolist()
    for stored in np.load(tmp_path / "x.npy", mmap_mode="r"), csc_matrix(x):
        assert trained((stored, y)).tolist() == expected


def test_a_model_that_writes_to_its_input_leaves_the_users_array_alone():
    x, y = (part.numpy().copy() for part in problem())
    fit(nn.Sequential(nn.ReLU(inplace=True), network()), (x, y), validation=(x, y), batch_size=[BATCH, ROWS], epochs=2)
    assert x.tolist() == problem()[0].tolist()


def test_a_memory_map_is_never_loaded_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(scanning, "CALL_BYTES", 1 << 20)
    x = np.memmap(tmp_path / "x", np.float32, "w+", shape=(1 << 13, 1 << 10))
    model, data = nn.Linear(1 << 10, 3), (np.asarray(x)[::-1], np.zeros(len(x), int))
    fit(model, data, validation=data)
    tracemalloc.start()
    fit(model, data, validation=data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 4


def test_several_inputs_and_targets_are_passed_in_order():
    x, _ = problem()
    data, results = (x[:, :3], x[:, 2:], (x[:, :1], x[:, 1:2].exp())), []
    for by_hand in (False, True):
        rushlight.manual_seed(0)
        model = nn.Bilinear(3, 2, 1)
        optimizer = optim.SGD(model.parameters(), 0.01)
        for a, b, mean, variance in zip(*(part.split(BATCH) for part in (*data[:2], *data[2]))) if by_hand else ():
            optimizer.zero_grad()
            F.gaussian_nll_loss(model(a, b), mean, variance).backward()
            optimizer.step()
        if not by_hand:
            fit(model, data, loss=nn.GaussianNLLLoss(), optimizer=optimizer, shuffle=False)
        results.append(weights(model))
    assert_close(*results)


def test_batch_sizes_and_orders_can_change_with_the_epoch():
    seen = []

    def loss(output, y):
        seen.append(y.tolist())
        return output.square().mean()

    data = problem()[0], np.arange(ROWS)
    fit(network(), data, loss=loss, epochs=3, batch_size=[3, 8], shuffle=lambda epoch: [epoch] * 3 + [9] * 3 * epoch**2)
    assert seen == [[0, 0, 0], [1, 1, 1, 9, 9, 9], [2, 2, 2, *[9] * 5], [9] * 7]


def test_metrics_see_the_whole_validation_set_and_can_choose_the_epoch():
    model, (x, y), states = network(), problem(300, seed=1), []
    scores = iter([1, 3, 2, 2])
    metrics = {"rows": lambda outputs, y: len(outputs), "score": lambda *_: next(scores)}
    options = {"maximize": "score", "patience": 2, "on_epoch": lambda _: states.append(weights(model))}
    history = fit(model, validation=(x, y), epochs=9, metrics=metrics, **options)
    assert history["validation_rows"] == [300] * 4
    assert weights(model).tolist() == states[1].tolist()
    history = fit(model, (x, y), metrics=["accuracy"])
    assert history["accuracy"] == [np.mean(model(x).detach().numpy().argmax(1) == y.numpy())]


def test_the_log_has_a_line_for_each_epoch_as_it_ends(tmp_path):
    path, lines, losses = tmp_path / "new" / "log.csv", [], []
    callbacks = [lambda _: lines.append(len(path.read_text().splitlines())), lambda history: len(lines) == 2]
    history = fit(network(), validation=problem(), epochs=5, log=path, on_epoch=callbacks, on_step=[losses.append])
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert (lines, len(losses)) == ([2, 3], 22)
    assert list(rows[0]) == ["epoch", "loss", "validation_loss", "seconds", "lr"]
    assert [(int(row["epoch"]), float(row["loss"])) for row in rows] == list(enumerate(history["loss"], 1))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"data": DataLoader(TensorDataset(*problem()))}, ValueError, "its own batch_size"),
        ({"data": DataLoader(problem()[0]), "batch_size": None}, TypeError, "each batch of data must be a pair"),
        ({"data": DataLoader([]), "batch_size": None}, ValueError, "no batches"),
        ({"data": TensorDataset(*problem())}, TypeError, "or a DataLoader"),
        ({"batch_size": []}, ValueError, "batch_size"),
        ({"batch_size": [8, 2.5]}, ValueError, "batch_size"),
        ({"shuffle": lambda epoch: [ROWS]}, ValueError, "row numbers from 0 to 82"),
        ({"metrics": ["f1"]}, ValueError, "accuracy, mae, rmse"),
        ({"metrics": {"loss": len}}, ValueError, "a name that fit does not use"),
        ({"validation": problem(), "maximize": "accuracy"}, ValueError, "one of the metrics"),
        ({"resume": True}, ValueError, "checkpoint="),
    ],
)
def test_mistakes_are_named(options, error, message):
    with pytest.raises(error, match=message):
        fit(network(), **options)
