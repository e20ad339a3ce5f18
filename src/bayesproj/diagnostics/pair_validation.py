"""The cross-validated error of every pair of classes, each taken alone and at equal priors.

Several classifiers, linear and quadratic, are fitted in each fold. For each pair, a fold is scored
by those that did best in the other folds, so that the choice does not flatter the result.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.gaussians.basis import Basis
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.residuals import class_residuals
from bayesproj.gaussians.scoring import Scorer
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.runtime.arrays import Floats, cache_blocks
from bayesproj.runtime.threads import thread_map
from bayesproj.statistics.labels import encode
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.confusion import fold_inflation
from bayesproj.validation.splits import N_FOLDS, Split, make_splits

_LINEAR_RIDGES = (1e-8, 1e-3, 0.3)
#: For the quadratic classifiers, pooling is in rows for each dimension.
_QUADRATIC = (Shrinkage(0.05, 1e-8), Shrinkage(0.3, 0.1))
_DIAGONAL = Shrinkage(10.0, 1e-3)
_MOST_DIRECTIONS = 1024
#: Quadratic classifiers get as many dimensions as this many multiplications allow.
_QUADRATIC_WORK, _LEAST_WIDTH = 3e8, 24
#: Classifiers within so many standard errors of the best share a pair; picking one adds noise.
_AS_GOOD = 1.5


class HeldOutPairs(NamedTuple):
    """Each (m, m) and symmetric; NaN where a class has one row or one group.

    `chance_spread` is the standard error that two identical classes of these sizes would show.
    """

    error: Floats
    standard_error: Floats
    chance_spread: Floats


def held_out_pairs(summary: Summary) -> HeldOutPairs:
    """Cross-validate the panel of classifiers on the summary's sample."""
    sample, splits = summary.sample, make_splits(summary)
    folds = thread_map(lambda split: _mistakes(summary, split), splits)
    own_weights = (
        np.eye(len(summary.labels), dtype=np.float32)[sample.codes] * sample.frequencies[:, None]
    )
    by_fold = [marks @ own_weights[test] for marks, (_, test) in zip(folds, splits, strict=True)]
    wrong, weights = np.zeros((len(summary.labels), len(sample)), np.float32), np.zeros(len(sample))
    for marks, own, (_, test) in zip(folds, by_fold, splits, strict=True):
        shares = _shares_of_the_best((sum(by_fold) - own) / 2, sample)
        for share, mark in zip(shares, marks, strict=True):
            wrong[:, test] += share[:, sample.codes[test]] * mark / 2
        weights[test] = sample.frequencies[test]
    return _summarised(wrong, sample, weights)


def _shares_of_the_best(mistakes: Floats, sample: Rows) -> Floats:
    """Equal shares, (classifiers, m, m), for those that are as good as the best on each pair."""
    totals, sizes = sample.class_counts(), np.maximum(sample.class_sizes(), 1)
    rates = mistakes / np.where(totals > 0, totals, 1)
    errors = (rates + rates.mT) / 2
    least = errors.min(axis=0)
    spread = np.sqrt(np.abs(least * (1 - least)) * (1 / sizes + 1 / sizes[:, None])) / 2
    good = errors <= least + _AS_GOOD * spread + 1e-9
    return np.asarray(good / good.sum(axis=0))


def _mistakes(summary: Summary, split: Split) -> NDArray[np.uint8]:
    """(classifiers, m, test rows): 2 where a class beats the row's own, and 1 where it ties."""
    training, test = summary.sample.take(split.train), summary.sample.take(split.test)
    marks = []
    for scores in _panel_scores(training, summary.feature_spans, test.X):
        own = scores[test.codes, np.arange(len(test))]
        margin = 1e-9 * (1 + np.abs(own))
        marks.append((scores > own + margin).astype(np.uint8) + (scores >= own - margin))
    return np.array(marks)


