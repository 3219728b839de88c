"""Training and evaluation one batch at a time, as a loop written by hand does them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ..nn import Module
from ..optim import LBFGS, Optimizer
from ..tensors import Tensor, no_grad, tensor
from ..tensors.engine.tape import local

Loss = Callable[[Any, Tensor], Tensor]


class Examples(NamedTuple):
    x: Tensor  # (rows, ...)
    y: Tensor  # (rows, ...)


class Learner(NamedTuple):
    """All that a training step uses and changes. `scheduler` is None unless it moves at every step."""

    model: Module
    loss: Loss
    optimizer: Optimizer
    scheduler: Any

    def step(self, examples: Examples, rows: np.ndarray) -> float:
        """Train on one batch, and return its loss."""
        index = tensor(rows)
        x, y = examples.x[index], examples.y[index]

        def differentiate() -> Tensor:
            self.optimizer.zero_grad()
            loss = self.loss(self.model(x), y)
            loss.backward()
            return loss.detach()

        if isinstance(self.optimizer, LBFGS):
            loss = self.optimizer.step(differentiate)
        else:
            loss = differentiate()
            self.optimizer.step()
        if self.scheduler is not None:
            self.scheduler.step()
        return float(loss)

    def mean_loss(self, examples: Examples, batch_size: int) -> float:
        total = 0.0
        with mode(self.model, training=False), no_grad():
            for start in range(0, len(examples.x), batch_size):
                x, y = (part[start : start + batch_size] for part in examples)
                total += float(self.loss(self.model(x), y)) * len(x)
        return total / len(examples.x)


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
