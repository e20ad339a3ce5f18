"""The cross-validated error of every pair of classes, each taken alone and at equal priors.

Several classifiers, linear and quadratic, are fitted in each fold. For each pair, a fold is scored
by those that did best in the other folds, so that the choice does not flatter the result.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesproj.gaussians.basis import Basis, class_residuals
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.runtime.arrays import Floats, cache_blocks
from bayesproj.runtime.threads import thread_map
from bayesproj.statistics.labels import encode
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows, class_quota
from bayesproj.statistics.summary import SAMPLE_ROWS, Summary
from bayesproj.validation.confusion import fold_inflation
from bayesproj.validation.held_out import CLEAR
from bayesproj.validation.splits import N_FOLDS, Split, make_splits

_LINEAR_RIDGES = (1e-8, 1e-3, 0.3)
#: For the quadratic classifiers, pooling is in rows for each dimension.
_QUADRATIC = (Shrinkage(0.3, 1e-3), Shrinkage(0.05, 1e-8), Shrinkage(0.3, 0.1))
_MOST_DIRECTIONS = 1024
#: Quadratic classifiers get as many dimensions as this many multiplications allow.
_QUADRATIC_WORK, _LEAST_WIDTH = 3e8, 24


def held_out_pairs(summary: Summary) -> tuple[Floats, Floats, Floats]:
    """The error, its standard error, and the standard error that identical classes would show.

    Each is (m, m) and symmetric, and NaN where a class has one row or one group.
    """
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
    """Equal shares, (classifiers, m, m), for those not clearly worse than the best on a pair."""
    totals, sizes = sample.class_counts(), np.maximum(sample.class_sizes(), 1)
    rates = mistakes / np.where(totals > 0, totals, 1)
    errors = (rates + rates.mT) / 2
    least = errors.min(axis=0)
    spread = np.sqrt(np.abs(least * (1 - least)) * (1 / sizes + 1 / sizes[:, None])) / 2
    good = errors <= least + CLEAR * spread + 1e-9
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


def _summarised(wrong: Floats, sample: Rows, weights: Floats) -> tuple[Floats, Floats, Floats]:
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
    spread, by_chance = (np.sqrt(inflation * (each + each.T)) / 2 for each in (variances, chance))
    return (rates + rates.T) / 2, spread, by_chance


def _panel_scores(training: Rows, spans: Floats, X: Floats) -> Iterator[Floats]:
    """Each classifier's log densities of the rows X, (m, rows), up to a constant for each."""
    basis = Basis.of_rows(training, spans, _MOST_DIRECTIONS)
    training, X = basis.place(training), (X - basis.centre) @ basis.vectors.T
    means = class_residuals(training).means
    for ridge in _LINEAR_RIDGES:
        normals = means / (basis.variances + ridge)
        yield normals @ X.T - (normals * means).sum(axis=1)[:, None] / 2

    # Quadratic classifiers get Fisher's axes, the features whose variances differ, and then the
    # widest directions. One of them has the first two kinds alone.
    m, width = means.shape
    k = max(int(np.sqrt(_QUADRATIC_WORK / (m * (len(X) + 2 * width + 1)))), _LEAST_WIDTH)
    scales = (basis.variances + _LINEAR_RIDGES[1]) ** -0.5
    fisher = np.linalg.svd(means * scales, full_matrices=False)[2][: min(m - 1, k // 2)] * scales
    leading = np.concatenate([fisher, basis.feature_axes(basis.unequal[: k // 3])])
    axes = np.linalg.qr(np.vstack([leading, np.eye(width)[np.argsort(-basis.variances)]])[:k].T)[0]
    for own, (pooling, ridge) in zip(
        (axes[:, : len(leading)], axes, axes), _QUADRATIC, strict=True
    ):
        if not (k := own.shape[1]):
            yield np.zeros((m, len(X)))
            continue
        moments = ClassStatistics.from_rows(replace(training, X=training.X @ own))
        shrunk = Shrinkage(pooling * k, ridge).apply(moments.covariances, moments.sizes, np.ones(k))
        scorer, points = Scorer(GaussianClasses.single(moments.means, shrunk, np.ones(m))), X @ own
        blocks = cache_blocks(len(X), scorer.width, least=256)
        yield np.hstack([scorer.scores(points[block].T) for block in blocks])


def simulated_rows(statistics: ClassStatistics, seed: int) -> Rows:
    """As many rows as each class had, with exactly its moments; of a large class, a sample.

    Given its mean and scatter, a Gaussian sample is uniform over all samples that share them. So
    if the classes are Gaussian, validating on these rows is the same as on the original ones.
    """
    rng, spans = np.random.default_rng(seed), statistics.maximum - statistics.minimum
    sizes = np.round(statistics.sizes).astype(np.intp)
    kept, parts = np.minimum(sizes, class_quota(sizes, SAMPLE_ROWS)), []
    scales = np.where(spans > 0, spans, 1)
    for code, covariance in enumerate(statistics.covariances / np.outer(scales, scales)):
        values, vectors = np.linalg.eigh(covariance)
        rank = int(np.clip(sizes[code] - 1, 0, np.count_nonzero(values > 1e-13 * values[-1])))
        values, axes = values[len(values) - rank :], vectors[:, len(values) - rank :]
        # Drawing in all the features makes the rows independent of the eigenvectors' signs.
        white = rng.normal(size=(kept[code], len(spans))) @ axes
        if rank and kept[code] == sizes[code]:
            left, _, right = np.linalg.svd(white - white.mean(axis=0), full_matrices=False)
            white = left @ right * np.sqrt(sizes[code] - 1)
        parts.append(statistics.means[code] + (white * np.sqrt(values)) @ axes.T * spans)
    codes = np.repeat(np.arange(len(kept)), kept)
    return Rows(np.concatenate(parts), statistics.labels, codes, names=statistics.feature_names)
