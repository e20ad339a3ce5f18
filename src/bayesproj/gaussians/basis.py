"""The coordinates in which a fit works: free of units, and no more of them than the rows support.

In a basis the pooled covariance is diagonal and a ridge of 1 is the identity, so whitening under
any ridge is a rescaling. Constant and redundant features add no direction to it.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.shrinkage import pool_shares, pooled_covariance, ridge_variances
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.limits import check_span
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows, chi_square_bound, class_spans, unbiasing

#: Variances below this share of the largest are rounding error.
_NEGLIGIBLE_VARIANCE = 1e-13
_MOST_UNEQUAL = 64


class ClassResiduals(NamedTuple):
    """Rows less the mean of their class, sorted by class.

    Attributes
    ----------
    means, variances : (m, n); the variances are unbiased, and 0 for a class of under two rows
    sizes : (m,) how many observations each class is worth
    residuals : (rows, n), scaled so that a class's rows R give its covariance as RᵀR
    spans : each class's rows among the residuals
    """

    means: Floats
    variances: Floats
    sizes: Floats
    residuals: Floats
    spans: list[slice]


def class_residuals(rows: Rows) -> ClassResiduals:
    counts, sizes, m = rows.class_counts(), rows.class_sizes(), len(rows.labels)
    order = np.argsort(rows.codes, kind="stable")
    residuals, codes = rows.X[order].astype(np.float64, copy=False), rows.codes[order]
    shares = rows.frequencies[order] / counts[codes]
    spans = class_spans(codes, m)
    means, variances = np.zeros((2, m, residuals.shape[1]))
    roots = np.sqrt(shares * unbiasing(sizes)[codes])[:, None]
    for code in np.flatnonzero(counts).tolist():
        span = spans[code]
        block, origin = residuals[span], residuals[span.start].copy()
        block -= origin  # first by a row of its own, so that no digits are lost
        offset = shares[span] @ block
        block -= offset
        block *= roots[span]
        means[code], variances[code] = origin + offset, np.einsum("ij,ij->j", block, block)
    return ClassResiduals(means, variances, sizes, residuals, spans)


@dataclass(frozen=True, eq=False)
class Basis:
    """A row x has the coordinates `vectors @ (x - centre)`.

    Attributes
    ----------
    centre : (n,)
    vectors : (d, n)
    variances : (d,) the pooled within-class variance of each coordinate
    ridge : (n,) what a ridge of 1 adds to each feature's variance
    unequal : the features whose variance clearly differs between classes, the clearest first.
        Each of them lies within the span of the basis.
    """

    centre: Floats
    vectors: Floats
    variances: Floats
    ridge: Floats
    unequal: Indices

    @staticmethod
    def of_statistics(
        statistics: ClassStatistics, most: int, spans: Floats | None = None
    ) -> "Basis":
        """The `most` widest directions, and those that tell classes apart."""
        spans = statistics.maximum - statistics.minimum if spans is None else spans
        covariances = statistics.covariances
        pooled = pooled_covariance(covariances, statistics.sizes)
        scales = _inverse_scales(pooled.diagonal(), spans)
        variances, vectors = np.linalg.eigh(pooled * np.outer(scales, scales))
        own = covariances.diagonal(axis1=1, axis2=2)
        marginals = statistics.counts, statistics.sizes, statistics.means, own, scales
        return _basis(marginals, variances, vectors.T, most)

    @staticmethod
    def of_rows(rows: Rows, spans: Floats, most: int) -> "Basis":
        """As `of_statistics`, but with no matrix larger than the lesser of rows² and n²."""
        check_span(*rows.X.shape)
        means, own, sizes, residuals, members = class_residuals(rows)
        shares = pool_shares(sizes)
        scales = _inverse_scales(shares @ own, spans)
        for span, share in zip(members, shares, strict=True):
            residuals[span] *= scales * np.sqrt(share)
        marginals = rows.class_counts(), sizes, means, own, scales
        if len(residuals) >= len(scales):
            variances, vectors = np.linalg.eigh(residuals.T @ residuals)
            directions = vectors.T
        else:
            variances, vectors = np.linalg.eigh(residuals @ residuals.T)
            varying = variances > _NEGLIGIBLE_VARIANCE * variances[-1]
            variances = variances[varying]
            directions = (vectors[:, varying] / np.sqrt(variances)).T @ residuals
        return _basis(marginals, variances, directions, most)

    def feature_axes(self, features: Indices) -> Floats:
        """The axes in this basis that are nearest to single features."""
        return np.asarray((self.vectors[:, features] * np.sqrt(self.ridge[features])).T)

    def place(self, rows: Rows) -> Rows:
        """The rows in this basis."""
        return replace(rows, X=(rows.X - self.centre) @ self.vectors.T, names=None)


def _unequal_features(variances: Floats, sizes: Floats) -> Indices:
    """Those that fail Bartlett's test, at a level that few others reach by chance."""
    pooled = pooled_covariance(variances, sizes)
    ratios = variances / np.where(pooled > 0, pooled, 1) + (pooled == 0)
    statistics = np.maximum(sizes - 1, 0) @ -np.log(np.maximum(ratios, 0.01))
    freedom, rarity = max(int(np.count_nonzero(sizes > 1)) - 1, 1), np.log(len(pooled)) / 2
    order = np.argsort(-statistics.round(6), kind="stable")[:_MOST_UNEQUAL]
    return np.asarray(order[statistics[order] > chi_square_bound(freedom, rarity)])


