"""TensorBoard logs, written by tensorboardX."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from ..tensors import Tensor

try:
    import tensorboardX
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("TensorBoard logs need tensorboardX: pip install tensorboardX") from error


def _arrays(item: Any) -> Any:
    if isinstance(item, dict):
        return {key: _arrays(value) for key, value in item.items()}
    return item.detach().clone().numpy() if isinstance(item, Tensor) else item


def _taking_tensors(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def add(*args: Any, **kwargs: Any) -> Any:
        return method(*map(_arrays, args), **_arrays(kwargs))

    return add


class SummaryWriter(tensorboardX.SummaryWriter):
    """PyTorch's writer, whose `add_` methods take Rushlight's tensors."""

    def add_graph(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError("add_graph needs PyTorch's tracer; rushlight.autograd.learning draws graphs")


for _name, _method in vars(tensorboardX.SummaryWriter).items():
    if _name.startswith("add_") and _name != "add_graph":
        setattr(SummaryWriter, _name, _taking_tensors(_method))
