"""Why deep networks were hard to train, why they are worth it, and why one hidden layer is enough in principle.

Each layer multiplies the gradient by its weights and its activation's slope. Unless the first weights are scaled to
make that factor 1, the gradient vanishes or explodes with depth. Once they do train, deep networks compute parity with
far fewer weights than shallow ones. And one hidden layer draws any curve, as closely as its width allows.
"""

from itertools import pairwise

from lesson import Lesson

import rushlight as torch
from rushlight import nn, optim

lesson = Lesson(__doc__)
options = lesson.start()


def network(widths, activation):
    layers = [layer for before, after in pairwise(widths) for layer in (nn.Linear(before, after), activation())]
    return nn.Sequential(*layers[:-1])


def train(model, x, y, loss, epochs, weight_decay=0):
    optimizer = optim.AdamW(model.parameters(), weight_decay=weight_decay)
    schedule = optim.lr_scheduler.OneCycleLR(optimizer, 0.03, epochs * (len(x) // 32))
    torch.fit(model, (x, y), loss=loss, optimizer=optimizer, scheduler=schedule, epochs=epochs, progress=False)
    return model.requires_grad_(False)


# 1. The gradient at each of 20 layers of 100 units, before any training.
ACTIVATIONS = {"sigmoid": torch.sigmoid, "tanh": torch.tanh, "ReLU": torch.relu}
DEVIATIONS = {"small: 0.03": 0.03, "Glorot: √(1/n)": 0.1, "He: √(2/n)": 0.1 * 2**0.5, "large: 0.4": 0.4}


def gradient_sizes(activation, deviation):
    """Of the loss with respect to each layer's output, relative to the last."""
    outputs = [torch.randn(64, 100, dtype=torch.float64, requires_grad=True)]
    for weight in deviation * torch.randn(20, 100, 100, dtype=torch.float64):
        outputs.append(activation(outputs[-1] @ weight))
    gradients = torch.autograd.grad(outputs[-1], outputs[1:], torch.randn_like(outputs[-1]))
    return (torch.stack(gradients).norm(dim=(1, 2)) / gradients[-1].norm()).tolist()


sizes = {a: {d: gradient_sizes(ACTIVATIONS[a], DEVIATIONS[d]) for d in DEVIATIONS} for a in ACTIVATIONS}
first_over_last = {a: {d.split(":")[0]: sizes[a][d][0] for d in DEVIATIONS} for a in ACTIVATIONS}
print("The gradient at the first layer over that at the last, by the deviation of the weights")
print(f"{'':8}" + "".join(f"{name:>16}" for name in DEVIATIONS))
for name, ratios in first_over_last.items():
    print(f"{name:8}" + "".join(f"{ratio:16.1e}" for ratio in ratios.values()))

# 2. Is the number of ones among 10 bits odd? A quarter of the 1,024 patterns are held out.
bits = (torch.randperm(1024)[:, None] >> torch.arange(10)) & 1
x, odd = 2.0 * bits - 1, bits.sum(1) % 2
WIDTHS = {1: [32], 3: [12]} if options.quick else {1: [8, 16, 32, 64, 128, 256], 2: [6, 10, 16, 24], 3: [5, 8, 12, 18]}
parity = []
print("\nParity\nhidden layers  width  weights  held-out accuracy")
for depth, widths in WIDTHS.items():
    for width in widths:
        scores = []
        for _ in range(3 if options.quick else 9):
            model = network([10, *[width] * depth, 2], nn.ReLU)
            train(model, x[:768], odd[:768], nn.CrossEntropyLoss(), epochs=200, weight_decay=0.1)
            scores.append((model(x[768:]).argmax(1) == odd[768:]).float().mean())
        weights, accuracy = sum(p.numel() for p in model.parameters()), torch.stack(scores).median().item()
        parity.append({"depth": depth, "width": width, "weights": weights, "accuracy": accuracy})
        print(f"{depth:13}{width:7}{weights:9}{accuracy:19.1%}")

# 3. One hidden layer of tanh units, each a soft step, adds up to a curve.
along = torch.linspace(-3, 3, 512)[:, None]
curve = torch.sin(3 * along) * torch.exp(-(along**2) / 8) + along / 3
drawn = {
    width: train(network([1, width, 1], nn.Tanh), along, curve, nn.MSELoss(), 100 if options.quick else 600)(along)
    for width in ((2, 32) if options.quick else (1, 3, 32))
}
curve_error = {width: (values - curve).square().mean().sqrt().item() for width, values in drawn.items()}
print("\nThe curve's root mean squared error:", ", ".join(f"{e:.3f} at width {n}" for n, e in curve_error.items()))

with lesson.plot(1, 3, panel=(3.2, 2.8), sharey=True, name="depth_gradients") as panels:
    for axes, name in zip(panels, ACTIVATIONS):
        for label, values in sizes[name].items():
            axes.semilogy(range(1, 21), values, label=label)
        axes.set(title=name, xlabel="layer", xticks=[1, 5, 10, 15, 20])
    panels[0].set(ylabel="gradient / the last layer's")
    panels[2].legend(title="weights' deviation", loc="lower right")

with lesson.plot(1, 2, panel=(4.8, 3.0)) as (left, right):
    for depth in WIDTHS:
        points = [(run["weights"], run["accuracy"]) for run in parity if run["depth"] == depth]
        left.semilogx(*zip(*points), "o-", label=str(depth))
    left.set(title="Parity of 10 bits", xlabel="weights", ylabel="held-out accuracy (median)")
    left.legend(title="hidden layers")
    right.plot(along[:, 0], curve[:, 0], color="0.8", linewidth=5, label="target")
    for width, values in drawn.items():
        right.plot(along[:, 0], values[:, 0], label=f"width {width}", linewidth=1.2)
    right.set(title="One hidden layer draws a curve")
    right.legend()

lesson.finish(first_over_last=first_over_last, parity=parity, curve_error=curve_error)
