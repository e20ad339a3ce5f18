"""The one basis in which a subspace is reported, whatever the units and the path to it."""

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses, whiten
from bayesproj.runtime.arrays import Floats
from bayesproj.search.starts import leading_axes, separation_matrices

#: To second order, the Bhattacharyya distance is between + spread / 2 along any axis.
_SPREAD_WEIGHT = 0.5
_NEGLIGIBLE = 1e-6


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
