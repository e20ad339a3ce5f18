"""The Gaussian classes of each training fold, built up one column at a time.

Covariances are formed as a search meets their columns, so no n × n matrix is needed.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.rows import Rows, effective_sizes


class Regression(NamedTuple):
    """Each of c candidates on each of b subsets of k columns, within each fold and class.

    The candidate x has the residual `x + coefficients · (1, subset)`, of this variance.
    """

    coefficients: Floats  # (f, m, b, c, k + 1)
    variances: Floats  # (f, m, b, c, 1)


class FoldClasses:
    """Moments of m classes in each of f folds.

    Parameters
    ----------
    rows : sorted by class
    weights : (f, rows), each row's weight in each fold; zero where it is held out
    ridge_shape : (n,), what a ridge of 1 adds to each variance
    n_cached : how many columns of covariances to keep
    """

    def __init__(self, rows: Rows, weights: Floats, ridge_shape: Floats, n_cached: int) -> None:
        bounds = np.searchsorted(rows.codes, np.arange(len(rows.labels) + 1)).tolist()
        spans = list(map(slice, bounds, bounds[1:]))

        def sums(weights: Floats, X: Floats) -> Floats:
            return np.stack([weights[:, span] @ X[span] for span in spans], axis=1)

        counts, squares = sums(np.vstack([weights, weights**2]), np.ones(len(rows))).reshape(
            2, len(weights), -1
        )
        self.sizes = sizes = effective_sizes(counts, squares)
        shares = weights / np.where(counts > 0, counts, 1)[:, rows.codes]
        unbiasing = (sizes / np.where(sizes > 1 + 1e-9, sizes - 1, np.inf))[..., None]
        # Each class is measured from a row of its own, so that no digits are lost.
        origins = rows.X[np.minimum(bounds[:-1], len(rows) - 1)]
        X = rows.X - origins[rows.codes]
        offsets = sums(shares, X)

        def covariances(column: int) -> Floats:
            products = sums(shares * X[:, column], X)
            return np.asarray((products - offsets * offsets[..., column, None]) * unbiasing)

        self._means, self._ridge_shape = origins + offsets, ridge_shape
        self._variances = (sums(shares, X**2) - offsets**2) * unbiasing
        self._covariances = lru_cache(n_cached)(covariances)

    def regression(
        self, subsets: Indices, whiteners: Floats, candidates: Indices, shrinkage: Shrinkage
    ) -> Regression:
        """The row that each candidate, (b, c), would add to each inverse Cholesky factor.

        `whiteners`, (f, m, b, k, k + 1), take (1, subset) to independent standard normals.
        """
        (b, k), c = subsets.shape, candidates.shape[1]
        entries = np.empty((*self.sizes.shape, b, k + 1, c))
        entries[..., k, :] = self._variances[..., candidates]
        for at, (subset, own) in enumerate(zip(subsets.tolist(), candidates, strict=True)):
            for place, column in enumerate(subset):
                entries[:, :, at, place] = self._covariances(column)[..., own]
        entries = shrinkage.pool(entries, self.sizes)
        explained = whiteners[..., 1:] @ entries[..., :k, :]
        coefficients = -explained.mT @ whiteners
        coefficients[..., 0] -= self._means[..., candidates]
        variances = np.maximum(entries[..., k, :] - np.square(explained).sum(axis=-2), 0)
        variances += shrinkage.safe_ridge * self._ridge_shape[candidates]
        return Regression(coefficients, variances[..., None])
