"""Rewrites large 3 x 3 convolutions to need fewer multiplications (Lavin and Gray, 2016).

Along one axis, `m` outputs of a 3-tap filter `w` on the inputs `d` are A'[(G w) * (B' d)], which is m + 2 products in
place of 3 m. Over both axes and all channels, the products become (m + 2)^2 matrix products. The kernel's gradient is
the transpose of the same formula.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, reduce
from operator import add, sub
from typing import NamedTuple

import numpy as np

from ...graph.kinds import float32
from ...graph.movement import WINDOWS, Region, Sliding, concatenate, cut, is_zero_filled, place, put, reshape, transpose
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
    for _ in range(2):  # the height, and then the width, which the new leading axis has moved to the same position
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


def _patch_tiles(images: Node, m: int) -> Node:
    return _into_tiles(_padded(_arranged(images, "ncxy", "nxyc"), m, 2), matrices(m).inputs, m)


def _convolved(images: Node, kernel: Node, m: int) -> Node:
    """(n, c, x + 2, y + 2) and (c, 3, 3, o) -> (n, x, y, o)."""
    (n, c, height, width), o = images.shape, kernel.shape[-1]
    taps = reshape(_into_tiles(kernel, matrices(m).taps, 3), (m + 2, m + 2, c, o))
    products = contract(_patch_tiles(images, m), taps, ("abnxyc", "abco", "abnxyo"))
    return cut(_from_tiles(products, matrices(m).outputs), Region((0,) * 4, (1,) * 4, (n, height - 2, width - 2, o)))


def _kernel_gradient(images: Node, g: Node, m: int) -> Node:
    """(n, c, x + 2, y + 2) and (n, o, x, y) -> (o, 3, 3, c).

    It slides the windows over `g`, whose tiles the input's gradient needs too. The images' own tiles, which are more
    than twice their size, then need not be kept from the forward pass.
    """
    inside = Region((0,) * 4, (1,) * 4, images.shape)
    if is_zero_filled(images) and len(images.params) == 1:
        start, step, shape = images.params[0]
        if step == inside.step and shape[:2] == images.shape[:2] and max(map(sub, images.shape, shape)) <= 2:
            inside = Region(start, step, shape)
    corner = Region((0, 0, *(2 - start for start in inside.start[2:])), inside.step, g.shape)
    padded = place([g], [corner], (*g.shape[:2], *(side + 2 for side in inside.shape[2:])))
    tiles = _into_tiles(_padded(_arranged(cut(images, inside), "ncxy", "nxyc"), m, 0), matrices(m).outputs, m)
    products = contract(_patch_tiles(padded, m), tiles, ("abnxyo", "abnxyc", "aboc"))
    return _from_tiles(reshape(products, (m + 2, m + 2, g.shape[1], 1, 1, images.shape[1])), matrices(m).taps[:, ::-1])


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
    if is_forward:
        convolved = _convolved(patches.args[0], _arranged(other, right, c + i + j + o), m)
        return _arranged(convolved, n + x + y + o, out)
    return _arranged(_kernel_gradient(patches.args[0], _arranged(other, right, n + o + x + y), m), o + i + j + c, out)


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
    if not any(node.primitive is WINDOWS for node in graph.nodes):
        return graph
    new, changed = {node: node for node in graph.inputs}, False
    for node in graph.nodes:
        new[node] = copy = Node(node.primitive, tuple([new[arg] for arg in node.args]), node.params, node.kind)
        if node.primitive is CONTRACT and node.dtype is float32:
            new[node] = _rewritten(copy)
            changed |= new[node] is not copy
    return simplify(Graph(graph.inputs, [new[node] for node in graph.outputs])) if changed else graph
