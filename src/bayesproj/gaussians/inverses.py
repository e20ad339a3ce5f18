"""Inverses and determinants of stacks of matrices, where NumPy's general routines are slow."""

import numpy as np

from bayesproj.runtime.arrays import Floats

#: Triangles up to this size are inverted row by row, all at once, if there are more than as many.
_SMALL = 32


def invert(matrices: Floats) -> tuple[Floats, Floats]:
    """½ log |S| and S⁻¹ of each positive definite S in (p, k, k)."""
    whiteners = invert_triangular(factors := np.linalg.cholesky(matrices))
    return np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1), whiteners.mT.copy() @ whiteners


def invert_triangular(lower: Floats) -> Floats:
    """Of each lower triangle in (p, n, n): `inv` would spend far longer on an LU of each."""
    count, n, _ = lower.shape
    if max(count, n) <= _SMALL:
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