def _summarised(wrong: Floats, sample: Rows, weights: Floats) -> HeldOutPairs:
    """From each row's mistakes against each class, (m, rows), to figures for each pair."""
    m = len(wrong)
    rates, variances, chance = np.full((3, m, m), np.nan)
    for code in np.unique(sample.codes[weights > 0]):
        members = np.flatnonzero((sample.codes == code) & (weights > 0))
        shares = weights[members] / weights[members].sum()
        rates[code], chance[code] = wrong[:, members] @ shares, (shares @ shares) / 4
        units = encode(members if sample.groups is None else sample.groups[members], "groups")[1]
        totals = np.zeros((n := units.max() + 1, m))
        np.add.at(totals, units, (wrong[:, members].T - rates[code]) * shares[:, None])
        # A class with no mistakes is still uncertain: allow for half of one more row or group.
        variances[code] = (totals**2).sum(axis=0) * n / max(n - 1, 1) + 0.5 / (n + 1) ** 2
    inflation = fold_inflation(N_FOLDS, N_FOLDS - 1)
    spreads = (np.sqrt(inflation * (each + each.T)) / 2 for each in (variances, chance))
    return HeldOutPairs((rates + rates.T) / 2, *spreads)


def _panel_scores(training: Rows, spans: Floats, X: Floats) -> Iterator[Floats]:
    """Each classifier's log densities of the rows X, (m, rows), up to a constant for each."""
    basis = Basis.of_rows(training, spans, _MOST_DIRECTIONS)
    yield _naive_bayes(training, basis.ridge, X)
    training, X = basis.place(training), (X - basis.centre) @ basis.vectors.T
    means = class_residuals(training).means
    for ridge in _LINEAR_RIDGES:
        normals = means / (basis.variances + ridge)
        yield normals @ X.T - (normals * means).sum(axis=1)[:, None] / 2

    m, width = means.shape
    k = max(int(np.sqrt(_QUADRATIC_WORK / (m * (len(X) + 2 * width + 1)))), _LEAST_WIDTH)
    if width > k:  # keep Fisher's axes, and the widest directions beside them
        scales = (basis.variances + _LINEAR_RIDGES[1]) ** -0.5
        fisher = np.linalg.svd(means * scales, full_matrices=False)[2][: 2 * k // 3] * scales
        widest = np.eye(width)[np.argsort(-basis.variances)]
        axes = np.linalg.qr(np.concatenate([fisher[: m - 1], widest])[:k].T)[0]
        training, X = replace(training, X=training.X @ axes), X @ axes
    if not (k := X.shape[1]):
        yield from np.zeros((len(_QUADRATIC), m, len(X)))
        return
    moments = ClassStatistics.from_rows(training)
    means, covariances, sizes = moments.means, moments.covariances, moments.sizes
    for pooling, ridge in _QUADRATIC:
        shrunk = Shrinkage(pooling * k, ridge).apply(covariances, sizes, np.ones(k))
        scorer = Scorer(GaussianClasses.single(means, shrunk, np.full(m, 1 / m)))
        blocks = cache_blocks(len(X), scorer.width, least=256)
        yield np.hstack([scorer.scores(X[block].T) for block in blocks])


def _naive_bayes(training: Rows, ridge_shape: Floats, X: Floats) -> Floats:
    """Unlike the others it sees the original features, so it finds a useful few among many."""
    means, variances, sizes, _, _ = class_residuals(training)
    variances = _DIAGONAL.pool(variances, sizes) + _DIAGONAL.ridge * ridge_shape
    variances[:, ridge_shape == 0] = 1  # a constant feature
    origin = training.X[0].astype(np.float64)
    means, X = means - origin, X - origin
    constants = (np.log(variances / variances[0]) + means**2 / variances).sum(axis=1)[:, None]
    return np.asarray((means / variances) @ X.T - ((1 / variances) @ X.T**2 + constants) / 2)
