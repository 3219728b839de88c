"""Nested tuples, lists and dictionaries of tensors, taken apart and put together again."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from .core import Tensor

_HOLE = object()


def map_tree(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same nesting, with `function` applied to everything in it that is not a container."""
    if isinstance(tree, dict):
        return {key: map_tree(function, item) for key, item in tree.items()}
    if isinstance(tree, tuple | list):
        items = [map_tree(function, item) for item in tree]
        return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)
    return function(tree)


def flatten(tree: Any) -> tuple[list[Tensor], Any]:
    """The tensors in `tree`, and the tree with holes in their place."""
    tensors: list[Tensor] = []

    def take(item: Any) -> Any:
        if item is None:
            return None
        if not isinstance(item, Tensor):
            raise TypeError(f"expected tensors, or tuples, lists and dictionaries of them, not {type(item).__name__}")
        tensors.append(item)
        return _HOLE

    return tensors, map_tree(take, tree)


def unflatten(skeleton: Any, tensors: Iterable[Any]) -> Any:
    filling = iter(tensors)
    return map_tree(lambda item: next(filling) if item is _HOLE else item, skeleton)
