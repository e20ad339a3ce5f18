"""Gaussian classes for the suites on the error and the search."""

import numpy as np

from bayesproj import GaussianClasses


def overlapping(n_classes, n, gap, seed=0, priors=None):
    """Wishart covariances around I, and means about `gap` from the centre."""
    rng = np.random.default_rng(seed)
    factors = (rng.normal(size=(n, 3 * n)) for _ in range(n_classes))
    covariances = [factor @ factor.T / (3 * n) for factor in factors]
    return GaussianClasses(rng.normal(size=(n_classes, n)) * gap / np.sqrt(n), covariances, priors)
