"""From what a user passes to a well-conditioned problem, and where its error has no gradient."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayesproj.criteria.line import PROBES
from bayesproj.gaussians.classes import GaussianClasses, whiten
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats


class WhiteProjection(NamedTuple):
    """Classes under a projection B, in a basis `mixing @ B` where they are white."""

    original: GaussianClasses  # those with a prior, centred
    white: GaussianClasses
    axes: Floats  # (k, n)
    mixing: Floats  # (k, k)


def present(classes: GaussianClasses) -> GaussianClasses:
    """The classes with a positive prior, renumbered, with their Gaussians in order of class."""
    if not isinstance(classes, GaussianClasses):
        raise TypeError(
            f"classes must be a GaussianClasses, not {type(classes).__name__}. "
            "Build one with GaussianClasses(means, covariances, priors)."
        )
    order = np.argsort(classes.owners, kind="stable")
    if np.array_equal(kept := order[classes.weights[order] > 0], np.arange(len(order))):
        return classes
    numbers, owners = np.unique(classes.owners[kept], return_inverse=True)
    mixture = classes.priors[numbers], owners, classes.shares[kept]
    return GaussianClasses.unchecked(classes.means[kept], classes.covariances[kept], *mixture)


def project(classes: GaussianClasses, projection: ArrayLike | None) -> WhiteProjection:
    """Check a user's projection and apply it. None stands for all the features."""
    classes = present(classes)
    centred = classes.with_moments(classes.means - classes.centre, classes.covariances)
    if projection is None:
        white, whitener = whiten(centred)
        return WhiteProjection(centred, white, whitener, whitener)
    matrix = _checked(projection, classes.n_features)
    # Orthonormal rows first, in units of each feature's spread: B Σ Bᵀ would square B's condition.
    spreads = np.sqrt(classes.weights @ classes.covariances.diagonal(axis1=1, axis2=2))
    scales = np.abs(matrix * spreads).max(axis=1, keepdims=True)
    scales[scales == 0] = 1
    basis, triangle = np.linalg.qr((matrix * spreads / scales).T)
    if (rank := np.linalg.matrix_rank(basis @ triangle)) < len(matrix):
        raise ValueError(
            f"the projection has {len(matrix)} rows but rank {rank}. "
            "Leave out rows that are zero or are combinations of the others."
        )
    signs = np.sign(triangle.diagonal())  # fixed, so that the points move smoothly with B
    rows = (basis * signs).T / spreads
    white, whitener = whiten(centred.project(rows))
    mixing = whitener @ np.linalg.inv(triangle.T * signs) / scales.T
    return WhiteProjection(centred, white, whitener @ rows, mixing)


def _checked(projection: ArrayLike, n_features: int) -> Floats:
    matrix = np.asarray(projection)
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"the projection must hold real numbers, but has type {matrix.dtype}.")
    shape, matrix = matrix.shape, np.atleast_2d(matrix).astype(np.float64)
    if matrix.ndim != 2 or matrix.shape[1] != n_features or not 1 <= len(matrix) <= n_features:
        hint = " Pass its transpose." if len(shape) == 2 and shape[0] == n_features else ""
        raise ValueError(
            f"the projection must have shape (k, {n_features}), one row for each axis with k from "
            f"1 to {n_features}, but has shape {shape}.{hint}"
        )
    if not np.isfinite(matrix).all():
        raise ValueError("the projection holds NaN or infinity.")
    return matrix


def coinciding_classes(white: GaussianClasses) -> list[tuple[int, ...]]:
    """Groups of classes with the same weighted density, where that density wins somewhere.

    By Peters' section 3, the error has a kink there. Every prior must be positive. Classes count
    as the same if their log densities have the same average, to rounding, over random points.
    Whether they win is tested at points near and far.
    """
    scorer, rng, groups = Scorer(white), np.random.default_rng(0), set()
    scores = scorer.scores((white.means + rng.normal(size=white.means.shape)).T)
    members = white.owners == np.arange(white.n_classes)[:, None]
    averages = np.array([np.logaddexp.reduce(scores[own]).mean() for own in members])
    same = np.isclose(averages[:, None], averages, rtol=1e-12, atol=1e-12)
    for number in np.flatnonzero(same.sum(axis=1) > 1):
        normal = rng.normal(size=(white.n_features, PROBES)) * np.linspace(0, 8, PROBES)
        own, group = members[number], np.flatnonzero(same[number]).tolist()
        probes = white.means[own, :, None] + np.linalg.cholesky(white.covariances[own]) @ normal
        if np.isin(scorer.decide(np.hstack(list(probes))), group).any():
            groups.add(tuple(group))
    return sorted(groups)
