"""Early stopping."""

from __future__ import annotations

import math

from ..nn import Module
from ..tensors import Tensor


class BestWeights:
    """The model's state at the epoch with the lowest validation loss so far."""

    def __init__(self, model: Module) -> None:
        self.model = model
        self.loss = math.inf
        self.state: dict[str, Tensor] | None = None
        self.age = 0  # in epochs

    def consider(self, loss: float) -> None:
        self.age += 1
        if loss < self.loss:
            self.state = {name: value.clone() for name, value in self.model.state_dict().items()}
            self.loss, self.age = loss, 0

    def restore(self) -> None:
        if self.state is not None:
            self.model.load_state_dict(self.state)
