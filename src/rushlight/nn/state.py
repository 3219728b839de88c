"""A module's parameters and buffers by name: reading them, and loading them back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..tensors import Tensor
from .parameter import Parameter


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not self.missing_keys and not self.unexpected_keys:
            return "<All keys matched successfully>"
        return f"IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


def joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def entries(root: Any) -> Iterator[tuple[str, Any, str]]:
    """The key, the owner and the attribute of each tensor in a `state_dict`."""
    for path, module in root.named_modules(remove_duplicate=False):
        for name, tensor in (module._parameters | module._buffers).items():
            if tensor is not None and name not in module._non_persistent_buffers:
                yield joined(path, name), module, name


def load(root: Any, state_dict: Mapping[str, Tensor], strict: bool, assign: bool) -> IncompatibleKeys:
    if not isinstance(state_dict, Mapping):
        raise TypeError(f"load_state_dict takes a dictionary of tensors, not a {type(state_dict).__name__}")
    given = dict(state_dict)
    for path, module in root.named_modules(remove_duplicate=False):
        module._before_load(given, joined(path, ""))
    own = {key: (module, name) for key, module, name in entries(root)}
    keys = IncompatibleKeys([key for key in own if key not in given], [key for key in given if key not in own])
    problems = [f"{label} keys {names}" for label, names in zip(("missing", "unexpected"), keys) if strict and names]
    shared = [(key, getattr(*own[key]), given[key]) for key in own if key in given]
    for key, old, new in shared:
        if not isinstance(new, Tensor):
            problems.append(f"{key} is a {type(new).__name__}, not a tensor")
        elif new.shape != old.shape:
            problems.append(f"size mismatch for {key}: {tuple(new.shape)} given, {tuple(old.shape)} expected")
    if problems:
        raise RuntimeError(f"cannot load this state into {type(root).__name__}: {'; '.join(problems)}")
    for key, old, new in shared:
        if assign:
            setattr(*own[key], Parameter(new, old.requires_grad) if isinstance(old, Parameter) else new)
        else:
            old.detach().copy_(new.detach())
    return keys
