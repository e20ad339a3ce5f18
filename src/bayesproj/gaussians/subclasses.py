"""Dividing each class's rows among several Gaussians."""

from dataclasses import replace

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows

_ITERATIONS = 12
_LEAST_ROWS = 8


def subclass_gaussians(
    rows: Rows, points: Floats, priors: Floats, most: int
) -> tuple[GaussianClasses, Floats]:
    """The rows' unshrunk subclasses, found by clustering their `points`, and each one's size."""
    codes, owners = _divide(points, rows.codes, rows.frequencies, len(priors), most)
    parts = ClassStatistics.from_rows(replace(rows, labels=np.arange(len(owners)), codes=codes))
    counts = np.where(parts.counts > 0, parts.counts, 1)
    shares = counts / np.bincount(owners, counts)[owners]
    classes = GaussianClasses.unchecked(parts.means, parts.covariances, priors, owners, shares)
    return classes, parts.sizes


def _divide(
    points: Floats, codes: Indices, weights: Floats, n_classes: int, most: int
) -> tuple[Indices, Indices]:
    """Each row's subclass, and each subclass's class, by k-means within the classes.

    A class gets up to `most` subclasses: fewer if its rows could not fill that many Gaussians.
    """
    subclasses, owners = np.empty(len(codes), np.intp), list[int]()
    for code in range(n_classes):
        members = np.flatnonzero(codes == code)
        count = min(most, len(members) // (2 * _LEAST_ROWS))
        clusters = _k_means(points[members], weights[members], count)
        subclasses[members] = len(owners) + clusters
        owners += [code] * (int(clusters.max(initial=0)) + 1)
    return subclasses, np.array(owners)


def _k_means(points: Floats, weights: Floats, count: int) -> Indices:
    """Clusters of at least `_LEAST_ROWS` rows, numbered from 0. No seed is needed."""
    clusters = _bisected(points, weights, count)
    if not clusters.any():
        return clusters
    for _ in range(_ITERATIONS):
        sizes = np.bincount(clusters)
        kept = np.flatnonzero(sizes >= min(_LEAST_ROWS, sizes.max()))
        members = (clusters == kept[:, None]) * weights
        centres = members @ points / members.sum(axis=1, keepdims=True)
        previous, clusters = clusters, (points @ centres.T - (centres**2).sum(axis=1) / 2).argmax(1)
        if np.array_equal(clusters, previous):
            break
    return np.asarray(np.unique(clusters, return_inverse=True)[1])


def _bisected(points: Floats, weights: Floats, count: int) -> Indices:
    """Make the cut through a cluster's mean that removes the most scatter, again and again."""
    clusters = np.zeros(len(points), np.intp)
    if count < 2:
        return clusters

    def best_cut(cluster: int) -> tuple[float, Indices]:
        members = np.flatnonzero(clusters == cluster)
        if len(members) < 2 * _LEAST_ROWS:
            return 0.0, members
        centred = points[members] - np.average(points[members], 0, weights[members])
        own = weights[members]
        # Whitening leaves the direction between two modes no longer than any other. The fourth
        # moments still single it out, so their eigenvectors are candidates too.
        moments = [(centred.T * w) @ centred for w in (own, own * (centred**2).sum(axis=1))]
        offsets = np.hstack([*(centred @ np.linalg.eigh(moments)[1]), centred])
        gains = (own @ np.abs(offsets)) ** 2 / own.sum()
        far = offsets[:, gains.argmax()] > 0
        far ^= far[0]  # whatever the direction's sign
        return (float(gains.max()) if far.any() else 0.0), members[far]

    cuts = [best_cut(0)]
    while len(cuts) < count:
        widest = max(range(len(cuts)), key=lambda cluster: cuts[cluster][0])
        if cuts[widest][0] <= 0:
            break
        clusters[cuts[widest][1]] = len(cuts)
        cuts[widest] = best_cut(widest)
        cuts.append(best_cut(len(cuts)))
    return clusters
