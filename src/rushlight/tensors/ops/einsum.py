"""`einsum`, as a chain of products of two operands, and the products that are special cases of it."""

from __future__ import annotations

from collections.abc import Sequence
from string import ascii_letters
from typing import Any

from ...graph import movement, reduction
from ...graph.elementwise import cast
from ...graph.kinds import ShapeError, int64
from ...graph.node import Node
from ..core import Tensor, method
from ..operation import graph_operation
from ..promotion import promoted
from ..steps import diagonal_of
from .arguments import axis_of

__all__ = ["einsum", "inner", "tensordot"]

Term = tuple[Node, str]  # an operand, and a label for each of its axes


def _parse(equation: str, ranks: Sequence[int]) -> tuple[list[str], str]:
    """The labels of each operand and of the result, with unused letters in place of an ellipsis."""
    left, arrow, out = equation.replace(" ", "").replace("...", "*").partition("->")
    terms = left.split(",")
    if len(terms) != len(ranks) or set(left + out) - set(ascii_letters + ",*"):
        raise ShapeError(f"{equation!r} must have a term of letters for each of the {len(ranks)} operands")
    covered = [rank - len(term) + 1 if "*" in term else 0 for term, rank in zip(terms, ranks)]
    spare = "".join(letter for letter in ascii_letters if letter not in left + out)[: max(covered)]
    if not arrow:
        out = "*" + "".join(sorted(label for label in left if label.isalpha() and left.count(label) == 1))
    terms = [term.replace("*", spare[len(spare) - count :]) for term, count in zip(terms, covered)]
    out = out.replace("*", spare)
    if [len(term) for term in terms] != list(ranks):
        raise ShapeError(f"{equation!r} does not fit operands with {list(ranks)} dimensions")
    if len(set(out)) != len(out) or set(out) - set("".join(terms)):
        raise ShapeError(f"each label of the result of {equation!r} must stand once there, and in an operand")
    return terms, out


def _arranged(x: Node, labels: str, order: str) -> Node:
    """With an axis for each label of `order`, of size one where `x` has none."""
    sizes = dict(zip(labels, x.shape))
    moved = movement.transpose(x, tuple(labels.index(label) for label in order if label in labels))
    return movement.reshape(moved, tuple(sizes.get(label, 1) for label in order))


def _without_repeats(x: Node, labels: str) -> Term:
    """A label that stands twice takes a diagonal."""
    for label in sorted(set(labels)):
        while labels.count(label) > 1:
            pair = (labels.index(label), labels.rindex(label))
            if x.shape[pair[0]] != x.shape[pair[1]]:
                raise ShapeError(f"the label {label!r} is repeated on axes of different sizes, in {x.shape}")
            others = [axis for axis in range(len(labels)) if axis not in pair]
            x = diagonal_of(movement.transpose(x, (*others, *pair)), 0)
            labels = "".join(labels[axis] for axis in others) + label
    return x, labels


def _keeping(x: Node, labels: str, wanted: str) -> Term:
    """Sum over the labels that are not `wanted`."""
    x = reduction.reduce(reduction.SUM, x, tuple(axis for axis, label in enumerate(labels) if label not in wanted))
    kept = {label: size for label, size in zip(labels, x.shape) if label in wanted}
    return movement.reshape(x, tuple(kept.values())), "".join(kept)


def _product(first: Term, second: Term, wanted: str) -> Term:
    (a, left), (b, right) = _keeping(*first, wanted + second[1]), _keeping(*second, wanted + first[1])
    out = "".join(label for label in dict.fromkeys(wanted) if label in left + right)
    if set(out) == set(left + right):
        a, b = promoted(_arranged(a, left, out), _arranged(b, right, out))
        return a * b, out
    return reduction.contract(a, b, (left, right, out)), out


@graph_operation
def _einsum(*operands: Node, equation: str) -> Node:
    labels, out = _parse(equation, [len(x.shape) for x in operands])
    terms = [_without_repeats(x, names) for x, names in zip(operands, labels)]
    sizes: dict[str, int] = {}
    for x, names in terms:
        for label, size in zip(names, x.shape):
            if size != 1 and sizes.setdefault(label, size) != size:
                raise ShapeError(f"the label {label!r} has the sizes {sizes[label]} and {size}")
    # An axis of size one broadcasts, by being left out.
    first, *rest = (_keeping(x, names, "".join(n for n, s in zip(names, x.shape) if s != 1)) for x, names in terms)
    while rest:
        second = next((term for term in rest if set(term[1]) & set(first[1])), rest[0])  # put off outer products
        rest.remove(second)
        first = _product(first, second, out + "".join(names for _, names in rest))
    x, names = first
    if not x.dtype.is_floating_point and set(names) - set(out):
        x = cast(x, int64)  # as `sum` does
    return _arranged(*_keeping(x, names, out), out)


def einsum(equation: str, *operands: Any) -> Tensor:
    """Multiply the operands and sum over the labels that the result lacks: "ij,jk->ik" is a matrix product."""
    if len(operands) == 1 and isinstance(operands[0], list | tuple):
        operands = tuple(operands[0])
    if not isinstance(equation, str):
        raise NotImplementedError("einsum takes an equation of letters, such as 'ij,jk->ik', not lists of numbers")
    return _einsum(*operands, equation=equation)


def tensordot(a: Tensor, b: Tensor, dims: Any = 2) -> Tensor:
    """Sum the product over the last `dims` dimensions of `a` and the first of `b`, or over two lists of them."""
    mine, theirs = (range(a.ndim - dims, a.ndim), range(dims)) if isinstance(dims, int) else dims
    left, right = ascii_letters[: a.ndim], list(ascii_letters[a.ndim : a.ndim + b.ndim])
    for i, j in zip(mine, theirs, strict=True):
        right[axis_of(j, b.ndim)] = left[axis_of(i, a.ndim)]
    return einsum(f"{left},{''.join(right)}", a, b)


@method
def inner(input: Tensor, other: Tensor) -> Tensor:
    """Sum the product over the last dimension of each."""
    return tensordot(input, other, ([-1], [-1])) if input.ndim and other.ndim else input * other
