"""Products of vectors, matrices and batches of them."""

from __future__ import annotations

from typing import Any

from ...graph import movement, reduction
from ...graph.kinds import ShapeError, bool_, broadcast_shapes
from ...graph.node import Node
from ..core import Tensor, apply, method
from ..engine.calls import Operation
from ..operation import graph_operation, operation
from .arguments import axis_of
from .inplace import method_and_in_place, stored

__all__ = ["addmm", "addmv", "baddbmm", "bmm", "cross", "dot", "kron", "matmul", "mm", "mv", "outer"]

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
def matmul(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The matrix product of the last two dimensions; the others broadcast, and a vector is a row or a column."""
    if getattr(input, "is_sparse", False):
        return stored(input @ other, out)
    if getattr(other, "is_sparse", False):
        return stored(other.__rmatmul__(input), out)
    return apply(_MATMUL, (input, other)) if out is None else stored(matmul(input, other), out)


Tensor.__matmul__ = matmul  # type: ignore[assignment]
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


@method
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """out[i][j] = input[i] * vec2[j]."""
    if (input.ndim, vec2.ndim) != (1, 1):
        raise ShapeError(f"outer takes two vectors, not {tuple(input.shape)} and {tuple(vec2.shape)}")
    return input.unsqueeze(1) * vec2


@operation
def _add_product(x: Tensor, a: Tensor, b: Tensor, beta: Any, alpha: Any, *, name: str, ranks: Any) -> Tensor:
    product = _of_ranks(name, a, b, ranks)
    product = product if alpha is None else product * alpha
    if x.dtype is not product.dtype:
        raise RuntimeError(f"{name}: cannot add {x.dtype.name} to a product of {product.dtype.name}")
    x = x if beta is None else x.masked_fill(beta == 0, 0) * beta  # with beta zero, even NaN is left out
    return x.expand(product.shape) + product


def _factor(scale: Any) -> Any:
    return None if type(scale) is int and scale == 1 else scale


@method_and_in_place
def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    """beta * input + alpha * mat1 @ mat2."""
    return _add_product(input, mat1, mat2, _factor(beta), _factor(alpha), name="addmm", ranks=(2, 2))


@method_and_in_place
def addmv(input: Tensor, mat: Tensor, vec: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    return _add_product(input, mat, vec, _factor(beta), _factor(alpha), name="addmv", ranks=(2, 1))


@method_and_in_place
def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    return _add_product(input, batch1, batch2, _factor(beta), _factor(alpha), name="baddbmm", ranks=(3, 3))


@method
def kron(input: Tensor, other: Tensor) -> Tensor:
    """The Kronecker product: a copy of `other`, scaled, in place of each element of `input`."""
    rank = max(input.ndim, other.ndim)
    outside, inside = ((1,) * (rank - x.ndim) + x._kind.shape for x in (input, other))
    a, b = input.reshape([n for m in outside for n in (m, 1)]), other.reshape([n for m in inside for n in (1, m)])
    return (a * b).reshape([m * n for m, n in zip(outside, inside)])


@method
def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    """The cross product along `dim`, by default the first dimension of size 3."""
    axis = axis_of((*input.shape, 3).index(3) % input.ndim if dim is None else dim, input.ndim)
    if input.ndim != other.ndim or input.shape[axis] != 3 or other.shape[axis] != 3:
        raise ShapeError(f"cross: dimension {axis} of {tuple(input.shape)} and {tuple(other.shape)} must have size 3")
    return (input * other.roll(-1, axis) - input.roll(-1, axis) * other).roll(-1, axis)
