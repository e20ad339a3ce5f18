"""The eigenvectors that separate classes: starts for a descent, and the basis of its result."""

import numpy as np

from bayesproj.criteria.bhattacharyya import log_pair_bounds, sampled_pairs
from bayesproj.criteria.pair_error import diagonalise
from bayesproj.gaussians.classes import GaussianClasses, whiten
from bayesproj.runtime.arrays import Floats
from bayesproj.search.curve import CriterionName, best_axis
from bayesproj.search.descent import orthonormal

#: How much differences in covariance count beside differences in mean; near 0 is Fisher's axes.
SPREAD_WEIGHTS = (1e-4, 0.25, 4.0)
#: To second order, the Bhattacharyya distance is between + spread / 2 along any axis.
_SPREAD_WEIGHT = 0.5
_NEGLIGIBLE = 1e-6


def separation_matrices(white: GaussianClasses) -> tuple[Floats, Floats]:
    """The between-class scatter Σ α_i μ_i μ_iᵀ, and Σ α_i (Σ_i − I)² for the covariances."""
    roots, dtype = np.sqrt(white.weights)[:, None], white.covariances.dtype
    departures = white.covariances - np.eye(white.n_features, dtype=dtype)
    departures *= roots[:, None].astype(dtype)
    means, stacked = white.means * roots, departures.reshape(-1, white.n_features)
    return means.T @ means, stacked.T @ stacked


def leading_axes(matrix: Floats, k: int) -> Floats:
    """The k leading eigenvectors of a symmetric matrix, or of each in a stack, as rows."""
    return np.ascontiguousarray(np.linalg.eigh(matrix)[1][..., : -k - 1 : -1].mT)


def spectral_starts(white: GaussianClasses, k: int) -> list[Floats]:
    """One orthonormal (k, n) start for each of the `SPREAD_WEIGHTS`."""
    between, spread = separation_matrices(white)
    return [leading_axes(between + weight * spread, k) for weight in SPREAD_WEIGHTS]


def random_starts(
    white: GaussianClasses, k: int, count: int, rng: np.random.Generator
) -> list[Floats]:
    """Random mixtures of the classes' means, with a little noise in every direction."""
    blends = rng.normal(size=(count, k, len(white.means))) @ white.means
    noise = rng.normal(size=blends.shape) * (white.means.std() + 1e-9) * rng.random((count, 1, 1))
    return list(orthonormal(blends + noise))


def pair_starts(
    white: GaussianClasses, axes: Floats, most: int, criterion: CriterionName
) -> list[Floats]:
    """Starts from the `most` pairs that are most confused on the best `axes` so far, (k, n).

    Each pair's own best axis takes the place of the last of the `axes`. The optima of two Gaussians
    alone differ in how many of their eigenvectors come from each end of the spectrum.
    """
    (k, n), projected, starts = axes.shape, white.project(axes), []
    first, second = pairs = sampled_pairs(projected, 100 * most)[0]
    for index in np.argsort(-log_pair_bounds(projected, pairs), kind="stable")[:most]:
        pair, (basis,) = diagonalise(white, (first[index, None], second[index, None]))
        others = [axes[:-1]]
        if len(white.means) == 2:
            others += [basis[np.r_[:low, n - k + low + 1 : n]] for low in range(k)]
        starts += [np.vstack([own, best_axis(pair, criterion) @ basis]) for own in others]
    return list(map(orthonormal, starts))


def canonical(classes: GaussianClasses, axes: Floats) -> Floats:
    """The subspace of the axes, (k, n), in its canonical basis."""
    centred = classes.with_moments(classes.means - classes.centre, classes.covariances)
    return canonical_basis(centred.project(axes)) @ axes


def canonical_basis(projected: GaussianClasses) -> Floats:
    """The (k, k) matrix T for which `T @ B` is canonical, given the classes projected by B.

    The new axes have pooled covariance I, come in order of how much they separate, and point so
    that the first class that is off centre lies on the negative side.
    """
    white, whitener = whiten(projected)
    between, spread = separation_matrices(white)
    # A very wide or narrow class would swamp the order, though its gain grows only as a log.
    values, vectors = np.linalg.eigh(spread)
    spread = (vectors * np.log1p(np.maximum(values, 0))) @ vectors.T
    rotation = leading_axes(between + _SPREAD_WEIGHT * spread, white.n_features)
    means = np.vstack([white.means @ rotation.T, -np.ones(white.n_features)])
    firsts = means[(np.abs(means) > _NEGLIGIBLE).argmax(axis=0), range(white.n_features)]
    return np.asarray(-np.sign(firsts)[:, None] * rotation @ whitener)
