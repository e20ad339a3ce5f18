"""The classic measures of separability, from unshrunk covariances, as other tools print them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.criteria.bhattacharyya import distance_parts, rival_pairs
from bayesproj.criteria.pair_error import pair_errors
from bayesproj.diagnostics.redundancy import UNEXPLAINED, redundant_columns
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.whitening import whiten
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.summary import Summary

#: A class's spread in a feature is rounding error below this share of the feature's magnitude.
_ROUNDING = 1e-14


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
        m = source.n_classes
        order = np.argsort(source.owners)
        regular, means, covariances = np.arange(m), source.means[order], source.covariances[order]
    else:
        m = len(source.labels)
        regular, means, covariances = _regular_classes(source)
    table = np.full((len(Textbook._fields), m, m), np.nan)
    if (g := len(regular)) >= 2:
        equal = np.full(g, 1 / g), np.arange(g), np.ones(g)
        classes, _ = whiten(GaussianClasses.unchecked(means, covariances, *equal))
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


def _regular_classes(source: Summary | ClassStatistics) -> tuple[Indices, Floats, Floats]:
    """The numbers, means and covariances of the classes whose covariance has full rank."""
    columns = np.delete(
        np.arange(source.n_features), [found.column for found in redundant_columns(source)]
    )
    if isinstance(source, Summary) and source.totals is None:
        # Classes with too few rows are dropped before their n × n matrices are formed.
        numbers = np.flatnonzero(source.class_rows > len(columns))
        if len(numbers) < 2 or not len(columns):
            return numbers[:0], np.empty(0), np.empty(0)
        rows = source.sample.take(np.flatnonzero(np.isin(source.sample.codes, numbers)))
        codes = np.searchsorted(numbers, rows.codes)
        statistics = ClassStatistics.from_rows(
            replace(rows, X=rows.X[:, columns], labels=numbers, codes=codes, names=None)
        )
        columns = np.arange(len(columns))
    else:
        statistics = source.statistics if isinstance(source, Summary) else source
        numbers = np.arange(len(statistics.labels))
    means = statistics.means[:, columns]
    covariances = statistics.covariances[:, columns[:, None], columns]
    regular = np.array(list(map(_has_full_rank, means, covariances))) & (len(columns) > 0)
    regular &= statistics.sizes > len(columns)
    return numbers[regular], means[regular], covariances[regular]


def _has_full_rank(mean: Floats, covariance: Floats) -> bool:
    deviations = np.sqrt(np.maximum(covariance.diagonal(), 0))
    if (deviations <= _ROUNDING * np.abs(mean)).any():
        return False
    try:
        factor = np.linalg.cholesky(covariance / np.outer(deviations, deviations))
    except np.linalg.LinAlgError:
        return False
    return bool((factor.diagonal() ** 2 > UNEXPLAINED).all())
