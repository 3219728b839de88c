"""The paths that optimisers take, and how many examples to look at before each step.

Above, a curved valley. Plain descent needs a small rate for the steep walls, and then crawls along the floor. Momentum
gathers speed along it, and the adaptive methods give each weight a rate of its own.
Below, a line is fitted to 256 points. The full batch steps straight but seldom. Online learning arrives within the
first epoch and never comes to rest. Mini-batches get most of both.
"""

from lesson import Lesson

import rushlight as torch
from rushlight import optim

lesson = Lesson(__doc__)
options = lesson.start()


def path_of(make_optimizer, start, losses):
    """Where the weights go, with a step for each function in `losses`."""
    w = torch.tensor(start, requires_grad=True)
    optimizer, path = make_optimizer([w]), [w.tolist()]
    for loss in losses:
        optimizer.zero_grad()
        loss(w).backward()
        optimizer.step()
        path.append(w.tolist())
    return torch.tensor(path)


def contours(axes, loss, across, up, lowest):
    u, v = torch.linspace(*across, 80), torch.linspace(*up, 80)
    heights = loss(torch.cartesian_prod(u, v)).reshape(80, 80).T
    axes.contour(u, v, (heights + 0.03).log(), 12, colors="0.85", linewidths=0.7, linestyles="solid")
    axes.plot(*lowest, "k*", markersize=9, zorder=3)


# 1. Optimisers, on Rosenbrock's valley with gentler walls. Its lowest point is (1, 1).
def valley(w):
    return (1 - w[..., 0]) ** 2 + 10 * (w[..., 1] - w[..., 0] ** 2) ** 2


OPTIMIZERS = {
    "plain descent": lambda w: optim.SGD(w, lr=0.005),
    "momentum": lambda w: optim.SGD(w, lr=0.005, momentum=0.9),
    "Nesterov": lambda w: optim.SGD(w, lr=0.005, momentum=0.9, nesterov=True),
    "Adagrad": lambda w: optim.Adagrad(w, lr=0.5),
    "RMSprop": lambda w: optim.RMSprop(w, lr=0.02),
    "Adam": lambda w: optim.Adam(w, lr=0.1),
}
steps = 400
paths = {name: path_of(make, [-0.4, 2.0], [valley] * steps) for name, make in OPTIMIZERS.items()}
final_loss = {name: valley(path[-1]).item() for name, path in paths.items()}
print(f"The height after {steps} steps")
for name, height in final_loss.items():
    print(f"  {name:14}{height:10.1e}")

# 2. Batch sizes, at one rate. The weights are a line's slope and intercept.
x = torch.randn(256) + 0.5
y = 2 * x + 1 + torch.randn(256)
best = torch.linalg.lstsq(torch.stack([x, torch.ones(256)], 1), y[:, None]).solution[:, 0]


def squared_error(w, x=x, y=y):
    return ((w[..., :1] * x + w[..., 1:] - y) ** 2).mean(-1)


def batch_losses(size, epochs):
    for _ in range(epochs):
        order = torch.randperm(256)
        for batch in zip(x[order].split(size), y[order].split(size)):
            yield lambda w, batch=batch: squared_error(w, *batch)


epochs = 4 if options.quick else 10
SIZES = {"online": 1, "mini-batches of 16": 16, "full batch": 256}
walks = {name: path_of(lambda w: optim.SGD(w, 0.04), [-1.0, 3.0], batch_losses(n, epochs)) for name, n in SIZES.items()}
excess = {name: squared_error(walk) - squared_error(best) for name, walk in walks.items()}
excess_loss = {name: values[len(values) * 3 // 4 :].mean().item() for name, values in excess.items()}
print(f"\nThe loss above the least possible, over the last quarter of {epochs} epochs")
for name, value in excess_loss.items():
    print(f"  {name:20}{value:8.4f}  ({len(walks[name]) - 1} steps)")

with lesson.plot(2, 2, panel=(4.4, 3.1)) as ((surface, heights), (bowl, curves)):
    contours(surface, valley, (-1.8, 1.5), (-0.5, 2.4), (1, 1))
    for name, path in paths.items():
        surface.plot(*path.T, "o-", markevery=[-1], label=name, linewidth=1)
        heights.semilogy(valley(path).clamp(min=1e-8), linewidth=1)
    surface.set(title="Six optimisers in a curved valley", xlim=(-1.8, 1.5), ylim=(-0.5, 2.4))
    heights.set(xlabel="step", ylabel="height")
    surface.legend(loc=(0.48, 0.55), fontsize=8)
    contours(bowl, squared_error, (-1.5, 3.5), (-0.5, 3.8), best)
    for name, walk in walks.items():
        bowl.plot(*walk[:400].T, ".-", linewidth=0.6, markersize=1 + SIZES[name] ** 0.3)
        curves.semilogy(torch.linspace(0, epochs, len(walk)), excess[name].clamp(min=1e-4), label=name, linewidth=0.8)
    bowl.set(title="Three batch sizes fit a line", xlabel="slope", ylabel="intercept")
    curves.set(xlabel="epoch", ylabel="loss above the least possible", ylim=(None, 300))
    curves.legend(ncols=3, columnspacing=1, handlelength=1)

lesson.finish(final_loss=final_loss, excess_loss=excess_loss)
