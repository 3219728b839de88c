"""Backpropagation by hand, in matrix form, checked against `backward()`.

Each row of a matrix is one example. Going forwards, layer l computes

    Z[l] = A[l] W[l] + b[l]        A[l + 1] = tanh(Z[l])

and the last Z is the logits. Going backwards, D[l] is the gradient of the loss with respect to Z[l]:

    D[last] = (softmax(Z[last]) - Y) / rows        D[l - 1] = (D[l] W[l]ᵀ) * (1 - A[l]²)
    dW[l] = A[l]ᵀ D[l]                             db[l] = the sum of the rows of D[l]
"""

from itertools import pairwise

from lesson import Lesson

import rushlight as torch
from rushlight.nn.functional import cross_entropy, one_hot

lesson = Lesson(__doc__)
options = lesson.start()

# Three spiral arms, one for each class.
labels = torch.arange(300) % 3
radius = torch.linspace(0.1, 1, 300, dtype=torch.float64)
angle = 2 * torch.pi * labels / 3 + 5 * radius + 0.15 * torch.randn(300)
points = radius[:, None] * torch.stack([angle.cos(), angle.sin()], 1)

widths = [2, 16, 16, 3]
weights = [torch.randn(m, n, dtype=torch.float64) / m**0.5 for m, n in pairwise(widths)]
biases = [torch.zeros(n, dtype=torch.float64) for n in widths[1:]]


def forward(x):
    """The input to each layer, and the logits."""
    activations = [x]
    for weight, bias in zip(weights[:-1], biases[:-1]):
        activations.append(torch.tanh(activations[-1] @ weight + bias))
    return activations, activations[-1] @ weights[-1] + biases[-1]


def gradients_by_hand():
    activations, logits = forward(points)
    delta = (logits.softmax(1) - one_hot(labels, 3)) / len(points)
    of_weights, of_biases = [], []
    for activation, weight in zip(reversed(activations), reversed(weights)):
        of_weights.insert(0, activation.T @ delta)
        of_biases.insert(0, delta.sum(0))
        delta = (delta @ weight.T) * (1 - activation**2)
    return of_weights + of_biases


# 1. The same numbers as automatic differentiation?
by_hand = gradients_by_hand()
parameters = [parameter.requires_grad_() for parameter in weights + biases]
cross_entropy(forward(points)[1], labels).backward()
automatic = [parameter.grad for parameter in parameters]

differences = [(ours - theirs).abs().max().item() for ours, theirs in zip(by_hand, automatic)]
print(f"{'':8}{'shape':10}{'largest gradient':>18}{'largest difference':>20}")
for name, gradient, difference in zip(["W[0]", "W[1]", "W[2]", "b[0]", "b[1]", "b[2]"], by_hand, differences):
    print(f"{name:8}{tuple(gradient.shape)!s:10}{gradient.abs().max().item():18.4f}{difference:20.1e}")

# 2. They are all that training needs.
losses = []
with torch.no_grad():
    for _ in range(700 if options.quick else 2000):
        for parameter, gradient in zip(parameters, gradients_by_hand()):
            parameter -= 0.2 * gradient
        losses.append(cross_entropy(forward(points)[1], labels).item())
    accuracy = (forward(points)[1].argmax(1) == labels).float().mean().item()
    side = torch.linspace(-1.1, 1.1, 150, dtype=torch.float64)
    regions = forward(torch.cartesian_prod(side, side))[1].argmax(1).reshape(150, 150).T
print(f"\nAfter {len(losses)} steps with the gradients by hand, {accuracy:.1%} of the points are on the right side.")

with lesson.plot(1, 3, panel=(3.3, 3.1)) as (left, middle, right):
    left.plot(*(torch.cat([part.flatten() for part in parts]) for parts in (automatic, by_hand)), ".")
    left.set(title=f"Gradients differ by {max(differences):.0e} at most", xlabel="backward()", ylabel="by hand")
    middle.semilogy(losses)
    middle.set(title="Descent with the gradients by hand", xlabel="step", ylabel="cross-entropy")
    right.imshow(regions, origin="lower", extent=(-1.1, 1.1, -1.1, 1.1), cmap="tab10", vmax=10, alpha=0.25)
    right.scatter(*points.T, c=labels, cmap="tab10", vmax=10, s=8)
    right.set(title="What it learns", xticks=[], yticks=[])

lesson.finish(largest_difference=max(differences), accuracy=accuracy)
