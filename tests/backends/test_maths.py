import elementwise_cases as cases
import pytest

from rushlight.graph.elementwise import Elementwise
from rushlight.graph.node import PRIMITIVES


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_functions_of_floats(dtype):
    cases.check_floats(dtype)


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
def test_functions_of_integers_never_trap(dtype):
    cases.check_integers(dtype)


def test_casts():
    cases.check_casts()


def test_no_primitive_is_left_out():
    elsewhere = {"cast", "where", "checked", "stop_gradient"}
    every = {name for name, primitive in PRIMITIVES.items() if isinstance(primitive, Elementwise)}
    assert every == {*cases.UNARY, *cases.BINARY, *cases.INTEGER, *elsewhere}
