"""Graph nodes and values, written as a person would write them."""

from __future__ import annotations

import sys
from collections.abc import Mapping

import numpy as np

from ...graph.node import RESULT, Node, constant_value

_ATOM = 9
_INFIX = {  # the sign, and how tightly it binds
    "eq": ("==", 0),
    "ne": ("!=", 0),
    "lt": ("<", 0),
    "le": ("<=", 0),
    "or": ("|", 1),
    "and": ("&", 2),
    "add": ("+", 3),
    "sub": ("-", 3),
    "mul": ("*", 4),
    "div": ("/", 4),
}
_CALLED = {"stop_gradient": "detach", "custom": "with_own_rule"}


def expression(node: Node, names: Mapping[Node, str]) -> str:
    """`node`, written out as far as the nodes that have `names`."""
    return _written(node, names)[0]


def _written(node: Node, names: Mapping[Node, str]) -> tuple[str, int]:
    def operand(i: int, least: int) -> str:
        text, binding = _written(node.args[i], names)
        return text if binding >= least else f"({text})"

    name = node.primitive.name
    if node in names:
        return names[node], _ATOM
    if (value := constant_value(node)) is not None:
        return f"{value:.6g}", _ATOM
    if node.primitive is RESULT:
        return f"{operand(0, _ATOM)}[{node.params[0]}]", _ATOM
    if name in _INFIX:
        sign, binding = _INFIX[name]
        return f"{operand(0, binding)} {sign} {operand(1, binding + 1)}", binding
    if name == "neg":
        return f"-{operand(0, 4)}", 4
    return (
        f"{_CALLED.get(name, name)}({', '.join([*(operand(i, 0) for i in range(len(node.args))), *_settings(node)])})",
        _ATOM,
    )


def _settings(node: Node) -> list[str]:
    name = node.primitive.name
    if name == "contract":
        return ["'{},{}->{}'".format(*node.params)]
    if name in ("reshape", "broadcast"):
        return [str(node.shape)]
    if name in ("cut", "place"):
        return [
            "[" + ", ".join(f"{s.start}:{s.stop}" + f":{s.step}" * (s.step != 1) for s in region.slices) + "]"
            for region in node.params
        ]
    if name == "cast":
        return [node.dtype.name]
    return [] if name in ("scan", "custom", "literal") else [str(param) for param in node.params]


def number(value: np.ndarray) -> str:
    """A value on one line; a large array shows only its ends."""
    text = np.array2string(
        value, sys.maxsize, threshold=6, edgeitems=1, separator=", ", formatter={"float_kind": "{:.6g}".format}
    )
    return " ".join(text.split())
