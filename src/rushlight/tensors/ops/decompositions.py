"""Cholesky, QR, symmetric eigenvalue and singular value decompositions. LAPACK computes them, through NumPy.

A derivative rule sees one result, so the factors of a decomposition are computed stacked, and then split.
The rules are those of Seeger et al., "Auto-Differentiating Linear Algebra" (2017), and Townsend's note on the SVD.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core import Tensor, method
from ..operation import operation, pullback_of
from .arithmetic import where
from .host import on_host
from .joining import cat
from .matrices import check_matrix, identity_like, solve_triangular

__all__ = ["svd"]


class QR(NamedTuple):
    Q: Tensor
    R: Tensor


class Eigenpairs(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class SVD(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


def _over(x: Tensor, y: Tensor) -> Tensor:
    """x / y, and zero where y is: a factor that the loss does not use must not make the gradient NaN."""
    return where(y == 0, 0, x / where(y == 0, 1, y))


@operation
def _cholesky(a: Tensor) -> Tensor:
    return on_host(a, function=np.linalg.cholesky, shape=a._kind.shape, dtype=a.dtype)


@pullback_of(_cholesky)
def _cholesky_pullback(g: Tensor, lower: Tensor, a: Tensor) -> Tensor:
    middle = (lower.mT @ g).tril()
    middle = (middle + middle.tril(-1).mT) / 2
    return solve_triangular(lower, solve_triangular(lower.mT, middle, upper=True), upper=False, left=False)


def cholesky(A: Tensor, *, upper: bool = False) -> Tensor:
    """The lower triangular L for which L @ L.T = A, or with `upper` its transpose."""
    check_matrix("cholesky", A)
    return _cholesky(A.mT).mT if upper else _cholesky(A)


def _other_columns(q: np.ndarray) -> np.ndarray:
    return np.linalg.qr(q, "complete")[0][..., q.shape[-1] :]


def _completed(q: Tensor) -> Tensor:
    """Orthonormal columns, with as many more as make a square. The new ones carry no gradient."""
    shape = (*q.shape[:-1], q.shape[-2] - q.shape[-1])
    return cat([q, on_host(q, function=_other_columns, shape=shape, dtype=q.dtype)], -1) if shape[-1] else q


def _stacked_qr(a: np.ndarray) -> np.ndarray:
    return np.concatenate(np.linalg.qr(a), -2)


@operation
def _qr(a: Tensor) -> Tensor:
    """Q above R, for a matrix that is square or tall."""
    *batch, rows, columns = a.shape
    return on_host(a, function=_stacked_qr, shape=(*batch, rows + columns, columns), dtype=a.dtype)


@pullback_of(_qr)
def _qr_pullback(g: Tensor, out: Tensor, a: Tensor) -> Tensor:
    (q, r), (gq, gr) = (x.split(a.shape[-2:], -2) for x in (out, g))
    middle = r @ gr.mT - gq.mT @ q
    return solve_triangular(r.mT, gq + q @ (middle.tril() + middle.tril(-1).mT), upper=False, left=False)


def qr(A: Tensor, mode: str = "reduced") -> QR:
    """Orthonormal columns Q and an upper triangular R for which Q @ R = A."""
    if mode not in ("reduced", "complete", "r"):
        raise RuntimeError(f"qr: mode must be 'reduced', 'complete' or 'r', not {mode!r}")
    rows, columns = check_matrix("qr", A, square=False).shape[-2:]
    rank = min(rows, columns)
    q, r = _qr(A[..., :rank]).split([rows, rank], -2)
    r = cat([r, q.mT @ A[..., rank:]], -1)
    if mode == "complete":
        return QR(_completed(q), cat([r, r.new_zeros(*r.shape[:-2], rows - rank, columns)], -2))
    return QR(q.new_empty(0) if mode == "r" else q.clone(), r)


def _stacked_eigh(a: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(a)
    return np.concatenate([values[..., None, :], vectors], -2)


@operation
def _eigh(a: Tensor) -> Tensor:
    """The eigenvalues, as a row above the eigenvectors."""
    *batch, side, _ = a.shape
    return on_host(a, function=_stacked_eigh, shape=(*batch, side + 1, side), dtype=a.dtype)


@pullback_of(_eigh)
def _eigh_pullback(g: Tensor, out: Tensor, a: Tensor) -> Tensor:
    (values, vectors), (g_values, g_vectors) = (x.split([1, a.shape[-1]], -2) for x in (out, g))
    turn = vectors.mT @ g_vectors
    return vectors @ (_over((turn - turn.mT) / 2, values - values.mT) + identity_like(a) * g_values) @ vectors.mT


def eigh(A: Tensor, UPLO: str = "L") -> Eigenpairs:
    """The eigenvalues, ascending, and eigenvectors of a symmetric matrix, of which one triangle is read."""
    if UPLO not in ("L", "U"):
        raise RuntimeError(f"eigh: UPLO must be 'L' or 'U', not {UPLO!r}")
    check_matrix("eigh", A)
    out = _eigh(A if UPLO == "L" else A.mT)
    return Eigenpairs(out[..., 0, :].clone(), out[..., 1:, :].clone())


def eigvalsh(A: Tensor, UPLO: str = "L") -> Tensor:
    return eigh(A, UPLO).eigenvalues


def _stacked_svd(a: np.ndarray) -> np.ndarray:
    u, s, vh = np.linalg.svd(a, full_matrices=False)
    return np.concatenate([u, s[..., None, :], vh.mT], -2)


@operation
def _svd(a: Tensor) -> Tensor:
    """U, the singular values as a row, and V, one above another."""
    *batch, rows, columns = a.shape
    return on_host(a, function=_stacked_svd, shape=(*batch, rows + 1 + columns, min(rows, columns)), dtype=a.dtype)


@pullback_of(_svd)
def _svd_pullback(g: Tensor, out: Tensor, a: Tensor) -> Tensor:
    (u, s, v), (gu, gs, gv) = (x.split([a.shape[-2], 1, a.shape[-1]], -2) for x in (out, g))
    gaps, left, right = s.square() - s.mT.square(), u.mT @ gu, v.mT @ gv
    middle = _over((left - left.mT) * s + s.mT * (right - right.mT), gaps) + identity_like(s) * gs
    return (u @ middle + _over(gu - u @ left, s)) @ v.mT + u @ _over(gv - v @ right, s).mT


def singular_value_decomposition(A: Tensor, full_matrices: bool = True) -> SVD:
    """U, S and Vh for which U @ diag(S) @ Vh = A, with S descending."""
    rows, columns = check_matrix("svd", A, square=False).shape[-2:]
    u, s, v = (part.clone() for part in _svd(A).split([rows, 1, columns], -2))
    return SVD(_completed(u), s.squeeze(-2), _completed(v).mT) if full_matrices else SVD(u, s.squeeze(-2), v.mT)


def svdvals(A: Tensor) -> Tensor:
    return singular_value_decomposition(A, full_matrices=False).S


class OldSVD(NamedTuple):
    U: Tensor
    S: Tensor
    V: Tensor


@method
def svd(input: Tensor, some: bool = True) -> OldSVD:
    """`torch.svd`, which gives V where `linalg.svd` gives its transpose."""
    u, s, vh = singular_value_decomposition(input, full_matrices=not some)
    return OldSVD(u, s, vh.mT)
