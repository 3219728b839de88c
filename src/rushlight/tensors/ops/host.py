"""Operations that have no native kernel. They run in NumPy at once, which first computes their operands."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph.kinds import DType, Shape, kind_of
from ...graph.node import Node, Primitive
from ..operation import graph_operation


class LinAlgError(RuntimeError):
    """A matrix is singular or not positive definite, or a decomposition did not converge."""


def _evaluate(node: Node, *arrays: Any) -> np.ndarray:
    function, options = node.params
    try:
        return np.asarray(function(*arrays, *options), node.dtype.numpy).reshape(node.shape)
    except np.linalg.LinAlgError as error:
        raise LinAlgError(f"linalg: {error}") from None


HOST = Primitive("host", _evaluate, costly=True, host=True)


@graph_operation
def on_host(
    *operands: Node, function: Callable[..., Any], shape: Shape, dtype: DType, options: tuple[Any, ...] = ()
) -> Node:
    """`function(*arrays, *options)`. It has no derivative until `pullback_of` gives the enclosing operation one."""
    return Node(HOST, operands, (function, options), kind_of(shape, dtype))
