"""How a model's numbers are stored: in a form that any optimiser may change freely."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..nn import Module
from ..tensors import Tensor, no_grad, tensor
from .trainers import TABLES

LOG_ZERO = -1e4  # its exponential is exactly 0, and unlike -inf it survives weight decay


class Form(NamedTuple):
    parameter: str
    store: Callable[[Tensor], Tensor]
    restore: Callable[[Tensor], Tensor]


FORMS = {
    name: Form(f"{name}_logits", lambda p: p.log().clamp(min=LOG_ZERO), lambda w: w.softmax(-1)) for name in TABLES
}
FORMS["means"] = Form("centres", lambda means: means, lambda means: means)
FORMS["variances"] = Form("log_variances", lambda variances: variances.log(), lambda logs: logs.exp())


def restored(model: Module, name: str) -> Tensor:
    """The model's numbers of this name, in double precision and with their gradient."""
    return FORMS[name].restore(_parameter(model, name).double())


@no_grad()
def store(model: Module, name: str, value: Tensor) -> None:
    _parameter(model, name).copy_(FORMS[name].store(value))


def is_still(model: Module, name: str, drawn: np.ndarray) -> bool:
    """Whether nothing, not even an optimiser or `load_state_dict`, has changed the parameter that was `drawn`."""
    return np.allclose(_parameter(model, name).detach().clone().numpy(), drawn, rtol=1e-6, atol=0)


def _parameter(model: Module, name: str) -> Tensor:
    if not hasattr(model, FORMS[name].parameter):
        raise AttributeError(f"a model with these emissions has no {name}")
    return getattr(model, FORMS[name].parameter)


class Numbers:
    """An attribute that gives a copy of a model's numbers in their usual form, and checks those that it is given."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Module | None, owner: type) -> Any:
        return self if model is None else restored(model, self.name).detach().clone()

    def __set__(self, model: Module, value: Any) -> None:
        name, shape = self.name, tuple(_parameter(model, self.name).shape)
        array = np.array(value.tolist() if isinstance(value, Tensor) else value, np.float64)
        if name not in TABLES and (*array.shape, 1) == shape:
            array = array[:, None]
        if array.shape != shape:
            raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
        if not np.isfinite(array).all():
            raise ValueError(f"{name} must be finite")
        if name == "variances" and array.min() <= 0:
            raise ValueError(f"variances must be positive, and one is {array.min()}")
        if name in TABLES:
            if array.min() < 0:
                raise ValueError(f"{name} holds probabilities, and one is {array.min()}")
            sums = np.atleast_2d(array).sum(1)
            for row in np.flatnonzero(abs(sums - 1) > 1e-3)[:1]:
                raise ValueError(f"{f'row {row} of ' * (array.ndim > 1)}{name} sums to {sums[row]:.6g}, not 1")
        store(model, name, tensor(array))
