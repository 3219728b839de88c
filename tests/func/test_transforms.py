"""The transforms and their compositions, against PyTorch's."""

import numpy as np
import pytest
from both_libraries import agrees_with_pytorch, assert_same, sample

import rushlight as rl
from rushlight import func, nn

pytestmark = pytest.mark.filterwarnings("ignore:There is a performance drop", "ignore:.*torch.jit.script")


def layer(w, x):
    return (w @ x).tanh() * x.sum()


def energy(w, x):
    return layer(w, x).square().sum() + x.softmax(0)[1]


def nested(p, x):
    return {"a": layer(p["w"], x) + p["b"], "b": (x.exp(), x.sum())}


def branching(x):
    return (x**3 if x.sum() > 0 else x.sin()).sum()


def mutating(x):
    y = x * 2
    y[1:] *= x[:-1].exp()
    return y


def outer_gradient(t, result, w):
    return result, t.autograd.grad(result.square().sum(), w)


def tree(t):
    return {"w": sample(t, 2, 3), "b": sample(t, 2)}


def captured(transform):
    """The transform sees `w` only through a closure, and ordinary autograd differentiates the result by it."""

    def code(t, f, w, x):
        w.requires_grad_()
        return outer_gradient(t, transform(t, f, lambda x: energy(w, x), x), w)

    return code


def without_grad(t, f, w, x):
    with t.no_grad():
        return f.grad_and_value(energy)(w.requires_grad_(), x), f.jacrev(layer)(w, x)


def inner_no_grad(t, f, w, x):
    def partly(x):
        with t.no_grad():
            scale = x.exp()
        return (scale * x * x.detach()).sum()

    return f.grad(partly)(x), f.grad(lambda xs: f.vmap(partly)(xs).sum())(w), f.vmap(f.grad(partly))(w)


