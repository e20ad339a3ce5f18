"""The Gaussian classes of each training fold, built up one column at a time.

Covariances are formed as a search meets their columns, so no n × n matrix is needed.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.rows import Rows, effective_sizes, unbiasing
from bayesproj.statistics.sampling import class_spans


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
        spans = class_spans(rows.codes, len(rows.labels))

        def sums(weights: Floats, X: Floats) -> Floats:
            return np.array([weights[:, span] @ X[span] for span in spans]).swapaxes(0, 1)

        counts, squares = sums(np.vstack([weights, weights**2]), np.ones(len(rows))).reshape(
            2, len(weights), -1
        )
        self.sizes = sizes = effective_sizes(counts, squares)
        shares = weights / np.where(counts > 0, counts, 1)[:, rows.codes]
        factors = unbiasing(sizes)[..., None]
        # Each class is measured from a row of its own, so that no digits are lost.
        origins = rows.X[[min(span.start, len(rows) - 1) for span in spans]]
        X = rows.X - origins[rows.codes]
        offsets = sums(shares, X)

        @lru_cache(n_cached)
        def covariances(column: int | None) -> Floats:
            """Of every column with one, or for None with itself, (f, m, n)."""
            if column is None:
                return np.asarray((sums(shares, X**2) - offsets**2) * factors)
            products = sums(shares * X[:, column], X)
            return np.asarray((products - offsets * offsets[..., column, None]) * factors)

        @lru_cache(n_cached)
        def pooled(column: int | None, shrinkage: Shrinkage) -> Floats:
            return shrinkage.pool(covariances(column), sizes)

        self._means, self._ridge_shape, self._pooled = origins + offsets, ridge_shape, pooled

    def regression(
        self, subsets: Indices, whiteners: Floats, candidates: Indices, shrinkage: Shrinkage
    ) -> Regression:
        """The row that each candidate, (b, c), would add to each inverse Cholesky factor.

        `whiteners`, (f, m, b, k, k + 1), take (1, subset) to independent standard normals.
        """
        places = {column: at for at, column in enumerate(set(subsets.ravel().tolist()), 1)}
        table = np.array([self._pooled(column, shrinkage) for column in (None, *places)])
        wanted = np.array([[0, *map(places.get, subset)] for subset in subsets.tolist()])
        entries = table[wanted[:, :, None], :, :, candidates[:, None]].transpose(3, 4, 0, 1, 2)
        explained = whiteners[..., 1:] @ np.ascontiguousarray(entries[..., 1:, :])
        coefficients = -explained.mT @ whiteners
        coefficients[..., 0] -= self._means[..., candidates]
        variances = np.maximum(entries[..., 0, :] - np.square(explained).sum(axis=-2), 0)
        variances += shrinkage.safe_ridge * self._ridge_shape[candidates]
        return Regression(coefficients, variances[..., None])
