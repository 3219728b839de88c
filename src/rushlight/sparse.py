"""`torch.sparse`: a sparse matrix in coordinate form, times a dense one."""

from __future__ import annotations

from typing import Any

from .graph.kinds import float32
from .tensors import Tensor, mm, sparse_coo_tensor
from .tensors.ops.coordinates import SparseTensor

__all__ = ["FloatTensor", "mm", "sum"]


def FloatTensor(indices: Tensor, values: Tensor, size: Any = None) -> SparseTensor:
    """The older spelling of `sparse_coo_tensor`."""
    return sparse_coo_tensor(indices, values, size, dtype=float32)


def sum(input: SparseTensor, dim: Any = None) -> Any:
    """The sum over `dim`. It is sparse unless no dimension is left."""
    summed = range(input.ndim) if dim is None else [dim] if isinstance(dim, int) else dim
    kept = sorted(set(range(input.ndim)) - {range(input.ndim)[axis] for axis in summed})
    if not kept:
        return input.values().sum()
    return SparseTensor(input.indices()[kept], input.values(), [input.shape[axis] for axis in kept]).coalesce()
