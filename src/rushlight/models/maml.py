"""Model-agnostic meta-learning (Finn, Abbeel and Levine, 2017): weights from which a few steps learn a new task."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from .. import nn, optim
from ..func import functional_call, grad
from ..tensors import Tensor, no_grad, vmap
from ..training import fit
from .episodes import Tasks, floats

Loss = Callable[[Tensor, Tensor], Tensor]
_ROUND_STEPS, _ROUND_NUMBERS = 500, 1 << 24  # the most that is drawn at a time


class OverTasks(nn.Module):
    """`loss` over the rows of all the tasks together."""

    def __init__(self, loss: Loss) -> None:
        super().__init__()
        self.loss = loss

    def forward(self, output: Tensor, target: Tensor) -> Tensor:
        return self.loss(output.flatten(0, 1), target.flatten(0, 1))


class MAML(nn.Module):
    """Answers each task's queries after `steps` of gradient descent, at `inner_lr`, on the `loss` of its support rows.

    Those steps are part of the computation, so the gradient of the answers goes back through them to the weights of
    `network`, by second derivatives. With `first_order`, each step's gradient is taken for a constant.
    """

    def __init__(
        self, network: nn.Module, loss: Loss, inner_lr: float = 0.01, steps: int = 1, first_order: bool = False
    ) -> None:
        super().__init__()
        if any(getattr(module, "track_running_stats", False) for module in network.modules()):
            raise ValueError("tasks cannot share running statistics; give batch norm track_running_stats=False")
        self.network, self.loss = network, loss
        self.inner_lr, self.steps, self.first_order = inner_lr, steps, first_order

    def descent(self, x: Tensor, y: Tensor, steps: int | None = None) -> list[dict[str, Tensor]]:
        """The weights by name, before any step on one task's rows and after each. Frozen ones are left out."""
        path: list[dict[str, Tensor]] = [{name: w for name, w in self.network.named_parameters() if w.requires_grad}]
        gradient = grad(lambda weights: self.loss(functional_call(self.network, weights, x), y))
        for _ in range(self.steps if steps is None else steps):
            slopes = {name: g.detach() if self.first_order else g for name, g in gradient(path[-1]).items()}
            path.append({name: w - self.inner_lr * slopes[name] for name, w in path[-1].items()})
        return path

    def forward(self, support_x: Tensor, support_y: Tensor, query_x: Tensor, steps: int | None = None) -> Tensor:
        """The first axis of each argument, and of the result, is the task."""

        def answer(x: Tensor, y: Tensor, queries: Tensor) -> Tensor:
            return functional_call(self.network, self.descent(x, y, steps)[-1], queries)

        return vmap(answer, randomness="different")(support_x, support_y, query_x)

    def adapt(self, x: Any, y: Any, steps: int | None = None) -> nn.Module:
        """A copy of the network, in evaluation mode, that has learnt one task from these rows."""
        learner = copy.deepcopy(self).eval()
        with no_grad():
            for name, weight in learner.descent(floats(x), floats(y), steps)[-1].items():
                learner.network.get_parameter(name).copy_(weight)
        return learner.network

    def fit(self, draw: Callable[[int], Tasks], steps: int, batch_size: int = 25, lr: float = 1e-3) -> list[float]:
        """Take `steps` of Adam, each on `batch_size` new tasks from `draw(count)`.

        Returns the queries' mean loss in each round, which is at most 500 steps.
        """
        numbers = batch_size * sum(floats(part).numel() for part in draw(1))
        size = max(min(_ROUND_STEPS, _ROUND_NUMBERS // numbers), 1)
        optimizer, loss, losses = optim.Adam(self.parameters(), lr), OverTasks(self.loss), []
        for done in range(0, steps, size):
            tasks = tuple(draw(min(size, steps - done) * batch_size))
            history = fit(self, tasks, loss=loss, optimizer=optimizer, batch_size=batch_size, progress=False)
            losses += history["loss"]
        return losses
