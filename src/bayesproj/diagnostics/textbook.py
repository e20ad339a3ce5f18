"""The classic measures of separability, from unshrunk covariances, as other tools print them."""

from typing import NamedTuple

import numpy as np

from bayesproj.criteria.bhattacharyya import distance_parts, rival_pairs
from bayesproj.criteria.pair_error import pair_errors
from bayesproj.diagnostics.redundancy import class_shapes, redundant_columns
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.whitening import whiten
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.summary import Summary


class Textbook(NamedTuple):
    """Each measure for classes i < j at [i, j] of an (m, m) matrix; NaN where one is singular."""

    bhattacharyya: Floats
    mean_part: Floats
    covariance_part: Floats
    jeffries_matusita: Floats
    transformed_divergence: Floats
    bayes_error: Floats


def textbook_measures(source: Summary | ClassStatistics | GaussianClasses) -> Textbook:
    """Redundant columns are left out first, since they would make every class singular."""
    regular: Indices
    if isinstance(source, GaussianClasses):
        m, order = source.n_classes, np.argsort(source.owners)
        regular, means, covariances = np.arange(m), source.means[order], source.covariances[order]
    else:
        m, found = len(source.labels), class_shapes(source, redundant_columns(source))
        regular, means = found.codes[~found.flat], found.means[~found.flat]
        covariances = found.covariances[~found.flat]
    table = np.full((len(Textbook._fields), m, m), np.nan)
    if (g := len(regular)) >= 2:
        classes, _ = whiten(GaussianClasses.single(means, covariances, np.full(g, 1 / g)))
        first, second = pairs = rival_pairs(classes)
        mean_part, covariance_part = distance_parts(classes, pairs)
        distance = mean_part + covariance_part
        table[:, regular[first], regular[second]] = (
            distance,
            mean_part,
            covariance_part,
            -2 * np.expm1(-distance),
            -2 * np.expm1(-_divergences(classes)[pairs] / 8),
            pair_errors(classes, pairs, np.array([0.5, 0.5])),
        )
    return Textbook(*table)


def _divergences(classes: GaussianClasses) -> Floats:
    """KL(i ‖ j) + KL(j ‖ i), (m, m). The determinants of the two cancel."""
    m, n = classes.means.shape
    precisions = np.linalg.inv(classes.covariances)
    traces = precisions.reshape(m, -1) @ classes.covariances.reshape(m, -1).T
    for row, mean, precision in zip(traces, classes.means, precisions, strict=True):
        gaps = classes.means - mean
        row += np.einsum("ij,ij->i", gaps @ precision, gaps)
    return np.asarray(np.maximum((traces + traces.T) / 2 - n, 0))
