"""Cheap spectral starts for a descent. All take white classes: centred, pooled covariance I."""

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats

#: How much differences in covariance count beside differences in mean; near 0 is Fisher's axes.
SPREAD_WEIGHTS = (1e-4, 0.25, 4.0)


def separation_matrices(white: GaussianClasses, *lead: int) -> tuple[Floats, Floats]:
    """The between-class scatter Σ α_i μ_i μ_iᵀ, and Σ α_i (Σ_i − I)² for the covariances.

    Given a number of folds, each has its own two, from its run of the Gaussians.
    """
    roots, n = np.sqrt(white.weights), white.n_features
    means = (white.means * roots[:, None]).reshape(*lead, -1, n)
    departures = white.covariances - np.eye(n)
    departures *= roots[:, None, None]
    stacked = departures.reshape(*lead, -1, n)
    return means.mT @ means, stacked.mT @ stacked


def leading_axes(matrix: Floats, k: int) -> Floats:
    """The k leading eigenvectors of a symmetric matrix, or of each in a stack, as rows."""
    return np.ascontiguousarray(np.linalg.eigh(matrix)[1][..., : -k - 1 : -1].mT)


def spectral_starts(
    white: GaussianClasses, k: int, spread_weights: tuple[float, ...] = SPREAD_WEIGHTS
) -> list[Floats]:
    """One orthonormal (k, n) start for each weight."""
    between, spread = separation_matrices(white)
    return [leading_axes(between + weight * spread, k) for weight in spread_weights]
