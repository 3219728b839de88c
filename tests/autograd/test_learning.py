"""The tools for learners, against hand calculation, SymPy's own derivatives and ordinary autograd."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from both_libraries import assert_same, sample
from example_scripts import example_output

import rushlight as rl
from rushlight import func
from rushlight.autograd import derivative_formula, draw, formula, forward_program, reverse_program


def ratio(x, y):
    return x / (1 + x * y)


def network(w, x):
    hidden = (w @ x).relu() + rl.scan(lambda h, row: (h * row.tanh() + 1, None), x[:2], w.T)[0]
    if hidden.sum() > 0:
        hidden = hidden * x[0]
    return hidden.log_softmax(0)[1] + x.sort().values[0] + (w * sample(rl, 2, 3, seed=5)).norm()


def test_the_reverse_program_as_printed():
    program = reverse_program(ratio, 3, 2)
    assert [re.sub(" +", " ", line) for line in str(program).splitlines()] == [
        "v0 = x # 3",
        "v1 = y # 2",
        "v2 = v0 * v1 # 6",
        "v3 = 1 + v2 # 7",
        "v4 = v0 / v3 # 0.428571",
        "dv4 = 1 # 1",
        "dv0 = dv4 / v3 # 0.142857",
        "dv3 = -dv4 * v4 / v3 # -0.0612245",
        "dv2 = dv3 # -0.0612245",
        "dv0 += dv2 * v1 # 0.0204082",
        "dv1 = dv2 * v0 # -0.183673",
    ]
    assert [g.item() for g in program.derivatives] == pytest.approx([1 / 49, -9 / 49], rel=1e-14)


def test_one_forward_pass_for_each_partial_derivative():
    found = [forward_program(ratio, 3, 2, tangents=t).derivatives[0].item() for t in (None, (0, 1))]
    assert found == pytest.approx([1 / 49, -9 / 49], rel=1e-14)


@pytest.mark.parametrize("program", [forward_program, reverse_program])
def test_the_printed_lines_are_python_that_gives_the_printed_values(program):
    def function(x, y):
        return -(x - (y - x * x)).sin() / (x * y) - (x / (y / x.exp())).log() * -(y + 1).sqrt()

    scope = {**vars(math), "x": 0.7, "y": 1.9, "dx": 1.0, "dy": 0.0}
    for line in program(function, 0.7, 1.9).lines:
        exec(f"{line.name} {line.sign} {line.expression}", scope)
        assert scope[line.name] == pytest.approx(float(line.value), rel=1e-12)


@pytest.mark.parametrize("sign", [1, -1])
def test_arrays_loops_and_branches_agree_with_autograd(sign):
    w, x = sample(rl, 2, 3), sign * 9 * sample(rl, 3)
    reverse = reverse_program(network, w, x)
    assert_same((tuple(reverse.derivatives), *reverse.values), func.grad_and_value(network, (0, 1))(w, x))
    forward = forward_program(network, w, x, tangents=(w.cos(), x.cos()))
    assert_same(forward.derivatives[0], func.jvp(network, (w, x), (w.cos(), x.cos()))[1])
    assert len(str(reverse).splitlines()) == len(reverse.lines)


def test_a_random_draw_is_a_constant():
    def noisy(x):
        return (rl.nn.functional.dropout(x) * x).sum()

    x = sample(rl, 16)
    rl.manual_seed(0)
    expected = func.grad(noisy)(x)
    rl.manual_seed(0)
    assert_same(reverse_program(noisy, x).derivatives, [expected])


def test_a_result_that_is_not_one_number_needs_a_cotangent():
    with pytest.raises(ValueError, match=r"cotangent.*\(2,\)"):
        reverse_program(rl.square, [1, 2])
    assert reverse_program(rl.square, [1, 2], cotangent=[1, 10]).derivatives[0].tolist() == [2, 40]


def test_formulas_agree_with_sympys_own_derivatives():
    sympy = pytest.importorskip("sympy")
    x, y = sympy.symbols("x y", real=True)
    assert formula(ratio) == x / (1 + x * y)
    assert derivative_formula(ratio) == (1 / (x * y + 1) ** 2, -(x**2) / (x * y + 1) ** 2)
    assert derivative_formula(lambda x: x**3 / 3 + 0.1 * x) == x**2 + sympy.Rational(1, 10)
    assert derivative_formula(lambda x: x.erf()) == sympy.erf(x).diff(x)
    assert derivative_formula(lambda x: x.relu()) == sympy.Piecewise((0, x <= 0), (1, True))
    second = formula(func.grad(func.grad(lambda x: x.sin().exp() * x.log())))
    assert sympy.expand(second - (sympy.exp(sympy.sin(x)) * sympy.log(x)).diff(x, 2)) == 0


def test_formulas_of_arrays_and_of_the_branch_taken():
    sympy = pytest.importorskip("sympy")
    a, b = sympy.symbols("x_0 x_1", real=True)
    matrix = rl.tensor([[1.0, 2.0], [3.0, 4.0]]).double()
    assert list(derivative_formula(lambda x: x @ matrix @ x + x[0], [0, 0])) == [2 * a + 5 * b + 1, 5 * a + 8 * b]
    assert list(derivative_formula(lambda x: x[0] * x[1] if x.sum() > 0 else x[1], [1, 1])) == [b, a]
    with pytest.raises(NotImplementedError, match="scan"):
        formula(network, np.ones((2, 3)), np.ones(3))


def test_the_drawing_has_every_step_and_edge():
    pytest.importorskip("graphviz")
    source = draw(ratio, 3, 2).source
    assert sorted(re.findall(r"v(\d) -> v(\d)", source)) == [("0", "2"), ("0", "4"), ("1", "2"), ("2", "3"), ("3", "4")]
    assert r"v0 = x\lvalue 3\ldv0 = 0.0204082" in source


def test_the_example_finds_the_gradient_four_ways(tmp_path):
    for name in ("sympy", "matplotlib", "graphviz"):
        pytest.importorskip(name)
    *table, last = example_output("autodiff", tmp_path, "--quick")[-6:]
    assert json.loads(last)["gradient"] == pytest.approx([1 / 49, -9 / 49])
    np.testing.assert_allclose([list(map(float, row.split()[-2:])) for row in table], [[1 / 49, -9 / 49]] * 5, 1e-8)
    assert (tmp_path / "autodiff.png").read_bytes().startswith(b"\x89PNG")
    assert "v0 -> v2" in (tmp_path / "autodiff.dot").read_text()


def test_the_manual_runs_and_shows_what_is_printed(capsys):
    manual = (Path(__file__).parents[2] / "docs" / "autodiff.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})
    assert capsys.readouterr().out == "".join(re.findall(r"```\n(v0 .*?)```", manual, re.DOTALL))
