"""The tables in which a module lists its parameters, buffers and children."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from weakref import ref

TABLES = ("_parameters", "_buffers", "_modules")


class Parts(dict[str, Any]):
    """A dictionary whose entries are also plain attributes of its owner, which are quick to read.

    PyTorch code edits these tables directly, as in `model._modules[name] = layer`, so they keep the two in step.
    """

    def __init__(self, owner: object, parts: Mapping[str, Any]) -> None:
        super().__init__(parts)
        self._owner = ref(owner)  # a cycle would keep the weights until the garbage collector runs

    def __setitem__(self, name: str, part: Any) -> None:
        super().__setitem__(name, part)
        getattr(self._owner(), "__dict__", {})[name] = part

    def __delitem__(self, name: str) -> None:
        super().__delitem__(name)
        getattr(self._owner(), "__dict__", {}).pop(name, None)

    def pop(self, name: str, *default: Any) -> Any:
        if name not in self:
            return super().pop(name, *default)
        part = self[name]
        del self[name]
        return part

    def popitem(self) -> tuple[str, Any]:
        name = next(reversed(self), "")
        return name, self.pop(name)

    def clear(self) -> None:
        for name in list(self):
            del self[name]

    def update(self, *others: Any, **named: Any) -> None:
        for name, part in dict(*others, **named).items():
            self[name] = part

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # a copy has no owner until `Module.__setstate__` gives it one
