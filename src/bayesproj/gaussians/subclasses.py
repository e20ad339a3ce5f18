"""Dividing each class's rows among several Gaussians."""

from dataclasses import replace

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.residuals import class_moments
from bayesproj.runtime.arrays import Floats, Indices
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
        clusters = _k_means(points[members], rows.frequencies[members], count)
        codes[members] = len(owners) + clusters
        owners += [code] * (int(clusters.max(initial=0)) + 1)
    divided = replace(rows, labels=np.arange(len(owners)), codes=codes)
    means, covariances, sizes = class_moments(divided)
    counts = np.where(sizes > 0, divided.class_counts(), 1)
    shares = counts / np.bincount(owners, counts)[owners]
    return GaussianClasses.unchecked(means, covariances, priors, np.array(owners), shares), sizes


def _k_means(points: Floats, weights: Floats, count: int) -> Indices:
    """Lloyd's algorithm from evenly spaced rows. Clusters are numbered from 0.

    scikit-learn's took twice as long for clusters no tighter, and over a second to import.
    """
    if count < 2:
        return np.zeros(len(points), np.intp)
    points = (points - points.mean(axis=0)).astype(np.float32)
    affine = np.column_stack([points, np.ones(len(points), np.float32)])
    weighted = affine * (weights / weights.max()).astype(np.float32)[:, None]
    centres = points[(np.arange(count) * len(points)) // count]
    clusters, places = np.zeros(len(points), np.intp), np.arange(len(points))
    for _ in range(_ITERATIONS):
        planes = np.column_stack([centres, np.einsum("ck,ck->c", centres, centres) / -2])
        previous, clusters = clusters, (affine @ planes.T).argmax(axis=1)
        if np.array_equal(clusters, previous):
            break
        members = np.zeros((len(centres), len(points)), np.float32)
        members[clusters, places] = 1
        sums = (members @ weighted)[np.bincount(clusters, minlength=len(centres)) > 2]
        centres = sums[:, :-1] / sums[:, -1:]
    return np.asarray((np.bincount(clusters) > 0).cumsum() - 1)[clusters]
