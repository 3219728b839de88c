"""The backward pass as a user meets it: accumulation, graphs kept and released, and hooks."""

import gc
import weakref

import pytest

import rushlight as rl
from rushlight import autograd


def leaf(*values):
    return rl.tensor(values, dtype=rl.float64, requires_grad=True)


def test_a_step_of_gradient_descent_by_hand():
    x = rl.ones(2, requires_grad=True)
    out = rl.dot(x + 2, x + 2)
    out.backward()
    assert out.item() == 18
    assert x.grad.tolist() == [6, 6]
    with rl.no_grad():
        x -= 0.1 * x.grad
    x.grad = None
    assert x.data.tolist() == pytest.approx([0.4, 0.4])
    rl.dot(x + 2, x + 2).backward()
    assert x.grad.tolist() == pytest.approx([4.8, 4.8])


def test_gradients_accumulate_and_a_released_graph_says_so():
    x = leaf(3.0)
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    assert x.grad.tolist() == [12]
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()


def test_any_order():
    x = leaf(2.0)
    y = x**5
    found = []
    for _ in range(5):
        (y,) = autograd.grad(y, x, create_graph=True)
        found.append(y.item())
    assert found == [80, 160, 240, 240, 120]


def test_a_long_chain_needs_no_recursion():
    y = x = leaf(1.0)
    with rl.tensors.engine.tape.immediately():
        for _ in range(5000):
            y = y + x
        y.backward()
    assert x.grad.item() == 5001


def test_an_unused_input():
    x, unused = leaf(1.0), leaf(1.0)
    with pytest.raises(RuntimeError, match="allow_unused"):
        autograd.grad(x * 2, [x, unused])
    assert autograd.grad(x * 2, [x, unused], allow_unused=True)[1] is None
    assert autograd.grad(x * 2, [x, unused], materialize_grads=True)[1].tolist() == [0]


def test_hooks_replace_the_gradient_in_order_until_removed():
    x = leaf(1.0, 2.0)
    y = x * 3
    y.register_hook(lambda g: g + 1)
    handle = y.register_hook(lambda g: g * 10)
    seen = []
    x.register_hook(lambda g: seen.append(g.tolist()))
    (y.sum() + x.sum()).backward(retain_graph=True)
    handle.remove()
    y.sum().backward()
    assert seen == [[61, 61], [6, 6]]
    assert x.grad.tolist() == [67, 67]


def test_a_hook_on_one_of_several_results_and_its_second_derivative():
    x = leaf(1.0, 2.0, 3.0)
    a, b, _ = (x * x).unbind()
    b.register_hook(lambda g: g * x[0])
    (first,) = autograd.grad(a + b, x, create_graph=True)
    assert first.tolist() == [2, 4, 0]
    assert autograd.grad(first[1], x)[0].tolist() == [4, 2, 0]


def test_a_hook_may_not_change_the_shape():
    x = leaf(1.0, 2.0)
    x.register_hook(lambda g: g.sum())
    with pytest.raises(RuntimeError, match=r"float64\[2\].*float64\[\]"):
        x.sum().backward()


def test_retain_grad_sees_what_every_hook_made_and_counts_once():
    x = leaf(1.0, 2.0)
    y = x * 3
    assert not y.retains_grad
    y.retain_grad()
    y.retain_grad()
    y.register_hook(lambda g: g * 2)
    (y * y).sum().backward(retain_graph=True)
    assert y.retains_grad and y.grad.tolist() == [12, 24]
    y.sum().backward(inputs=[y])
    assert y.grad.tolist() == [14, 26]
    assert x.grad.tolist() == [36, 72]


def test_retain_grad_does_not_keep_its_tensor_alive():
    x = leaf(1.0)
    y = x * 3
    y.retain_grad()
    z, alive = y * 2, weakref.ref(y)
    gc.disable()
    try:
        del y
        assert alive() is None
    finally:
        gc.enable()
    z.backward()
    assert x.grad.item() == 6


def test_a_hook_after_accumulation_can_step_the_parameter():
    def step(parameter):
        parameter -= 0.25 * parameter.grad
        parameter.grad = None

    x = leaf(4.0)
    x.register_post_accumulate_grad_hook(step)
    for _ in range(2):
        (x * x).backward()
    assert x.item() == 1 and x.grad is None
