"""No index, shape or element type crashes the interpreter: it gives an answer or an ordinary exception."""

import itertools
import random
from contextlib import suppress

import numpy as np
import pytest
from fresh_process import run

import rushlight as rl
from rushlight.nn import functional as F

LOWEST, HIGHEST = -(2**63), 2**63 - 1
INDEXING = {
    "index": lambda x, i: x[i],
    "two indices": lambda x, i: x[i, i],
    "assign": lambda x, i: x.index_put((i,), x[0]),
    "index_select": lambda x, i: x.index_select(1, i),
    "gather": lambda x, i: x.gather(0, i[None]),
    "scatter": lambda x, i: x.scatter(0, i[None], 1.0),
    "index_add": lambda x, i: x.index_add(0, i, x[:2]),
    "embedding": lambda x, i: F.embedding(i, x),
    "cross_entropy": lambda x, i: F.cross_entropy(x[:2], i),
    "inside vmap": lambda x, i: rl.vmap(lambda j: x[j])(i),
    "inside scan": lambda x, i: rl.scan(lambda h, j: (h + x[j], None), x[0], i)[0],
}


def use_wild_indices():
    """The cases that did not raise IndexError. Each index is computed on the tape, where Python cannot see it."""
    missed = []
    for (name, use), wild in itertools.product(INDEXING.items(), (4, -5, 2**31, 2**32 + 1, -(2**40), LOWEST, HIGHEST)):
        x, index = rl.rand(4, 4, requires_grad=True), rl.tensor([0, wild]) * rl.tensor([1, 1])
        try:
            out = use(x, index)
            out.sum().backward()
            x.grad.tolist(), out.tolist()
            missed.append([name, wild])
        except IndexError:
            pass
    return missed


@pytest.mark.parametrize("backend", ["auto", "native"])
def test_an_index_out_of_range_raises(backend):
    assert run(use_wild_indices, RUSHLIGHT_BACKEND=backend) == []


def use_integers_that_trap():
    """A processor faults on some of these, and LLVM may assume that the others never happen."""
    results = []
    for dtype, lowest in ((rl.int64, LOWEST), (rl.int32, -(2**31))):
        a, b = rl.tensor([lowest, lowest, 7, 7, -7], dtype=dtype), rl.tensor([-1, 0, 0, 200, -200], dtype=dtype)
        results += [(a // b), (a % b), a.fmod(b), a << b, a >> b, a**b, a.abs()]
    wild = rl.tensor([rl.nan, rl.inf, -rl.inf, 1e30])
    with suppress(IndexError):  # which integers these become is unspecified
        rl.ones(3)[wild.long()].tolist()
    return [x.tolist() for x in results]


def test_integer_arithmetic_never_traps():
    assert run(use_integers_that_trap) == run(use_integers_that_trap, RUSHLIGHT_BACKEND="numpy")


CALLS = [
    lambda a, b, n, m: a + b,
    lambda a, b, n, m: a // b,
    lambda a, b, n, m: a**b,
    lambda a, b, n, m: a & b,
    lambda a, b, n, m: a @ b,
    lambda a, b, n, m: a[b],
    lambda a, b, n, m: a[n:m],
    lambda a, b, n, m: a[..., n],
    lambda a, b, n, m: a[:: n or None, None],
    lambda a, b, n, m: a.clone().copy_(b),
    lambda a, b, n, m: a.reshape(n, m),
    lambda a, b, n, m: a.expand(n, m),
    lambda a, b, n, m: a.transpose(n, m),
    lambda a, b, n, m: a.narrow(0, n, m),
    lambda a, b, n, m: a.unfold(0, n, m),
    lambda a, b, n, m: a.repeat(n, m),
    lambda a, b, n, m: a.roll(n, m),
    lambda a, b, n, m: a.sum(n),
    lambda a, b, n, m: a.argmax(n),
    lambda a, b, n, m: a.var(n),
    lambda a, b, n, m: a.softmax(n),
    lambda a, b, n, m: a.cumsum(n),
    lambda a, b, n, m: a.topk(n).values,
    lambda a, b, n, m: a.gather(n, b),
    lambda a, b, n, m: a.scatter_add(n, b, a),
    lambda a, b, n, m: a.masked_fill(b, n),
    lambda a, b, n, m: rl.cat([a, b], n),
    lambda a, b, n, m: rl.where(a > 0, a, b),
    lambda a, b, n, m: F.pad(a, (n, m)),
    lambda a, b, n, m: F.linear(a, b),
    lambda a, b, n, m: F.embedding(b, a),
    lambda a, b, n, m: F.cross_entropy(a, b),
    lambda a, b, n, m: F.layer_norm(a, a.shape[n:]),
    lambda a, b, n, m: F.conv1d(a, b, stride=n, padding=m),
    lambda a, b, n, m: F.conv_transpose1d(a, b, stride=n, dilation=m),
    lambda a, b, n, m: F.max_pool1d(a, n, m),
    lambda a, b, n, m: F.avg_pool2d(a, n, padding=m),
    lambda a, b, n, m: F.interpolate(a, size=n),
]


def call_at_random(seed, count):
    """What each call gave: its shape, its finite sum and that of its gradient, or the name of its exception."""
    choose, outcomes = random.Random(seed).choice, []

    def operand():
        shape = [choose((0, 1, 1, 3, 3, 3, 17)) for _ in range(choose((0, 1, 2, 2, 3, 3)))]
        values = (np.arange(np.prod(shape)) * 7 % choose((2, 5)) - choose((0, 0, 1))).reshape(shape)
        dtype = choose(
            (rl.float32, rl.float32, rl.float32, rl.float64, rl.int64, rl.int64, rl.int32, rl.uint8, rl.bool)
        )
        return rl.tensor(values).to(dtype).requires_grad_(dtype.is_floating_point)

    for i in range(count):
        a, b, n, m = operand(), operand(), *(choose((-1, 0, 0, 1, 1, 2, 3, -4, 50, HIGHEST, LOWEST)) for _ in "nm")
        b = choose((b, b, a.detach() + a.detach(), a.detach().long()))  # so that many calls get past the first check
        print(seed, i, i % len(CALLS), a._kind, b._kind, n, m, flush=True)  # the last line is the one that crashed
        try:
            out = CALLS[i % len(CALLS)](a, b, n, m)
            if out.requires_grad:
                out.sum().backward()
            arrays = [x.detach().numpy().astype(float) for x in (out, a.grad) if x is not None]
            outcomes.append([list(out.shape), *(float(x[np.isfinite(x)].sum()) for x in arrays)])
        except (RuntimeError, IndexError, ValueError, TypeError, OverflowError, MemoryError) as error:
            outcomes.append([type(error).__name__])
    return outcomes


def test_random_shapes_and_types_give_the_interpreters_answer_or_an_exception():
    native, interpreted = (run(call_at_random, 0, 400, RUSHLIGHT_BACKEND=backend) for backend in ("native", "numpy"))
    for i, (ours, expected) in enumerate(zip(native, interpreted, strict=True)):
        assert ours[0] == expected[0] and ours[1:] == pytest.approx(expected[1:], rel=1e-4, abs=1e-3), i
    assert 80 < sum(len(outcome) > 1 for outcome in native) < 320
