"""The transforms carry the package's operations, whatever primitives and rules of their own they are made of."""

import pytest
from both_libraries import assert_same, sample

import rushlight as rl
from rushlight import autograd, func, linalg, nn
from rushlight.nn import functional as F


def image(x):
    return x.reshape(1, 1, 4, 4)


def definite(x):
    return x @ x.T + rl.eye(4)


def through(layer):
    layer = layer.double().requires_grad_(False).eval()
    return lambda x: out[0] if isinstance(out := layer(x[:, None]), tuple) else out


OPERATIONS = {
    "conv2d": lambda x: F.conv2d(image(x), x.reshape(4, 1, 2, 2), x[0], stride=2, padding=1),
    "conv_transpose2d": lambda x: F.conv_transpose2d(image(x), x.reshape(1, 4, 2, 2), stride=2),
    "max_pool2d": lambda x: F.max_pool2d(image(x), 3, 1, 1),
    "avg_pool2d": lambda x: F.avg_pool2d(image(x), 2, 1),
    "interpolate": lambda x: F.interpolate(image(x), scale_factor=2, mode="bilinear"),
    "pad": lambda x: F.pad(x[None], (2, 1), "reflect"),
    "layer_norm": lambda x: F.layer_norm(x, (4,), x[0], x[1]),
    "batch_norm": lambda x: F.batch_norm(x, None, None, x[0], x[1], training=True),
    "cross_entropy": lambda x: F.cross_entropy(x, x.argmin(1), label_smoothing=0.1),
    "binary_cross_entropy": lambda x: F.binary_cross_entropy_with_logits(x, x.T.sigmoid()),
    "gelu": F.gelu,
    "embedding": lambda x: F.embedding(x.argmax(0), x),
    "attention": lambda x: F.scaled_dot_product_attention(image(x), image(x.T), image(x), is_causal=True),
    "LSTM": through(nn.LSTM(4, 2, bidirectional=True)),
    "GRU": through(nn.GRU(4, 2)),
    "Transformer": through(nn.TransformerEncoderLayer(4, 2, 4)),
    "sort": lambda x: x.sort(1).values,
    "topk": lambda x: x.topk(2, 0).values,
    "cumsum": lambda x: x.cumsum(1) * x.cumprod(0),
    "einsum": lambda x: rl.einsum("ii,ij,kj->k", x, x, x),
    "scatter_add": lambda x: x.scatter_add(0, x.argsort(1), x.T),
    "tril": lambda x: x.tril().roll(1, 0).flip(1),
    "norm": lambda x: x.norm(dim=1) * x.std(0) + x.logsumexp(1),
    "solve": lambda x: linalg.solve(definite(x), x[0]),
    "cholesky": lambda x: linalg.cholesky(definite(x)),
    "det": linalg.det,
    "eigvalsh": lambda x: linalg.eigvalsh(definite(x)),
}
each_operation = pytest.mark.parametrize("name", OPERATIONS)


@each_operation
def test_vmap_equals_a_loop_inside_and_outside_the_gradient(name):
    def total(x):
        return OPERATIONS[name](x).sin().sum()

    xs = sample(rl, 2, 4, 4)
    assert_same(func.vmap(OPERATIONS[name])(xs), rl.stack([OPERATIONS[name](x) for x in xs]))
    expected = rl.stack([func.grad(total)(x) for x in xs])
    assert_same(func.vmap(func.grad(total))(xs), expected)
    assert_same(func.grad(lambda xs: func.vmap(total)(xs).sum())(xs), expected)


@each_operation
def test_forward_mode_and_the_hessian_agree_with_finite_differences(name):
    def along(t):
        return OPERATIONS[name](sample(rl, 4, 4) + t[0] * sample(rl, 4, 4, seed=1) + t[1] * sample(rl, 4, 4, seed=2))

    def total(t):
        return along(t).sin().sum()

    t, steps = rl.zeros(2, dtype=rl.float64), 1e-6 * rl.eye(2, dtype=rl.float64)
    for derivative, function in ((func.jacfwd(along), along), (func.hessian(total), func.grad(total))):
        expected = rl.stack([(function(t + h) - function(t - h)) / 2e-6 for h in steps], -1)
        assert rl.allclose(derivative(t), expected, rtol=1e-5, atol=1e-6)


@each_operation
def test_the_printed_programs_compute_the_same_derivatives(name):
    def total(x):
        return OPERATIONS[name](x).sin().sum()

    x, tangent = sample(rl, 4, 4), sample(rl, 4, 4, seed=1)
    expected = func.grad(total)(x)
    assert_same(autograd.reverse_program(total, x).derivatives, [expected])
    assert_same(autograd.forward_program(total, x, tangents=[tangent]).derivatives, [(expected * tangent).sum()])
