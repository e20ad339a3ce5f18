"""The derivatives of a weighted sum of log densities, in the Gaussians' moments and in the points.

A score is the log of a Gaussian's weighted density at a point z, and `by_score`, (g, points), is
the derivative of some loss in each score.
"""

from functools import cache

import numpy as np

from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats, Indices


@cache
def symmetric_terms(k: int) -> Indices:
    """The place among the monomials of each entry of (1, z)(1, z)ᵀ, (k + 1, k + 1)."""
    first, second = np.triu_indices(k + 1)
    places = np.empty((k + 1, k + 1), np.intp)
    places[first, second] = places[second, first] = np.arange(len(first))
    return places


def point_gradients(coefficients: Floats, by_score: Floats, affine: Floats) -> Floats:
    """The gradient in the points z, (..., k, points), given `affine`, which holds (1, z)."""
    *lead, size, n_points = affine.shape
    places, doubled = symmetric_terms(size - 1)[1:], coefficients.copy()
    doubled[..., places.diagonal(1)] *= 2
    mixed = doubled.take(places.ravel(), axis=-1).mT @ by_score
    mixed = mixed.reshape(*lead, size - 1, size, n_points)
    return np.asarray(np.einsum("...ijr,...jr->...ir", mixed, affine))


def moment_gradients(scorer: Scorer, sums: Floats) -> tuple[Floats, Floats]:
    """The gradients in the means and covariances, from Σ by_score (1, z)(1, z)ᵀ of each Gaussian.

    At one point they are Σ⁻¹(z − μ) and (Σ⁻¹(z − μ)(z − μ)ᵀΣ⁻¹ − Σ⁻¹) / 2.
    """
    precisions = scorer.precisions
    maps = np.concatenate([-precisions @ scorer.classes.means[:, :, None], precisions], axis=2)
    halves = maps @ sums
    return halves[:, :, 0], (halves @ maps.mT - sums[:, :1, :1] * precisions) / 2
