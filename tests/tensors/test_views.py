"""Views share memory with their base, through every kind of write, as they do in PyTorch."""

import tracemalloc

import numpy as np
import pytest
from both_libraries import agrees_with_pytorch, sample

import rushlight as rl


def random_view(rng, x):
    if not x.ndim or not x.numel():
        return x[None]
    axis, other = map(int, rng.integers(x.ndim, size=2))
    start = int(rng.integers(x.shape[axis]))
    choices = [
        lambda: x.select(axis, start),
        lambda: x.narrow(axis, start, int(rng.integers(1, x.shape[axis] - start + 1))),
        lambda: x[..., ::2],
        lambda: x.transpose(axis, other),
        lambda: x.unsqueeze(axis),
        lambda: x.view(-1) if x.is_contiguous() else x.squeeze(),
        lambda: x.diagonal(0, axis, other) if axis != other else x[0],
    ]
    return choices[rng.integers(len(choices))]()


def random_write(rng, t, x, weight):
    values = t.tensor(np.asarray(rng.normal(size=tuple(x.shape))))
    choices = [
        lambda: x.mul_(0.5),
        lambda: x.add_(values * weight),
        lambda: x.copy_(values),
        lambda: x.__setitem__(..., weight * 2),
        lambda: x.__setitem__(values > 0, 1.5),
        lambda: x.__setitem__([0] if x.ndim else None, 3),
        lambda: x.__setitem__(-1 if x.ndim else (), weight),
    ]
    choices[rng.integers(len(choices))]()


@pytest.mark.parametrize("storage", ["data", "pending", "numpy", "tracked"])
@pytest.mark.parametrize("seed", range(12))
def test_random_views_and_writes(seed, storage):
    def program(t):
        rng, array = np.random.default_rng(seed), np.random.default_rng(seed).normal(size=(3, 4, 5))
        leaf, weight = (t.tensor(x, requires_grad=storage == "tracked") for x in (array, np.array(0.7)))
        tensors = [t.from_numpy(array) if storage == "numpy" else leaf if storage == "data" else leaf * 1]
        snapshots = []
        for _ in range(25):
            x, action = tensors[rng.integers(len(tensors))], rng.random()
            if action < 0.4:
                tensors.append(random_view(rng, x))
            elif action < 0.8:
                random_write(rng, t, x, weight)
            else:
                snapshots.append(x + 1 if action < 0.9 else x.clone())
        results = tensors + snapshots
        if storage == "tracked":
            total = sum((x * sample(t, *x.shape)).sum() for x in results)
            results += t.autograd.grad(total + weight, (leaf, weight), materialize_grads=True)
        return [x.detach() for x in results] + [t.tensor(array)]

    agrees_with_pytorch(program)


def test_changing_a_shape_in_place_leaves_other_views_alone():
    def program(t):
        x = t.arange(6.0).view(2, 3) + 0
        row = x[1]
        x.t_().unsqueeze_(0)
        x[0, 0] += 10
        row.mul_(2)
        return x, row, x.squeeze_().shape[0]

    agrees_with_pytorch(program)


def test_a_view_keeps_the_memory_that_data_replaces():
    def program(t):
        x = t.zeros(2, 2)
        row = x[0]
        x.data = t.ones(3)
        x += 1
        row += 5
        return x, row

    agrees_with_pytorch(program)


def test_a_view_with_the_same_shape_is_a_tensor_of_its_own():
    def program(t):
        x = t.ones(3, 1)
        y = x.view(-1, 1).requires_grad_()
        (y * y).sum().backward()
        return x, y.grad

    agrees_with_pytorch(program)


def test_reshaping_a_strided_numpy_array_copies():
    def program(t):
        array = np.arange(6.0).reshape(2, 3)
        flat = t.from_numpy(array.T).reshape(-1)
        flat[0] = 9
        return flat, t.tensor(array)

    agrees_with_pytorch(program)


def allocated_by(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("make", [rl.from_numpy, rl.tensor])
def test_a_batch_of_a_slice_of_data_does_not_copy_the_data(make):
    array = np.zeros((20_000, 50), np.float32)
    data, rows = make(array), rl.tensor([5, 2, 9])
    assert allocated_by(lambda: (data[:15_000].view(-1, 5, 10)[rows, 1:] * 2).tolist()) < array.nbytes / 10


def test_filling_a_buffer_row_by_row_does_not_copy_it():
    buffer = rl.zeros(20_000, 50)

    def fill(rows):
        for i in rows:
            buffer[i] = rl.ones(50) * i

    fill(range(20))
    assert allocated_by(lambda: (fill(range(20, 40)), rl.flush())) < buffer.nbytes / 10
    assert buffer[:41, 0].tolist() == [*range(40), 0]


@pytest.mark.parametrize("make", [rl.tensor, rl.from_numpy])
def test_stacked_rows_are_those_of_the_moment(make):
    array = np.arange(24.0).reshape(8, 3)
    x = make(array.copy())
    rows, windows, mixed = [x[5], x[-1], x[0]], [x[1:3], x[4:6]], [x[0], x[:3, 1], x.clone()[2]]
    x.mul_(2)
    stacks = [rl.stack(tensors) for tensors in (rows, windows, mixed)]
    x.zero_()
    assert stacks[0].tolist() == (2 * array[[5, -1, 0]]).tolist()
    assert stacks[1].tolist() == (2 * array[[[1, 2], [4, 5]]]).tolist()
    assert stacks[2].tolist() == [[0, 2, 4], [2, 8, 14], [6, 7, 8]]
    x.requires_grad_()
    rl.stack(rows).sum().backward()
    assert x.grad[:, 0].tolist() == [1, 0, 0, 0, 0, 1, 0, 1]
