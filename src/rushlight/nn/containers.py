"""Modules that hold other modules, or parameters, by position or by name."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import index as as_integer
from typing import Any, Self

from ..tensors import Tensor
from .module import Module
from .parameter import Parameter

__all__ = ["ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]

_ORDINARY_CALL = Module.__call__


class _Container(Module):
    """Holds modules. `_OfParameters` overrides these two members to hold parameters."""

    @property
    def _parts(self) -> dict[str, Any]:
        return self._modules

    def _put(self, name: str, part: Any) -> None:
        self.add_module(name, part)

    def __len__(self) -> int:
        return len(self._parts)


class _OfParameters(_Container):
    @property
    def _parts(self) -> dict[str, Any]:
        return self._parameters

    def _put(self, name: str, part: Any) -> None:
        plain = isinstance(part, Tensor) and not isinstance(part, Parameter)
        self.register_parameter(name, Parameter(part) if plain else part)

    def extra_repr(self) -> str:
        return "\n".join(f"({name}): Parameter {getattr(part, '_kind', None)}" for name, part in self._parts.items())


class _List(_Container):
    def _name(self, index: int) -> str:
        if not -len(self) <= as_integer(index) < len(self):
            raise IndexError(f"index {index} is out of range for a {type(self).__name__} of {len(self)}")
        return list(self._parts)[index]

    def _refill(self, parts: list[Any]) -> None:
        """Hold `parts`, numbered from zero."""
        for name in list(self._parts):
            delattr(self, name)
        self.extend(parts)

    def _sliced(self, index: slice) -> Self:
        return type(self)(list(self)[index])  # type: ignore[call-arg]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._parts.values())

    def __getitem__(self, index: int | slice) -> Any:
        return self._sliced(index) if isinstance(index, slice) else self._parts[self._name(index)]

    def __setitem__(self, index: int, part: Any) -> None:
        self._put(self._name(index), part)

    def __delitem__(self, index: int | slice) -> None:
        parts = list(self)
        del parts[index]
        self._refill(parts)

    def append(self, part: Any) -> Self:
        self._put(str(len(self)), part)
        return self

    def extend(self, parts: Iterable[Any]) -> Self:
        for part in list(parts):
            self.append(part)
        return self

    def insert(self, index: int, part: Any) -> Self:
        *parts, part = self.append(part)  # which checks it before anything moves
        parts.insert(index, part)
        self._refill(parts)
        return self

    def pop(self, key: int | slice) -> Any:
        part = self[key]
        del self[key]
        return part

    def __iadd__(self, parts: Iterable[Any]) -> Self:
        return self.extend(parts)


class Sequential(_List):
    """Calls its modules in order, each on the output of the last. Give it modules, or one dictionary of them."""

    def __init__(self, *modules: Any) -> None:
        super().__init__()
        named = len(modules) == 1 and isinstance(modules[0], Mapping)
        for name, module in modules[0].items() if named else enumerate(modules):
            self.add_module(str(name), module)

    def _sliced(self, index: slice) -> Any:
        return Sequential(dict(list(self._modules.items())[index]))

    def __add__(self, other: Iterable[Module]) -> Sequential:
        return Sequential(*self, *other)

    def forward(self, input: Any) -> Any:
        for module in self._modules.values():
            # What `module(input)` comes to inside another module, less the cost of that call.
            if type(module).__call__ is not _ORDINARY_CALL or module._forward_hooks or module._forward_pre_hooks:
                input = module(input)
            else:
                input = module.forward(input)
        return input


class ModuleList(_List):
    """A list whose modules count as parts of the model."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        self.extend(modules or ())

    def __add__(self, other: Iterable[Module]) -> ModuleList:
        return ModuleList([*self, *other])

    def _child_lines(self) -> list[str]:
        lines, start = [], 0
        for text, run in groupby(map(repr, self)):
            count = len(list(run))
            lines.append(f"({start}): {text}" if count == 1 else f"({start}-{start + count - 1}): {count} x {text}")
            start += count
        return lines


class ParameterList(_OfParameters, _List):
    """A list whose tensors are parameters of the model."""

    def __init__(self, values: Iterable[Tensor] | None = None) -> None:
        super().__init__()
        self.extend(() if values is None else values)


class _Dictionary(_Container):
    def __getitem__(self, key: str) -> Any:
        return self._parts[key]

    def __setitem__(self, key: str, part: Any) -> None:
        self._put(key, part)

    def __delitem__(self, key: str) -> None:
        del self._parts[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __contains__(self, key: str) -> bool:
        return key in self._parts

    def keys(self) -> Iterable[str]:
        return self._parts.keys()

    def values(self) -> Iterable[Any]:
        return self._parts.values()

    def items(self) -> Iterable[tuple[str, Any]]:
        return self._parts.items()

    def get(self, key: str, default: Any = None) -> Any:
        return self._parts.get(key, default)

    def pop(self, key: str) -> Any:
        part = self[key]
        del self[key]
        return part

    def clear(self) -> None:
        for key in list(self):
            del self[key]

    def update(self, parts: Any) -> None:
        """Add the entries of a dictionary, or of a list of (name, part) pairs."""
        for key, part in dict(parts).items():
            self[key] = part


class ModuleDict(_Dictionary):
    """A dictionary whose modules count as parts of the model."""

    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        self.update(modules or ())


class ParameterDict(_OfParameters, _Dictionary):
    """A dictionary whose tensors are parameters of the model."""

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self.update(parameters or ())
