"""Training one batch at a time, as a loop written by hand does it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..nn import Module
from ..optim import LBFGS, Optimizer
from ..tensors import Tensor
from ..tensors.engine.tape import local
from .examples import Examples

Loss = Callable[..., Tensor]


@dataclass
class Learner:
    """All that a training step uses and changes. `scheduler` is None unless it moves at every step."""

    model: Module
    loss: Loss
    optimizer: Optimizer
    scheduler: Any

    def step(self, batch: Examples) -> float:
        """Train on one batch, and return its loss."""
        if isinstance(self.optimizer, LBFGS):
            loss = self.optimizer.step(lambda: self.differentiate(batch))
        else:
            loss = self.differentiate(batch)
            self.optimizer.step()
        if self.scheduler is not None:
            self.scheduler.step()
        return float(loss)

    def differentiate(self, batch: Examples) -> Tensor:
        """Give the parameters the gradient of the batch's loss, and return that loss."""
        self.optimizer.zero_grad()
        loss = self.loss(self.model(*batch.x), *batch.y)
        loss.backward()
        return loss.detach()


@contextmanager
def mode(model: Module, *, training: bool) -> Iterator[None]:
    """Put the model in training or evaluation mode, and afterwards each module back as it was."""
    before = [(module, module.training) for module in model.modules()]
    try:
        model.train(training)
        yield
    finally:
        for module, was_training in before:
            module.training = was_training


@contextmanager
def native_code() -> Iterator[None]:
    """Compile every tape at first sight, so that results do not depend on when the interpreter hands over."""
    tape = local.thread.tape
    tape.flush()  # what the caller recorded is not worth compiling
    before, tape.always_native = tape.always_native, True
    try:
        yield
    finally:
        tape.always_native = before
