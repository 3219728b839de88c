"""PyTorch's type promotion, and the default floating point type."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..graph.elementwise import cast
from ..graph.kinds import DType, Kind, float32, float64
from ..graph.node import Node
from .engine.calls import specialise
from .engine.tape import flush
from .engine.trie import TRIE

__all__ = ["get_default_dtype", "promote_types", "set_default_dtype"]

_default = float32


def get_default_dtype() -> DType:
    return _default


def set_default_dtype(d: DType) -> None:
    global _default
    if d not in (float32, float64):
        raise TypeError(f"the default type must be float32 or float64, not {d}")
    flush()
    _default = d
    specialise.cache_clear()  # what was built so far has the old default in it
    TRIE.prune(0)


def promote_types(type1: DType, type2: DType) -> DType:
    return max(type1, type2, key=_rank)


def _rank(dtype: DType) -> tuple[int, int]:
    return dtype.category, dtype.itemsize


def common_dtype(kinds: Iterable[Kind]) -> DType:
    """Tensors with dimensions outrank those without, which outrank numbers, unless of a higher category."""
    best = max(kinds, key=lambda k: (k.dtype.category, 2 if k.shape else 0 if k.weak else 1, k.dtype.itemsize))
    return _default if best.weak and best.dtype.is_floating_point else best.dtype


def promoted(*nodes: Node, floating: bool = False) -> list[Any]:
    """The nodes in their common type, which with `floating` is never an integer or boolean one."""
    if all(node.kind.weak for node in nodes):  # arithmetic on Python numbers keeps Python's precision
        dtype = float64 if floating else max((node.dtype for node in nodes), key=_rank)
    else:
        dtype = common_dtype(node.kind for node in nodes)
    return [cast(node, _default if floating and not dtype.is_floating_point else dtype) for node in nodes]
