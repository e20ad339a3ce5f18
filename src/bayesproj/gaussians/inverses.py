"""Inverses and determinants of stacks of matrices, where NumPy's general routines are slow."""

import numpy as np

from bayesproj.runtime.arrays import Floats, slices

#: For at least this many matrices of at most this size, a LAPACK call for each costs the most.
_MANY, _TINY = 64, 10
_CACHED_VALUES = 2**15
_SMALL = 32


def half_log_determinants(matrices: Floats) -> Floats:
    """½ log |S| of each positive definite S in (p, k, k)."""
    diagonals = np.linalg.cholesky(matrices).diagonal(axis1=1, axis2=2)
    return np.asarray(np.log(diagonals).sum(axis=1))


def invert(matrices: Floats) -> tuple[Floats, Floats]:
    """½ log |S| and S⁻¹ of each positive definite S in (p, k, k)."""
    count, k, _ = matrices.shape
    if count < _MANY or k > _TINY:
        return half_log_determinants(matrices), np.linalg.inv(matrices)
    pivots, inverses = np.empty((k, count)), np.empty(matrices.shape)
    for some in slices(count, _CACHED_VALUES // k**2):
        # The sweep operator, on all the matrices at once.
        swept = matrices[some].transpose(1, 2, 0).copy()
        for i in range(k):
            pivots[i, some] = pivot = swept[i, i].copy()
            if not pivot.min() > 0:
                raise np.linalg.LinAlgError("Matrix is not positive definite")
            row = swept[i] / pivot
            swept -= swept[i, :, None] * row
            swept[i] = swept[:, i] = row
            swept[i, i] = -1 / pivot
        np.negative(swept.transpose(2, 0, 1), out=inverses[some])
    return np.log(pivots).sum(axis=0) / 2, inverses


def invert_triangular(lower: Floats) -> Floats:
    """Of each lower triangle in (p, n, n): `inv` would spend far longer on an LU of each."""
    count, n, _ = lower.shape
    if n <= _SMALL and count * n < _MANY * _TINY:
        return np.linalg.inv(lower)
    inverse = np.zeros_like(lower)
    if n <= _SMALL:  # forward substitution, on all the triangles at once
        pivots = 1 / lower.diagonal(axis1=1, axis2=2)
        inverse[:, range(n), range(n)] = pivots
        for i in range(1, n):
            row = lower[:, i, None, :i] @ inverse[:, :i, :i]
            inverse[:, i, :i] = row[:, 0] * -pivots[:, i, None]
        return inverse
    half = n // 2
    inverse[:, :half, :half] = top = invert_triangular(lower[:, :half, :half])
    inverse[:, half:, half:] = bottom = invert_triangular(lower[:, half:, half:])
    inverse[:, half:, :half] = -bottom @ lower[:, half:, :half] @ top
    return inverse
