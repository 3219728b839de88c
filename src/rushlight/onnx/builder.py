"""Turns a graph into ONNX operators, by a rule for each primitive.

A rule is `rule(builder, node, *names of its operands)`. It returns the name of its result, or else an equivalent node
over simpler primitives. Sizes go into constants and never into attributes, so that `batching` can free them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from itertools import count
from typing import Any, TypeVar

import numpy as np
from onnx import GraphProto, NodeProto, ValueInfoProto, helper

from ..graph.elementwise import cast
from ..graph.kinds import DType, int32, kind_of
from ..graph.node import Node, in_order

OPSET, ML_OPSET, IR_VERSION = 18, 3, 8
Rule = TypeVar("Rule", bound=Callable[..., Any])
RULES: dict[str, Callable[..., Any]] = {}


class ExportError(RuntimeError):
    """The model does something that an ONNX file cannot."""


def rule(*primitives: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(primitives, function))
        return function

    return register


def element_type(dtype: DType | np.dtype[Any]) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype.numpy if isinstance(dtype, DType) else dtype)


def declared(name: str, dtype: DType | np.dtype[Any], shape: Sequence[int | str | None]) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type(dtype), shape)


class Builder:
    """One ONNX graph, or the body of a loop. A body shares the graph's constants, and can read its values."""

    def __init__(self, scope: str = "model") -> None:
        self.scope = scope
        self.operators: list[NodeProto] = []
        self.names: dict[Node, Any] = {}
        self.constants: dict[str, np.ndarray] = {}
        self._numbers = count()

    def body(self) -> Builder:
        inner = copy(self)
        inner.operators, inner.names = [], {}
        return inner

    def fresh(self, hint: str) -> str:
        return f"/{self.scope}/{hint}_{next(self._numbers)}"

    def constant(self, value: Any, dtype: Any = np.int64) -> str:
        name = self.fresh("constant")
        self.constants[name] = np.asarray(value, dtype)
        return name

    def op(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """Apply an operator with one result. An operand that is not a name becomes a constant of integers."""
        return self.ops(operator, operands, 1, **attributes)[0]

    def ops(self, operator: str, operands: Iterable[Any], results: int, **attributes: Any) -> list[str]:
        inputs = [x if isinstance(x, str) else self.constant(x) for x in operands]
        outputs = [self.fresh(operator.lower()) for _ in range(results)]
        self.operators.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs

    def cast(self, x: str, dtype: DType) -> str:
        return self.op("Cast", x, to=element_type(dtype))

    def reshape(self, x: str, shape: Sequence[int]) -> str:
        return self.op("Reshape", x, shape, allowzero=1)

    def transpose(self, x: str, order: Sequence[int]) -> str:
        return x if list(order) == sorted(order) else self.op("Transpose", x, perm=list(order))

    def convert(self, output: Node) -> Any:
        """The name of a node's value, after emitting whatever that needs."""
        for node in in_order([output], self.names.__contains__):
            if node not in self.names:
                if node.primitive.name not in RULES:
                    raise ExportError(f"the model uses {node.primitive.name}, which ONNX has no operator for")
                made = RULES[node.primitive.name](self, node, *(self.names[arg] for arg in node.args))
                self.names[node] = self.convert(made) if isinstance(made, Node) else made
        return self.names[output]

    def graph(self, name: str, inputs: Sequence[ValueInfoProto], outputs: Sequence[ValueInfoProto]) -> GraphProto:
        """Without the operators that nothing reads, which a rule leaves when it matches several primitives at once."""
        needed, kept = {output.name for output in outputs}, []
        for operator in reversed(self.operators):
            if needed.intersection(operator.output):
                kept.append(operator)
                needed.update(read for inner in nested([operator]) for read in inner.input)
        return helper.make_graph(kept[::-1], name, inputs, outputs)


def nested(operators: Iterable[NodeProto]) -> Iterable[NodeProto]:
    """The operators, and those in the bodies of their loops."""
    for operator in operators:
        yield operator
        for attribute in operator.attribute:
            yield from nested(attribute.g.node)


def widened(node: Node, operands: slice = slice(None)) -> Node | None:
    """`node` by way of int32, if its `operands` are booleans or bytes, on which runtimes have little arithmetic."""
    args = list(node.args)
    narrow = args[operands][0].dtype
    if narrow.itemsize > 1:
        return None
    args[operands] = [cast(x, int32) for x in args[operands]]
    compares = getattr(node.primitive, "compares", False)
    wide = Node(node.primitive, tuple(args), node.params, node.kind if compares else kind_of(node.shape, int32))
    return cast(wide, node.dtype)
