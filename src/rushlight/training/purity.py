"""Whether a step may skip Python: only if everything in it is exactly one of our own types, and holds no callback."""

from __future__ import annotations

from types import FunctionType
from typing import Any

from ..graph.kinds import DType
from ..nn import Module, Parameter
from ..optim import Optimizer
from ..optim.lr_scheduler import LRScheduler
from ..tensors import Tensor

_PACKAGE = __name__.partition(".")[0] + "."
_PLAIN = frozenset({type(None), bool, int, float, str, DType})


class Impure(Exception):
    """The step involves something that could behave differently from one step to the next."""


def is_ours(code: Any) -> bool:
    """Whether a class or a function was defined in this package. A user's subclass was not."""
    return (code.__module__ or "").startswith(_PACKAGE)


class Description:
    """Everything that decides what some modules compute, apart from the elements of their tensors.

    Two models with equal `key`s have the same graph, over their `tensors` in order.
    """

    def __init__(self, *parts: Any) -> None:
        self.tensors: dict[Tensor, int] = {}
        self._objects: dict[Any, int] = {}
        self.key = self._describe(parts)
        cells = {(x._view.base if x._view else x)._cell for x in self.tensors}
        if len(cells) < len(self.tensors):
            raise Impure("two tensors share their memory")

    def _describe(self, item: Any) -> object:
        kind = type(item)
        if isinstance(item, dict):  # a hook is an entry whose key and value are both refused
            return self._describe([*item, *item.values()]) if item else ()
        if isinstance(item, tuple | list | set):
            return tuple([part if type(part) in _PLAIN else self._describe(part) for part in item])
        if kind is Parameter or kind is Tensor:
            if not item.is_leaf or (item._leaf is not None and any((item._leaf.hooks or {}).values())):
                raise Impure("a tensor has a hook or a history")
            return Tensor, self.tensors.setdefault(item, len(self.tensors)), item._kind, item.requires_grad
        if isinstance(item, int | float) or (kind is FunctionType and is_ours(item)):
            return item
        if isinstance(item, Module | LRScheduler) and is_ours(kind):
            if item in self._objects:
                return object, self._objects[item]
            self._objects[item] = len(self._objects)
            return kind, self._describe(vars(item))
        if isinstance(item, Optimizer) and is_ours(kind):  # its settings are inputs of the step
            if any(map(callable, vars(item).values())):
                raise Impure("a method of the optimiser was replaced")
            return kind
        raise Impure(f"{kind.__name__} is not one of Rushlight's own types")
