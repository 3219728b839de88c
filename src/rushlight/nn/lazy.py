"""Layers that learn their number of inputs from the first input, or from a loaded state."""

from __future__ import annotations

from typing import Any

from ..tensors import Tensor
from .convolution import Conv1d, Conv2d, ConvTranspose2d
from .linear import Linear
from .module import Module
from .normalization import BatchNorm1d, BatchNorm2d

__all__ = ["LazyBatchNorm1d", "LazyBatchNorm2d", "LazyConv1d", "LazyConv2d", "LazyConvTranspose2d", "LazyLinear"]


class _Recipe:
    """How to build the ordinary layer. It is not plain data, so `fit` does not trace a model that still holds one."""

    def __init__(self, layer: Any, args: tuple[Any, ...], options: dict[str, Any]) -> None:
        self.layer, self.args, self.options = layer, args, options

    def build(self, inputs: int) -> Module:
        return self.layer(inputs, *self.args, **self.options)


class _Lazy(Module):
    """Starts as a layer with no inputs. Once it knows them it becomes the ordinary layer, which is its last base.

    The parameters stay the same objects, so an optimiser made before that still finds them.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(0, *args, **options)  # type: ignore[call-arg]
        self._recipe = _Recipe(type(self).__bases__[-1], args, options)

    def _inputs_of(self, input: Tensor) -> int:
        raise NotImplementedError

    def _inputs_in(self, tensor: Tensor) -> int:
        """The number of inputs, from the saved form of this layer's first tensor."""
        raise NotImplementedError

    def _materialise(self, inputs: int) -> None:
        layer = self._recipe.build(inputs)
        for name, tensor in self.state_dict(keep_vars=True).items():
            tensor.data = getattr(layer, name).to(tensor.dtype)
        setattr(self, self._options[0], inputs)
        del self._recipe
        self.__class__ = type(layer)  # type: ignore[assignment]

    def _before_load(self, state: dict[str, Tensor], prefix: str) -> None:
        first = next(iter(self.state_dict(prefix=prefix)), "")
        if first in state and (inputs := self._inputs_in(state[first])):
            self._materialise(inputs)
            self._before_load(state, prefix)

    def forward(self, input: Tensor, *args: Any, **options: Any) -> Tensor:
        self._materialise(self._inputs_of(input))
        return self.forward(input, *args, **options)


class LazyLinear(_Lazy, Linear):
    def _inputs_of(self, input: Tensor) -> int:
        return input.shape[-1]

    def _inputs_in(self, tensor: Tensor) -> int:
        return tensor.shape[1]


class _LazyConv(_Lazy):
    def _inputs_of(self, input: Tensor) -> int:
        return input.shape[-self._rank - 1]

    def _inputs_in(self, tensor: Tensor) -> int:
        return len(tensor) if self.transposed else tensor.shape[1] * self.groups


class LazyConv1d(_LazyConv, Conv1d):
    pass


class LazyConv2d(_LazyConv, Conv2d):
    pass


class LazyConvTranspose2d(_LazyConv, ConvTranspose2d):
    pass


class _LazyBatchNorm(_Lazy):
    def _inputs_of(self, input: Tensor) -> int:
        return input.shape[1]

    def _inputs_in(self, tensor: Tensor) -> int:
        return len(tensor)


class LazyBatchNorm1d(_LazyBatchNorm, BatchNorm1d):
    pass


class LazyBatchNorm2d(_LazyBatchNorm, BatchNorm2d):
    pass
