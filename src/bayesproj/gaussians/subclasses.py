"""Dividing each class's rows among several Gaussians."""

from dataclasses import replace

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows

_ITERATIONS = 8
#: A class gets no more subclasses than it has so many rows.
ROWS_PER_SUBCLASS = 16


def subclass_gaussians(
    rows: Rows, points: Floats, priors: Floats, most: int
) -> tuple[GaussianClasses, Floats]:
    """Up to `most` unshrunk subclasses to a class, by k-means on `points`, and each one's size."""
    codes, owners = np.empty(len(rows), np.intp), list[int]()
    for code in range(len(priors)):
        members = np.flatnonzero(rows.codes == code)
        count = min(most, len(members) // ROWS_PER_SUBCLASS)
        clusters = k_means(points[members], rows.frequencies[members], count)
        codes[members] = len(owners) + clusters
        owners += [code] * (int(clusters.max(initial=0)) + 1)
    found = ClassStatistics.from_rows(replace(rows, labels=np.arange(len(owners)), codes=codes))
    counts = np.where(found.counts > 0, found.counts, 1)
    mixture = priors, np.array(owners), counts / np.bincount(owners, counts)[owners]
    return GaussianClasses.unchecked(found.means, found.covariances, *mixture), found.sizes


def k_means(points: Floats, weights: Floats, count: int, fewest: int = 3) -> Indices:
    """A few rounds of Lloyd's algorithm, from evenly spaced rows. Clusters are numbered from 0."""
    if count < 2:
        return np.zeros(len(points), np.intp)
    # With a 1 after each point, one product scores every centre and another sums every cluster.
    affine = np.ones((points.shape[1] + 1, len(points)), np.float32)
    affine[:-1] = (points - points[0]).T
    weighted = (affine * (weights / weights.max()).astype(np.float32)).T
    planes = affine.T[(np.arange(count) * len(points)) // count]
    for _ in range(_ITERATIONS):
        planes[:, -1] = np.vecdot(planes[:, :-1], planes[:, :-1]) / -2
        scores = planes @ affine
        members = scores == scores.max(axis=0)
        sums = members @ weighted + np.float32(1e-30)
        planes = sums / sums[:, -1:]
    # The rows of a cluster of fewer than `fewest` go to their next nearest.
    sizes = np.bincount(scores.argmax(axis=0), minlength=count)
    clusters = scores[sizes >= fewest].argmax(axis=0)
    return np.asarray(clusters)
