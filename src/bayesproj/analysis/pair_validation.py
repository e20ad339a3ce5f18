"""The cross-validated error of every pair of classes, each taken alone and at equal priors.

Several classifiers, linear and quadratic, are fitted in each fold. For each pair, a fold is scored
by those that did best in the other folds, so that the choice does not flatter the result.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.frame import Frame
from bayesproj.gaussians.scoring import Scorer
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.threads import slices, thread_map
from bayesproj.statistics.labels import encode
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.tuning.splits import Split, make_splits

_LINEAR_RIDGES = (1e-2, 1e-8, 1e-4, 0.3, 10.0)
#: Pooling is in rows for each dimension.
_QUADRATIC = (Shrinkage(2.0, 1e-4), Shrinkage(0.05, 1e-8), Shrinkage(0.3, 0.1))
#: Classifiers within so many standard errors of the best share a pair; picking one adds noise.
_AS_GOOD = 1.5
_FRAME_WIDTH = 256
#: Quadratic classifiers get as many dimensions as this many multiplications for a fold allow.
_QUADRATIC_WORK, _LEAST_QUADRATIC_WIDTH = 3e8, 24
_BLOCK_VALUES = 2**19
#: Few rows are split in several ways, since the luck of one split would show.
_ROWS_WORTH_REPEATING, _MOST_REPEATS = 1_000, 3


class HeldOutPairs(NamedTuple):
    """Each (m, m) and symmetric; NaN where a class has one row or one group.

    `chance_spread` is the standard error that two identical classes of these sizes would show.
    """

    error: Floats
    standard_error: Floats
    chance_spread: Floats


def held_out_pairs(summary: Summary) -> HeldOutPairs:
    sample, m = summary.sample, len(summary.labels)
    repeats = min(max(_ROWS_WORTH_REPEATING // max(sample.X.shape), 1), _MOST_REPEATS)
    wrong, times = np.zeros((m, len(sample)), np.float32), np.zeros(len(sample))
    for salt in range(repeats):
        splits = make_splits(summary, salt=salt)
        folds = thread_map(lambda split: _mistakes(summary, split), splits)
        by_fold = [
            _by_class(marks, sample.codes[test], sample.frequencies[test])
            for marks, (_, test) in zip(folds, splits, strict=True)
        ]
        everywhere = sum(by_fold)
        for marks, own, (_, test) in zip(folds, by_fold, splits, strict=True):
            shares = _shares_of_the_best((everywhere - own) / 2, sample)
            for share, mark in zip(shares, marks, strict=True):
                wrong[:, test] += share[:, sample.codes[test]] * mark / 2
            times[test] += 1
    return _summarised(wrong / np.maximum(times, 1), sample, sample.frequencies * (times > 0))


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
    low, high = summary.feature_range
    frame = Frame.of_rows(training, high - low, _FRAME_WIDTH)
    marks = []
    for scores in _scores(frame.place(training), frame.variances, frame.place(test).X):
        own = scores[test.codes, np.arange(len(test))]
        margin = 1e-9 * (1 + np.abs(own))
        marks.append((scores > own + margin).astype(np.uint8) + (scores >= own - margin))
    return np.array(marks)


def _scores(training: Rows, variances: Floats, X: Floats) -> Iterator[Floats]:
    """Each classifier's (m, rows) log densities, for rows in a frame with these variances."""
    counts = training.class_counts()
    shares = training.frequencies / counts[training.codes]
    means = _by_class(training.X.T, training.codes, shares, len(counts)).T
    for ridge in _LINEAR_RIDGES:
        slopes = means / (variances + ridge)
        yield slopes @ X.T - (slopes * means).sum(axis=1)[:, None] / 2
    if not len(variances):
        return

    m, width = means.shape
    affordable = int(np.sqrt(_QUADRATIC_WORK / (m * (len(X) + 2 * width))))
    axes = np.eye(width)
    if width > (affordable := max(affordable, _LEAST_QUADRATIC_WIDTH)):
        squares = (training.X - means[training.codes]).T ** 2
        spreads = _by_class(squares, training.codes, shares, m).T
        axes = _telling_axes(means, spreads, variances, counts, affordable)
        training, X = replace(training, X=training.X @ axes.T), X @ axes.T
    statistics = ClassStatistics.from_rows(training)
    covariances, sizes = statistics.covariances, statistics.sizes
    for pooling, ridge in _QUADRATIC:
        shrunk = Shrinkage(pooling * len(axes), ridge).apply(covariances, sizes, np.ones(len(axes)))
        scorer = Scorer(
            GaussianClasses.unchecked(
                statistics.means, shrunk, np.full(m, 1 / m), np.arange(m), np.ones(m)
            )
        )
        blocks = slices(len(X), max(64, _BLOCK_VALUES // scorer.width))
        yield np.hstack([scorer.scores(X[block].T) for block in blocks])


def _telling_axes(
    means: Floats, spreads: Floats, variances: Floats, counts: Floats, k: int
) -> Floats:
    """k orthonormal axes: Fisher's, then the coordinates in which classes' variances differ most."""
    scales = (variances + _LINEAR_RIDGES[0]) ** -0.5
    fisher = np.linalg.svd(means[counts > 0] * scales, full_matrices=False)[2]
    fisher = fisher[: min(np.count_nonzero(counts) - 1, 2 * k // 3)] * scales
    unlike = counts @ np.log(0.1 + spreads * scales**2) / counts.sum()
    unlike -= np.log(0.1 + variances * scales**2)
    coordinates = np.eye(len(scales))[np.argsort(unlike)[: k - len(fisher)]]
    return np.asarray(np.linalg.qr(np.concatenate([fisher, coordinates]).T)[0].T)


def _by_class(values: NDArray[np.generic], codes: Indices, weights: Floats, m: int = 0) -> Floats:
    """Weighted sums along the last axis, one for each class; by default, as many as rivals."""
    sums = np.zeros((*values.shape[:-1], m or values.shape[-2]))
    for code in np.unique(codes):
        members = np.flatnonzero(codes == code)
        sums[..., code] = values[..., members] @ weights[members]
    return sums


def _summarised(wrong: Floats, sample: Rows, weights: Floats) -> HeldOutPairs:
    """From each row's mistakes against each class, (m, rows), to figures for each pair."""
    m = len(wrong)
    rates, variances, chance = np.full((3, m, m), np.nan)
    groups = None if sample.groups is None else encode(sample.groups, "groups")[1]
    for code in np.unique(sample.codes[weights > 0]):
        members = np.flatnonzero((sample.codes == code) & (weights > 0))
        shares = weights[members] / weights[members].sum()
        size = 1 / (shares @ shares)
        rates[code] = wrong[:, members] @ shares
        smoothed = (rates[code] * size + 0.5) / (size + 1)  # no mistakes is not no uncertainty
        variances[code], chance[code] = smoothed * (1 - smoothed) / size, 0.25 / size
        if groups is not None:
            distinct, numbers = encode(groups[members])
            totals = np.zeros((len(distinct), m))
            np.add.at(totals, numbers, (wrong[:, members].T - rates[code]) * shares[:, None])
            clustered = (totals**2).sum(axis=0) * len(distinct) / max(len(distinct) - 1, 1)
            variances[code] = np.maximum(variances[code], clustered)
    return HeldOutPairs(
        (rates + rates.T) / 2, np.sqrt(variances + variances.T) / 2, np.sqrt(chance + chance.T) / 2
    )
