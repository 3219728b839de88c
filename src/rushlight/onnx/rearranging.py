"""Rules for primitives that move, pick, place and sort elements, and for loops."""

from __future__ import annotations

from itertools import accumulate
from typing import Any

from ..graph import elementwise as e
from ..graph import movement, reduction
from ..graph.kinds import bool_, int64
from ..graph.loops import Loop
from ..graph.movement import Region
from ..graph.node import Node, constant, iota
from ..tensors.ops.creation import positions
from .builder import Builder, ExportError, declared, rule, widened

_BEFORE_THE_START = -(1 << 62)  # Slice counts a negative end from the end
_SCATTERS = {"add": "add", "maximum": "max", "minimum": "min", "set": "none"}


@rule("reshape")
def _reshape(b: Builder, node: Node, x: str) -> str:
    return b.reshape(x, node.shape)


@rule("transpose")
def _transpose(b: Builder, node: Node, x: str) -> str:
    return b.transpose(x, node.params[0])


@rule("broadcast")
def _broadcast(b: Builder, node: Node, x: str) -> str:
    return b.op("Expand", x, node.shape)


@rule("cut")
def _cut(b: Builder, node: Node, x: str) -> str:
    region = node.params[0]
    ends = [_BEFORE_THE_START if part.stop is None else part.stop for part in region.slices]
    return b.op("Slice", x, region.start, ends, range(len(ends)), region.step)


@rule("place")
def _place(b: Builder, node: Node, fill: str, *parts: str) -> Any:
    shape, regions = node.shape, node.params
    for axis in range(len(shape)):
        lengths = [region.shape[axis] for region in regions]
        in_a_row = [Region.along(shape, axis, *span) for span in zip(accumulate([0, *lengths]), lengths)]
        if list(regions) == in_a_row and sum(lengths) == shape[axis]:
            return b.op("Concat", *parts, axis=axis)
    if narrow := widened(node):
        return narrow
    if len(regions) == 1 and set(regions[0].step) == {1}:
        after = [size - start - length for size, start, length in zip(shape, regions[0].start, regions[0].shape)]
        return b.op("Pad", parts[0], [*regions[0].start, *after], fill)
    out = b.op("Expand", fill, shape)
    for part, region in zip(parts, regions):  # stretch each to the whole shape, and keep it where it belongs
        inside = constant(True, bool_)
        for axis, (start, step, length) in enumerate(zip(*region)):
            if (start, step, length) != (0, 1, shape[axis]) and 0 not in region.shape:
                offset = positions(shape, axis, int64) - start
                source = e.minimum(e.maximum(e.floor_divide(offset, step), 0), length - 1)
                part = b.op("Gather", part, b.convert(movement.reshape(source, (shape[axis],))), axis=axis)
                inside = inside & e.eq(source * step, offset)
        out = out if 0 in region.shape else b.op("Where", b.convert(inside), part, out)
    return out


@rule("checked")
def _checked(b: Builder, node: Node, index: str) -> Any:
    """A runtime refuses an index that is too large, but counts a negative one from the end."""
    (x,), (size, wrap) = node.args, node.params
    x = e.where(x < 0, x + size, x) if wrap else x
    return e.where(x < 0, size, x)


def _with_runs(index: Node, axis: int, run: int) -> Node:
    return index if run == 1 else index + positions(movement.put(index.shape, axis, run), axis, int64)


@rule("gather")
def _gather(b: Builder, node: Node, x: str, index: str) -> str:
    axis, run = node.params
    places = _with_runs(node.args[1], axis, run)
    if places.kind.size == places.shape[axis]:
        return b.op("Gather", x, b.convert(movement.reshape(places, (places.kind.size,))), axis=axis)
    return b.op("GatherElements", x, b.convert(movement.broadcast(places, node.shape)), axis=axis)


@rule("scatter")
def _scatter(b: Builder, node: Node, base: str, index: str, updates: str) -> Any:
    axis, run, mode = node.params
    places = b.convert(movement.broadcast(_with_runs(node.args[1], axis, run), node.args[2].shape))
    narrow = widened(node, slice(0, None, 2))
    return narrow or b.op("ScatterElements", base, places, updates, axis=axis, reduction=_SCATTERS[mode])


@rule("host")
def _host(b: Builder, node: Node, *operands: str) -> Any:
    """Of the operations that run in NumPy, sorting and searching have a form in ONNX."""
    function, options = node.params
    if function.__name__ == "_order" and node.shape:
        axis, descending = options
        sort = {"axis": axis, "largest": int(descending)}
        return widened(node) or b.ops("TopK", [operands[0], [node.shape[axis]]], 2, **sort)[1]
    if function.__name__ == "_search":
        edges, values = node.args
        common = max(edges.dtype, values.dtype, key=lambda dtype: (dtype.category, dtype.itemsize))
        edges = e.cast(
            movement.reshape(edges, (*edges.shape[:-1], *[1] * (len(edges.shape) > 1), edges.shape[-1])), common
        )
        values = e.cast(movement.reshape(values, (*values.shape, 1)), common)
        passed = (edges <= values if options[0] == "right" else edges < values) | e.ne(values, values)
        total = reduction.reduce(reduction.SUM, e.cast(passed, node.dtype), (len(node.shape),))
        return movement.reshape(total, node.shape)
    raise ExportError(f"the model uses {function.__name__.strip('_')} from NumPy, which ONNX has no operator for")


@rule("scan")
def _scan(b: Builder, node: Node, *operands: str) -> list[str]:
    loop, inner = Loop(*node.params), b.body()
    given = list(operands[loop.fixed :])
    inner.names |= zip(loop.body.inputs, [*operands[: loop.fixed], *(b.fresh("step") for _ in given)])
    inputs = [declared(inner.names[x], x.dtype, [None] * len(x.shape)) for x in loop.body.inputs[loop.fixed :]]
    if len(given) == loop.carried:  # Scan takes its length from a sequence
        given.append(b.convert(iota(loop.length, int64)))
        inputs.append(declared(b.fresh("step"), int64, []))
    outputs = [
        declared(inner.op("Identity", inner.convert(x)), x.dtype, [None] * len(x.shape)) for x in loop.body.outputs
    ]
    sequences, stacked = len(given) - loop.carried, len(outputs) - loop.carried
    directions = {"scan_input_directions": [1] * sequences, "scan_output_directions": [1] * stacked}
    directions = {name: ones for name, ones in directions.items() if ones and loop.reverse}
    body = inner.graph("step", inputs, outputs)
    return b.ops("Scan", given, len(outputs), body=body, num_scan_inputs=sequences, **directions)


@rule("result")
def _result(b: Builder, node: Node, results: list[str]) -> str:
    return results[node.params[0]]
