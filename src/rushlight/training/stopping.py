"""Early stopping."""

from __future__ import annotations

import math
from typing import Any

from ..nn import Module
from ..tensors import Tensor, flush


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
            flush()  # so that the next step's tape is the same whether or not a checkpoint comes between

    def restore(self) -> None:
        if self.state is not None:
            self.model.load_state_dict(self.state)

    def state_dict(self) -> dict[str, Any]:
        return {"loss": self.loss, "age": self.age, "state": self.state}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.loss, self.age, self.state = saved["loss"], saved["age"], saved["state"]