CASES = {
    "grad": lambda t, f, w, x: f.grad(energy)(w, x),
    "grad of several": lambda t, f, w, x: f.grad(energy, (1, 0))(w, x),
    "grad of a tree": lambda t, f, w, x: f.grad(lambda p: nested(p, x)["a"].sum())(tree(t)),
    "grad with aux": lambda t, f, w, x: f.grad(lambda x: (energy(w, x), [x * 2]), has_aux=True)(x),
    "grad with keywords": lambda t, f, w, x: f.grad(energy, -1)(w, x=x),
    "grad of a constant": lambda t, f, w, x: f.grad(lambda x: w.sum())(x),
    "grad of one tensor twice": lambda t, f, w, x: f.grad(lambda a, b: (a * b * b).sum(), (0, 1))(x, x),
    "grad through an if": lambda t, f, w, x: (f.grad(branching)(x), f.grad(branching)(-x)),
    "grad_and_value": lambda t, f, w, x: f.grad_and_value(lambda x: (energy(w, x), x + 1), has_aux=True)(x),
    "third derivative": lambda t, f, w, x: f.grad(f.grad(f.grad(lambda x: x.sin() * x)))(x[0]),
    "levels stay apart": lambda t, f, w, x: f.grad(lambda a: a * f.grad(lambda b: (a + b) * b * a)(a))(x[0]),
    "under no_grad": without_grad,
    "no_grad inside": inner_no_grad,
    "vjp": lambda t, f, w, x: f.vjp(layer, w, x)[1](sample(t, 2)),
    "vjp of a tree": lambda t, f, w, x: f.vjp(nested, tree(t), x)[1](nested(tree(t), x)),
    "vjp with aux": lambda t, f, w, x: f.vjp(lambda x: (x.exp(), x * 3), x, has_aux=True)[::2],
    "vmap of a vjp": lambda t, f, w, x: f.vmap(f.vjp(layer, w, x)[1])(sample(t, 5, 2)),
    "jvp": lambda t, f, w, x: f.jvp(layer, (w, x), (w.cos(), x.cos())),
    "jvp of a tree": lambda t, f, w, x: f.jvp(nested, (tree(t), x), (tree(t), x.cos())),
    "jvp of the identity and a constant": lambda t, f, w, x: f.jvp(lambda x: (x, w), (x,), (x.cos(),)),
    "jvp through an if": lambda t, f, w, x: f.jvp(branching, (x,), (x.cos(),)),
    "jvp in place": lambda t, f, w, x: f.jvp(mutating, (x,), (x.cos(),)),
    "jvp of grad": lambda t, f, w, x: f.jvp(f.grad(lambda x: energy(w, x)), (x,), (x.cos(),)),
    "jvp of jvp": lambda t, f, w, x: f.jvp(lambda x: f.jvp(t.sin, (x,), (x * x,))[1], (x,), (x.cos(),)),
    "grad of jvp": lambda t, f, w, x: f.grad(lambda x: f.jvp(energy, (w, x), (w, x.exp()))[1])(x),
    "jacrev": lambda t, f, w, x: f.jacrev(layer, (0, 1))(w, x),
    "jacrev in chunks": lambda t, f, w, x: f.jacrev(lambda w: w.exp().T @ w, chunk_size=4)(w),
    "jacrev of a tree": lambda t, f, w, x: f.jacrev(nested)(tree(t), x),
    "jacrev with aux": lambda t, f, w, x: f.jacrev(lambda x: (mutating(x), x + 1), has_aux=True)(x),
    "jacfwd": lambda t, f, w, x: f.jacfwd(layer, (0, 1))(w, x),
    "jacfwd of a tree": lambda t, f, w, x: f.jacfwd(nested, (0, 1))(tree(t), x),
    "jacfwd of a number": lambda t, f, w, x: f.jacfwd(lambda s: (w * s).exp())(x[0]),
    "hessian": lambda t, f, w, x: f.hessian(energy, (0, 1))(w, x),
    "jacrev of jacfwd": lambda t, f, w, x: f.jacrev(f.jacfwd(layer, 1), 0)(w, x),
    "jacfwd of jacfwd": lambda t, f, w, x: f.jacfwd(f.jacfwd(layer, 1), 1)(w, x),
    "jacrev of hessian": lambda t, f, w, x: f.jacrev(f.hessian(energy, 1), 1)(w, x),
    "vmap": lambda t, f, w, x: t.vmap(layer)(sample(t, 4, 2, 3), sample(t, 4, 3)),
    "vmap dimensions": lambda t, f, w, x: f.vmap(layer, (None, -1), 1)(w, sample(t, 3, 4)),
    "vmap of a tree": lambda t, f, w, x: f.vmap(nested, ({"w": None, "b": 1}, 0))(tree(t) | {"b": w}, sample(t, 3, 3)),
    "vmap with numbers": lambda t, f, w, x: f.vmap(lambda x, n, k=0: x**n + k, (0, None))(w, 3, k=2),
    "vmap of a constant": lambda t, f, w, x: f.vmap(lambda _: x * 2)(w),
    "vmap of vmap": lambda t, f, w, x: f.vmap(f.vmap(t.dot, (None, 0)), (0, None))(w, sample(t, 4, 3)),
    "vmap in chunks": lambda t, f, w, x: f.vmap(layer, (None, 0), chunk_size=2)(w, sample(t, 5, 3)),
    "vmap in place": lambda t, f, w, x: f.vmap(mutating)(w),
    "vmap of indexing": lambda t, f, w, x: f.vmap(lambda i: w[:, i] + x[i])(t.tensor([[2, 0], [1, -1], [0, 0]])),
    "vmap of argmax": lambda t, f, w, x: f.vmap(lambda x: (x.argmax(), x.max(), x > 0))(w),
    "vmap of sort": lambda t, f, w, x: f.vmap(lambda x: (*x.sort(), x.cumsum(0)))(w),
    "vmap of grad": lambda t, f, w, x: f.vmap(f.grad(energy), (None, 0))(w, sample(t, 4, 3)),
    "vmap of hessian": lambda t, f, w, x: f.vmap(f.hessian(energy, 1), (None, 0))(w, sample(t, 4, 3)),
    "vmap of jvp": lambda t, f, w, x: f.vmap(lambda v: f.jvp(mutating, (x,), (v,)))(w),
    "grad of vmap": lambda t, f, w, x: f.grad(lambda w: f.vmap(energy, (None, 0))(w, sample(t, 4, 3)).sum())(w),
    "jacfwd of vmap": lambda t, f, w, x: f.jacfwd(f.vmap(lambda x: x.relu() * x.norm()))(w),
    "backward through grad": captured(lambda t, f, g, x: f.grad(g)(x)),
    "backward through jvp": captured(lambda t, f, g, x: f.jvp(g, (x,), (x,))[1]),
    "backward through hessian": captured(lambda t, f, g, x: f.hessian(g)(x)),
    "backward through vmap": captured(lambda t, f, g, x: f.vmap(g)(sample(t, 4, 3))),
    "backward through vmap of grad": captured(lambda t, f, g, x: f.vmap(f.grad(g))(sample(t, 4, 3))),
    "backward through vmap of hessian": captured(lambda t, f, g, x: f.vmap(f.hessian(g))(sample(t, 4, 3))),
    "backward to an argument": lambda t, f, w, x: outer_gradient(t, f.grad(energy, 1)(w, x.requires_grad_()), x),
    "backward to a mapped one": lambda t, f, w, x: outer_gradient(t, f.vmap(f.grad(t.norm))(w.requires_grad_()), w),
    "backward to a tangent": lambda t, f, w, x: outer_gradient(t, f.jvp(t.exp, (x * 2,), (x.requires_grad_(),))[1], x),
}


@pytest.mark.parametrize("name", CASES)
def test_against_pytorch(name):
    agrees_with_pytorch(lambda t: CASES[name](t, t.func, sample(t, 2, 3), sample(t, 3)))


def network(t):
    layers = t.nn.Conv2d(1, 2, 3, padding=1), t.nn.ReLU(), t.nn.MaxPool2d(2), t.nn.Flatten()
    model = t.nn.Sequential(*layers, t.nn.LayerNorm(8), t.nn.Linear(8, 3))
    return model, {name: sample(t, *p.shape, seed=i) for i, (name, p) in enumerate(model.named_parameters())}


