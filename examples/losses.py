"""Each output activation has its loss, because both come from one distribution.

Let the network's last linear output z decide a distribution over the target y. The loss is -log p(y), less whatever
does not depend on z, and the activation turns z into that distribution's mean. The gradient is then always
activation(z) - y, the plain error. A mismatched pair loses that: a sigmoid with the squared error stops learning
just where it is most wrong.
"""

from lesson import Lesson

import rushlight as torch
from rushlight import distributions
from rushlight.nn import functional as F

lesson = Lesson(__doc__)
options = lesson.start()

z = torch.linspace(-5, 5, 41 if options.quick else 401, dtype=torch.float64, requires_grad=True)
one, three = torch.ones_like(z), torch.full_like(z, 3)
logits = torch.stack([z, 0 * one, one], 1)  # of three classes, where the first is the right one
first = torch.zeros(len(z), dtype=torch.long)

# For each value of z: the output, the target, the loss, and the log probability of the target.
pairs = {
    ("a quantity", "identity", "squared error / 2", "Gaussian"): (
        z, one, F.mse_loss(z, one, reduction="none") / 2, distributions.Normal(z, 1).log_prob(one),
    ),
    ("yes or no", "sigmoid", "binary cross-entropy", "Bernoulli"): (
        z.sigmoid(), one, F.binary_cross_entropy_with_logits(z, one, reduction="none"),
        distributions.Bernoulli(probs=z.sigmoid()).log_prob(one),
    ),
    ("one of several", "softmax", "cross-entropy", "categorical"): (
        logits.softmax(1)[:, 0], one, F.cross_entropy(logits, first, reduction="none"),
        distributions.Categorical(probs=logits.softmax(1)).log_prob(first),
    ),
    ("a count", "exp", "Poisson loss", "Poisson"): (
        z.exp(), three, F.poisson_nll_loss(z, three, reduction="none"), (z.exp() ** 3 * (-z.exp()).exp() / 6).log(),
    ),
}  # fmt: skip


def slope(loss):
    return torch.autograd.grad(loss.sum(), z, retain_graph=True)[0]


mismatched = F.mse_loss(z.sigmoid(), one, reduction="none") / 2
likelihood_gap, gradient_gap = {}, {}
print(f"{'target':16}{'activation':12}{'loss':22}{'distribution':14}{'loss + log p':>14}{'gradient - error':>18}")
with lesson.plot(2, 4, panel=(2.5, 2.3), sharex=True, sharey="row") as panels:
    for (top, bottom), (names, (output, y, loss, log_p)) in zip(panels.T, pairs.items()):
        target, activation, loss_name, distribution = names
        constant = loss + log_p
        likelihood_gap[distribution] = (constant.max() - constant.min()).item()
        gradient_gap[distribution] = (slope(loss) - (output - y)).abs().max().item()
        gaps = f"{constant.mean().item():14.3f}{gradient_gap[distribution]:18.0e}"
        print(f"{target:16}{activation:12}{loss_name:22}{distribution:14}{gaps}")

        top.plot(z.detach(), -log_p.detach(), color="0.8", linewidth=4, label="-log p(y)")
        top.plot(z.detach(), loss.detach(), label="loss")
        top.set(title=f"{distribution}, y = {y[0].item():.0f}\n{activation}, {loss_name}", ylim=(-1, 7))
        bottom.plot(z.detach(), (output - y).detach(), color="0.8", linewidth=4, label="output - y")
        bottom.plot(z.detach(), slope(loss), label="gradient")
        bottom.set(xlabel="z", ylim=(-3.3, 2))
    for axes, curve in zip(panels[:, 1], (mismatched.detach(), slope(mismatched))):
        axes.plot(z.detach(), curve, "C3--", label="with squared error")
        axes.legend()

print("\nAt z = -5 a sigmoid is sure and wrong. Its gradient is")
matched, saturated = z[0].sigmoid().item() - 1, slope(mismatched)[0].item()
print(f"{matched:.4f} with cross-entropy, and {saturated:.4f} with the squared error.")
lesson.finish(likelihood_gap=likelihood_gap, gradient_gap=gradient_gap, mismatched_gradient=saturated)
