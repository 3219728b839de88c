"""`autograd.Function`, against PyTorch's and against finite differences."""

import gc
import weakref

import numpy as np
import pytest
from both_libraries import agrees_with_pytorch, assert_same, sample

import rushlight as rl
from rushlight import autograd, func
from rushlight.autograd.function import once_differentiable


def straight_through(t):
    """Its backward is not the derivative of its forward, so a transform that ignores it is caught."""

    class Rounded(t.autograd.Function):
        generate_vmap_rule = True

        @staticmethod
        def forward(x, scale, slope):
            return (x * scale).round()

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(*inputs[:2])
            ctx.slope = inputs[2]

        @staticmethod
        def backward(ctx, g):
            x, scale = ctx.saved_tensors
            return g * ctx.slope * scale * x.cos(), (g * x).sum(), None

    return Rounded.apply


def two_results(t):
    class ExpAndSquare(t.autograd.Function):
        generate_vmap_rule = True

        @staticmethod
        def forward(x):
            return x.exp(), x.exp().square().sum(), x.argmax()

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(output[0])

        @staticmethod
        def backward(ctx, g, h, _):
            (y,) = ctx.saved_tensors
            return g * y + 2 * h * y * y

    return ExpAndSquare.apply


def test_backward_is_the_users_own():
    def code(t):
        x, scale = sample(t, 4).requires_grad_(), sample(t).requires_grad_()
        y = straight_through(t)(x * 2, scale, 0.5)
        (y * x).sum().backward()
        return y, x.grad, scale.grad, y.grad_fn.name()

    agrees_with_pytorch(code)


def test_saved_results_have_second_derivatives():
    x = sample(rl, 3).requires_grad_()
    assert autograd.gradcheck(two_results(rl), x, check_forward_ad=True)
    assert autograd.gradgradcheck(two_results(rl), x, check_fwd_over_rev=True)
    assert not two_results(rl)(x)[2].requires_grad


TRANSFORMS = {
    "grad": lambda f, g, xs: f.grad(g)(xs[0]),
    "jacrev of jacrev": lambda f, g, xs: f.jacrev(f.jacrev(g))(xs[0]),
    "vmap of grad": lambda f, g, xs: f.vmap(f.grad(g))(xs),
    "grad of vmap": lambda f, g, xs: f.grad(lambda xs: f.vmap(g)(xs).sum())(xs),
    "second derivative of vmap": lambda f, g, xs: f.jacrev(f.grad(lambda xs: f.vmap(g)(xs).sum()))(xs),
    "grad of vmap of grad": lambda f, g, xs: f.grad(lambda xs: f.vmap(f.grad(g))(xs).square().sum())(xs),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_under_transforms(name):
    def code(t):
        def g(x):
            y, total, _ = two_results(t)(x)
            return (straight_through(t)(x, total, 0.5) * y).sum()

        return TRANSFORMS[name](t.func, g, sample(t, 2, 3))

    agrees_with_pytorch(code)


def test_inside_scan_the_rule_reaches_a_tensor_from_outside():
    rounded, scale, xs = straight_through(rl), sample(rl).requires_grad_(), sample(rl, 3, 2).requires_grad_()
    looped = rl.scan(lambda h, x: (rounded(h + x, scale, 0.5) + h, None), xs[0], xs)[0]
    h = xs[0]
    for x in xs:
        h = rounded(h + x, scale, 0.5) + h
    assert_same(autograd.grad(looped.sum(), [scale, xs]), autograd.grad(h.sum(), [scale, xs]))


class NumpySine(autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        ctx.save_for_forward(x)
        return rl.from_numpy(np.sin(x.detach().numpy()))

    @staticmethod
    def backward(ctx, g):
        return rl.from_numpy(g.detach().numpy() * np.cos(ctx.saved_tensors[0].detach().numpy()))


def test_numpy_inside_needs_its_own_rule_for_forward_mode():
    class WithTangent(NumpySine):
        @staticmethod
        def jvp(ctx, t):
            return t * ctx.saved_tensors[0].cos()

    x = sample(rl, 3).requires_grad_()
    assert autograd.gradcheck(NumpySine.apply, x)
    assert_same(autograd.functional.jacobian(NumpySine.apply, x), x.detach().cos() * rl.eye(3))
    with pytest.raises(NotImplementedError, match=r"jvp\(ctx"):
        func.jvp(NumpySine.apply, (x,), (x,))
    assert autograd.gradcheck(lambda x: WithTangent.apply(x * x) * x, x, check_forward_ad=True)


def test_once_differentiable_refuses_a_second_derivative():
    class Once(NumpySine):
        backward = staticmethod(once_differentiable(NumpySine.backward))

    x = sample(rl, 3).requires_grad_()
    (first,) = autograd.grad(Once.apply(x).sum() + (x * x).sum(), x, create_graph=True)
    assert_same(first, x.cos() + 2 * x)
    with pytest.raises(RuntimeError, match="once_differentiable"):
        first.sum().backward()


def test_the_context_and_in_place_changes():
    def code(t):
        seen = []

        class Double(t.autograd.Function):
            @staticmethod
            def forward(ctx, x, other):
                seen.append((ctx.needs_input_grad, t.is_grad_enabled()))
                sign = x.sign()
                ctx.mark_dirty(x)
                ctx.mark_non_differentiable(sign)
                ctx.set_materialize_grads(False)
                return x.mul_(2), sign, x * other

            @staticmethod
            def backward(ctx, g, sign, unused):
                seen.append((sign, unused))
                return g * 3, None

        leaf = sample(t, 3).requires_grad_()
        x = leaf.clone()
        y, sign, _ = Double.apply(x, sample(t, 3))
        (x * x).sum().backward()
        return y is x, x, sign, leaf.grad, seen

    agrees_with_pytorch(code)


def test_an_input_returned_as_it_is_keeps_its_own_history():
    class Reverse(autograd.Function):
        @staticmethod
        def forward(ctx, x, strength=1.0):
            ctx.strength = strength
            return x

        @staticmethod
        def backward(ctx, g):
            return -ctx.strength * g.float().expand(2, -1), None, None

    x = sample(rl, 3).requires_grad_()
    (Reverse.apply(x, strength=2.0) + x).sum().backward()
    assert x.is_leaf and x.grad.tolist() == [-3] * 3  # converted, and summed over the extra dimension


def test_saved_tensors_are_as_they_were_and_are_released():
    x = sample(rl, 3).requires_grad_()
    inner = x * 1
    y = NumpySine.apply(inner)
    inner.mul_(0)
    y.sum().backward()
    assert_same(x.grad, x.detach().cos())
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.sum().backward()
    gc.disable()
    try:
        history = weakref.ref(two_results(rl)(x)[0].grad_fn)
        assert history() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("rule", "error", "message"),
    [
        (lambda ctx, g: (), RuntimeError, "Wrong.backward returned 0 gradients for 1 inputs"),
        (lambda ctx, g: g[:2], RuntimeError, r"Wrong.backward: result 0 has shape \(2,\).*float64\[3\]"),
        (lambda ctx, g: g.numpy(), TypeError, "ndarray"),
        (None, NotImplementedError, "Wrong needs a static method backward"),
    ],
)
def test_a_wrong_backward_is_explained(rule, error, message):
    wrong = type("Wrong", (NumpySine,), {"backward": rule})
    with pytest.raises(error, match=message):
        wrong.apply(sample(rl, 3).requires_grad_()).sum().backward()
