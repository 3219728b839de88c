"""`torch.linalg`: norms, linear systems and decompositions of real matrices."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

from .graph.kinds import ShapeError
from .tensors import Tensor, det, matmul, matrix_exp, matrix_power, slogdet
from .tensors import inverse as inv
from .tensors.ops.arguments import Dims, axis_of, shape_of
from .tensors.ops.decompositions import cholesky, eigh, eigvalsh, qr, svdvals
from .tensors.ops.decompositions import singular_value_decomposition as svd
from .tensors.ops.host import LinAlgError
from .tensors.ops.matrices import default_tolerance, pinv, solve, solve_triangular

__all__ = [
    "LinAlgError", "cholesky", "cond", "cross", "det", "diagonal", "eigh", "eigvalsh", "inv", "lstsq", "matmul",
    "matrix_exp", "matrix_norm", "matrix_power", "matrix_rank", "multi_dot", "norm", "pinv", "qr", "slogdet", "solve",
    "solve_triangular", "svd", "svdvals", "vecdot", "vector_norm",
]  # fmt: skip


def vector_norm(x: Tensor, ord: float = 2, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """sum(|x|^ord)^(1/ord) over `dim`."""
    return x.norm(float(ord), dim, keepdim, dtype=dtype)


def matrix_norm(
    A: Tensor, ord: Any = "fro", dim: Any = (-2, -1), keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    """Frobenius's norm, the nuclear norm, or the one that the vector norm `ord` induces."""
    if A.ndim < 2 or len(dim) != 2:
        raise ShapeError(f"matrix_norm needs two dimensions, and was given {dim} of {tuple(A.shape)}")
    axes = [axis_of(d, A.ndim) for d in dim]
    x = A.to(dtype=dtype).movedim(axes, (-2, -1))
    if ord == "fro":
        out = x.norm(2, (-2, -1))
    elif ord == "nuc":
        out = svdvals(x).sum(-1)
    elif ord in (1, -1, 2, -2, float("inf"), -float("inf")):
        sizes = svdvals(x) if abs(ord) == 2 else x.norm(1, -2 if abs(ord) == 1 else -1)
        out = sizes.amax(-1) if ord > 0 else sizes.amin(-1)
    else:
        raise RuntimeError(f"matrix_norm: ord must be 'fro', 'nuc', or plus or minus 1, 2 or inf, not {ord!r}")
    return out.reshape([1 if axis in axes else n for axis, n in enumerate(A.shape)]) if keepdim else out


def norm(A: Tensor, ord: Any = None, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """A matrix norm over two dimensions, and a vector norm over one. With no `ord`, the root of the sum of squares."""
    dims = tuple(range(A.ndim)) if dim is None else shape_of((dim,))
    if ord is None or len(dims) == 1:
        return vector_norm(A, 2 if ord is None else ord, dims, keepdim, dtype=dtype)
    return matrix_norm(A, ord, dims, keepdim, dtype=dtype)


def cond(A: Tensor, p: Any = None) -> Tensor:
    """The condition number: norm(A) * norm(inv(A))."""
    if p in (None, 2, -2):
        values = svdvals(A)
        return values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    return matrix_norm(A, p) * matrix_norm(inv(A), p)


def matrix_rank(A: Tensor, *, atol: float | None = None, rtol: float | None = None) -> Tensor:
    """The number of singular values above both `atol` and `rtol` times the largest."""
    values = svdvals(A.detach())
    rtol = (0 if atol else default_tolerance(A)) if rtol is None else rtol
    return (values > (values[..., :1] * rtol).clamp(min=atol or 0)).sum(-1)


class LeastSquares(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


def lstsq(A: Tensor, B: Tensor, rcond: float | None = None) -> LeastSquares:
    """The smallest X that minimises norm(A @ X - B). The last results are empty, as with PyTorch's default driver."""
    vectors = B.ndim == 1 or B.shape == A.shape[:-1]
    solution = (pinv(A, rcond) @ B.unsqueeze(-1)).squeeze(-1) if vectors else pinv(A, rcond) @ B
    return LeastSquares(solution, A.new_empty(0), matrix_rank(A, rtol=rcond), A.new_empty(0))


def multi_dot(tensors: Sequence[Tensor]) -> Tensor:
    """The product of a chain of matrices, taken from the left."""
    return reduce(matmul, tensors)


def cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    return input.cross(other, dim)


def vecdot(x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
    return (x * y).sum(dim)


def diagonal(A: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    return A.diagonal(offset, dim1, dim2)
