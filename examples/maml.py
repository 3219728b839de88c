"""MAML learns weights from which one step of gradient descent fits a new sine wave, given five of its points.

Each task is a wave of its own amplitude (0.1 to 5) and phase (0 to pi), as in Finn, Abbeel and Levine (2017).
A network that is simply pretrained on all the waves learns their average, from which five points teach it little.
"""

from lesson import Lesson

import rushlight as torch
from rushlight import nn, optim
from rushlight.models import MAML, Tasks, mlp

SHOTS, BATCH, MOST_STEPS = 5, 25, 10

lesson = Lesson(__doc__)
lesson.add_argument("--first-order", action="store_true", help="leave out the second derivatives")
options = lesson.start()
steps, trials = (1000, 50) if options.quick else (70_000, 600)
grid = torch.linspace(-5, 5, 100).reshape(100, 1)


def waves(count, queries=None):
    amplitude, phase = 0.1 + 4.9 * torch.rand(count, 1, 1), torch.pi * torch.rand(count, 1, 1)
    support, query = 10 * torch.rand(2, count, SHOTS, 1) - 5
    query = query if queries is None else queries.expand(count, -1, -1)
    return Tasks(support, amplitude * (support - phase).sin(), query, amplitude * (query - phase).sin())


# 1. MAML: the loss is taken after a step on each task's support points, and its gradient goes back through that step.
maml = MAML(mlp([1], 1, hidden=[40, 40]), nn.MSELoss(), inner_lr=0.01, first_order=options.first_order)
maml.fit(waves, steps, BATCH)

# 2. The rival: the same network, trained for as many steps on as many points, with no regard to their tasks.
network = mlp([1], 1, hidden=[40, 40])
points = [part.reshape(-1, 1) for part in waves(2 * steps * BATCH)[:2]]
optimizer = optim.Adam(network.parameters())
torch.fit(network, points, loss=nn.MSELoss(), optimizer=optimizer, batch_size=2 * SHOTS * BATCH, progress=False)


def curves(learner, tasks):
    """(steps, tasks, 100, 1): the answers before any step of fine-tuning, and after each."""

    def fine_tune(x, y):
        path = learner.descent(x, y, MOST_STEPS)
        return torch.stack([torch.func.functional_call(learner.network, w, grid) for w in path])

    with torch.no_grad():
        return torch.vmap(fine_tune, out_dims=1)(tasks.support_x, tasks.support_y)


def errors(answers, tasks):
    return (answers - tasks.query_y).square().mean((1, 2, 3))


# 3. The rival is fine-tuned at whichever rate suits it best. Then both meet new waves.
tuning, test = waves(trials, grid), waves(trials, grid)
rivals = [MAML(network, nn.MSELoss(), inner_lr=rate) for rate in (0.002, 0.005, 0.01, 0.02, 0.05)]
pretrained = min(rivals, key=lambda rival: errors(curves(rival, tuning), tuning)[-1].nan_to_num(torch.inf).item())
answers = {"MAML": curves(maml, test), "Pretrained": curves(pretrained, test)}
found = {name: errors(curve, test).tolist() for name, curve in answers.items()}

print(f"Mean squared error on {trials} new waves   before   1 step   {MOST_STEPS} steps")
for name, error in found.items():
    print(f"{name:36}{error[0]:8.2f} {error[1]:8.2f} {error[-1]:10.2f}")
print("Published for MAML: 0.67 after 1 step and 0.35 after 10; pretrained: 2.41 and 2.19.")

with lesson.plot(1, 3, panel=(3.4, 2.9)) as (*panels, right):
    for panel, (name, curve) in zip(panels, answers.items()):
        panel.plot(grid.numpy(), test.query_y[0].numpy(), color="0.8", linewidth=4, label="the wave")
        for taken, style in {0: "C2:", 1: "C2--", MOST_STEPS: "C2-"}.items():
            panel.plot(grid.numpy(), curve[taken, 0].numpy(), style, label=f"step {taken}")
        panel.plot(test.support_x[0].numpy(), test.support_y[0].numpy(), "k^", label="its five points")
        panel.set(title=name, ylim=(-6, 8))
        right.plot(found[name], "o-", markersize=3, label=name)
    panels[0].legend(ncols=3, fontsize=7, loc="upper center")
    right.set(title=f"Over {trials} waves", xlabel="steps of fine-tuning", ylabel="mean squared error", ylim=0)
    right.legend()

lesson.finish(
    maml_error=found["MAML"][-1],
    pretrained_error=found["Pretrained"][-1],
    maml_error_after_one=found["MAML"][1],
    pretrained_error_after_one=found["Pretrained"][1],
)
