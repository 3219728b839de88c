"""Sliding windows. With the product or reduction that follows, they become ONNX's convolutions and poolings."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..graph import movement
from ..graph.indexing import scatter
from ..graph.kinds import Shape, float32, int64
from ..graph.movement import RESHAPE, TRANSPOSE, WINDOWS, Sliding
from ..graph.node import Node, constant, iota
from .builder import Builder, rule


def _as_windows(node: Node) -> tuple[Node, tuple[Sliding, ...]] | None:
    """The (batch, channels, *size) array of float32 that `node` is windows on, if it is, and how they slide."""
    rank, odd = divmod(len(node.shape) - 2, 2)
    if odd or not 1 <= rank <= 3 or node.dtype is not float32 or not node.kind.size:
        return None
    if node.primitive is WINDOWS and len(node.params[0]) == rank:
        return node.args[0], node.params[0]
    tiling = (0, 1, *range(2, 2 * rank + 2, 2), *range(3, 2 * rank + 2, 2))  # windows that tile are a reshape
    if node.primitive is TRANSPOSE and node.params[0] == tiling and node.args[0].primitive is RESHAPE:
        positions, sizes = node.shape[2 : 2 + rank], node.shape[2 + rank :]
        whole = movement.reshape(node.args[0].args[0], (*node.shape[:2], *(n * k for n, k in zip(positions, sizes))))
        return whole, tuple(Sliding(k, k, 1) for k in sizes)
    return None


def convolution(b: Builder, node: Node) -> str | None:
    """Conv, if this product is "ngcPK,gocK->ngoP" of windows and a kernel in any order, with or without groups `g`."""
    (patches, kernel), (left, right, out) = node.args, node.params
    grouped = patches.primitive is RESHAPE and len(left) == len(patches.args[0].shape) + 1
    windows = patches.args[0] if grouped else patches
    found = _as_windows(windows)
    if found is None or (patches.shape[0], patches.shape[2 + grouped :]) != (windows.shape[0], windows.shape[2:]):
        return None
    x, sliding = found
    lead, rank = 1 + grouped, len(sliding)
    channels, positions, taps = left[lead], left[lead + 1 : -rank], left[-rank:]
    outputs = out[lead : lead + 1]
    order = left[1:lead] + outputs + channels + taps
    if not outputs or outputs in left or out != left[:lead] + outputs + positions or sorted(order) != sorted(right):
        return None
    kernel = movement.transpose(kernel, tuple(right.index(label) for label in order))
    kernel = movement.reshape(kernel, (math.prod(kernel.shape[:lead]), *kernel.shape[lead:]))
    _, strides, dilations = zip(*sliding)
    groups = patches.shape[1] if grouped else 1
    y = b.op("Conv", b.convert(x), b.convert(kernel), strides=strides, dilations=dilations, group=groups)
    return b.reshape(y, node.shape) if grouped else y


def pooling(b: Builder, node: Node) -> str | None:
    """MaxPool or AveragePool, if this is the largest element, or the sum, of each window."""
    (windows,), (axes,) = node.args, node.params
    found = _as_windows(windows)
    if found is None:
        return None
    x, sliding = found
    sizes, strides, dilations = zip(*sliding)
    if axes != tuple(len(x.shape) + i for i, size in enumerate(sizes) if size > 1):
        return None
    if node.primitive.name == "max":
        y = b.op("MaxPool", b.convert(x), kernel_shape=sizes, strides=strides, dilations=dilations)
    elif node.primitive.name == "sum" and max(dilations) == 1:
        mean = b.op("AveragePool", b.convert(x), kernel_shape=sizes, strides=strides)
        y = b.op("Mul", mean, b.constant(math.prod(sizes), np.float32))
    else:
        return None
    return b.reshape(y, node.shape)


def _places(windows: Shape, sliding: tuple[Sliding, ...], size: Shape) -> Node:
    """Where in the flattened trailing axes, of `size`, each element of each window is: (*positions, *window)."""
    rank, places = len(sliding), constant(0, int64)
    for i, (s, length) in enumerate(zip(sliding, size)):
        starts, taps = (
            movement.reshape(iota(windows[axis], int64), (windows[axis], *[1] * (-axis - 1)))
            for axis in (i - 2 * rank, i - rank)
        )
        places = places * length + starts * s.stride + taps * s.dilation
    return places


@rule("windows")
def _windows(b: Builder, node: Node, x: str) -> str:
    (sliding,), shape = node.params, node.args[0].shape
    lead, size = shape[: -len(sliding)], shape[-len(sliding) :]
    flat = b.reshape(x, (*lead, math.prod(size)))
    return b.op("Gather", flat, b.convert(_places(node.shape, sliding, size)), axis=len(lead))


@rule("fold")
def _fold(b: Builder, node: Node, x: str) -> Any:
    (sliding,), (windows,) = node.params, node.args
    lead, size = node.shape[: -len(sliding)], node.shape[-len(sliding) :]
    places = _places(windows.shape, sliding, size)
    index = movement.reshape(places, (*[1] * len(lead), places.kind.size))
    blank = constant(0, node.dtype, (*lead, math.prod(size)))
    summed = scatter(blank, index, movement.reshape(windows, (*lead, places.kind.size)), len(lead))
    return movement.reshape(summed, node.shape)
