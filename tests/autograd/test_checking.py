"""`gradcheck` passes what is right, and says where what is wrong goes wrong."""

import pytest
from both_libraries import sample

import rushlight as rl
from rushlight import nn
from rushlight.autograd import Function, GradcheckError, gradcheck, gradgradcheck


def cube(backward):
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x**3

    return type("Cube", (Function,), {"forward": forward, "backward": lambda c, g: backward(g, *c.saved_tensors)})


def test_right_derivatives_pass_and_the_inputs_are_left_as_they_were():
    w, x = sample(rl, 2, 3).requires_grad_(), sample(rl, 3).requires_grad_()

    def function(w, power, x):
        return (w @ x).tanh() ** power, x.argmax(), rl.ones(2), x

    assert gradcheck(function, (w, 2, x), check_forward_ad=True)
    assert gradgradcheck(function, (w, 2, x), check_fwd_over_rev=True)
    assert w.tolist() == sample(rl, 2, 3).tolist() and w.grad is None


def test_parameters_are_reached_through_their_module():
    model = nn.Linear(3, 2).double()
    assert gradcheck(lambda *_: model(sample(rl, 3)).tanh(), tuple(model.parameters()))


def test_a_wrong_entry_is_named():
    wrong = cube(lambda g, x: g * 3 * x * x * rl.tensor([1, 1, 2]))
    x = rl.tensor([1.0, 2.0, 3.0], dtype=rl.float64, requires_grad=True)
    message = r"1 of 9 entries.*output 0\[2\] by input 1\[2\] is 54 by reverse mode and 27 by finite"
    with pytest.raises(GradcheckError, match=message):
        gradcheck(lambda _, x: wrong.apply(x), (0, x))
    assert not gradcheck(wrong.apply, x, raise_exception=False)
    assert not gradcheck(lambda x: x.detach() * 2, x, raise_exception=False)
    assert not gradcheck(cube(lambda g, x: g * rl.nan).apply, x, raise_exception=False)


def test_a_backward_that_is_right_only_to_first_order():
    flat, x = cube(lambda g, x: g * 3 * x.detach() ** 2), sample(rl, 3).requires_grad_()
    assert gradcheck(flat.apply, x)
    assert not gradgradcheck(flat.apply, x, raise_exception=False)


def test_a_wrong_tangent_rule():
    wrong, x = cube(lambda g, x: g * 3 * x * x), sample(rl, 3).requires_grad_()
    wrong.jvp = lambda ctx, t: t
    with pytest.raises(GradcheckError, match="forward mode"):
        gradcheck(wrong.apply, x, check_forward_ad=True)


def test_unsuitable_inputs():
    with pytest.warns(UserWarning, match="float64"):
        gradcheck(rl.exp, rl.ones(2, requires_grad=True), raise_exception=False)
    with pytest.raises(ValueError, match="requires grad"):
        gradcheck(rl.exp, sample(rl, 2))
