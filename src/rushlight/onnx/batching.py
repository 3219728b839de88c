"""Frees the batch axis. Our graphs have fixed shapes, so the model is converted at several batch sizes.

The results must be the same operators, with constants that are equal or else lie on a line through the batch size.
Two sizes give that line and the third checks it; the file then computes those constants from its input's shape.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import GraphProto

from ..graph.kinds import Shape, dtype_of
from .builder import Builder, ExportError

SIZES = (19, 211, 4099)  # unlike a model's own sizes, and far apart, to be on both sides of any threshold in it
HUGE_SIZES = (1 << 22) + 15, (1 << 23) + 9, (1 << 24) + 43  # for when one of our operations has two formulas, by size
AXIS = "batch"
_ADVICE = "Export it for the example's shapes alone, with batch_axes=None"


class Conversion(NamedTuple):
    """The model at one batch size. The graph has no initialisers yet."""

    graph: GraphProto
    constants: dict[str, np.ndarray]  # those that it reads


def free_constants(conversions: Mapping[int, Conversion], b: Builder, rows: str) -> dict[str, str]:
    """Emit the constants that depend on `rows`, a scalar. Returns the value that stands for each."""
    first, *others = conversions.values()
    if any(other.graph.node != first.graph.node for other in others):
        raise ExportError(f"the model does different operations at different batch sizes. {_ADVICE}")
    freed: dict[str, str] = {}
    lines: dict[Any, str] = {}
    for name, array in first.constants.items():
        values = [conversion.constants[name] for conversion in conversions.values()]
        if all(other is array or np.array_equal(other, array, equal_nan=True) for other in values):
            continue
        slope, offset = _line(list(conversions), values)
        key = array.dtype, array.shape, slope.tobytes(), offset.tobytes()
        if key not in lines:
            lines[key] = b.cast(b.op("Add", b.op("Mul", rows, slope), offset), dtype_of(array.dtype))
        freed[name] = lines[key]
    return freed


def _line(sizes: Sequence[int], values: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The whole numbers for which each value is slope * size + offset."""
    if all(value.shape == values[0].shape and np.isfinite(value).all() for value in values):
        first, second = (value.astype(np.int64) for value in values[:2])
        slope = (second - first) // (sizes[1] - sizes[0])
        offset = first - slope * sizes[0]
        if all((slope * size + offset == value).all() for size, value in zip(sizes, values)):
            return np.asarray(slope), np.asarray(offset)
    raise ExportError(
        f"the model computes something in Python from the batch size, other than a multiple of it. {_ADVICE}"
    )


def free_shape(shapes: Mapping[int, Shape]) -> list[int | str | None]:
    """One shape from an array's shape at each size: a number where they agree, "batch", or None for unknown."""
    return [n[0] if len(set(n)) == 1 else AXIS if n == tuple(shapes) else None for n in zip(*shapes.values())]
