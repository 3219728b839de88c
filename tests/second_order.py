"""Compares two computations in their values and their first and second derivatives, in float64."""

from functools import partial

import numpy as np

import rushlight


def normal(rng, *shape):
    return rng.standard_normal(shape)


def coin(rng):
    return bool(rng.integers(2))


def sizes(rng, count, low=1, high=5):
    return rng.integers(low, high + 1, count).tolist()


def leaves(nested):
    if isinstance(nested, tuple | list):
        return [leaf for part in nested for leaf in leaves(part)]
    return [] if nested is None else [nested]


def observe(lib, function, arrays, parameters=()):
    """The results of `function(*tensors)`, a random projection's gradients, and the gradients of a projection of those.

    The first gradients are taken twice, because `create_graph` takes another path.
    """
    rng = np.random.default_rng(0)
    inputs = [lib.tensor(array, requires_grad=True) for array in arrays]
    variables = [*inputs, *parameters]

    def gradients(tensors, **options):
        total = sum((x * lib.tensor(normal(rng, *x.shape))).sin().sum() for x in tensors)
        found = lib.autograd.grad(total, variables, allow_unused=True, retain_graph=True, **options)
        return [lib.zeros_like(x) if g is None else g for x, g in zip(variables, found)]

    results = leaves(function(*inputs))
    first, tracked = gradients(results), gradients(results, create_graph=True)
    groups = {"result": results, "gradient": first, "tracked gradient": tracked, "second": gradients(tracked)}
    return {f"{label} {i}": x.detach().numpy() for label, group in groups.items() for i, x in enumerate(group)}


def assert_same(ours, theirs):
    assert list(ours) == list(theirs)
    for label, expected in theirs.items():
        tolerance = 1e-9 * max(1, np.abs(expected).max(initial=0))
        np.testing.assert_allclose(ours[label], expected, 0, tolerance, equal_nan=False, err_msg=label, strict=True)


def compare_modules(torch, build, call, arrays):
    """`build(lib)` makes a module, and `call(lib, module, *tensors)` uses it. Both get the same random weights."""
    rng, seen = np.random.default_rng(1), []
    modules = {lib: build(lib).double() for lib in (rushlight, torch)}
    state = {name: 0.5 * normal(rng, *x.shape) for name, x in modules[torch].state_dict().items()}
    for lib, module in modules.items():
        assert list(module.state_dict()) == list(state)
        module.load_state_dict({name: lib.tensor(x) for name, x in state.items()})
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):  # the others differentiate only once
            seen.append(observe(lib, partial(call, lib, module), arrays, list(module.parameters())))
    assert_same(*seen)
