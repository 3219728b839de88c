"""Data sets, samplers, collation and the loader."""

import multiprocessing
import os
import time
from collections import Counter, namedtuple

import numpy as np
import pytest

import rushlight
from rushlight.tensors.engine.tape import local
from rushlight.utils import data

Point = namedtuple("Point", "x y")
ROWS = np.arange(30, dtype=np.float32).reshape(10, 3)
needs_fork = pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")


def described(item):
    if isinstance(item, dict):
        return {key: described(value) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return type(item).__name__, [described(value) for value in item]
    return (str(item.dtype).split(".")[-1], item.tolist()) if hasattr(item, "tolist") else item


def table(library):
    return library.utils.data.TensorDataset(library.from_numpy(ROWS).t().t(), library.arange(10))


def mixed(library):
    return [
        {
            "pair": (ROWS[i], library.ones(2) * i),
            "point": Point(i, i / 2),
            "flag": i > 3,
            "name": f"n{i}",
            "h": ROWS[i, 0],
        }
        for i in range(10)
    ]


def stream(library):
    class Stream(library.utils.data.IterableDataset):
        def __iter__(self):
            return iter(ROWS)

        def __len__(self):
            return len(ROWS)

    return Stream()


def subclassed(library):
    class Doubled(library.utils.data.TensorDataset):
        def __getitem__(self, index):
            return super().__getitem__(index)[0] * 2

    return library.utils.data.Subset(Doubled(library.tensor(ROWS)), range(9, 0, -1))


DATASETS = {
    "tensors": table,
    "nested subsets": lambda lib: lib.utils.data.Subset(lib.utils.data.Subset(table(lib), [9, 1, 2, 5, 7]), [4, 0, -2]),
    "subset by a tensor": lambda lib: lib.utils.data.Subset(table(lib), lib.tensor([3, 1, 4, 1, 5])),
    "joined": lambda lib: table(lib) + table(lib),
    "mixed": mixed,
    "stream": stream,
    "chained": lambda lib: stream(lib) + stream(lib),
    "subclassed": subclassed,
}


@pytest.mark.parametrize("options", [{"batch_size": 4}, {"batch_size": 3, "drop_last": True}, {"batch_size": None}])
@pytest.mark.parametrize("name", DATASETS)
def test_batches_agree_with_pytorch(name, options):
    libraries = rushlight, pytest.importorskip("torch")
    ours, theirs = (library.utils.data.DataLoader(DATASETS[name](library), **options) for library in libraries)
    assert described(list(ours)) == described(list(theirs))
    assert len(ours) == len(iter(ours)) == len(theirs)


def test_a_shuffle_keeps_rows_together_and_follows_the_seed():
    def epochs():
        rushlight.manual_seed(3)
        loader = data.DataLoader(table(rushlight), 4, shuffle=True)
        return [[(x[0], y) for xs, ys in loader for x, y in zip(xs.tolist(), ys.tolist())] for _ in range(2)]

    first, second = epochs()
    assert sorted(first) == sorted(second) == [(3 * i, i) for i in range(10)]
    assert first != second
    assert epochs() == [first, second]


def test_a_batch_is_a_copy_and_later_changes_to_the_data_show():
    x = rushlight.zeros(4, 2)
    loader = data.DataLoader(data.TensorDataset(x), 4)
    next(iter(loader))[0].add_(5)
    x += 1
    assert next(iter(loader))[0].tolist() == [[1, 1]] * 4


def test_gradients_reach_the_tensors_of_a_data_set():
    x = rushlight.ones(4, requires_grad=True)
    for (batch,) in data.DataLoader(data.TensorDataset(x), batch_sampler=[[0, 0, 3], [3]]):
        batch.sum().backward()
    assert x.grad.tolist() == [2, 0, 0, 2]


def test_sample_code_leaves_nothing_on_the_tape():
    class Noisy(data.Dataset):
        def __len__(self):
            return 8

        def __getitem__(self, index):
            return rushlight.randn(3).flip(0) if index % 3 else rushlight.ones(3)

    rushlight.flush()
    assert [batch.shape for batch in data.DataLoader(Noisy(), 4)] == [(4, 3)] * 2
    assert not local.thread.tape.slots


@pytest.mark.parametrize(("lengths", "sizes"), [([7, 3], [7, 3]), ([0.35, 0.35, 0.3], [4, 3, 3]), ([10, 0], [10, 0])])
def test_random_split_is_a_partition(lengths, sizes):
    parts = data.random_split(range(10), lengths, rushlight.Generator().manual_seed(0))
    assert list(map(len, parts)) == sizes
    assert sorted(sample for part in parts for sample in part) == list(range(10))


def test_samplers_draw_what_they_promise():
    counts = Counter(data.WeightedRandomSampler(rushlight.tensor([1.0, 0, 3]), 20_000))
    assert (counts[0] / 20_000, counts[1]) == (pytest.approx(0.25, abs=0.02), 0)
    assert sorted(data.WeightedRandomSampler([1, 0, 3], 2, replacement=False)) == [0, 2]
    assert sorted(data.SubsetRandomSampler([5, 9, 2])) == [2, 5, 9]
    assert sorted(Counter(data.RandomSampler(range(4), num_samples=10)).values()) == [2, 2, 3, 3]
    drawn = list(data.RandomSampler(range(3), replacement=True, num_samples=5000))
    assert (len(drawn), set(drawn)) == (5000, {0, 1, 2})


class Called(data.Dataset):
    def __init__(self, function):
        self.function = function

    def __len__(self):
        return 8

    def __getitem__(self, index):
        return self.function(index)


def forked(dataset, **options):
    return data.DataLoader(dataset, 2, num_workers=2, multiprocessing_context="fork", **options)


@needs_fork
def test_workers_keep_the_order_and_draw_their_own_numbers():
    loader = forked(Called(lambda i: (i, data.get_worker_info().id, rushlight.rand(()), np.random.rand())))
    rushlight.manual_seed(0)
    first, second = ([rushlight.cat(field).tolist() for field in zip(*loader)] for _ in range(2))
    assert first[:2] == [list(range(8)), [0, 0, 1, 1] * 2]
    assert len({*first[2], *first[3], *second[2], *second[3]}) == 32
    rushlight.manual_seed(0)
    assert [rushlight.cat(field).tolist() for field in zip(*loader)] == first


@needs_fork
def test_persistent_workers_share_a_stream_in_every_epoch():
    class Shared(data.IterableDataset):
        def __iter__(self):
            return iter(range(self.start, 7, data.get_worker_info().num_workers))

    def setup(worker):
        data.get_worker_info().dataset.start = worker

    loader = forked(Shared(), persistent_workers=True, worker_init_fn=setup)
    next(iter(loader))
    for _ in range(2):
        assert [batch.tolist() for batch in loader] == [[0, 2], [1, 3], [4, 6], [5]]


@needs_fork
@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda i: 1 / (i - 5), ZeroDivisionError, "division"),
        (lambda i: os._exit(1), RuntimeError, "worker process died"),
    ],
)
def test_a_workers_failure_reaches_the_loop(function, error, message):
    with pytest.raises(error, match=message):
        list(forked(Called(function)))


