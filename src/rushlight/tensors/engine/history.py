"""What autograd remembers about how a tensor was made.

A tensor's edge is where its gradient goes: a `Leaf`, an `Origin` (its first result), or `(origin, index)`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from .calls import Call
from .values import Value

clock = count(0, -1)


class Leaf:
    """Where the gradient of a tensor that no operation made collects: a tensor, or a bare value until someone looks."""

    grad: Any = None
    order = 1  # before every call; only the leaves that a function transform makes for itself are dated
    hooks: dict[int, dict[Any, Callable[..., Any]]] | None = None


class Origin:
    """One recorded call. `order` falls with time, so that a heap yields the latest first."""

    call: Call
    parents: Sequence[Any]  # the edge of each operand
    kept: Sequence[Value] | None  # None once a backward pass has released them
    order: int
    hooks: dict[int, dict[Any, Callable[..., Any]]] | None = None  # by result index

    def active_results(self) -> Sequence[int]:
        """The positions of the results that take a cotangent."""
        return self.call.linear.active if self.call.linear else ()

    def name(self) -> str:
        return "".join(word.capitalize() for word in self.call.operation.name.split("_")) + "Backward0"

    def __repr__(self) -> str:
        return f"<{self.name()}>"


def edge_to(origin: Origin, index: int) -> Any:
    return (origin, index) if index else origin


def split_edge(edge: Any) -> tuple[Any, int]:
    return edge if type(edge) is tuple else (edge, 0)
