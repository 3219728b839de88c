"""What the built-in layers share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..tensors import Tensor, empty
from .module import Module
from .parameter import Parameter


class Layer(Module):
    """A module that keeps its options as attributes, in order: it prints them, and passes them to `_function`."""

    _function: Callable[..., Any]
    _bare = 0  # how many leading options print without their names
    _usual: tuple[tuple[str, Any], ...] = (("inplace", False),)  # options that are not printed at these values

    def __init__(self, **options: Any) -> None:
        super().__init__()
        vars(self).update(options, _options=tuple(options))

    def _add_parameter(self, name: str, shape: Any, device: Any, dtype: Any, present: bool = True) -> None:
        self.register_parameter(name, Parameter(empty(shape, device=device, dtype=dtype)) if present else None)

    if not TYPE_CHECKING:  # to a type checker, a subclass's `forward` may take anything

        def forward(self, input: Tensor) -> Any:
            return self._function(input, *map(self.__dict__.__getitem__, self._options))

    def extra_repr(self) -> str:
        options = [(name, getattr(self, name)) for name in self._options]
        named = [f"{name}={value}" for name, value in options[self._bare :] if (name, value) not in self._usual]
        if "bias" in self._parameters and ("bias", self.bias is not None) not in self._usual:
            named.append(f"bias={self.bias is not None}")
        return ", ".join([*(str(value) for _, value in options[: self._bare]), *named])
