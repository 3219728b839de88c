"""`scan` against the same loop written out in Python."""

from functools import partial

import numpy as np
import pytest
from second_order import assert_same, normal, observe

import rushlight as rl
from rushlight.graph.kinds import kind_of
from rushlight.graph.loops import SCAN, finalise
from rushlight.nn import functional as F
from rushlight.tensors.operation import trace


def unrolled(body, carry, xs, *, length=None, reverse=False):
    several = isinstance(xs, tuple)
    length = length or len(xs[0] if several else xs)
    ys = [None] * length
    for i in reversed(range(length)) if reverse else range(length):
        carry, ys[i] = body(carry, None if xs is None else tuple(x[i] for x in xs) if several else xs[i])
    if isinstance(ys[0], tuple):
        return carry, tuple(map(rl.stack, zip(*ys)))
    return carry, None if ys[0] is None else rl.stack(ys)


# Each takes a loop, a (2, 3) state, a (4, 2, 3) sequence and a (3, 3) weight.
def recurrence(loop, h, xs, w):
    return loop(lambda h, x: ((h @ w + x).tanh(),) * 2, h, xs)


def only_the_last_carry(loop, h, xs, w):
    return loop(lambda h, x: ((h @ w + x).tanh(), h * x), h, xs)[0]


def only_the_rows(loop, h, xs, w):
    return loop(lambda h, x: ((h @ w + x).tanh(), h * x), h, xs)[1]


def no_carry(loop, h, xs, w):
    return loop(lambda _, x: (None, (x @ w).sin() * h), None, xs)


def no_sequence(loop, h, xs, w):
    return loop(lambda h, _: ((h @ w).tanh(), None), h, None, length=3)


def weight_used_in_several_ways(loop, h, xs, w):
    return loop(lambda h, x: ((h @ w @ w.T + x * w[0] + w.sum()).sin(), x @ w), h, xs)


def bias_and_product(loop, h, xs, w):
    bias = w[1]
    return loop(lambda h, x: (F.linear(h * x, w, bias).tanh(), F.linear(x, w, bias)), h, xs)


def product_of_constants(loop, h, xs, w):
    return loop(lambda c, x: ((c @ w + h @ w + x @ (w @ w)).tanh(), h @ w), h * 2, xs)


def work_that_can_leave_the_loop(loop, h, xs, w):
    def body(c, row):
        x, y = row
        steady = F.layer_norm(w.exp(), (3,)).log_softmax(1) @ w.detach()
        return (c @ steady + x @ steady + rl.mm(h[:, :2], y)).tanh(), (rl.mv(x, w[0]), F.linear(x, y), steady)

    return loop(body, h, (xs, xs.cos()))


def outputs_that_are_inputs(loop, h, xs, w):
    return loop(lambda c, x: ((c[1], x, h), (x, c[0], c[2], w, w)), (h, h.sin(), h.cos()), xs)


def one_tensor_in_every_role(loop, h, xs, w):
    return loop(lambda c, x: ((c[0] * x[0] + h, c[1] + x[1] * c[0]), c[0]), (h, h), (xs, xs))


def constant_carry_and_row(loop, h, xs, w):
    return loop(lambda c, x: (rl.ones_like(c), (c * x, rl.ones_like(x))), h, xs)


def carry_that_starts_without_a_gradient(loop, h, xs, w):
    return loop(lambda c, x: ((c @ w + x).tanh(), c), h.detach(), xs.detach())


def integer_carry_and_indices(loop, h, xs, w):
    def body(carry, row):
        (count, total), (x, index) = carry, row
        return (count + 1, (total + x * w[index] * count).sin()), total

    (_, total), ys = loop(body, (rl.tensor(1), h), (xs, rl.tensor([2, 0, 2, 1])))
    return total, ys


def detached_inside(loop, h, xs, w):
    return loop(lambda h, x: ((h.detach() @ w + x * h).tanh(), h), h, xs)


def reductions(loop, h, xs, w):
    return loop(lambda h, x: ((h.unsqueeze(2) + w).logsumexp(1) + x.log_softmax(1), h.amax(1)), h, xs)


def nested(loop, h, xs, w):
    def outer(h, x):
        last, rows = loop(lambda v, row: ((v @ w + row).tanh(),) * 2, h[0], x)
        return rows * last + h, last

    return loop(outer, h, xs)


def chained(loop, h, xs, w):
    return recurrence(loop, *recurrence(loop, h, xs, w), w)


def twice_the_same(loop, h, xs, w):
    body = lambda h, x: ((h @ w + x).tanh(), h * x)
    return loop(body, h, xs)[0], loop(body, h, xs)[1]


