"""The error for a part of PyTorch's `nn` that Rushlight lacks."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any


def module_getattr(package: str, *submodules: str) -> Callable[[str], Any]:
    """The `__getattr__` of `package`. It imports any of `submodules` on first use."""

    def find(name: str) -> Any:
        if name in submodules:
            return import_module(f"{package}.{name}")
        raise AttributeError(f"{package} has no {name!r}; docs/pytorch.md lists the parts of PyTorch that it covers")

    return find
