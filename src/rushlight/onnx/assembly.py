"""From a model's graphs to one ONNX model: its inputs and outputs, its operators and its constants."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, ValueInfoProto, checker, helper, numpy_helper

from ..graph.node import Graph, Node
from . import arithmetic, rearranging  # noqa: F401 (they register their rules)
from .batching import AXIS, Conversion, free_constants, free_shape
from .builder import IR_VERSION, ML_OPSET, OPSET, Builder, ExportError, declared, nested
from .strings import ML_DOMAIN, Categories, decode

SMALL = 64  # elements; equal constants up to this size are stored once


class Interface(NamedTuple):
    inputs: list[str]
    outputs: list[str]
    categories: Mapping[str, Categories]  # for the inputs that are strings
    labels: Mapping[str, Sequence[str]]  # for the outputs that are


def assemble(graphs: Mapping[int, Graph], interface: Interface, weights: Mapping[str, np.ndarray]) -> ModelProto:
    """There is one graph, or one for each of three batch sizes. A constant that is one of `weights` takes its name."""

    def declare(name: str, nodes: Sequence[Node]) -> ValueInfoProto:
        shapes = {rows: node.shape for rows, node in zip(graphs, nodes)}
        is_text = name in interface.categories or name in interface.labels
        return declared(name, np.dtype(object) if is_text else nodes[0].dtype, free_shape(shapes))

    inputs = list(map(declare, interface.inputs, zip(*(graph.inputs for graph in graphs.values()))))
    outputs = list(map(declare, interface.outputs, zip(*(graph.outputs for graph in graphs.values()))))
    conversions = {rows: _convert(graph, interface, inputs, outputs) for rows, graph in graphs.items()}
    (body, constants), sizes, renamed = conversions[min(graphs)], Builder("size"), {}
    if len(graphs) > 1:
        dims = ((x.name, i, dim) for x in inputs for i, dim in enumerate(x.type.tensor_type.shape.dim))
        name, axis = next((name, axis) for name, axis, dim in dims if dim.dim_param == AXIS)
        renamed = free_constants(conversions, sizes, sizes.op("Gather", sizes.op("Shape", name), axis))
    fixed = {name: array for name, array in constants.items() if name not in renamed}
    fixed |= sizes.constants if renamed else {}
    graph = helper.make_graph([*(sizes.operators if renamed else ()), *body.node], "model", inputs, outputs)

    if sum(array.nbytes for array in fixed.values()) > 0.99 * checker.MAXIMUM_PROTOBUF:
        raise ExportError("the model's weights are over the 2 GB that one ONNX file can hold")
    taken = {*interface.inputs, *interface.outputs}
    known: dict[Any, str] = {_identity(array): name for name, array in weights.items() if name not in taken}
    kept = {}
    for name, array in fixed.items():
        renamed[name] = known.setdefault(_identity(array), name)
        kept[renamed[name]] = array
    graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in kept.items())
    for operator in nested(graph.node):
        operator.input[:] = [renamed.get(name, name) for name in operator.input]

    versions = {"": OPSET} | ({ML_DOMAIN: ML_OPSET} if interface.categories or interface.labels else {})
    opsets = [helper.make_opsetid(*pair) for pair in versions.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="rushlight")


def _convert(
    graph: Graph, interface: Interface, inputs: list[ValueInfoProto], outputs: list[ValueInfoProto]
) -> Conversion:
    b = Builder()
    for node, name in zip(graph.inputs, interface.inputs):
        b.names[node] = interface.categories[name].encode(b, name) if name in interface.categories else name
    for node, name in zip(graph.outputs, interface.outputs):
        value = decode(b, b.convert(node), interface.labels[name]) if name in interface.labels else b.convert(node)
        b.operators.append(helper.make_node("Identity", [value], [name]))
    body = b.graph("model", inputs, outputs)
    read = {name for operator in nested(body.node) for name in operator.input}
    return Conversion(body, {name: array for name, array in b.constants.items() if name in read})


def _identity(array: np.ndarray) -> tuple[Any, ...]:
    """Equal for small arrays with the same elements, and for large ones in the same memory."""
    return array.dtype, array.shape, array.tobytes() if array.size <= SMALL else (array.ctypes.data, array.strides)
