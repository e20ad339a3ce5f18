"""Coordinates in which the pooled covariance is the identity, where descent is well conditioned."""

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats


def whiten(classes: GaussianClasses) -> tuple[GaussianClasses, Floats]:
    """The centred classes of `W x`, whose pooled covariance is I, and the (n, n) matrix W.

    Axes B found for the white classes are `B @ W` in the original features.
    """
    pooled = classes.pooled_covariance
    deviations = np.sqrt(pooled.diagonal())
    factor = np.linalg.cholesky(pooled / np.outer(deviations, deviations))
    whitener = np.linalg.inv(factor) / deviations
    centred = classes.with_moments(classes.means - classes.centre, classes.covariances)
    return centred.project(whitener), whitener
