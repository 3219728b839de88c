"""XOR: the function that a perceptron cannot learn, and a hidden layer can.

A perceptron draws one line, which is enough for AND and OR. A network of six weights learns XOR of the rounded inputs
on the unit square as well as it can without biases; with biases and a few more units it gets nearly all of the square.
Networks that are only just wide enough often stick in a local minimum, and wider ones do not.
"""

from lesson import Lesson

import rushlight as torch
from rushlight import func
from rushlight.models import SVM, Perceptron, logic_network

lesson = Lesson(__doc__)
options = lesson.start()
corners = torch.tensor([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
side = (torch.arange(100) + 0.5) / 100
square = torch.cartesian_prod(side, side)


def xor(x):
    return (x[..., 0].round() != x[..., 1].round()).to(x.dtype)


# 1. One unit. Two layers of McCulloch-Pitts units can be wired for XOR, but the perceptron's rule trains only one.
gates = {"AND": corners.amin(1), "OR": corners.amax(1), "XOR": xor(corners)}
signs = 2 * corners - 1  # as inputs, -1 and 1 keep the line away from the corners
perceptrons = {name: Perceptron(2).fit(signs, truth, epochs=32) for name, truth in gates.items()}
gate_accuracy = {name: perceptrons[name].accuracy(signs, truth) for name, truth in gates.items()}
for name, perceptron in perceptrons.items():
    mistakes = " ".join(f"{count:.0f}" for count in perceptron.history["mistakes"][:16])
    print(f"Perceptron on {name:3}: {gate_accuracy[name]:4.0%} right. Mistakes in each epoch: {mistakes} ...")
print("XOR, wired by hand:", logic_network(lambda a, b: a != b, 2)(corners)[:, 0].tolist())


# 2. A hidden layer, trained online.
def six_weights(w, x):
    x0, x1 = x[..., 0], x[..., 1]
    return w[4] * torch.sigmoid(w[0] * x0 + w[2] * x1) + w[5] * torch.sigmoid(w[1] * x0 + w[3] * x1)


def with_biases(w, x):
    """`w` has a column for each hidden unit: two weights, a bias, and its weight in the output. w[4, 0] is a bias."""
    x = 2 * x - 1  # centred inputs are learnt sooner
    hidden = torch.sigmoid(x[..., :1] * w[0] + x[..., 1:] * w[1] + w[2])
    return (hidden * w[3]).sum(-1) + w[4, 0]


def descend(network, weights, inputs, targets, rate):
    """A step down half the squared error for each input in turn. `scan` runs that loop as native code."""

    def error(w, x, z):
        return ((network(w, x) - z) ** 2).sum() / 2

    def step(w, example):
        return w - rate * func.grad(error)(w, *example), None

    return torch.scan(step, weights, (inputs, targets))[0]


examples = [(0.6, 0.4, 1), (0.1, 0.2, 0), (0.8, 0.6, 0), (0.3, 0.7, 1), (0.7, 0.3, 1), (0.7, 0.7, 0), (0.2, 0.9, 1)]
passes = torch.tensor(examples, dtype=torch.float64).repeat(10_000, 1)
start = torch.tensor([1, 2, -1, 1, -2, 1], dtype=torch.float64)
check = descend(six_weights, start, passes[:, :2], passes[:, 2], rate=0.1)
print("\nAfter 10,000 passes over seven points, w =", [round(weight, 3) for weight in check.tolist()])
print("The course's answer is                    ", [0.968, 4.689, 0.628, 2.623, -18.737, 14.377])

points = torch.rand(1_000_000 if options.quick else 3_000_000, 2)
biased = torch.randn(5, 32)
for rate in (0.1, 0.1, 0.02):
    biased = descend(with_biases, biased, points, xor(points), rate)
svm = SVM(2, kernel="gaussian", C=100).fit(points[:500], xor(points[:500]))

regions = {
    "Six weights, no biases": six_weights(check, square.double()) > 0.5,
    "32 hidden units with biases": with_biases(biased, square) > 0.5,
    "Gaussian SVM, 500 points": svm.predict(square) == 1,
}
right = {name: (region == xor(square)).float().mean().item() for name, region in regions.items()}
print()
for name, share in right.items():
    print(f"{name:28} gets {share:.1%} of the square right")


# 3. Local minima. `vmap` trains many networks side by side, each from its own random start.
def share_stuck(width, networks=64 if options.quick else 1024, steps=5000):
    def train(w):
        w = descend(with_biases, w, corners.expand(steps, 4, 2), xor(corners).expand(steps, 4), rate=0.4 / width)
        return ((with_biases(w, corners) > 0.5) != xor(corners)).any()

    return torch.vmap(train)(torch.randn(networks, 5, width)).float().mean().item()


stuck = {width: share_stuck(width) for width in ((2, 8) if options.quick else (2, 3, 4, 8))}
print("\nNetworks that never learn the four corners:")
for width, share in stuck.items():
    print(f"{width:3} hidden units: {share:.1%}")


def paint(axes, region, title):
    axes.imshow(region.reshape(100, 100).T, origin="lower", extent=(0, 1, 0, 1), cmap="coolwarm", vmin=-1, vmax=2)
    axes.set(title=title, xticks=[0, 1], yticks=[0, 1], xlim=(-0.06, 1.06), ylim=(-0.06, 1.06))


with lesson.plot(2, 4, panel=(2.5, 2.6)) as (top, bottom):
    for axes, (name, truth) in zip(top, gates.items()):
        paint(axes, perceptrons[name].predict(2 * square - 1), f"Perceptron on {name}\n{gate_accuracy[name]:.0%} right")
        axes.scatter(*corners.T, c=truth, cmap="coolwarm", s=70, edgecolors="black")
        top[3].plot(perceptrons[name].history["mistakes"], label=name)
    top[3].set(title="The perceptron's mistakes", xlabel="epoch", yticks=range(5), ylim=(-0.2, 5))
    top[3].legend(ncols=3, columnspacing=0.8, handlelength=1, loc="upper center")
    for axes, (name, region) in zip(bottom, regions.items()):
        paint(axes, region, f"{name}\n{right[name]:.1%} right")
        axes.plot([0, 1, torch.nan, 0.5, 0.5], [0.5, 0.5, torch.nan, 0, 1], "k:", linewidth=0.8)
    bottom[0].scatter(*passes[:7, :2].T, c=passes[:7, 2], cmap="coolwarm", edgecolors="black")
    bottom[2].scatter(*svm.support_vectors.T, s=8, facecolors="none", edgecolors="black", linewidths=0.5)
    bottom[3].bar_label(bottom[3].bar(list(map(str, stuck)), [100 * share for share in stuck.values()]), fmt="%.1f")
    bottom[3].set(title="Stuck in a local minimum", xlabel="hidden units", ylabel="% of networks", ymargin=0.15)

without_biases, biases, kernel = right.values()
lesson.finish(
    perceptron=gate_accuracy, weights=check, without_biases=without_biases, with_biases=biases, svm=kernel, stuck=stuck
)
