"""Cheap spectral starts for a descent. All take white classes: centred, pooled covariance I."""

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats

#: How much differences in covariance count beside differences in mean; near 0 is Fisher's axes.
SPREAD_WEIGHTS = (1e-4, 0.25, 4.0)
#: Small enough that the covariances choose only the axes that the means leave undetermined.
FISHER_WEIGHT = 1e-10


def separation_matrices(white: GaussianClasses) -> tuple[Floats, Floats]:
    """The between-class scatter Σ α_i μ_i μ_iᵀ, and Σ α_i (Σ_i − I)² for the covariances."""
    roots = np.sqrt(white.weights)[:, None]
    departures = white.covariances - np.eye(white.n_features)
    departures *= roots[:, None]
    return gram(white.means * roots), gram(departures.reshape(-1, white.n_features))


def gram(rows: Floats) -> Floats:
    """RᵀR in double precision, of a matrix or of each in a stack."""
    return np.asarray(rows.mT @ rows, np.float64)


def leading_axes(matrix: Floats, k: int) -> Floats:
    """The k leading eigenvectors of a symmetric matrix, or of each in a stack, as rows."""
    return np.ascontiguousarray(np.linalg.eigh(matrix)[1][..., : -k - 1 : -1].mT)


def spectral_starts(
    white: GaussianClasses, k: int, spread_weights: tuple[float, ...] = SPREAD_WEIGHTS
) -> list[Floats]:
    """One orthonormal (k, n) start for each weight."""
    between, spread = separation_matrices(white)
    return [leading_axes(between + weight * spread, k) for weight in spread_weights]
