"""Rosenblatt's perceptron, which learns by its own rule and not by gradients."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ... import models, nn
from ...data.errors import DataError
from ...models.classifier import class_scores
from ...tensors import no_grad, tensor
from ...training.fitting import History
from ..uncertainty import best_temperature
from .base import Lesson, Problem, Recipe, standardised

_SETTINGS = {"epochs", "patience", "members"}


@dataclass(kw_only=True)
class Perceptron(Recipe):
    """Averaged weights, from the epoch that is most accurate on the tuning rows.

    The network is one linear layer, the mean of the members' net inputs, scaled so that they serve as logits.
    """

    members: int = 1

    @classmethod
    def propose(cls, problem: Problem, chosen: dict[str, Any]) -> Self:
        if problem.labels is None:
            raise DataError("a perceptron tells classes apart, and this target is a quantity; use --model linear")
        for name in sorted(chosen.keys() - _SETTINGS):
            option = "--" + name.replace("_", "-")
            raise DataError(f"--model perceptron has no setting {option}; it has --epochs, --patience and --members")
        patience = None if "epochs" in chosen else max(5, min(50, 100_000 // problem.rows))
        return cls(epochs=1000, patience=patience, batch_size=1, lr=1.0, optimizer="perceptron rule")

    def build(self, problem: Problem) -> nn.Module:
        return standardised(models.mlp(problem.shape, problem.outputs, hidden=()), problem.shape)

    def fit(self, network: nn.Module, lesson: Lesson) -> History:
        """The history's loss is the share of wrong outputs."""
        if getattr(lesson.loss, "weight", None) is not None:
            raise DataError("a perceptron has no loss to weigh; leave --class-weights out, or use --model linear")
        scaling = next((m for m in network.modules() if isinstance(m, models.Standardise)), nn.Identity())
        (layer,) = (m for m in network.modules() if isinstance(m, nn.Linear))
        (x, y), known = (scaling(tensor(lesson.training[0])), lesson.training[1]), lesson.tuning[1] >= 0
        tuning = (scaling(tensor(lesson.tuning[0][known])), lesson.tuning[1][known]) if known.any() else (x, y)
        perceptron = models.Perceptron(layer.in_features, layer.out_features, self.members, averaged=True)
        perceptron.fit(x, y, self.epochs, tuning, self.patience)
        with no_grad():  # the size of a perceptron's weights means nothing, so each member's is made alike
            size = perceptron.net_input(tuning[0]).square().mean((0, 2)).sqrt().clamp(min=1e-6)
            layer.weight.copy_(class_scores((perceptron.weight / size[:, None, None]).mean(0).T).T)
            layer.bias.copy_(class_scores((perceptron.bias / size[:, None]).mean(0)))
            temperature = best_temperature(np.array(layer(x.flatten(1).float())), y, np.ones(len(y)))
            layer.weight /= temperature
            layer.bias /= temperature
        return {
            "loss": [count / (len(y) * perceptron.units) for count in perceptron.history["mistakes"]],
            "validation_loss": [1 - accuracy for accuracy in perceptron.history["validation_accuracy"]],
        }
