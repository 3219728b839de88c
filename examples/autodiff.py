"""The gradient of f(x, y) = x / (1 + xy) at (3, 2), four ways. It is (1/49, -9/49).

Finite differences need a step, and no step is right: a large one measures the curve, and a small one measures
rounding. A formula is exact, but can grow much larger than the function. Automatic differentiation is exact and
costs a few times the function: once for each input in forward mode, and once for each output in reverse mode.

    python examples/autodiff.py [--quick] [--out FOLDER]
"""

import numpy as np
from lesson import Lesson

from rushlight import autograd

lesson = Lesson(__doc__)
options = lesson.start()


def f(x, y):
    return x / (1 + x * y)


x, y = 3.0, 2.0
exact = np.array([1 / 49, -9 / 49])
gradients = {}


# 1. Finite differences.
def one_sided(h):
    return np.array([f(x + h, y) - f(x, y), f(x, y + h) - f(x, y)]) / h


def central(h):
    return (one_sided(h) + one_sided(-h)) / 2


gradients["central differences, h = 1e-5"] = central(1e-5)
steps = np.logspace(-15, 0, 16 if options.quick else 301)
with lesson.plot(panel=(6.4, 4.8)) as axes:
    for estimate, label in ((one_sided, "one-sided: error of order h"), (central, "central: error of order h²")):
        axes.loglog(steps, [np.linalg.norm(estimate(h) - exact) for h in steps], label=label)
    axes.set(xlabel="step h", ylabel="error of the gradient", title="Rounding on the left, truncation on the right")
    axes.legend()

# 2. A formula.
partials = autograd.derivative_formula(f)
print(f"df/dx = {partials[0]}\ndf/dy = {partials[1]}")
gradients["formula"] = [float(p.subs({s: {"x": x, "y": y}[s.name] for s in p.free_symbols})) for p in partials]

# 3. Forward mode: dv is how fast v changes as one input does, so each input needs a pass.
passes = [autograd.forward_program(f, x, y, tangents=direction) for direction in ((1, 0), (0, 1))]
print(f"\nForward mode, along x:\n{passes[0]}\n\nForward mode, along y:\n{passes[1]}")
gradients["two forward passes"] = [program.derivatives[0].item() for program in passes]

# 4. Reverse mode: dv is how fast f changes as v does, so one pass serves every input.
program = autograd.reverse_program(f, x, y)
print(f"\nReverse mode:\n{program}")
gradients["one reverse pass"] = [derivative.item() for derivative in program.derivatives]
autograd.draw(f, x, y).save(options.out / "autodiff.dot")

print(f"\nThe graph for Graphviz is in {options.out}.\n")
print(f"{'':32}{'df/dx':>20}{'df/dy':>20}")
for method, (by_x, by_y) in (gradients | {"(1/49, -9/49)": exact}).items():
    print(f"{method:32}{by_x:20.15f}{by_y:20.15f}")
lesson.finish(gradient=gradients["one reverse pass"])
