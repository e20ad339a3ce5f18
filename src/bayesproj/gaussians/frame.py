"""The coordinates in which a fit works: free of units, and no more of them than the rows support.

In a frame the pooled covariance is diagonal and a ridge of 1 is the identity, so whitening under
any ridge is a rescaling. Constant and redundant features leave no trace in it.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayesproj.gaussians.shrinkage import pooled_covariance, ridge_variances
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.limits import check_covariance_size
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows

#: Variances below this share of the largest are rounding error.
_NULL = 1e-13


@dataclass(frozen=True, eq=False)
class Frame:
    """A row x has the coordinates `basis @ (x - centre)`.

    Attributes
    ----------
    centre : (n,)
    basis : (d, n)
    variances : (d,) the pooled within-class variance of each coordinate
    ridge : (n,) what a ridge of 1 adds to each feature's variance
    """

    centre: Floats
    basis: Floats
    variances: Floats
    ridge: Floats

    @staticmethod
    def of_statistics(statistics: ClassStatistics, most: int) -> "Frame":
        pooled = pooled_covariance(statistics.covariances, statistics.sizes)
        scales = _inverse_scales(pooled.diagonal(), statistics.maximum - statistics.minimum)
        variances, vectors = np.linalg.eigh(pooled * np.outer(scales, scales))
        return _frame(statistics.means, statistics.counts, scales, variances, vectors.T, most)

    @staticmethod
    def of_rows(rows: Rows, spans: Floats, most: int) -> "Frame":
        """As `of_statistics`, but with no matrix larger than the lesser of rows² and n²."""
        check_covariance_size(4, min(rows.X.shape))
        counts, weights = rows.class_counts(), rows.frequencies
        residuals = np.subtract(rows.X, rows.X[0], dtype=np.float64)
        means = np.zeros((len(counts), rows.X.shape[1]))
        for code in np.flatnonzero(counts):
            members = rows.codes == code
            own = residuals[members]
            means[code] = weights[members] @ own / counts[code]
            residuals[members] = own - means[code]
        residuals *= np.sqrt(_pooling_weights(rows))[:, None]
        scales = _inverse_scales(np.einsum("ij,ij->j", residuals, residuals), spans)
        residuals *= scales
        if len(residuals) >= len(scales):
            variances, vectors = np.linalg.eigh(residuals.T @ residuals)
            directions = vectors.T
        else:
            variances, vectors = np.linalg.eigh(residuals @ residuals.T)
            real = variances > _NULL * variances[-1]
            variances = variances[real]
            directions = (vectors[:, real] / np.sqrt(variances)).T @ residuals
        return _frame(means + rows.X[0], counts, scales, variances, directions, most)

    def adopt(self, axes: Floats, other: "Frame") -> Floats:
        """The axes in this frame that are nearest to `axes` in the other."""
        return (axes @ other.basis * self.ridge) @ self.basis.T

    def place(self, rows: Rows) -> Rows:
        """The rows in this frame."""
        return replace(rows, X=(rows.X - self.centre) @ self.basis.T, names=None)


def _pooling_weights(rows: Rows) -> Floats:
    """Each row's weight in `pooled_covariance`."""
    counts, sizes = rows.class_counts(), rows.class_sizes()
    per_class = sizes / np.where(counts > 0, counts, 1) / max(np.maximum(sizes - 1, 0).sum(), 1e-9)
    return rows.frequencies * per_class[rows.codes]


def _inverse_scales(within: Floats, spans: Floats) -> Floats:
    unit = ridge_variances(within, spans)
    return np.where(unit > 0, unit, np.inf) ** -0.5


def _frame(
    means: Floats, counts: Floats, scales: Floats, variances: Floats, directions: Floats, most: int
) -> Frame:
    """Keep the `most` widest directions, and of the rest those in which the means differ.

    `directions` are orthonormal rows in the scaled features, in ascending order of `variances`.
    Outside their span, classes don't vary.
    """
    centre = counts @ means / counts.sum()
    gaps = (means - centre)[counts > 0] * scales
    real = variances > _NULL * variances.max(initial=1.0)
    variances, directions = variances[real], directions[real]
    n_tail = max(len(variances) - most, 0)
    tail, tail_variances = directions[:n_tail], variances[:n_tail]

    # The tail keeps the two ends of the ridge's range: the gaps themselves, and Fisher's axes.
    along = gaps @ tail.T
    mixed = _row_space(np.concatenate([along, along / tail_variances]))
    mixed_variances, rotation = np.linalg.eigh((mixed * tail_variances) @ mixed.T)
    # Where classes don't vary and yet differ, they separate perfectly.
    outside = gaps - gaps @ directions.T @ directions
    outside = outside[np.linalg.norm(outside, axis=1) > 1e-5 * max(np.abs(gaps).max(), 1)]
    perfect = _row_space(outside)

    basis = np.concatenate([directions[n_tail:], rotation.T @ mixed @ tail, perfect])
    variances = np.concatenate([variances[n_tail:], mixed_variances, np.zeros(len(perfect))])
    return Frame(centre, basis * scales, variances, np.where(scales > 0, scales, np.inf) ** -2)


def _row_space(rows: Floats) -> Floats:
    """Orthonormal rows with the same span."""
    lengths = np.linalg.norm(rows, axis=1)
    if not lengths.any():
        return rows[:0]
    _, values, vectors = np.linalg.svd(
        rows[lengths > 0] / lengths[lengths > 0, None], full_matrices=False
    )
    return np.asarray(vectors[values > 1e-5])
