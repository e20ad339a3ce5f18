"""The class moments of many training sets at once, formed as a search meets their columns.

No matrix of columns by columns is ever needed, so thousands of columns can compete.
"""

from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.residuals import class_residuals
from bayesproj.gaussians.shrinkage import Shrinkage, pool_shares
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.rows import Rows, effective_sizes, unbiasing

#: A class with fewer rows than this takes the shortfall from the pooled covariance.
_FEW_ROWS = 10


class Regression(NamedTuple):
    """The regression of each of c candidates on each of b subsets, within each fold and class.

    The candidate x has the residual `x + coefficients · (1, subset)`, of this variance.
    """

    coefficients: Floats  # (f, m, b, c, k + 1)
    variances: Floats  # (f, m, b, c, 1)


class FoldMoments:
    """The means and covariances of m classes in each of the f folds of s searches.

    Parameters
    ----------
    rows : sorted by class
    weights : (s, f, rows), each row's weight in each training set
    ridge_shape : (n,), what a ridge of 1 adds to each variance
    """

    def __init__(self, rows: Rows, weights: Floats, ridge_shape: Floats) -> None:
        # Rows are measured from the overall mean of their class, so that no digits are lost.
        origins, *_, self._spans = class_residuals(rows)
        self._X, self._ridge_shape = rows.X - origins[rows.codes], ridge_shape
        ones = np.ones((len(rows), 1))
        counts, squares = (self._class_sums(each, ones)[..., 0] for each in (weights, weights**2))
        #: (s, f, m), how many observations each class is worth in each training set.
        self.sizes = effective_sizes(counts, squares)
        self._shares = weights / np.where(counts > 0, counts, 1)[..., rows.codes]
        self._offsets = self._class_sums(self._shares, self._X)
        self._means = np.moveaxis(origins + self._offsets, 0, 2)
        self._factors = unbiasing(self.sizes)[..., None]
        squares = self._class_sums(self._shares, self._X**2)
        variances = (squares - self._offsets**2) * self._factors
        # By search and column: its covariances with all columns, (f, m, n). −1 has the variances.
        self._covariances = {(search, -1): own for search, own in enumerate(variances)}

    def regression(
        self,
        searches: Indices,
        subsets: Indices,
        whiteners: Floats,
        candidates: Indices,
        shrinkage: Shrinkage,
    ) -> Regression:
        """The row that each candidate, (b, c), would add to each inverse Cholesky factor.

        `whiteners`, (f, m, b, k, k + 1), take (1, subset) to independent standard normals.
        """
        lists = zip(searches.tolist(), subsets.tolist(), strict=True)
        keys = [(search, column) for search, subset in lists for column in (-1, *subset)]
        places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
        table = self._table(list(places), shrinkage)
        wanted = np.reshape([places[key] for key in keys], (len(subsets), -1, 1))
        entries = table[:, :, wanted, candidates[:, None]]
        explained = whiteners[..., 1:] @ entries[..., 1:, :]
        coefficients = -explained.mT @ whiteners
        coefficients[..., 0] -= self._means[:, :, searches[:, None], candidates]
        variances = np.maximum(entries[..., 0, :] - np.square(explained).sum(axis=-2), 0)
        variances += shrinkage.safe_ridge * self._ridge_shape[candidates]
        return Regression(coefficients, variances[..., None])

    def _table(self, keys: list[tuple[int, int]], shrinkage: Shrinkage) -> Floats:
        """The covariances of each key, drawn toward the pooled ones; (f, m, keys, n)."""
        if new := [key for key in keys if key not in self._covariances]:
            searches, columns = np.array(new).T
            products = self._class_sums(self._shares[searches] * self._X.T[columns, None], self._X)
            products -= self._offsets[searches] * self._offsets[searches, ..., columns][..., None]
            self._covariances.update(zip(new, products * self._factors[searches], strict=True))
        table = np.array([self._covariances[key] for key in keys])
        sizes = self.sizes[[search for search, _ in keys]]
        borrowed = np.maximum(shrinkage.borrowed(sizes), 1 - sizes / _FEW_ROWS)[..., None]
        table += borrowed * (pool_shares(sizes)[..., None, :] @ table - table)
        return table.transpose(1, 2, 0, 3)

    def _class_sums(self, weights: Floats, X: Floats) -> Floats:
        """From weights (s, f, rows) and X (rows, n) to each class's weighted sum, (s, f, m, n)."""
        flat = weights.reshape(-1, len(X))
        sums = np.stack([flat[:, span] @ X[span] for span in self._spans], axis=1)
        return sums.reshape(*weights.shape[:2], *sums.shape[1:])
