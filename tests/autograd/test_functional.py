"""`autograd.functional`, against PyTorch's."""

import pytest
from both_libraries import agrees_with_pytorch, sample

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script")


def pair(w, x):
    return (w @ x).tanh(), x.exp()


def scalar(w, x):
    return (w @ x).tanh().square().sum() * x[0]


CASES = {
    "jacobian": lambda f, w, x, **o: f.jacobian(lambda x: pair(w, x)[0], x, **o),
    "jacobian of several": lambda f, w, x, **o: f.jacobian(pair, (w, x), **o)[0],
    "vectorised jacobian": lambda f, w, x, **o: f.jacobian(scalar, (w, x), vectorize=True, **o),
    "hessian": lambda f, w, x, **o: f.hessian(lambda x: scalar(w, x), x, **o),
    "hessian of several": lambda f, w, x, **o: f.hessian(scalar, (w, x), vectorize=True, **o),
    "vjp": lambda f, w, x, **o: f.vjp(pair, (w, x), (w[:, 0], x), **o),
    "vjp of a number": lambda f, w, x, **o: f.vjp(scalar, (w, x), **o),
    "jvp": lambda f, w, x, **o: f.jvp(pair, (w, x), (w.cos(), x.cos()), **o),
    "hvp": lambda f, w, x, **o: f.hvp(scalar, (w, x), (w.cos(), x.cos()), **o),
    "vhp": lambda f, w, x, **o: f.vhp(lambda x: scalar(w, x), x, x.cos(), **o),
}


def tensors_in(result):
    return [x for part in result for x in tensors_in(part)] if isinstance(result, tuple) else [result]


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_against_pytorch(name, create_graph):
    def code(t):
        w, x = sample(t, 2, 3).requires_grad_(), sample(t, 3).requires_grad_()
        result = CASES[name](t.autograd.functional, w, x, create_graph=create_graph)
        return result, create_graph and t.autograd.grad(sum(y.square().sum() for y in tensors_in(result)), (w, x))

    agrees_with_pytorch(code)


def test_forward_strategy_and_blocks_that_are_zero():
    options = {"vectorize": True, "strategy": "forward-mode"}
    agrees_with_pytorch(lambda t: [*t.autograd.functional.jacobian(scalar, (sample(t, 2, 3), sample(t, 3)), **options)])
    agrees_with_pytorch(lambda t: t.autograd.functional.jacobian(pair, (sample(t, 2, 3), sample(t, 3))))