@needs_fork
def test_a_stuck_worker_times_out():
    with pytest.raises(RuntimeError, match="timeout"):
        list(forked(Called(lambda i: time.sleep(60)), timeout=0.05))


@pytest.mark.parametrize(
    ("run", "error", "message"),
    [
        (lambda: data.default_collate([ROWS, ROWS[1:]]), RuntimeError, r"sample 1 is \(9, 3\)"),
        (lambda: data.default_collate([[1], [1, 2]]), RuntimeError, r"lengths \[1, 2\]"),
        (lambda: data.default_collate([None]), TypeError, "not NoneType"),
        (lambda: data.TensorDataset(ROWS), TypeError, "from_numpy"),
        (lambda: data.TensorDataset(rushlight.ones(2), rushlight.ones(3)), ValueError, r"\[2, 3\]"),
        (lambda: data.random_split(ROWS, [5, 4]), ValueError, "cannot split 10"),
        (lambda: data.DataLoader(ROWS, 0), ValueError, "batch_size"),
        (lambda: data.DataLoader(ROWS, shuffle=True, sampler=[0]), ValueError, "sampler"),
        (lambda: data.DataLoader(stream(rushlight), shuffle=True), ValueError, "own order"),
        (lambda: list(data.DataLoader(table(rushlight), sampler=[10])), IndexError, "10"),
    ],
)
def test_mistakes_are_named(run, error, message):
    with pytest.raises(error, match=message):
        run()
