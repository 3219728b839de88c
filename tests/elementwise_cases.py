"""Every elementwise primitive on awkward numbers, natively against NumPy in double precision."""

import numpy as np
from random_graphs import interpreted, run_natively

from rushlight.graph import elementwise as e
from rushlight.graph.kinds import dtype_of, kind_of
from rushlight.graph.node import PRIMITIVES, Graph, placeholder

UNARY = ["neg", "abs", "floor", "rint", "sqrt", "exp", "expm1", "log", "log1p", "tanh", "sigmoid", "erf", "lgamma"]
UNARY += ["sin", "cos", "tan"]
COMMON = ["add", "sub", "mul", "maximum", "minimum", "pow", "fmod", "eq", "ne", "lt", "le"]
BINARY = [*COMMON, "div", "atan2"]
INTEGER = [*COMMON, "floor_divide", "and", "or", "xor", "shift_left", "shift_right"]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, np.inf, -np.inf, np.nan, 1e-20, -1e-20, 1e30, -1e30, 88.7, 89, -80, 709, 711]


def graph_of(names, *arrays):
    inputs = [placeholder(kind_of(x.shape, dtype_of(x.dtype))) for x in arrays]
    return Graph(inputs, [PRIMITIVES[name](*inputs) for name in names])


def floats(dtype):
    rng = np.random.default_rng(0)
    spread = rng.standard_normal(3001) * 10.0 ** rng.uniform(-6, 3, 3001)
    return np.concatenate([SPECIAL, spread, np.linspace(-9, 9, 1001)]).astype(dtype)


def check_floats(dtype):
    """Within a few units in the last place, or flushed to zero where the result is about to be denormal."""
    x, limits = floats(dtype), np.finfo(dtype)
    pairs = [
        np.concatenate([grid.ravel(), y]).astype(dtype) for grid, y in zip(np.meshgrid(SPECIAL, SPECIAL), (x, x[::-1]))
    ]
    for names, arrays in ((UNARY, [x]), (BINARY, pairs)):
        wide = [array.astype("float64") for array in arrays]
        results = run_natively(graph_of(names, *arrays), arrays)[0]
        for name, ours, exact in zip(names, results, interpreted(graph_of(names, *wide), wide)):
            floor = 8 * limits.eps if name == "lgamma" else 1e-10 if name in ("sin", "cos") else 4 * limits.tiny
            with np.errstate(over="ignore"):
                np.testing.assert_allclose(ours, exact.astype(ours.dtype), 6 * limits.eps, floor, err_msg=name)


def check_integers(dtype):
    limits = np.iinfo(dtype)
    numbers = np.array([0, 1, 2, 3, 7, 8, 31, 32, 64, 100, -1, -2, -7, limits.min, limits.max]).astype(dtype)
    arrays = [grid.ravel() for grid in np.meshgrid(numbers, numbers)]
    graph = graph_of(INTEGER, *arrays)
    for name, ours, exact in zip(INTEGER, run_natively(graph, arrays)[0], interpreted(graph, arrays)):
        np.testing.assert_array_equal(ours, exact, err_msg=name, strict=True)


def check_casts():
    dtypes = [np.dtype(name) for name in ("bool", "uint8", "int32", "int64", "float32", "float64")]
    arrays = [np.linspace(0, 200, 37).astype(dtype) for dtype in dtypes]
    inputs = [placeholder(kind_of(x.shape, dtype_of(x.dtype))) for x in arrays]
    graph = Graph(inputs, [e.cast(x, dtype_of(dtype)) for x in inputs for dtype in dtypes])
    for ours, exact in zip(run_natively(graph, arrays)[0], interpreted(graph, arrays)):
        np.testing.assert_array_equal(ours, exact, strict=True)