def test_a_gradient_for_each_example():
    def code(t):
        model, parameters = network(t)

        def loss(parameters, image, label):
            return t.nn.functional.cross_entropy(t.func.functional_call(model, parameters, image[None]), label[None])

        return t.func.vmap(t.func.grad(loss), (None, 0, 0))(parameters, sample(t, 3, 1, 4, 4), t.tensor([2, 0, 1]))

    agrees_with_pytorch(code)


def test_an_ensemble_runs_as_one_model():
    models = [nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2)) for _ in range(3)]
    parameters, buffers = func.stack_module_state(models)
    x = rl.randn(5, 3)
    together = func.vmap(lambda p, b: func.functional_call(models[0], (p, b), (x,)))(parameters, buffers)
    assert_same(together, rl.stack([model(x) for model in models]))
    together.sum().backward()
    assert parameters["2.bias"].grad.tolist() == [[5, 5]] * 3


def test_functional_call_follows_ties_and_restores_the_module_after_an_error():
    model = nn.Sequential(nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False))
    model[1].weight = original = model[0].weight
    three, x = {"0.weight": rl.tensor([[3.0]])}, rl.ones(1)
    assert func.functional_call(model, three, x).item() == 9
    assert func.functional_call(model, three, x, tie_weights=False).item() == pytest.approx(3 * original.item())
    with pytest.raises(RuntimeError, match="linear"):
        func.functional_call(model, three, rl.ones(2))
    with pytest.raises(AttributeError, match=r"0\.wieght"):
        func.functional_call(model, three | {"0.wieght": x}, x)
    with pytest.raises(RuntimeError, match=r"missing keys \['1.weight'\]"):
        func.functional_call(model, three, x, tie_weights=False, strict=True)
    assert model[0].weight is original and list(model.parameters()) == [original]


def test_transforms_pass_through_scan():
    def looped(w, xs):
        return rl.scan(lambda h, x: ((w @ h + x).tanh(), None), xs[0] * 0, xs)[0].sum()

    def unrolled(w, xs):
        h = xs[0] * 0
        for x in xs:
            h = (w @ h + x).tanh()
        return h.sum()

    w, xs = sample(rl, 2, 2), sample(rl, 3, 4, 2)
    for transform in (func.grad, func.jacfwd, func.hessian):
        assert_same(func.vmap(transform(looped), (None, 0))(w, xs), rl.stack([transform(unrolled)(w, x) for x in xs]))
    inside = rl.scan(lambda w, x: (w - 0.1 * func.grad(unrolled)(w, x), None), w, xs)[0]
    for x in xs:
        w = w - 0.1 * func.grad(unrolled)(w, x)
    assert_same(inside, w)


def test_linearize_runs_the_function_once():
    calls = []
    x = sample(rl, 3)
    value, push = func.linearize(lambda x: calls.append(1) or x.sin(), x)
    assert_same([value, push(x), push(x * 2)], [x.sin(), x * x.cos(), 2 * x * x.cos()])
    assert calls == [1]


def test_randomness_under_vmap():
    def noisy(x):
        return x + rl.rand(4)

    x = rl.zeros(3, 4)
    with pytest.raises(RuntimeError, match="randomness="):
        func.vmap(noisy)(x)
    assert len(np.unique(func.vmap(noisy, randomness="same")(x).numpy())) == 4
    rl.manual_seed(1)
    different = func.vmap(noisy, randomness="different")(x)
    rl.manual_seed(1)
    assert_same(different, rl.stack([noisy(row) for row in x]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: func.grad(rl.exp)(x), RuntimeError, r"shape \(\), not \[\(2, 3\)\]"),
        (lambda x: func.grad(rl.sum)(x.long()), RuntimeError, "int64"),
        (lambda x: func.grad(rl.sum, 1)(x), RuntimeError, "argnums is 1"),
        (lambda x: func.grad(rl.sum)(2.0), TypeError, "not float"),
        (lambda x: func.grad(rl.sum, has_aux=True)(x), RuntimeError, "output, aux"),
        (lambda x: func.jvp(rl.exp, x, x), RuntimeError, "tuples"),
        (lambda x: func.jvp(rl.exp, (x,), (x[0],)), RuntimeError, r"\[\(3,\)\].*\[\(2, 3\)\]"),
        (lambda x: func.vjp(rl.exp, x)[1]((x, x)), ValueError, "does not match"),
        (lambda x: func.vmap(rl.add)(x, x.T), ValueError, r"\[2, 3\]"),
        (lambda x: func.vmap(rl.add)(x, 1), ValueError, "None for it in in_dims"),
        (lambda x: func.vmap(rl.exp, 2)(x), ValueError, "no dimension 2"),
        (lambda x: func.vmap(rl.exp, (0, 0))(x), ValueError, "in_dims is"),
        (lambda x: func.vmap(branching)(x), RuntimeError, "where"),
        (lambda x: func.vmap(lambda row: x.add_(row))(x), RuntimeError, "in place"),
    ],
)
def test_mistakes_are_explained(call, error, message):
    with pytest.raises(error, match=message):
        call(rl.ones(2, 3))
    assert rl.is_grad_enabled() and (rl.ones(1) + 1).item() == 2
