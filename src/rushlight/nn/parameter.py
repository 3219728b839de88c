"""Tensors that a module owns."""

from __future__ import annotations

from ..tensors import Tensor, empty


class Parameter(Tensor):
    """A tensor that a module lists among its `parameters()` when it is assigned as an attribute."""

    def __init__(self, data: Tensor | None = None, requires_grad: bool = True) -> None:
        self._edge = None
        self.data = empty(0) if data is None else data
        self.requires_grad_(requires_grad)

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"