def _inverse_scales(within: Floats, spans: Floats) -> Floats:
    unit = ridge_variances(within, spans)
    return np.where(unit > 0, unit, np.inf) ** -0.5


def _basis(
    marginals: tuple[Floats, ...], variances: Floats, directions: Floats, most: int
) -> Basis:
    """Keep the `most` widest directions, and of the rest those in which classes clearly differ.

    `marginals` are the classes' counts, sizes, means and variances, and the features' scales.
    `directions` are orthonormal rows in the scaled features, in ascending order of `variances`.
    Outside their span, classes don't vary.
    """
    counts, sizes, means, own, scales = marginals
    unequal = _unequal_features(own, sizes)
    centre = counts @ means / counts.sum()
    differences = (means - centre)[counts > 0] * scales
    varying = variances > _NEGLIGIBLE_VARIANCE * variances.max(initial=1.0)
    variances, directions = variances[varying], directions[varying]
    n_tail = max(len(variances) - most, 0)
    tail, tail_variances = directions[:n_tail], variances[:n_tail]

    # Of the narrow directions, keep those of the means under no ridge and under a heavy one.
    along = differences @ tail.T
    mixed = _row_space(np.concatenate([along, along / tail_variances, tail[:, unequal].T]))
    mixed_variances, rotation = np.linalg.eigh((mixed * tail_variances) @ mixed.T)
    # Where classes don't vary and yet differ, they separate perfectly.
    outside = differences - differences @ directions.T @ directions
    outside = outside[np.linalg.norm(outside, axis=1) > 1e-5 * max(np.abs(differences).max(), 1)]
    if sizes.sum() < len(scales):  # so few rows don't span any single feature
        parts = -directions[:, unequal].T @ directions
        parts[range(len(unequal)), unequal] += 1
        outside = np.concatenate([outside, parts[np.linalg.norm(parts, axis=1) > 1e-3]])
    perfect = _row_space(outside)

    vectors = np.concatenate([directions[n_tail:], rotation.T @ mixed @ tail, perfect])
    variances = np.concatenate([variances[n_tail:], mixed_variances, np.zeros(len(perfect))])
    ridge = np.where(scales > 0, scales, np.inf) ** -2
    return Basis(centre, vectors * scales, variances, ridge, unequal)


def _row_space(rows: Floats) -> Floats:
    """Orthonormal rows with the same span."""
    lengths = np.linalg.norm(rows, axis=1)
    if not lengths.any():
        return rows[:0]
    _, values, vectors = np.linalg.svd(
        rows[lengths > 0] / lengths[lengths > 0, None], full_matrices=False
    )
    return np.asarray(vectors[values > 1e-5])
