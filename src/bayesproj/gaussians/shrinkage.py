"""The two shrinkages that make sample covariances usable, both independent of units."""

from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats

#: Even with no shrinkage asked for, this much keeps a singular class factorisable.
_LEAST_SHRINKAGE = 1e-10


class Shrinkage(NamedTuple):
    """How far class covariances are drawn toward simpler ones.

    Attributes
    ----------
    pooling : rows' worth of the pooled covariance that each class is given, so that small
        classes borrow most. A class of one row borrows all of it.
    ridge : added to every variance, as a multiple of the mean within-class variance once each
        feature is divided by its scale
    """

    pooling: float = 0.0
    ridge: float = 0.0

    @property
    def safe_ridge(self) -> float:
        return max(self.ridge, _LEAST_SHRINKAGE)

    def borrowed(self, sizes: Floats) -> Floats:
        """The share of each class's covariance that comes from the pool."""
        own = np.where(sizes > 1 + 1e-9, sizes - 1, 0)
        pooling = np.maximum(self.pooling, _LEAST_SHRINKAGE * np.maximum(own, 1))
        return np.asarray(pooling / (own + pooling))

    def pool(self, entries: Floats, sizes: Floats) -> Floats:
        """Draw entries of the covariances, (..., g, *any), toward the pooled ones. No ridge.

        `sizes` is (..., g). Leading axes, such as one of folds, are pooled apart.
        """
        flat = entries.reshape(*sizes.shape, -1)
        borrowed = self.borrowed(sizes)[..., None]
        shrunk = (1 - borrowed) * flat
        shrunk += borrowed * (pool_shares(sizes)[..., None, :] @ flat)
        return shrunk.reshape(entries.shape)

    def apply(self, covariances: Floats, sizes: Floats, ridge_shape: Floats) -> Floats:
        """Shrink (g, n, n) covariances of classes with the given sizes.

        `ridge_shape` is what a ridge of 1 adds: (n, n), or (n,) if that is diagonal.
        """
        shrunk = self.pool(covariances, sizes)
        target = np.einsum("...ii->...i", shrunk) if ridge_shape.ndim == 1 else shrunk
        target += self.safe_ridge * ridge_shape
        return shrunk


def oracle_ridge(variances: Floats, size: float) -> float:
    """A ridge for want of validation, from the pooled covariance's eigenvalues and the rows.

    This is the oracle approximating shrinkage of Chen, Wiesel, Eldar and Hero.
    """
    squares, total = float(variances @ variances), float(variances.sum())
    spread = (size + 1) * (squares - total**2 / len(variances))
    share = min((squares + total**2) / spread, 0.9) if spread > 0 else 0.0
    return share / (1 - share) * total / len(variances)


def pool_shares(sizes: Floats) -> Floats:
    """Each class's share of the degrees of freedom, (..., g)."""
    freedom = np.maximum(sizes - 1, 0)
    return np.asarray(freedom / np.maximum(freedom.sum(axis=-1, keepdims=True), 1e-300))


def pooled_covariance(covariances: Floats, sizes: Floats) -> Floats:
    """The classes' covariances, or variances, averaged by their degrees of freedom."""
    flat = pool_shares(sizes) @ covariances.reshape(len(sizes), -1)
    return np.asarray(flat.reshape(covariances.shape[1:]))


def ridge_variances(within: Floats, spans: Floats) -> Floats:
    """What a ridge of 1 adds to each feature's variance, (n,); 0 for a constant feature.

    It is proportional to the square of the feature's span (maximum less minimum), and on that
    scale it equals the mean of the within-class variances `within`.
    """
    varying = spans > 0
    if not varying.any():
        raise ValueError("every feature is constant, so there is nothing to tell classes apart by.")
    if not 1e-140 < spans[varying].min() <= spans.max() < 1e140:
        raise ValueError("a feature is too large or too small to square in float64. Rescale it.")
    mean = float(np.mean(within[varying] / spans[varying] ** 2))
    return (mean if mean > 1e-20 else 1e-2) * spans**2
