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
        return _like(tree, [map_tree(function, item) for item in tree])
    return function(tree)


def map_prefix(function: Callable[[Any, Any], Any], prefix: Any, tree: Any, name: str) -> Any:
    """`function(setting, item)` for each item of `tree`. `prefix` holds the settings, each for one whole branch."""
    if not isinstance(prefix, dict | tuple | list):
        return map_tree(lambda item: function(prefix, item), tree)
    if isinstance(prefix, dict) and isinstance(tree, dict) and prefix.keys() == tree.keys():
        return {key: map_prefix(function, prefix[key], item, name) for key, item in tree.items()}
    if not isinstance(prefix, dict) and isinstance(tree, tuple | list) and len(prefix) == len(tree):
        return _like(tree, [map_prefix(function, setting, item, name) for setting, item in zip(prefix, tree)])
    if not isinstance(prefix, dict) and len(prefix) == 1 and isinstance(tree, Tensor):
        return function(prefix[0], tree)
    raise ValueError(f"{name} is {_outline(prefix)}, which does not match {_outline(tree)}")


def _like(sequence: Any, items: list[Any]) -> Any:
    return type(sequence)(*items) if hasattr(sequence, "_fields") else type(sequence)(items)


def _outline(tree: Any) -> str:
    return str(map_tree(lambda item: item._kind if isinstance(item, Tensor) else ... if item is _HOLE else item, tree))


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


def flatten_like(skeleton: Any, tree: Any) -> list[Tensor]:
    """The tensors in `tree`, in the order of the holes of `skeleton`, which must have the same nesting."""
    tensors: list[Tensor] = []

    def take(item: Any, hole: Any) -> None:
        if (hole is _HOLE) != isinstance(item, Tensor):
            raise ValueError(f"expected one tensor in each place of {_outline(skeleton)}, not {_outline(tree)}")
        if hole is _HOLE:
            tensors.append(item)

    map_prefix(take, tree, skeleton, "the nesting given")
    return tensors
