"""Compares a layer with PyTorch's layer of the same name: state, values, and first and second derivatives."""

import os

import numpy as np
import pytest
from second_order import assert_same, leaves, normal, observe

import rushlight


def seeds(count):
    """A parametrisation by seed. Native code is compiled for every case, so it takes only the first."""
    return pytest.mark.parametrize("seed", range(1 if os.environ.get("RUSHLIGHT_BACKEND") == "native" else count))


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


class Constant:
    """Marks an array of floats that is not differentiated."""

    def __init__(self, array):
        self.array = array


def _converted(lib, item):
    item = item.array if isinstance(item, Constant) else item
    return lib.tensor(item) if isinstance(item, np.ndarray) else item


def _is_variable(item):
    return isinstance(item, np.ndarray) and item.dtype.kind == "f"


def _first_order(lib, function, arrays, parameters):
    variables = [lib.tensor(array, requires_grad=True) for array in arrays]
    out = function(*variables)
    weights = lib.tensor(normal(np.random.default_rng(0), *out.shape))
    gradients = lib.autograd.grad((out * weights).sum(), [*variables, *parameters])
    return {f"result or gradient {i}": x.detach().numpy() for i, x in enumerate([out, *gradients])}


def _random_state(module):
    rng, state = np.random.default_rng(1), {}
    for name, x in module.state_dict().items():
        values = normal(rng, *x.shape) if x.is_floating_point() else x.numpy().copy()
        state[name] = abs(values) + 0.1 if name.endswith("running_var") else values
    return state


def agree(layer, *inputs, training=True, second_order=True, **options):
    """`layer` is a name in `nn`, built with `options`, or else a function from `nn` to a module.

    Arrays of floats among the `inputs` are differentiated. `second_order=False` is for where PyTorch has none.
    """
    torch = pytest.importorskip("torch")
    seen, state = [], None
    for lib in (torch, rushlight):
        settings = {name: _converted(lib, option) for name, option in options.items()}
        module = getattr(lib.nn, layer)(**settings) if isinstance(layer, str) else layer(lib.nn)
        module.double().train(training)
        state = state or _random_state(module)
        if not any(isinstance(option, np.ndarray) for option in options.values()):
            module.load_state_dict({name: lib.tensor(x) for name, x in state.items()})
        assert list(module.state_dict()) == list(state)

        def call(*variables, lib=lib, module=module):
            remaining = iter(variables)
            return module(*(next(remaining) if _is_variable(x) else _converted(lib, x) for x in inputs))

        watch = observe if second_order else _first_order
        found = watch(lib, call, list(filter(_is_variable, inputs)), list(module.parameters()))
        seen.append(found | {name: x.numpy() for name, x in module.state_dict().items()})
    assert_same(*seen[::-1])


def agree_as_function(name, *inputs, **options):
    """The same for a function of `nn.functional`."""

    def wrapped(nn):
        class Call(nn.Module):
            def forward(self, *tensors):
                return leaves(getattr(nn.functional, name)(*tensors, **options))

        return Call()

    agree(wrapped, *inputs)
