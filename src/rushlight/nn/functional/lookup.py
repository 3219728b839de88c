"""Tables of vectors that integers look up."""

from __future__ import annotations

from typing import Any

from ...graph.kinds import ShapeError
from ...tensors import Tensor, arange, no_grad, where
from ...tensors.operation import operation
from ...tensors.ops.indexing import checked, index_update, take_rows

__all__ = ["embedding", "embedding_bag", "one_hot"]


def padding_row(padding_idx: int | None, rows: int) -> int | None:
    if padding_idx is not None and not -rows <= padding_idx < rows:
        raise ValueError(f"padding_idx is {padding_idx}, and the table has {rows} rows")
    return None if padding_idx is None else padding_idx % rows


def _counts(index: Tensor, size: int, amounts: Any, like: Tensor) -> Tensor:
    """For each of `size` places, the total of the `amounts` whose index names it."""
    return index_update(like.new_zeros(size), amounts, index, axes=(0,), mode="add")


@operation
def _embedding(index: Tensor, weight: Tensor, *, padding_idx: int | None, by_frequency: bool) -> Tensor:
    if weight.ndim != 2:
        raise ShapeError(f"the weight must be (rows, features), not {tuple(weight.shape)}")
    rows = take_rows(weight, index)
    if by_frequency:
        frequency = take_rows(_counts(index, len(weight), 1, weight), index)
        rows = rows.detach() + (rows - rows.detach()) / frequency.unsqueeze(-1)
    if padding_idx is not None:
        rows = where((index == padding_row(padding_idx, len(weight))).unsqueeze(-1), rows.detach(), rows)
    return rows


@operation
def _renormalised(weight: Tensor, index: Tensor, max_norm: Any, *, p: float) -> Tensor:
    rows = take_rows(weight, index)
    norms = rows.norm(p, -1, keepdim=True)
    shortened = where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows)
    return index_update(weight, shortened, index, axes=(0,), mode="set")


def require_dense(sparse: bool) -> None:
    if sparse:
        raise NotImplementedError("sparse gradients are not implemented; pass sparse=False")


def _prepare(index: Tensor, weight: Tensor, max_norm: float | None, norm_type: float, sparse: bool) -> None:
    require_dense(sparse)
    if max_norm is not None:
        with no_grad():
            weight.copy_(_renormalised(weight, index, max_norm, p=norm_type))


def embedding(
    input: Tensor, weight: Tensor, padding_idx: int | None = None, max_norm: float | None = None,
    norm_type: float = 2.0, scale_grad_by_freq: bool = False, sparse: bool = False,
) -> Tensor:  # fmt: skip
    """weight[input]. Row `padding_idx` gets no gradient. Rows that are read are first cut to `max_norm`, in place."""
    _prepare(input, weight, max_norm, norm_type, sparse)
    return _embedding(input, weight, padding_idx=padding_idx, by_frequency=scale_grad_by_freq)


def _bag_of_each(index: Tensor, offsets: Tensor | None, closed: bool) -> tuple[Tensor, int]:
    """The bag of each element of the flattened index, and the number of bags."""
    if index.ndim == 2 and offsets is None:
        return arange(len(index)).unsqueeze(1).expand_as(index).flatten(), len(index)
    if index.ndim != 1 or offsets is None or offsets.ndim != 1:
        raise ShapeError(f"give a matrix of indices, or a vector with a vector of offsets; not {tuple(index.shape)}")
    starts = checked(offsets, size=len(index) + 1)
    return (arange(len(index)).unsqueeze(1) >= starts[1:]).sum(1), len(offsets) - closed


@operation
def _embedding_bag(
    index: Tensor, weight: Tensor, offsets: Tensor | None, factors: Tensor | None, *, mode: str, closed: bool,
    padding_idx: int | None, by_frequency: bool,
) -> Tensor:  # fmt: skip
    if mode not in ("sum", "mean", "max"):
        raise ValueError(f"mode must be 'sum', 'mean' or 'max', not {mode!r}")
    if factors is not None and (mode != "sum" or factors.shape != index.shape):
        raise ValueError(f"per_sample_weights needs mode='sum' and the input's shape, {tuple(index.shape)}")
    bag, bags = _bag_of_each(index, offsets, closed)
    rows = _embedding(index.flatten(), weight, padding_idx=None, by_frequency=by_frequency)
    rows = rows if factors is None else rows * factors.reshape(-1, 1)
    if padding_idx is not None:  # padding goes to a spare bag, as does whatever follows the last offset
        bag = where(index.flatten() == padding_row(padding_idx, len(weight)), bags, bag)
    sizes = _counts(bag, bags + 1, 1, weight).unsqueeze(1)
    start = weight.new_full((bags + 1, weight.shape[1]), weight.dtype.limits[0] if mode == "max" else 0)
    out = index_update(start, rows, bag, axes=(0,), mode="maximum" if mode == "max" else "add")
    return where(sizes > 0, out / sizes.clamp(min=1) if mode == "mean" else out, 0)[:bags]


def embedding_bag(
    input: Tensor, weight: Tensor, offsets: Tensor | None = None, max_norm: float | None = None, norm_type: float = 2,
    scale_grad_by_freq: bool = False, mode: str = "mean", sparse: bool = False,
    per_sample_weights: Tensor | None = None, include_last_offset: bool = False, padding_idx: int | None = None,
) -> Tensor:  # fmt: skip
    """The sum, mean or maximum of the embeddings in each bag: a row of a matrix, or a run from one of `offsets`."""
    _prepare(input, weight, max_norm, norm_type, sparse)
    return _embedding_bag(
        input, weight, offsets, per_sample_weights, mode=mode, closed=include_last_offset, padding_idx=padding_idx,
        by_frequency=scale_grad_by_freq,
    )  # fmt: skip


@operation
def _one_hot(index: Tensor, *, classes: int) -> Tensor:
    return (checked(index, size=classes).unsqueeze(-1) == arange(classes)).long()


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """A new last dimension that is 1 at each class and 0 elsewhere. Without `num_classes` this computes `tensor`."""
    return _one_hot(tensor, classes=int(tensor.max()) + 1 if num_classes == -1 else int(num_classes))
