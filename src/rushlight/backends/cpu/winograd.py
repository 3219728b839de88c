"""Rewrites large 3 x 3 convolutions to need fewer multiplications (Lavin and Gray, 2016).

Along one axis, `m` outputs of a 3-tap filter `w` on the inputs `d` are A'[(G w) * (B' d)], which is m + 2 products in
place of 3 m. Over both axes and all channels, the products become (m + 2)^2 matrix products. The kernel's gradient is
the transpose of the same formula.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from ...graph.kinds import float32
from ...graph.movement import WINDOWS, Region, Sliding, concatenate, cut, place, put, reshape, transpose
from ...graph.node import Graph, Node
from ...graph.reduction import CONTRACT, contract, label_sizes
from ...graph.simplify import simplify

POINTS = {2: (0, 1, -1), 4: (0, 0.625, -0.625, 1.5, -1.5)}  # and infinity; near 1 in size, to round little
IMAGE_COST, KERNEL_COST = 24, 36  # of transforming one element, in multiply-adds; fitted to measurements
LEAST_WORK = 2e7  # multiply-adds; below this, the transforms' kernels do not repay their compilation
_THREE_BY_THREE = (Sliding(3, 1, 1),) * 2


class Matrices(NamedTuple):
    outputs: np.ndarray  # A, (m + 2, m)
    taps: np.ndarray  # G, (m + 2, 3)
    inputs: np.ndarray  # B', (m + 2, m + 2)


@cache
def matrices(m: int) -> Matrices:
    """Toom and Cook's: evaluate polynomials at the points, and interpolate their product."""

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(POINTS[m], terms, increasing=True), np.eye(terms)[-1]])

    return Matrices(evaluation(m), evaluation(3), np.linalg.inv(evaluation(m + 2)).T.round(12))


def _mixed(matrix: np.ndarray, pieces: Sequence[Node]) -> list[Node]:
    return [reduce(add, [piece * float(c) for c, piece in zip(row, pieces) if c]) for row in matrix]


def _into_tiles(x: Node, matrix: np.ndarray, step: int) -> Node:
    """(n, height, width, c) -> (m + 2, m + 2, n, tiles, tiles, c), from tiles that start `step` apart."""
    for _ in range(2):  # the width, and then the height, which the new leading axis has moved to the same position
        tiles = (x.shape[2] - matrix.shape[1]) // step + 1
        pieces = [cut(x, Region.along(x.shape, 2, i, tiles, step)) for i in range(matrix.shape[1])]
        x = concatenate([reshape(part, (1, *part.shape)) for part in _mixed(matrix, pieces)], 0)
    return x


def _from_tiles(x: Node, matrix: np.ndarray) -> Node:
    """The transpose of `_into_tiles`, for tiles that do not overlap."""
    step = matrix.shape[1]
    for _ in range(2):
        pieces = [reshape(cut(x, Region.along(x.shape, 0, i, 1)), x.shape[1:]) for i in range(len(matrix))]
        tiles = x.shape[3]
        shape = put(x.shape[1:], 2, tiles * step)
        x = place(_mixed(matrix.T, pieces), [Region.along(shape, 2, i, tiles, step) for i in range(step)], shape)
    return x


def _arranged(x: Node, labels: str, wanted: str) -> Node:
    return transpose(x, tuple(map(labels.index, wanted)))


def _padded(x: Node, m: int, overlap: int) -> Node:
    """With zeros after the height and the width, up to whole tiles."""
    n, *sides, c = x.shape
    shape = (n, *(side + -(side - overlap) % m for side in sides), c)
    return place([x], [Region((0,) * 4, (1,) * 4, x.shape)], shape)


def _rewritten(node: Node) -> Node:
    (patches, other), (left, right, out) = node.args, node.params
    if patches.primitive is not WINDOWS or patches.params[0] != _THREE_BY_THREE or len(left) != 6 or len(right) != 4:
        return node
    (n, c, x, y, i, j), sizes = left, label_sizes(node)
    o = next((label for label in out if label not in left), "")
    is_forward = set(right) == {o, c, i, j} and set(out) == {n, o, x, y}
    is_gradient = set(right) == {n, o, x, y} and set(out) == {o, c, i, j}
    m = (is_forward or is_gradient) and tile_size(*(sizes[label] for label in (n, x, y, c, o)))
    if not m:
        return node
    a, g, b = matrices(m)
    inputs = _into_tiles(_padded(_arranged(patches.args[0], "ncxy", "nxyc"), m, 2), b, m)
    if is_forward:
        taps = _into_tiles(_arranged(other, right, c + i + j + o), g, 3)
        products = contract(inputs, reshape(taps, (m + 2, m + 2, sizes[c], sizes[o])), ("abnxyc", "abco", "abnxyo"))
        whole = Region((0,) * 4, (1,) * 4, tuple(sizes[label] for label in (n, x, y, o)))
        return _arranged(cut(_from_tiles(products, a), whole), n + x + y + o, out)
    cotangents = _into_tiles(_padded(_arranged(other, right, n + x + y + o), m, 0), a, m)
    products = contract(inputs, cotangents, ("abnxyc", "abnxyo", "abco"))
    return _arranged(_from_tiles(reshape(products, (m + 2, m + 2, sizes[c], 1, 1, sizes[o])), g), c + i + j + o, out)


def tile_size(batch: int, height: int, width: int, inputs: int, outputs: int) -> int:
    """The `m` that is estimated to be fastest, or 0 for the direct method."""
    direct = 9 * batch * height * width * inputs * outputs

    def cost(m: int) -> float:
        if not m:
            return 0.9 * direct  # a near tie goes to the simpler code
        tiles = batch * -(-height // m) * -(-width // m)
        return (m + 2) ** 2 * ((tiles + KERNEL_COST) * inputs * outputs + IMAGE_COST * tiles * (inputs + outputs))

    return min((0, *POINTS), key=cost) if direct >= LEAST_WORK else 0


def with_winograd(graph: Graph) -> Graph:
    new, changed = {node: node for node in graph.inputs}, False
    for node in graph.nodes:
        new[node] = copy = Node(node.primitive, tuple([new[arg] for arg in node.args]), node.params, node.kind)
        if node.primitive is CONTRACT and node.dtype is float32:
            new[node] = _rewritten(copy)
            changed |= new[node] is not copy
    return simplify(Graph(graph.inputs, [new[node] for node in graph.outputs])) if changed else graph
