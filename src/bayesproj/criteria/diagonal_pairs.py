"""Pairs of Gaussians, each on the axes that make both of its covariances diagonal."""

from typing import NamedTuple

import numpy as np

from bayesproj.criteria.bhattacharyya import Pairs
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.inverses import invert_triangular
from bayesproj.runtime.arrays import Floats


class DiagonalPairs(NamedTuple):
    """p pairs, each on its own n axes, where the covariances are I + E and I − E, E diagonal."""

    first: Floats  # (p, n) variances of the first Gaussian, increasing
    second: Floats  # (p, n) variances of the second
    differences: Floats  # (p, n) the first mean less the second
    log_weights: Floats  # (p, 2)


def diagonalise(classes: GaussianClasses, pairs: Pairs) -> tuple[DiagonalPairs, Floats]:
    """Each pair on its own axes, and those axes as the rows of (p, n, n)."""
    first, second = classes.covariances[pairs[0]], classes.covariances[pairs[1]]
    # Whitening by a sum in which both are of one size keeps a very narrow class accurate.
    ratios = first.diagonal(axis1=1, axis2=2) / second.diagonal(axis1=1, axis2=2)
    balance = np.exp(np.log(ratios).mean(axis=1, keepdims=True))
    second *= balance[:, :, None]
    factors = np.linalg.cholesky(first + second)
    units = factors.diagonal(axis1=1, axis2=2)
    whiteners = invert_triangular(factors / units[:, :, None]) / units[:, None, :]
    first -= second
    excess, rotations = np.linalg.eigh(whiteners @ first @ whiteners.mT)
    own = np.maximum(1 + excess, np.finfo(float).eps) / 2
    other = np.maximum(1 - excess, np.finfo(float).eps) / (2 * balance)
    average = (own + other) / 2
    axes = (rotations / np.sqrt(average[:, None, :])).mT @ whiteners
    differences = np.matvec(axes, classes.means[pairs[0]] - classes.means[pairs[1]])
    log_weights = np.log(classes.weights[np.column_stack(pairs)])
    return DiagonalPairs(own / average, other / average, differences, log_weights), axes