CASES = [
    recurrence, only_the_last_carry, only_the_rows, no_carry, no_sequence, weight_used_in_several_ways,
    bias_and_product, product_of_constants, outputs_that_are_inputs, one_tensor_in_every_role, constant_carry_and_row,
    carry_that_starts_without_a_gradient, integer_carry_and_indices, detached_inside, reductions, nested, chained,
    twice_the_same, work_that_can_leave_the_loop,
]  # fmt: skip


def operands(steps=4):
    rng = np.random.default_rng(0)
    return [normal(rng, 2, 3), normal(rng, steps, 2, 3), normal(rng, 3, 3) / 2]


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_agrees_with_the_unrolled_loop_to_second_order(case, reverse):
    assert_same(
        *(observe(rl, partial(case, partial(loop, reverse=reverse)), operands()) for loop in (rl.scan, unrolled))
    )


def test_only_the_product_with_the_carry_stays_in_the_loop():
    kinds = [kind_of(x.shape, rl.float32) for x in operands()]
    graph, _ = trace(lambda *tensors: product_of_constants(rl.scan, *tensors), kinds, {})
    (body,) = [node.params[0] for node in finalise(graph).nodes if node.primitive is SCAN]
    assert [node.primitive.name for node in body.nodes].count("contract") == 1


def test_one_step():
    assert_same(*(observe(rl, partial(recurrence, loop), operands(1)) for loop in (rl.scan, unrolled)))


def test_no_steps_pass_the_carry_through():
    h, xs, w = (rl.tensor(x, requires_grad=True) for x in operands(0))
    last, ys = recurrence(rl.scan, h, xs, w)
    (last.sum() + ys.sum()).backward()
    assert last.tolist() == h.tolist() and ys.shape == (0, 2, 3)
    assert (h.grad == 1).all() and (w.grad == 0).all()


def test_third_derivative_of_a_power():
    x = rl.tensor(1.5, dtype=rl.float64, requires_grad=True)
    y = rl.scan(lambda power, _: (power * x, None), rl.ones_like(x), None, length=5)[0]
    for expected in 5 * 1.5**4, 20 * 1.5**3, 60 * 1.5**2:
        (y,) = rl.autograd.grad(y, x, create_graph=True)
        assert y.item() == pytest.approx(expected)


def test_dictionaries_and_numbers_that_change_between_calls():
    for rate in 0.5, 2.0:
        body = partial(lambda rate, c, x: ({"sum": c["sum"] + rate * x["a"]}, [x["a"] * x["b"]]), rate)
        last, (ys,) = rl.scan(body, {"sum": rl.tensor(0.0)}, {"a": rl.tensor([1.0, 2.0]), "b": rl.tensor([3.0, 4.0])})
        assert (last["sum"].item(), ys.tolist()) == (3 * rate, [3, 8])


@pytest.mark.parametrize("reverse", [False, True])
def test_random_draws_are_those_of_the_unrolled_loop(reverse):
    def noisy(loop, h, xs, w):
        rl.manual_seed(3)
        body = lambda h, x: (F.dropout(h @ w + x, 0.3).tanh(), x * rl.rand(x.shape))
        return loop(body, h, xs, reverse=reverse), h * rl.rand(h.shape)

    assert_same(*(observe(rl, partial(noisy, loop), operands()) for loop in (rl.scan, unrolled)))


def test_no_gradient_under_no_grad():
    with rl.no_grad():
        last, ys = recurrence(rl.scan, *(rl.tensor(x, requires_grad=True) for x in operands()))
    assert not last.requires_grad and not ys.requires_grad


@pytest.mark.parametrize(
    ("body", "xs", "error", "message"),
    [
        (lambda c, x: (c.sum(), None), [(4, 3)], rl.ShapeError, "carry enters"),
        (lambda c, x: (c.double(), None), [(4, 3)], rl.ShapeError, "carry enters"),
        (lambda c, x: ((c, c), None), [(4, 3)], rl.ShapeError, "body returns 2"),
        (lambda c, x: (c, None), [(4, 3), (5, 3)], rl.ShapeError, "one length"),
        (lambda c, x: (c, None), [], rl.ShapeError, "one length"),
        (lambda c, x: (c, None), [()], rl.ShapeError, "no dimension"),
        (lambda c, x: c, [(4, 3)], TypeError, "pair"),
        (lambda c, x: (c if c.sum() > 0 else -c, None), [(4, 3)], RuntimeError, "cannot be read"),
    ],
)
def test_mistakes_are_explained(body, xs, error, message):
    with pytest.raises(error, match=message):
        rl.scan(body, rl.ones(3), [rl.ones(shape) for shape in xs])
    assert (rl.ones(2) + 1).tolist() == [2, 2]


def test_an_index_out_of_range_inside_the_loop_raises():
    table = rl.ones(3)
    with pytest.raises(IndexError):
        rl.scan(lambda total, i: (total + table[i], None), rl.tensor(0.0), rl.tensor([0, 3]))[0].item()
