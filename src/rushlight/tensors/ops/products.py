"""Products of vectors, matrices and batches of them."""

from __future__ import annotations

from ...graph import movement, reduction
from ...graph.kinds import ShapeError, bool_, broadcast_shapes
from ...graph.node import Node
from ..core import Tensor, apply, method
from ..engine.calls import Operation
from ..operation import graph_operation

__all__ = ["bmm", "dot", "matmul", "mm", "mv"]

BATCH_LABELS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


def _contract(a: Node, b: Node, *, left: str, right: str, out: str) -> Node:
    """A label of size one in only one operand is broadcast, by leaving it out of that operand."""
    if a.dtype is bool_:
        raise RuntimeError("booleans cannot be multiplied as matrices; convert them with .float()")
    sizes = [dict(zip(left, a.shape, strict=True)), dict(zip(right, b.shape, strict=True))]
    for mine, theirs in (sizes, sizes[::-1]):
        for name in [name for name in mine if name in out and mine[name] == 1 and theirs.get(name, 1) != 1]:
            del mine[name]
    a, b = (movement.reshape(x, tuple(size.values())) for x, size in zip((a, b), sizes))
    return reduction.contract(a, b, ("".join(sizes[0]), "".join(sizes[1]), out))


_contract.__name__ = "contract"
_contraction = graph_operation(_contract)


def contract(equation: str, a: Tensor, b: Tensor) -> Tensor:
    """`einsum` of two tensors, where each label stands in at least two of the three terms and once in each."""
    left, right, out = equation.replace("->", ",").split(",")
    return _contraction(a, b, left=left, right=right, out=out)


def _matmul(a: Node, b: Node) -> Node:
    if not a.shape or not b.shape:
        raise ShapeError(f"both operands need a dimension, and they are {a.shape} and {b.shape}; use * for a scalar")
    if a.shape[-1] != b.shape[-2 if len(b.shape) > 1 else 0]:
        raise ShapeError(f"{a.shape} and {b.shape} cannot be multiplied: the inner sizes differ")
    batch = BATCH_LABELS[: len(broadcast_shapes(a.shape[:-2], b.shape[:-2]))]
    rows, columns = "i" * (len(a.shape) > 1), "j" * (len(b.shape) > 1)
    left, right = (batch + rows + "k")[-len(a.shape) :], (batch + "k" + columns)[-len(b.shape) :]
    return _contract(a, b, left=left, right=right, out=batch + rows + columns)


_MATMUL = Operation("matmul", _matmul)


@method
def matmul(input: Tensor, other: Tensor) -> Tensor:
    """The matrix product of the last two dimensions; the others broadcast, and a vector is a row or a column."""
    return apply(_MATMUL, (input, other))


Tensor.__matmul__ = matmul  # type: ignore[method-assign, assignment]
Tensor.__rmatmul__ = lambda self, other: matmul(other, self)  # type: ignore[attr-defined]


def _of_ranks(name: str, a: Tensor, b: Tensor, ranks: tuple[int, int]) -> Tensor:
    if (a.ndim, b.ndim) != ranks or (ranks == (3, 3) and len(a) != len(b)):
        raise ShapeError(
            f"{name} takes tensors of {ranks[0]} and {ranks[1]} dimensions and does not broadcast, "
            f"and these are {tuple(a.shape)} and {tuple(b.shape)}; matmul takes any"
        )
    return matmul(a, b)


@method
def dot(input: Tensor, tensor: Tensor) -> Tensor:
    return _of_ranks("dot", input, tensor, (1, 1))


@method
def mv(input: Tensor, vec: Tensor) -> Tensor:
    return _of_ranks("mv", input, vec, (2, 1))


@method
def mm(input: Tensor, mat2: Tensor) -> Tensor:
    return _of_ranks("mm", input, mat2, (2, 2))


@method
def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    return _of_ranks("bmm", input, mat2, (3, 3))
