"""Operations whose derivative is a stated rule also agree with PyTorch in the second derivative."""

import pytest
from both_libraries import agrees_with_pytorch, sample

FUNCTIONS = {
    "inv": lambda t, x: t.linalg.inv(x),
    "solve": lambda t, x: t.linalg.solve(x, x[0] ** 2),
    "det": lambda t, x: t.linalg.det(x),
    "slogdet": lambda t, x: t.linalg.slogdet(x)[1],
    "pinv": lambda t, x: t.linalg.pinv(x[:2]),
    "cholesky": lambda t, x: t.linalg.cholesky(x @ x.T),
    "eigh": lambda t, x: t.linalg.eigh(x + x.T)[1].abs(),
    "qr": lambda t, x: t.linalg.qr(x[:, :2])[0].abs(),
    "svd": lambda t, x: t.linalg.svd(x[:2], full_matrices=False)[2].abs(),
    "softmax": lambda t, x: x.softmax(0),
    "logaddexp": lambda t, x: t.logaddexp(x, x[0]),
    "inverse functions": lambda t, x: x.tanh().asin() * x.tanh().acos() + x.asinh() + (x * x + 2).acosh(),
    "error functions": lambda t, x: x.erfc() + x.tanh().erfinv(),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_second_derivative(name):
    def program(t):
        x = sample(t, 3, 3).requires_grad_()
        y = FUNCTIONS[name](t, x)
        (first,) = t.autograd.grad((y * sample(t, *y.shape, seed=1)).sum(), x, create_graph=True)
        return first.detach(), t.autograd.grad(first.square().sum(), x)

    agrees_with_pytorch(program)
