"""The default model for images. Its size and its augmentation follow from the images' number, shape and content."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from ... import models, nn, optim
from ...data.errors import DataError
from ...data.images import MOST_BYTES
from ...optim.lr_scheduler import OneCycleLR
from ...tensors import tensor
from .base import Problem, Recipe, epochs_for, standardised
from .likeness import Likeness

SMALLEST_SIDE, SMALLEST_LENET_SIDE = 4, 20
LARGE_SIDE = 44  # beyond which the first layer has a stride
MANY_IMAGES = 8192
EASY = 0.89  # of nearest neighbours being right, above which a small network leaves little to gain
LONG = 15  # epochs, from which a network would learn its images by heart unless they vary more
WIDEST_FEATURES, LAST_SIDE = 64, 4  # after the first layer, and after the last pooling
BYTES_A_PLACE = 1500  # about what a step holds for each place in the first layer's output
MEASURED_IMAGES = 256


@dataclass(kw_only=True)
class Convolutional(Recipe):
    network: str  # "lenet" for `models.cnn`, or "whitened" for `models.whitened_cnn`
    channels: list[int]
    poolings: int
    stride: int = 1
    hidden: list[int] = field(default_factory=list)
    activation: str = "relu"
    dropout: float = 0.0
    flips: bool = False
    shift: float = 0.0
    zoom: float = 0.0
    cutout: float = 0.0

    fewest_tuning_rows: ClassVar[int] = 500

    @classmethod
    def propose(cls, problem: Problem, chosen: dict[str, Any]) -> Self:
        if len(problem.shape) != 3 or min(problem.shape[1:]) < SMALLEST_SIDE:
            raise DataError(f"--model cnn needs images of at least {SMALLEST_SIDE} pixels a side; use --model mlp")
        assert problem.training is not None
        x, y = problem.training
        if problem.labels is None:  # a quantity may be a position or a size, which augmentation would change
            return cls._whitened(problem, chosen)
        likeness, epochs = Likeness(x, y), chosen.get("epochs", 0)
        fits_lenet = min(x.shape[2:]) >= SMALLEST_LENET_SIDE and max(x.shape[2:]) <= LARGE_SIDE
        wants_more = epochs >= LONG or chosen.get("optimizer") == "muon"
        if fits_lenet and not wants_more and len(x) >= MANY_IMAGES and likeness.neighbour_accuracy() >= EASY:
            return cls._lenet(problem)
        recipe = cls._whitened(problem, chosen)
        recipe.flips, recipe.shift, recipe.label_smoothing = likeness.faces_both_ways(), 0.05, 0.2
        if (epochs or recipe.epochs) >= LONG:
            recipe.shift, recipe.zoom, recipe.cutout = 0.08, 0.1, 0.3
        return recipe

    @classmethod
    def _lenet(cls, problem: Problem) -> Self:
        return cls(
            network="lenet", channels=[8, 16, 64], poolings=2, hidden=[128], batch_size=64,
            epochs=epochs_for(1800, problem.rows, 64, least=2), lr=0.01, weight_decay=0.01, label_smoothing=0.1,
        )  # fmt: skip

    @classmethod
    def _whitened(cls, problem: Problem, chosen: dict[str, Any]) -> Self:
        """Three stages, and one more before them for each doubling of the images beyond about 64 pixels."""
        shorter, side = min(problem.shape[1:]), math.sqrt(math.prod(problem.shape[1:]))
        stride = min(max(1 + (side > LARGE_SIDE), math.ceil(side / WIDEST_FEATURES)), shorter // 2)
        poolings = min(round(math.log2(side / stride / LAST_SIDE)), int(math.log2(shorter / stride)))
        is_large = problem.rows >= MANY_IMAGES
        channels = [32] * (poolings - 3) + [32, 64, 128]
        batch_size = min(problem.rows, 128 if is_large else 32)
        epochs = epochs_for(850 if is_large else 400, problem.rows, batch_size, least=3, most=60)
        if chosen.get("optimizer", "muon") == "muon":
            stepping: dict[str, Any] = {"optimizer": "muon", "lr": 0.09 if is_large else 0.05, "momentum": 0.6}
        else:
            stepping = {"lr": 0.2 if chosen["optimizer"] == "sgd" else 0.005}
        return cls(
            network="whitened", channels=channels, poolings=poolings, stride=stride, epochs=epochs,
            batch_size=batch_size, **stepping,
        )  # fmt: skip

    def _require_room(self, problem: Problem) -> None:
        most = MOST_BYTES * self.stride**2 // (math.prod(problem.shape[1:]) * BYTES_A_PLACE)
        if self.network == "whitened" and np.max(self.batch_size) > most:
            raise DataError(f"a batch of these images would not fit in memory; give a --batch-size of at most {most:,}")

    def build(self, problem: Problem) -> nn.Module:
        self._require_room(problem)
        outputs = problem.outputs * (2 if self.flips else 1)
        shared: dict[str, Any] = {name: getattr(self, name) for name in ("poolings", "hidden", "dropout", "activation")}
        network: nn.Module
        if self.network == "lenet":
            has_batches = bool(np.min(self.batch_size) > 1)  # its hidden layer cannot be normalised over one image
            network = models.cnn(problem.shape, outputs, self.channels, [5, 3, 3], batch_norm=has_batches, **shared)
        else:
            network = models.whitened_cnn(problem.shape, outputs, self.channels, stride=self.stride, **shared)
        views = models.RandomView(self.shift, self.zoom), models.Cutout(self.cutout)
        return standardised(nn.Sequential(*views, models.BothWays(network) if self.flips else network), problem.shape)

    def prepare(self, network: nn.Module, x: np.ndarray) -> None:
        super().prepare(network, x)
        for module in network.modules():
            if isinstance(module, models.PatchWhitening):
                module.measure(network.scaling(tensor(x[:: len(x) // MEASURED_IMAGES + 1])))

    def optimizer_for(self, network: nn.Module) -> optim.Optimizer:
        if self.optimizer != "muon":
            return super().optimizer_for(network)
        assert self.momentum is not None
        return models.FilterMuon(
            network.parameters(), self.lr, self.momentum, min(0.01, self.lr / 5), self.weight_decay
        )

    def schedule(self, optimizer: optim.Optimizer, steps: int) -> Any:
        """Muon needs hardly any warming up, and its rate then falls in a straight line."""
        if self.optimizer != "muon":
            return super().schedule(optimizer, steps)
        rates, steps = [group["lr"] for group in optimizer.param_groups], max(steps, 4)
        return OneCycleLR(
            optimizer, rates, steps, pct_start=max(0.05, 2 / steps), anneal_strategy="linear", cycle_momentum=False,
            div_factor=5,
        )  # fmt: skip
