"""Fitting the measure of novelty: each class's ellipsoid, and how far held-out rows lie from it."""

from dataclasses import replace

import numpy as np

from bayesproj.gaussians.classes import k_means
from bayesproj.gaussians.low_rank import DECIMALS, LEAST_VARIANCE, LowRankGaussian, fit_low_rank
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.novelty.record import MOST_DIRECTIONS, Ellipsoids, Novelty
from bayesproj.model.novelty.survival import SurvivalFunction, missing_value_factors
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.threads import thread_map
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows, thinned
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import ENOUGH_ROWS, Split, enough_splits

_MOST_VALUES = 2**20  # in the directions, and in the whiteners, which bounds the model file
_MOST_CENTRES, _ROWS_PER_CENTRE = 16, 30
#: This share of the scatter of a class's centres stays in its covariance. Clusters can split on a
#: level, and a row between them must not be gross for that.
_KEPT_SCATTER = 0.1
#: Rows' worth of the pooled covariance that each class borrows, for each direction.
_POOLING = 0.2


def fit_novelty(summary: Summary, splits: list[Split], imputed: Mask | None = None) -> Novelty:
    """Fit to finite features, and calibrate on the rows that the fit's `splits` hold out.

    `imputed` marks the cells of the sample that were missing.
    """
    sample, m, d = summary.sample, len(summary.labels), summary.n_features
    kept = thinned(sample.codes, max(2 * _MOST_VALUES // d, 2 * ENOUGH_ROWS, _ROWS_PER_CENTRE * m))
    rows = replace(sample, groups=None).take(kept)
    most = min(MOST_DIRECTIONS, _MOST_VALUES // d, int((_MOST_VALUES / m) ** 0.5))
    gaussian = fit_low_rank(rows, most, within_classes=False)[0]
    rank, clusters = len(gaussian.directions), _clusters(rows, gaussian)

    def held_out(split: Split) -> tuple[Floats, Floats, Indices]:
        """The distances from the nearest class and from their own, of the rows that are tested."""
        trains = np.flatnonzero(np.isin(kept, split.train))
        training, own = rows.take(trains), gaussian
        test = split.test[np.isin(sample.codes[split.test], training.codes)]
        if not len(test):
            return np.empty(0), np.empty(0), test
        # Directions would flatter the rows that they came from, unless they span every feature.
        # With as many rows to each direction, they flatter a fold's rows as they do the whole's.
        if rank < d:
            own = fit_low_rank(training, rank * len(training) // len(rows), within_classes=False)[0]
        ellipsoids = _ellipsoids(training, clusters[trains], own)
        distances = ellipsoids.distances(sample.X[test])
        if imputed is not None:
            distances *= missing_value_factors(imputed[test])
        places = ellipsoids.classes.searchsorted(sample.codes[test])
        return distances.min(axis=0), distances[places, np.arange(len(test))], test

    ellipsoids = _ellipsoids(rows, clusters, gaussian)
    splits = enough_splits(splits, summary, most_scores=0)
    parts = list((thread_map if rows.X.size > _MOST_VALUES // 16 else map)(held_out, splits))
    if sum(len(test) for *_, test in parts) < 2:
        return Novelty.uncalibrated(ellipsoids, d)
    nearest, own, tested = map(np.concatenate, zip(*parts, strict=True))
    weights = replace(sample, X=sample.X[:, :0]).take(tested).balanced_weights(summary.priors)
    nearest_class, own_class = (SurvivalFunction.of_held_out(x, weights) for x in (nearest, own))
    return Novelty(ellipsoids, nearest_class, own_class)


def _clusters(rows: Rows, gaussian: LowRankGaussian) -> Indices:
    """Each row's cluster within its class, numbered so that they are in the classes' order."""
    clusters, sizes = rows.codes.astype(np.intp) * _MOST_CENTRES, np.bincount(rows.codes)
    for code in np.flatnonzero(sizes >= 2 * _ROWS_PER_CENTRE):
        members = np.flatnonzero(rows.codes == code)
        points = gaussian.coordinates(rows.X[members])[0].T
        count = min(len(members) // _ROWS_PER_CENTRE, _MOST_CENTRES)
        # A centre of few rows would vouch for outliers, and put them in the model file.
        fewest = _ROWS_PER_CENTRE // 3
        clusters[members] += k_means(points, rows.frequencies[members], count, fewest)
    return clusters


def _ellipsoids(rows: Rows, clusters: Indices, gaussian: LowRankGaussian) -> Ellipsoids:
    """One shrunk covariance for each class that has rows, about the centres of its clusters."""
    inside, outside = gaussian.coordinates(rows.X)
    rank, d = gaussian.directions.shape
    present, clusters = np.unique(clusters, return_inverse=True)
    classes, owners = np.unique(present // _MOST_CENTRES, return_inverse=True)
    codes, weights = owners[clusters], rows.frequencies
    shares = weights / np.bincount(clusters, weights)[clusters]
    centres = np.array([np.bincount(clusters, shares * u) for u in inside], np.float64).T
    # Moving each cluster toward 0 leaves its class only some of the scatter of the centres.
    moved = inside.T - (1 - _KEPT_SCATTER**0.5) * centres[clusters]
    found = ClassStatistics.from_rows(Rows(moved, classes, codes, weights))
    counts = np.bincount(codes)
    sizes = counts - np.bincount(owners) + 1.0
    own = found.scatters * (counts / found.counts / np.maximum(sizes - 1, 1))[:, None, None]
    shrinkage = Shrinkage(_POOLING * rank, LEAST_VARIANCE)
    whiteners = np.linalg.inv(np.linalg.cholesky(shrinkage.apply(own, sizes, np.ones(rank))))
    # New rows lie farther than a class's own by 1 / (1 − leverage). Without this, rejection by
    # level would fall mostly on the small classes.
    traces = np.einsum("gij,gij->g", whiteners @ own, whiteners)
    whiteners *= np.sqrt(1 - (1 - shrinkage.borrowed(sizes)) * traces / sizes)[:, None, None]
    variances = np.bincount(codes, weights * outside) / found.counts / max(d - rank, 1)
    precisions = (rank < d) / (shrinkage.pool(variances, sizes) + LEAST_VARIANCE)
    whiteners, centres = whiteners.round(DECIMALS), centres.round(DECIMALS)
    return Ellipsoids(gaussian, classes, whiteners, centres, owners, precisions)
