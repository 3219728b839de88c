"""One call of `fit`: its epochs, and the state from which it can carry on."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..optim.lr_scheduler import ReduceLROnPlateau
from ..tensors import flush
from .checkpoints import Checkpoints, State
from .evaluation import Metric, evaluate
from .feeds import Feed, Stretch
from .log import Log
from .parallel import share_weights
from .progress import Progress
from .randomness import Randomness
from .ranks import Ranks
from .stepping import Learner
from .stopping import BestWeights

History = dict[str, list[float]]


@dataclass
class Position:
    """How far training has got."""

    epoch: int = 0  # the number that are finished
    steps: int = 0  # in this epoch, as are the next four
    rows: int = 0
    loss: float = 0.0  # summed over those rows
    may_scan: bool = True  # scanned and ordinary steps round differently, so a resumed epoch goes on as it was
    random: Any = None  # the state that gave the epoch its order
    stopped: bool = False  # by a callback


@dataclass
class Run:
    learner: Learner
    training: Feed
    validation: Feed | None
    scheduler: Any
    metrics: dict[str, Metric]
    maximize: str | None
    patience: int | None
    on_step: Sequence[Callable[[float], Any]]
    on_epoch: Sequence[Callable[[History], Any]]
    ranks: Ranks
    checkpoints: Checkpoints | None
    position: Position = field(default_factory=Position)
    log: Log | None = None

    def __post_init__(self) -> None:
        self.prefix = "validation_" if self.validation else ""
        names = "loss", self.prefix + "loss", *(self.prefix + name for name in self.metrics)
        self.history: History = {name: [] for name in names}
        self.timeline: History = {"seconds": [], "lr": []}  # what the log has besides
        self.best = BestWeights(self.learner.model)
        self.randomness = Randomness(g for feed in (self.training, self.validation) if feed for g in feed.generators)

    def train(self, epochs: int, display: Progress) -> None:
        self.began = time.perf_counter() - (self.timeline["seconds"] or [0])[-1]
        while (
            self.position.epoch < epochs and not self.position.stopped and self.best.age < (self.patience or math.inf)
        ):
            for stretch in self._stretches():
                self._count(stretch)
                display.advance(stretch.steps)
                self._offer_checkpoint()
            scores = self._end_epoch()
            figures = (f"{name.replace('_', ' ')} {score:.4g}" for name, score in scores.items())
            display.end_epoch("  ".join([f"epoch {self.position.epoch}/{epochs}", *figures]))
            answers = [callback(self.history) for callback in self.on_epoch]
            self.position.stopped = bool(self.ranks.largest(any(a is True or a is np.True_ for a in answers)))
            self._offer_checkpoint()
        self._offer_checkpoint(last=True)

    def _stretches(self) -> Iterator[Stretch]:
        """What is left of this epoch."""
        position = self.position
        may_scan = position.may_scan and not self.on_step and self.ranks.size == 1
        if position.steps:
            with self.randomness.rewound(position.random):
                return self.training.train(self.learner, position.epoch, position.steps, may_scan)
        position.random = self.checkpoints and self.randomness.state_dict()
        return self.training.train(self.learner, position.epoch, 0, may_scan)

    def _count(self, stretch: Stretch) -> None:
        position = self.position
        for callback in self.on_step:
            callback(stretch.loss / stretch.rows)
        if not math.isfinite(stretch.loss):
            raise FloatingPointError(
                f"the loss became {stretch.loss} in epoch {position.epoch + 1}; lower the learning rate, "
                "and check the data for NaN and for very large values"
            )
        position.steps += stretch.steps
        position.rows += stretch.rows
        position.loss += stretch.loss
        position.may_scan = stretch.scanned

    def _end_epoch(self) -> dict[str, float]:
        """Measure the model, record that, and move whatever moves once an epoch."""
        if not self.position.rows:
            raise ValueError(f"the data gave no batches in epoch {self.position.epoch + 1}")
        share_weights(self.learner.model, self.ranks)
        scores = {"loss": self.position.loss / self.position.rows}
        if self.validation or self.metrics:
            measured = evaluate(self.learner, self.validation or self.training, self.metrics, self.ranks)
            measured = self.ranks.broadcast(measured)
            scores = scores | {self.prefix + name: score for name, score in measured.items()} | scores
            if self.validation:
                self.best.consider(-measured[self.maximize] if self.maximize else measured["loss"])
        self.position = Position(self.position.epoch + 1)
        for name, score in scores.items():
            self.history[name].append(score)
        self.timeline["seconds"].append(round(time.perf_counter() - self.began, 3))
        self.timeline["lr"].append(float(self.learner.optimizer.param_groups[0].get("lr", math.nan)))
        if self.log:
            self.log.add(self.position.epoch)
        if isinstance(self.scheduler, ReduceLROnPlateau):
            by_metric = self.maximize and self.scheduler.mode == "max"
            self.scheduler.step(scores[self.prefix + (str(self.maximize) if by_metric else "loss")])
        elif self.scheduler is not self.learner.scheduler:
            self.scheduler.step()
        return scores

    def _offer_checkpoint(self, last: bool = False) -> None:
        if self.checkpoints:
            self.checkpoints.offer(self.state_dict, last)

    @property
    def _stateful(self) -> dict[str, Any]:
        """Everything that has a `state_dict`, which a loss or a callback may too."""
        learner, callbacks = self.learner, enumerate([*self.on_step, *self.on_epoch])
        parts = {"model": learner.model, "loss": learner.loss, "optimizer": learner.optimizer}
        parts |= {"scheduler": self.scheduler, "best": self.best, "random": self.randomness}
        return {name: part for name, part in parts.items() if hasattr(part, "load_state_dict")} | {
            f"callback {i}": callback for i, callback in callbacks if hasattr(callback, "load_state_dict")
        }

    def identity(self) -> dict[str, Any]:
        """What two runs must agree on for one to carry on from the other, or for two ranks to work together."""
        optimizer = self.learner.optimizer
        plain = {name: x for name, x in optimizer.defaults.items() if isinstance(x, int | float | str | tuple)}
        return {
            **{f"data's {name}": value for name, value in self.training.identity().items()},
            **{
                f"validation's {name}": x for name, x in (self.validation.identity() if self.validation else {}).items()
            },
            "optimizer": type(optimizer).__name__,
            **{f"optimizer's {name}": value for name, value in plain.items()},
            "scheduler": type(self.scheduler).__name__,
            "schedule_every": "step" if self.learner.scheduler else "epoch",
            "metrics": list(self.history),
            "maximize": self.maximize,
            "parts with a state": list(self._stateful),
        }

    def state_dict(self) -> State:
        return {
            **{name: part.state_dict() for name, part in self._stateful.items()},
            "identity": self.identity(),
            "position": vars(self.position),
            "history": self.history,
            "timeline": self.timeline,
            "trained": [p.requires_grad for p in self.learner.model.parameters()],  # a callback may have frozen some
        }

    def load_state_dict(self, state: State) -> None:
        for name, part in self._stateful.items():
            part.load_state_dict(state[name])
        for parameter, trained in zip(self.learner.model.parameters(), state["trained"]):
            parameter.requires_grad_(trained)
        self.position, self.history, self.timeline = Position(**state["position"]), state["history"], state["timeline"]
        flush()


def difference(here: dict[str, Any], there: dict[str, Any]) -> str | None:
    """The first thing that two runs' identities differ in, in words."""
    for name in here | there:
        ours, theirs = here.get(name), there.get(name)
        if isinstance(ours, np.ndarray) and isinstance(theirs, np.ndarray):
            if not np.allclose(ours, theirs, rtol=1e-4, atol=1e-6):
                return f"the {name} differ, or come in another order"
        elif ours != theirs:
            return f"{name}: {theirs} there and {ours} here"
    return None
